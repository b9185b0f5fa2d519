// The time of getppid, which does little more than enter and leave the kernel. It includes the cost of CPU
// vulnerability mitigations.
#include <sys/syscall.h>
#include <unistd.h>

#include "report/stats/histogram.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/team.h"

namespace assay::suite {

void probe_system_syscall(Bench& bench) {
    constexpr int batch = 256;
    pin_to({bench.cpus().back()});
    const long parent = getppid();
    Histogram histogram;
    const Budget budget = bench.budget();
    const auto samples = sample(budget, [&] {
        const double start = now();
        double last = start;
        int batches = 0;
        for (; last - start < budget.window; ++batches) {
            for (int call = 0; call < batch; ++call) {
                if (syscall(SYS_getppid) != parent)
                    throw ProbeFailure(Cause::internal, "the supervisor process has exited");
            }
            const double elapsed = now() - last;
            histogram.add(elapsed / batch);
            last += elapsed;
        }
        return (last - start) / batches / batch;
    });
    bench.emit(
        {.metric = "getppid", .unit = Unit::seconds, .histogram = histogram.percentiles(), .samples = samples});
}

}  // namespace assay::suite
