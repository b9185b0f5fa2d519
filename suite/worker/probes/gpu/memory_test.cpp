// Tests nearly all of a GPU's memory in two ways. Bit fade: a pattern, and then its complement, is left unread
// for a while. Moving inversions: a pattern is read and inverted in ascending address order, then in descending
// order. All memory is written before any is read, so two addresses that map to the same cell are detected too.
#include <thread>

#include "report/base/clock.h"
#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {
namespace {

constexpr double least_coverage = 0.9;

std::vector<Region> take_all(const Bench& bench, const GpuContext& context) {
    // The driver needs some room to load the kernels.
    std::int64_t left = context.device().free_bytes() - context.size_of(128 * mib, 128);
    if (context.info().shares_host_memory) left = std::min(left, bench.memory_budget());
    std::vector<Region> regions;
    const std::int64_t smallest = std::max(tile_bytes, context.size_of(16 * mib, 512));
    for (std::int64_t bytes = context.size_of(8 * gib, 2); bytes >= smallest;) {
        const Region region{bytes <= left ? context.device().allocate(bytes) : nullptr, bytes};
        if (region.memory) {
            regions.push_back(region);
            left -= bytes;
        } else {
            bytes /= 2;
        }
    }
    return regions;
}

// A different pattern in each region.
class Patterns {
public:
    Patterns(GpuContext& context, const std::vector<Region>& regions)
        : context_(context), regions_(regions), seeds_(regions.size()) {
        std::ranges::generate(seeds_, GpuContext::new_seed);
        for (std::size_t i = 0; i < regions_.size(); ++i) context_.fill(regions_[i], seeds_[i]);
        context_.device().wait();
    }

    void verify(std::string_view what) {
        for (std::size_t i = 0; i < regions_.size(); ++i) context_.verify(regions_[i], seeds_[i], what);
    }

    void invert(bool downwards, std::string_view what) {
        for (std::size_t step = 0; step < regions_.size(); ++step) {
            const std::size_t i = downwards ? regions_.size() - 1 - step : step;
            const Region& region = regions_[i];
            context_.launch(cuda::Invert{region.as<cuda::Chunk>(), region.chunks(), seeds_[i], downwards,
                                         context_.tally()});
            context_.expect_verified(region, seeds_[i] = ~seeds_[i], 1, what);
        }
    }

private:
    GpuContext& context_;
    const std::vector<Region>& regions_;
    std::vector<cuda::Word> seeds_;
};

void test_bit_fade(GpuContext& context, const std::vector<Region>& regions, double seconds) {
    Patterns patterns(context, regions);
    for (int polarity = 0; polarity < 2; ++polarity) {
        sleep_seconds(seconds);
        patterns.invert(false, "in its memory, after an idle period");
    }
}

}  // namespace

void probe_gpu_memory_test(Bench& bench) {
    const auto context = open_gpu(bench);
    const std::vector<Region> regions = take_all(bench, *context);
    double bytes = 0;
    for (const Region& region : regions) bytes += static_cast<double>(region.bytes);
    const double coverage = bytes / static_cast<double>(context->info().memory_bytes);
    if (coverage < least_coverage && !context->info().shares_host_memory) {
        throw ProbeFailure(
            Cause::resources,
            fmt::format("only {:.0f}% of the GPU's memory is free; is it in use?", coverage * 100));
    }

    const double fade_seconds = bench.job().seconds / 5;
    test_bit_fade(*context, regions, fade_seconds);
    const auto take = [&] {
        const double start = now();
        Patterns patterns(*context, regions);
        for (const bool downwards : {false, true})
            patterns.invert(downwards, "in its memory, in a moving inversion");
        patterns.verify("in its memory, after a moving inversion");
        return 3 * bytes / (now() - start);
    };
    const std::vector<double> rates = sample(bench.budget(), take);
    bench.emit({.metric = "checked",
                .subject = context->info().uuid,
                .unit = Unit::bytes_per_second,
                .details = {{"patterns", 2 * std::ssize(rates)}, {"fade_seconds", fade_seconds}},
                .samples = rates});
    bench.emit(
        {.metric = "coverage", .subject = context->info().uuid, .unit = Unit::ratio, .samples = {coverage}});
}

}  // namespace assay::suite
