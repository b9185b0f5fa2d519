// Peak arithmetic without tensor cores: chains of fused multiply-adds in registers, on every multiprocessor.
// The host computes the same chains, and every thread of every launch must match it bit for bit.
#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {
namespace {

// Long enough that the overhead of a launch is negligible.
constexpr double fma_launch_seconds = 0.004;

template <class Real>
void measure_fma(Bench& bench, GpuContext& context, const char* metric, double series_left) {
    using Chains = cuda::Fma<Real>;
    Chains chains{.rounds = 1, .seed = GpuContext::new_seed(), .tally = context.tally()};
    const Work work = [&] { context.launch(chains); };
    double each = context.warm_up(work);
    for (; each < fma_launch_seconds && chains.rounds < 1024; each = context.timed(1, work)) chains.rounds *= 2;
    context.take_tally();

    const cuda::Word threads = context.usual_blocks() * cuda::block_threads;
    cuda::Word expected = 0;
    for (cuda::Word kind = 0; kind < Chains::kinds; ++kind)
        expected += chains.result(kind) * (threads / Chains::kinds);
    const double operations =
        2.0 * Chains::chains * Chains::depth * chains.rounds * static_cast<double>(threads);

    const Budget budget = bench.budget(series_left);
    const int count = repeats(budget.window, each);
    const auto take = [&] {
        const double seconds = context.timed(count, work);
        if (context.take_tally().first != expected * count)
            context.wrong(fmt::format("the GPU's {} multiply-add results differ from the host's", metric));
        return operations * count / seconds;
    };
    bench.emit({.metric = metric,
                .subject = context.info().uuid,
                .unit = Unit::flops,
                .details = {{"multiprocessors", context.info().processors}},
                .samples = sample(budget, take)});
}

}  // namespace

void probe_gpu_flops(Bench& bench) {
    const auto context = open_gpu(bench);
    measure_fma<double>(bench, *context, "fp64", 2);
    measure_fma<float>(bench, *context, "fp32", 1);
}

}  // namespace assay::suite
