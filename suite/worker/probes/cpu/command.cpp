// The user's own command, timed from start to exit. The command must check its own results: only runs with exit
// status 0 count. If its rate is to be read from its output, each run's output is left for the parent to read.
#include "report/base/process.h"
#include "report/base/text.h"
#include "suite/worker/harness/bench.h"

namespace assay::suite {
namespace {

void run_users_command(Bench& bench, std::vector<std::string> words, const std::vector<std::string>& command,
                       const std::function<void(std::string_view)>& on_output = {}) {
    if (command.empty()) return;
    words.insert(words.end(), command.begin(), command.end());
    // The supervisor enforces the deadline.
    const Finished finished = run_command({words}, 2 * bench.job().deadline, on_output);
    if (finished.ok()) return;
    constexpr std::size_t most_bytes = 4096;
    bench.show(finished.output.substr(finished.output.size() - std::min(finished.output.size(), most_bytes)));
    throw ProbeFailure(Cause::misconfigured,
                       fmt::format("{} {}; the end of its output was printed to standard error", command[0],
                                   finished.exit ? finished.exit->describe() : "hung"));
}

// Returns its wall time.
double run_and_capture(Bench& bench, const UserJob& job, int number) {
    std::error_code absent;
    const auto log_written = fs::last_write_time(job.log, absent);
    std::string output;
    const double start = now();
    run_users_command(bench, job.launcher, job.command, [&](std::string_view more) {
        if (!job.capture.empty() && job.log.empty() && output.size() <= output_limit.bytes()) output += more;
    });
    const double seconds = now() - start;
    if (job.capture.empty()) return seconds;

    // A log that an earlier run left would give that run's rate.
    if (!job.log.empty() &&
        (!fs::is_regular_file(job.log, absent) || fs::last_write_time(job.log, absent) == log_written))
        throw ProbeFailure(Cause::misconfigured, "it did not write its log");
    if ((job.log.empty() ? output.size() : fs::file_size(job.log)) > output_limit.bytes())
        throw ProbeFailure(Cause::misconfigured, fmt::format("its output is over {} MiB; make it print less",
                                                             output_limit.mebibytes));
    replace_file(fs::path(job.capture) / std::to_string(number), job.log.empty() ? output : read_file(job.log));
    return seconds;
}

}  // namespace

void probe_job_command(Bench& bench) {
    const UserJob& job = bench.job().user_job;
    setenv("ASSAY_HOSTS", join(bench.job().group.hosts, ",").c_str(), 1);
    Measurement time{.metric = "wall-time",
                     .params = {{"units", job.units},
                                {"unit", job.unit},
                                {"program", job.command.at(0)},
                                {"digest", job.digest}},
                     .unit = Unit::seconds,
                     .headline = true};
    Measurement rate{.metric = "rate", .params = time.params, .unit = Unit::ops_per_second};
    run_users_command(bench, {}, job.prepare);
    for (int run = 0; run < job.runs; ++run) {
        time.samples.push_back(run_and_capture(bench, job, run));
        rate.samples.push_back(job.units / time.samples.back());
    }
    run_users_command(bench, {}, job.finish);
    bench.emit(time);
    bench.emit(rate);
}

}  // namespace assay::suite
