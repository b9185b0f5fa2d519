// Device memory bandwidth, over buffers far larger than the cache. A copy counts the bytes read and those
// written. Every sample moves a new pattern, and all of it is checked.
#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {
namespace {

class DeviceStreams {
public:
    DeviceStreams(Bench& bench, GpuContext& context)
        : bench_(bench),
          context_(context),
          from_(context.allocate(context.size_of(4 * gib, 4))),
          to_(context.allocate(from_.bytes)) {}

    void copy() {
        std::vector<Routine> ways = grids(
            true, [&] { return cuda::Copy{to_.as<cuda::Chunk>(), from_.as<cuda::Chunk>(), from_.chunks()}; });
        ways.push_back(
            {"cudaMemcpy", [&] { context_.device().copy(to_.as(), from_.as(), from_.bytes, StreamId::main); }});
        measure("copy", 2, ways, 3, [&](int /*count*/) { context_.verify(to_, seed_, "after a copy"); });
    }

    void read() {
        const auto ways = grids(false, [&] {
            return cuda::Verify{from_.as<cuda::Chunk>(), from_.chunks(), seed_, context_.tally()};
        });
        measure("read", 1, ways, 2,
                [&](int count) { context_.expect_verified(from_, seed_, count, "on reading"); });
    }

    void write() {
        const auto ways = grids(true, [&] { return cuda::Fill{to_.as<cuda::Chunk>(), to_.chunks(), seed_}; });
        measure("write", 1, ways, 1, [&](int /*count*/) { context_.verify(to_, seed_, "after writing"); });
    }

private:
    // Which grid is fastest differs between GPUs: a few blocks that loop, or a block for each tile.
    std::vector<Routine> grids(bool one_for_each_tile, const std::function<cuda::Kernel()>& kernel) const {
        std::vector<std::int64_t> counts;
        for (const int each : {4, 6, 8, GpuContext::most_blocks_each})
            counts.push_back(each * context_.info().processors);
        if (one_for_each_tile) counts.push_back(from_.bytes / tile_bytes);
        std::vector<Routine> ways;
        ways.reserve(counts.size());
        for (const std::int64_t blocks : counts)
            ways.push_back({fmt::format("{} blocks", blocks),
                            [this, kernel, blocks] { context_.launch(kernel(), blocks); }});
        return ways;
    }

    void measure(const std::string& metric, int passes, const std::vector<Routine>& ways, double series_left,
                 const std::function<void(int)>& check) {
        context_.fill(from_, seed_);
        const Routine& best =
            ways[fastest(ways.size(), 3, [&](std::size_t w) { return 1 / context_.warm_up(ways[w].run); })];
        const Budget budget = bench_.budget(series_left);
        const int count = repeats(budget.window, context_.timed(1, best.run));
        context_.take_tally();
        const auto take = [&] {
            context_.fill(from_, seed_ = GpuContext::new_seed());
            const double seconds = context_.timed(count, best.run);
            check(count);
            return static_cast<double>(from_.bytes) * passes * count / seconds;
        };
        Measurement m{.metric = metric,
                      .subject = context_.info().uuid,
                      .unit = Unit::bytes_per_second,
                      .headline = metric == "copy",
                      .details = {{"buffer_bytes", from_.bytes}, {"by", best.name}},
                      .samples = sample(budget, take)};
        if (from_.bytes < 8 * context_.info().cache_bytes) m.mark(Mark::fits_cache);
        bench_.emit(m);
    }

    Bench& bench_;
    GpuContext& context_;
    Region from_, to_;
    cuda::Word seed_ = GpuContext::new_seed();
};

}  // namespace

void probe_gpu_memory_bandwidth(Bench& bench) {
    const auto context = open_gpu(bench);
    DeviceStreams streams(bench, *context);
    streams.copy();
    streams.read();
    streams.write();
}

}  // namespace assay::suite
