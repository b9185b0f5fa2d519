// fio's jobs, under the names of our own disk probes where the work is the same.
#include <cerrno>
#include <cmath>

#include "report/catalog/probes.h"
#include "report/import/fio.h"

namespace assay::report {
namespace {

// Our own probes saturate a disk; a shallower queue measures something else.
constexpr std::int64_t saturating_depth = 16;

void add_flow(FioFlow& sum, const FioFlow& flow) {
    if (flow.iops == 0) return;
    sum.latency = (sum.latency * sum.iops + flow.latency * flow.iops) / (sum.iops + flow.iops);
    sum.percentiles = sum.iops == 0 ? flow.percentiles : std::nullopt;
    sum.iops += flow.iops;
    sum.bytes_per_second += flow.bytes_per_second;
}

// Old releases print no options, so the size of a request comes from the rates. Those are rounded.
std::int64_t request_bytes(const FioFlow& flow) {
    const double mean = flow.bytes_per_second / flow.iops;
    const double power = std::exp2(std::round(std::log2(mean)));
    return std::llround(std::abs(mean / power - 1) < 0.02 + 1 / flow.iops ? power : mean);
}

void add_fio_flow(ToolOutput& output, const FioJob& job, const FioFlow& flow, const std::string& work,
                  const Scalars& params) {
    if (flow.iops <= 0 || flow.bytes_per_second <= 0) return;
    const std::int64_t bytes = request_bytes(flow);
    const std::string size = bytes % kib == 0 ? fmt::format("{}k", bytes / kib) : std::to_string(bytes);
    const auto add = [&](const char* probe, const std::string& metric, Unit unit, double value,
                         bool usual_depth) {
        Measurement m{
            .probe = probe, .metric = metric, .params = params, .unit = unit, .details = {{"job", job.name}}};
        m.params["bytes"] = bytes;
        if (!job.target.empty()) m.details[ran_on] = job.target;
        // Under group_reporting, the JSON gives the first job's options for the total of jobs that differ.
        if (job.bytes > 0 && job.bytes != bytes) m.params["pattern"] = "unknown";
        if (job.depth > 0) (usual_depth ? m.details : m.params)["depth"] = job.depth;
        if (job.buffered) m.mark(Mark::buffered);
        if (unit == Unit::seconds) m.histogram = flow.percentiles;
        m.headline = unit == (bytes < 64 * kib ? Unit::ops_per_second : Unit::bytes_per_second);
        output.add(m, value, job.verified);
    };
    add(probes::disk_iops.name, work + "-" + size, Unit::ops_per_second, flow.iops,
        job.depth >= saturating_depth);
    add(probes::disk_bandwidth.name, work, Unit::bytes_per_second, flow.bytes_per_second,
        job.depth >= saturating_depth);
    if (flow.latency > 0)
        add(probes::disk_latency.name, work + "-" + size, Unit::seconds, flow.latency, job.depth == 1);
}

void add_fio_job(ToolOutput& output, const FioJob& job) {
    if (job.error != 0 || job.read.iops + job.write.iops + job.both.iops == 0) {
        const Cause cause = job.error == EILSEQ ? Cause::wrong_result
                            : job.error == EIO  ? Cause::device_error
                                                : Cause::internal;
        return output.add_missing(
            {.probe = probes::disk_iops.name,
             .metric = "run",
             .params = {{"job", job.name}},
             .unit = Unit::ops_per_second},
            Outcome::failed, cause,
            job.error == 0 ? "fio read and wrote nothing" : fmt::format("fio ended with error {}", job.error));
    }
    const bool mixed = job.pattern == "randrw" || job.pattern == "rw" || job.pattern == "readwrite";
    if (job.read.iops + job.write.iops == 0) {
        if (!mixed && !job.pattern.empty()) return add_fio_flow(output, job, job.both, job.pattern, {});
        return add_fio_flow(
            output, job, job.both, "mixed",
            {{"pattern", job.pattern.empty() ? "unknown" : job.pattern}, {"read_percent", "unknown"}});
    }
    for (const auto& [flow, direction] :
         {std::pair<const FioFlow*, std::string>{&job.read, "read"}, {&job.write, "write"}}) {
        if (job.pattern == direction || job.pattern == "rand" + direction) {
            add_fio_flow(output, job, *flow, job.pattern, {});
        } else {
            add_fio_flow(output, job, *flow, direction,
                         {{"pattern", job.pattern.empty() ? "unknown" : job.pattern}});
        }
    }
    if (!mixed) return;
    FioFlow both = job.read;
    add_flow(both, job.write);
    Scalars params;
    const std::int64_t reads = std::llround(20 * job.read.iops / both.iops) * 5;
    if (reads != 70) params["read_percent"] = reads;
    if (job.pattern != "randrw") params["pattern"] = job.pattern;
    add_fio_flow(output, job, both, "mixed", params);
}

}  // namespace

// Without group_reporting, the clones of a job, which ran at the same time, are listed one by one.
void add_fio_jobs(ToolOutput& output, const std::vector<FioJob>& jobs) {
    std::vector<FioJob> sums;
    for (const FioJob& job : jobs) {
        const auto sum = std::ranges::find_if(sums, [&](const FioJob& other) {
            return other.name == job.name && other.group == job.group && other.pattern == job.pattern &&
                   other.bytes == job.bytes;
        });
        if (sum == sums.end()) {
            sums.push_back(job);
            continue;
        }
        add_flow(sum->read, job.read);
        add_flow(sum->write, job.write);
        add_flow(sum->both, job.both);
        sum->error = std::max(sum->error, job.error);
        sum->depth = std::max(sum->depth, job.depth);
    }
    for (const FioJob& job : sums) add_fio_job(output, job);
}

}  // namespace assay::report
