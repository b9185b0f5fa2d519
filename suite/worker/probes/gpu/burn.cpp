// Continuous GEMMs, with every result checked. Meanwhile most of the GPU's memory holds a pattern, which is
// checked at the end.
#include "suite/worker/probes/loads/burn.h"

#include "suite/worker/probes/gpu_context/product.h"

namespace assay::suite {
namespace {

// Some GPUs have no memory of their own, and then burn.memory tests it.
std::vector<Region> most_of_the_memory(const GpuContext& context) {
    std::vector<Region> regions;
    const std::int64_t each = std::max(tile_bytes, context.size_of(gib, 32));
    std::int64_t left = context.info().shares_host_memory ? 0 : context.device().free_bytes() / 10 * 8;
    for (; left >= each; left -= each) regions.push_back(context.allocate(each));
    return regions;
}

}  // namespace

void probe_burn_gpu(Bench& bench) {
    const auto context = open_gpu(bench);
    GemmLoad load(*context);

    const std::vector<Region> regions = most_of_the_memory(*context);
    std::vector<cuda::Word> seeds;
    std::int64_t bytes = 0;
    for (const Region& region : regions) {
        context->fill(region, seeds.emplace_back(GpuContext::new_seed()));
        bytes += region.bytes;
    }

    const std::vector<double> rates =
        sample({.seconds = bench.seconds_left()}, [&] { return load.run_for(burn_window(bench)); });
    for (std::size_t i = 0; i < regions.size(); ++i)
        context->verify(regions[i], seeds[i], "in its memory, under load");

    Scalars details = load.details();
    details["bytes"] = bytes;
    bench.emit({.metric = "checked",
                .subject = context->info().uuid,
                .unit = Unit::flops,
                .details = details,
                .samples = rates});
}

}  // namespace assay::suite
