// The user's own command, timed from start to exit. The command must check its own results: only runs with exit
// status 0 count.
#include "report/base/process.h"
#include "report/base/text.h"
#include "suite/worker/harness/bench.h"

namespace assay::suite {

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
    for (int run = 0; run < job.runs; ++run) {
        const double start = now();
        // The supervisor enforces the deadline.
        const Finished finished = run_command({job.command}, 2 * bench.job().deadline);
        time.samples.push_back(now() - start);
        rate.samples.push_back(job.units / time.samples.back());
        if (finished.ok()) continue;
        constexpr std::size_t most_bytes = 4096;
        bench.show(
            finished.output.substr(finished.output.size() - std::min(finished.output.size(), most_bytes)));
        throw ProbeFailure(Cause::misconfigured,
                           fmt::format("{} {}; the end of its output was printed to standard error",
                                       job.command[0], finished.exit ? finished.exit->describe() : "hung"));
    }
    bench.emit(time);
    bench.emit(rate);
}

}  // namespace assay::suite
