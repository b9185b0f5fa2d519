// fio's JSON, old and new, and the text of fio 3.
#include "report/import/fio.h"

#include <set>

#include "report/catalog/probes.h"

namespace assay::report {
namespace {

// fio 2 gives KiB/s and microseconds; fio 3 adds bytes and changes to nanoseconds.
FioFlow json_flow(const Json& job, const char* direction) {
    if (!job.contains(direction)) return {};
    const Json& json = job.at(direction);
    const bool in_ns = json.contains("lat_ns");
    const double second = in_ns ? 1e9 : 1e6;
    FioFlow flow{.iops = json.at("iops"),
                 .bytes_per_second = json.contains("bw_bytes") ? json.at("bw_bytes").get<double>()
                                                               : json.at("bw").get<double>() * 1024,
                 .latency = json.at(in_ns ? "lat_ns" : "lat").at("mean").get<double>() / second};
    const Json& completion = json.at(in_ns ? "clat_ns" : "clat");
    const Json tail = completion.value("percentile", Json::object());
    if (tail.contains("50.000000") && tail.contains("99.000000") && tail.contains("99.900000")) {
        const auto at = [&](const char* key) { return tail.at(key).get<double>() / second; };
        flow.percentiles = {json.value("total_ios", std::int64_t{0}), at("50.000000"), at("99.000000"),
                            at("99.900000"), completion.at("max").get<double>() / second};
    }
    return flow;
}

// These engines have one request in flight, whatever depth was asked for.
std::int64_t depth_with(const std::string& engine, std::int64_t depth) {
    return contains(engine, "sync") || engine == "mmap" ? 1 : depth;
}

void check_engine(const ToolOutput& output, const std::string& engine) {
    if (contains(" null cpuio net netsplice ", " " + engine + " "))
        throw InputError(
            "{}: fio ran with ioengine={}, which touches no disk. Ask for a run with libaio or io_uring.",
            output.name(), engine);
}

// "4k", "4096B" or "128KiB"; 0 for anything else, such as a range.
std::int64_t fio_block_size(const std::string& text) {
    const auto cut = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string unit = lower(text.substr(cut));
    const std::int64_t scale = unit.empty() || unit == "b"                ? 1
                               : contains(" k kb kib ", " " + unit + " ") ? kib
                               : contains(" m mb mib ", " " + unit + " ") ? mib
                                                                          : 0;
    return parse_number<int>(text.substr(0, cut)).value_or(0) * scale;
}

FioJob json_job(const ToolOutput& output, const Json& json, Json options) {
    const bool has_options = json.contains("job options");
    if (has_options) options.update(json.at("job options"));
    const auto count = [&](const char* name) {
        return std::int64_t{parse_number<int>(options.value(name, "1")).value_or(0)};
    };
    FioJob job{.name = json.at("jobname"),
               .group = json.value("groupid", 0),
               .error = json.value("error", 0),
               .read = json_flow(json, "read"),
               .write = json_flow(json, "write"),
               .both = json_flow(json, "mixed")};
    check_engine(output, options.value("ioengine", ""));
    if (!has_options) return job;
    const std::string pattern = options.value("rw", options.value("readwrite", "read"));
    job.pattern = pattern.substr(0, pattern.find(':'));
    job.depth = depth_with(options.value("ioengine", "psync"), count("iodepth")) * count("numjobs");
    job.target = options.value("filename", options.value("directory", ""));
    if (!options.contains("bssplit") && !options.contains("bsrange"))
        job.bytes = fio_block_size(options.value("bs", ""));
    job.buffered = options.value("direct", "0") == "0" && options.value("buffered", "1") != "0";
    job.verified = options.contains("verify") && options.value("do_verify", "1") != "0" && job.read.iops > 0;
    return job;
}

// "16.9k" or "66.1MiB/s"
double text_quantity(const ToolOutput& output, std::size_t line, const std::string& word) {
    static const std::map<std::string, double> scales{
        {"", 1},           {"k", 1e3},        {"M", 1e6},    {"B/s", 1},    {"KiB/s", 0x1p10},
        {"MiB/s", 0x1p20}, {"GiB/s", 0x1p30}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}};
    const auto cut = std::min(word.find_first_not_of("0123456789."), word.size());
    if (!scales.contains(word.substr(cut))) output.refuse(line, fmt::format("'{}' has an unknown unit", word));
    return output.number(line, word.substr(0, cut)) * scales.at(word.substr(cut));
}

// With --status-interval, fio prints a whole report again and again, each from the start of the run.
void read_fio_json(ToolOutput& output) {
    std::vector<FioJob> jobs;
    std::string last_options;
    double last_end = 0;
    double last_seconds = 0;
    output.for_each_json_object({"bins"}, [&](const Json& run) {
        if (!run.contains("jobs") || run.at("jobs").empty()) return;
        const Json& first = run.at("jobs").at(0);
        const Json globals = run.value("global options", Json::object());
        const std::string options = json_text({globals, first.value("job options", Json())});
        const double end = run.value("timestamp_ms", 1000 * run.value("timestamp", 0.0)) / 1000;
        double seconds = first.value("elapsed", 1.0) - 1;  // fio adds one, to whole seconds.
        for (const char* direction : {"read", "write", "mixed"})
            seconds = std::max(seconds, first.value(direction, Json::object()).value("runtime", 0.0) / 1000);
        const bool goes_on = options == last_options && seconds >= last_seconds && end >= last_end &&
                             end - seconds < last_end - last_seconds / 2;
        if (!goes_on) add_fio_jobs(output, jobs);
        jobs.clear();
        for (const Json& job : run.at("jobs")) jobs.push_back(json_job(output, job, globals));
        std::tie(last_options, last_end, last_seconds) = std::tuple(options, end, seconds);
    });
    add_fio_jobs(output, jobs);
}

// A run lists its jobs, and then prints one report, or with --status-interval several, of which the last
// counts.
class FioText {
public:
    explicit FioText(ToolOutput& output) : output_(output) {}

    void read(std::size_t i, const std::string& line) {
        if (line.starts_with("fio-2") || line.starts_with("fio-1"))
            output_.refuse(i,
                           "the text output of fio before version 3 has an unknown layout; its JSON output can "
                           "be imported");
        if (contains(line, ": (g=") && contains(line, "iodepth=")) {
            if (!jobs_.empty()) finish();
            declare(i, line);
        } else if (contains(line, ": (groupid=")) {
            start_job(i, line);
        } else if (line.starts_with("Run status group")) {
            is_report_over_ = true;
            flow_ = nullptr;
        } else if (is_report_over_ && contains(line, ": ios=")) {
            disks_.insert(line.substr(0, line.find(':')));
        } else if (!jobs_.empty() && contains(line, ": IOPS=")) {
            FioJob& job = jobs_.back();
            flow_ = line.starts_with("read")    ? &job.read
                    : line.starts_with("write") ? &job.write
                    : line.starts_with("mixed") ? &job.both
                                                : nullptr;
            if (flow_ != nullptr)
                *flow_ = {text_quantity(output_, i, word_after(line, "IOPS=")),
                          text_quantity(output_, i, word_after(line, "BW="))};
        } else if (flow_ != nullptr && line.starts_with("lat (") && contains(line, "avg=")) {
            flow_->latency = text_quantity(output_, i, word_after(line, "avg=")) / (line[5] == 'n'   ? 1e9
                                                                                    : line[5] == 'u' ? 1e6
                                                                                                     : 1e3);
        }
    }

    void finish() {
        for (FioJob& job : jobs_) job.target = join({disks_.begin(), disks_.end()}, "+");
        for (const auto& [name, job] : declared_) {
            const auto report = std::ranges::find(jobs_, job.group, &FioJob::group);
            if (report == jobs_.end() || std::ranges::count(jobs_, name, &FioJob::name) > 0) continue;
            if (report->pattern != job.pattern || report->bytes != job.bytes)
                throw InputError(
                    "{}: group_reporting adds up the jobs '{}' and '{}', which do different work. Ask for a "
                    "run without it, or with stonewall.",
                    output_.name(), report->name, name);
        }
        add_fio_jobs(output_, std::exchange(jobs_, {}));
        declared_.clear();
        disks_.clear();
        threads_.clear();
        flow_ = nullptr;
    }

private:
    void declare(std::size_t i, const std::string& line) {
        const std::string name = line.substr(0, line.find(": ("));
        const std::string engine = word_after(line, "ioengine=");
        check_engine(output_, engine);
        const std::string pattern = word_after(line, " rw=");
        const Words sizes = split(word_after(line, contains(pattern, "write") ? "(W)" : "(R)"), "-");
        declared_[name] = {
            .name = name,
            .group = output_.whole(i, word_after(line.substr(0, line.find(')', name.size())), "(g=")),
            .pattern = pattern,
            .depth = depth_with(engine, output_.whole(i, word_after(line, "iodepth="))),
            .bytes = sizes.size() == 2 && sizes[0] == sizes[1] ? fio_block_size(sizes[0]) : 0};
    }

    void start_job(std::size_t i, const std::string& line) {
        if (std::exchange(is_report_over_, false)) {
            jobs_.clear();
            threads_.clear();
        }
        const std::string name = line.substr(0, line.find(": ("));
        FioJob& job = jobs_.emplace_back(declared_.contains(name) ? declared_.at(name) : FioJob{.name = name});
        job.group = output_.whole(i, word_after(line, "groupid="));
        job.error = output_.whole(i, word_after(line, "err="));
        job.depth *= threads_[fmt::format("{} {}", job.group, name)] +=
            output_.whole(i, word_after(line.substr(0, line.find(')', name.size())), " jobs="));
        flow_ = nullptr;
    }

    ToolOutput& output_;
    std::map<std::string, FioJob> declared_;
    std::vector<FioJob> jobs_;
    std::map<std::string, std::int64_t> threads_;
    std::set<std::string> disks_;
    FioFlow* flow_ = nullptr;
    bool is_report_over_ = false;
};

}  // namespace

void import_fio(ToolOutput& output) {
    const std::size_t before = output.added();
    if (output.mentions("\"jobname\"")) {
        read_fio_json(output);
    } else if (output.mentions(": (g=")) {
        FioText text(output);
        for (std::size_t i = 0; i < output.lines().size(); ++i) text.read(i, output.lines()[i]);
        text.finish();
    } else {
        return;
    }
    const Measurement run{.probe = probes::disk_iops.name, .metric = "run", .unit = Unit::ops_per_second};
    if (const auto line = output.line_with({"verify: bad ", "verify failed at file"})) {
        output.add_missing(run, Outcome::failed, Cause::wrong_result,
                           "fio read back different data than it wrote: " + *line);
    } else if (output.added() == before) {
        output.add_missing(run, Outcome::crashed, Cause::internal,
                           output.line_with({"fio: "}).value_or("fio started, and printed no result"));
    }
}

}  // namespace assay::report
