// The latency of device memory, and of starting a kernel.
#include "suite/worker/probes/gpu/latency.h"

namespace assay::suite {

Cycle::Cycle(const GpuContext& owner)
    : region_(owner.allocate(owner.size_of(32 * owner.info().cache_bytes, 8))),
      cells_(region_.bytes / 8 / cuda::cell_words) {
    owner.launch(cuda::WriteCycle{region_.as<cuda::Word>(), cells_});
    owner.device().wait();
}

std::vector<double> Cycle::chase(GpuContext& reader, const Budget& budget) {
    const auto seconds_each = [&](cuda::Word steps, Start start) {
        const cuda::Chase kernel{region_.as<cuda::Word>(), cells_, cell_, steps, reader.tally()};
        const double seconds = reader.device().timed(1, [&] { reader.launch(kernel, 1); }, start);
        for (cuda::Word step = 0; step < steps; ++step) cell_ = cuda::next_cell(cell_, cells_);
        if (reader.take_tally().first != cell_ + 1) reader.wrong("a pointer chase ended at the wrong address");
        return seconds / static_cast<double>(steps);
    };
    seconds_each(1, Start::at_once);
    // Enough that the launch itself, some microseconds, is under 1% of the time.
    const cuda::Word steps = std::max(2000, repeats(budget.window, seconds_each(500, Start::when_queued)));
    return sample(budget, [&] { return seconds_each(steps, Start::when_queued); });
}

void probe_gpu_memory_latency(Bench& bench) {
    const auto context = open_gpu(bench);
    Cycle cycle(*context);
    bench.emit(
        {.metric = "dram", .subject = context->info().uuid, .samples = cycle.chase(*context, bench.budget())});
}

void probe_gpu_launch(Bench& bench) {
    constexpr int launches = 32;
    const auto context = open_gpu(bench);
    const Work tick = [&] { context->launch(cuda::Tick{context->tally()}, 1); };
    context->warm_up(tick);
    context->take_tally();
    const auto measure = [&](const char* metric, double series_left, const std::function<double()>& seconds) {
        const auto take = [&] {
            const double all = seconds();
            if (context->take_tally().first != launches)
                context->wrong("not every kernel that was launched ran once");
            return all / launches;
        };
        bench.emit({.metric = metric,
                    .subject = context->info().uuid,
                    .samples = sample(bench.budget(series_left), take)});
    };
    measure("queued", 2, [&] { return context->timed(launches, tick); });
    measure("round-trip", 1, [&] {
        context->device().wait();
        const double start = now();
        for (int i = 0; i < launches; ++i) {
            tick();
            context->device().wait();
        }
        return now() - start;
    });
}

}  // namespace assay::suite
