#include "suite/worker/probes/disk/fio.h"

#include <cmath>
#include <numeric>

#include "report/base/process.h"
#include "suite/worker/probes/disk/fio_output.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

// A run is divided into equal intervals, called spans: ten, or in a long run one per two seconds, so that a
// short burst is visible.
std::size_t spans_in(double seconds) { return static_cast<std::size_t>(std::clamp(seconds / 2, 10.0, 1000.0)); }

// The first span is the ramp-up. The run continues briefly after the last span, or its log line would be
// missing.
double span_seconds(double seconds) { return seconds / (static_cast<double>(spans_in(seconds)) + 1.5); }
long window_milliseconds(double seconds) { return std::max(2L, std::lround(span_seconds(seconds) * 1000 / 4)); }

// Without an asynchronous engine, only more threads can raise the queue depth.
Workload suited_to(Workload workload, const std::string& engine) {
    if (engine != "psync") return workload;
    if (workload.is_random()) workload.threads = std::min(workload.threads * workload.depth, 64);
    workload.depth = 1;
    return workload;
}

bool is_io_error(int error) {
    return error == EIO || error == ENODATA || error == EREMOTEIO || error == ETIMEDOUT;
}

// Throws for errors that another I/O engine would not fix. After any other error, the next engine is tried.
void throw_if_conclusive(const FioSummary& summary, const std::vector<const Area*>& areas,
                         const std::string& subject) {
    const int error = summary.error;
    const std::string text = std::generic_category().message(error);
    if (error == EILSEQ)
        throw ProbeFailure(Cause::wrong_result, "the data read from the disk differs from what was written",
                           subject);
    if (error == ENOSPC || error == EDQUOT) throw ProbeFailure(Cause::resources, "fio: " + text, subject);
    if (!is_io_error(error)) return;
    for (std::size_t i = 0; i < areas.size(); ++i) {
        if (areas[i]->target.remote)
            throw ProbeFailure(Cause::resources, "the file server failed a request: " + text, subject);
        if (!areas[i]->is_writable() && summary.result.bytes_by_area[i] == 0) {
            throw ProbeFailure(Cause::permission,
                               "no read succeeded; the disk is locked, a standby path, or dead: " + text,
                               areas[i]->target.subject);
        }
    }
    throw ProbeFailure(Cause::device_error, "the disk failed a request: " + text, subject);
}

// The bytes that this process's finished children have read from storage, if the kernel accounts for I/O.
std::optional<std::int64_t> bytes_fetched() {
    return parse_number<std::int64_t>(Root().field("proc/self/io", "read_bytes").value_or(""));
}

// The `queued` requests end only after the time is up, so they belong to no span.
void read_logs(const fs::path& folder, double seconds, double queued, FioSummary& summary) {
    FioResult& result = summary.result;
    std::vector<std::string> logs;
    for (const std::string& name : Root(folder).list("")) {
        if (name.starts_with("log_iops")) logs.push_back(read_file(folder / name));
        if (!name.starts_with("log_lat")) continue;
        for (const double latency : latencies_in(read_file(folder / name))) result.latencies.push_back(latency);
    }
    const double window = static_cast<double>(window_milliseconds(seconds)) / 1000;
    result.rates = rates_in(logs, {spans_in(seconds) + 1, span_seconds(seconds), window},
                            std::max(0.0, summary.operations - queued));
    result.rates.erase(result.rates.begin());
    // A slow disk may finish all its requests outside the spans.
    if (std::ranges::max(result.rates) <= 0) result.rates = {summary.mean_rate};
    if (result.latencies.empty()) result.latencies = {result.latency.p50};
}

}  // namespace

Fio::Fio(const Bench& bench) : bench_(bench) {
    if (!find_program("fio")) throw ProbeFailure(Cause::library_missing, "fio is not installed");
}

std::vector<std::string> Fio::arguments(const std::vector<const Area*>& areas, const Workload& workload,
                                        double seconds, const fs::path& folder) const {
    const bool direct = std::ranges::all_of(areas, &Area::direct);
    // Each sequential thread gets its own range. If they read the same blocks, a cache would serve all but the
    // first.
    const int parts = workload.is_random() ? 1 : workload.threads;
    std::vector<std::string> words{find_program("fio").value_or("fio"),
                                   "--thread",
                                   "--output-format=json+",
                                   "--output=" + (folder / "output").string(),
                                   "--eta=never",
                                   "--aux-path=" + folder.string(),
                                   "--allow_file_create=0",
                                   "--fallocate=none",
                                   "--disk_util=0",

                                   "--randrepeat=0",
                                   "--random_generator=tausworthe64",
                                   "--verify_state_save=0",
                                   "--lat_percentiles=1",
                                   "--clat_percentiles=0",
                                   "--ioengine=" + engines_.front(),
                                   "--rw=" + workload.pattern,
                                   fmt::format("--direct={:d}", direct),
                                   fmt::format("--bs={}", workload.block_bytes),
                                   fmt::format("--iodepth={}", workload.depth),
                                   fmt::format("--numjobs={}", workload.threads / parts),
                                   fmt::format("--runtime={}ms", std::lround(seconds * 1000)),
                                   fmt::format("--log_avg_msec={}", window_milliseconds(seconds)),
                                   "--write_iops_log=" + (folder / "log").string()};
    if (workload.depth == 1 && workload.threads == 1)
        words.push_back("--write_lat_log=" + (folder / "log").string());
    if (!workload.writes()) words.emplace_back("--readonly");
    words.insert(words.end(), workload.options.begin(), workload.options.end());
    for (std::size_t i = 0; i < areas.size(); ++i) {
        const Area& area = *areas[i];
        if (workload.writes() && !area.is_writable())
            throw std::logic_error("attempted to write to a disk that may only be read");
        const std::int64_t bytes = parts == 1 ? area.bytes : area.bytes / parts / mib * mib;
        // To fio, a size of 0 means the whole device.
        if (bytes == 0) throw std::logic_error("more threads than the area has blocks");
        for (int part = 0; part < parts; ++part) {
            words.insert(words.end(), {fmt::format("--name={}", i), "--filename=" + area.path(),
                                       fmt::format("--offset={}", area.offset + part * bytes),
                                       fmt::format("--size={}", bytes)});
        }
    }
    return words;
}

FioResult Fio::run(const std::vector<const Area*>& areas, const Workload& workload, double seconds) {
    const std::string subject = areas.size() == 1 ? areas.front()->target.subject : whole_node;
    while (true) {
        const TempFolder folder(bench_.job_file().parent_path(), "fio-");
        const Workload suited = suited_to(workload, engines_.front());
        const double start = now();
        const auto fetched = bytes_fetched();
        // The supervisor enforces the deadline, and distinguishes a hung disk from a failed one.
        const Finished fio =
            run_command({arguments(areas, suited, seconds, folder.path())}, 2 * bench_.job().deadline);
        const std::string output = try_read_file(folder.path() / "output").value_or("");
        auto summary = parse_fio_json(output, areas.size());
        if (summary) throw_if_conclusive(*summary, areas, subject);

        if (fio.ok() && summary && summary->error == 0) {
            engine_proven_ = true;
            if (now() - start > seconds) start_up_ = now() - start - seconds;
            FioResult& result = summary->result;
            read_logs(folder.path(), seconds,
                      1.0 * suited.depth * suited.threads * static_cast<double>(areas.size()), *summary);
            // ZFS, and an overlay on tmpfs, accept direct I/O but serve it from RAM.
            const std::int64_t moved =
                std::accumulate(result.bytes_by_area.begin(), result.bytes_by_area.end(), std::int64_t{0});
            result.from_memory =
                !workload.writes() && fetched && bytes_fetched().value_or(0) - *fetched < moved / 2;
            result.details.insert(
                {{"engine", engines_.front()}, {"depth", suited.depth}, {"threads", suited.threads}});
            return result;
        }
        if (engine_proven_ || engines_.size() == 1) {
            const std::string said =
                shorten(join(split(fio.output + output.substr(0, output.find("{\n")), "\n"), " "), 300);
            throw ProbeFailure(Cause::internal,
                               fmt::format("fio {}: {}", fio.exit ? fio.exit->describe() : "hung", said),
                               subject);
        }
        engines_.erase(engines_.begin());
    }
}

}  // namespace assay::suite
