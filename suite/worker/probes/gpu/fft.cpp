// Batches of complex transforms with cuFFT, counted as 5 N log2 N operations each. The host checks some bins
// with a direct DFT, and every later batch must be bit-identical to the first.
#include <complex>
#include <numbers>

#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {
namespace {

constexpr int transform_length = 4096;
constexpr int checked_bins = 64;

void check_bins(const GpuContext& context, const Transforms& batch, cuda::Word seed) {
    const cuda::Format format = batch.format;
    const std::size_t bytes = cuda::encoding_of(format).bytes;
    const double allowed = std::sqrt(transform_length) * (format == cuda::Format::fp64 ? 1e-10 : 1e-4);
    for (int check = 0; check < checked_bins; ++check) {
        const cuda::Word first =
            cuda::Word{transform_length} * (check * (batch.count - 1) / (checked_bins - 1));
        const cuda::Word bin = cuda::random_word(seed, ~check) % transform_length;
        std::complex<double> exact;
        for (cuda::Word i = 0; i < transform_length; ++i) {
            const std::complex<double> value(cuda::operand(format, seed, 2 * (first + i)),
                                             cuda::operand(format, seed, 2 * (first + i) + 1));
            const auto turn = static_cast<double>(i * bin % transform_length) / transform_length;
            exact += value * std::polar(1.0, -2 * std::numbers::pi * turn);
        }
        std::array<cuda::Word, 2> parts{};
        for (std::size_t part = 0; part < 2; ++part) {
            context.read(&parts[part], static_cast<char*>(batch.out) + (2 * (first + bin) + part) * bytes,
                         static_cast<std::int64_t>(bytes));
        }
        const std::complex<double> got(cuda::decode(format, parts[0]), cuda::decode(format, parts[1]));
        if (!(std::abs(got - exact) <= allowed))
            context.wrong(fmt::format("bin {} of a transform is off by {:.3g}", bin, std::abs(got - exact)));
    }
}

void measure_transforms(Bench& bench, GpuContext& context, const char* metric, cuda::Format format,
                        double series_left) {
    const Region in = context.allocate(context.size_of(512 * mib, 16));
    const Region out = context.allocate(in.bytes);
    const cuda::Word items = in.bytes / cuda::encoding_of(format).bytes;
    const Transforms batch{format, transform_length, static_cast<int>(items / 2 / transform_length), in.as(),
                           out.as()};
    const cuda::Word seed = GpuContext::new_seed();
    context.launch(cuda::Operands{format, in.as(), items, seed});
    const Work work = context.device().plan(batch);
    const double each = context.warm_up(work);
    check_bins(context, batch, seed);
    const cuda::Word digest = context.digest(out.as(), out.bytes);

    const Budget budget = bench.budget(series_left);
    const int count = repeats(budget.window, each);
    const auto take = [&] {
        context.device().clear(out.as(), out.bytes);
        const double seconds = context.timed(count, work);
        if (context.digest(out.as(), out.bytes) != digest)
            context.wrong("the same transforms gave two different results");
        return 5.0 * transform_length * std::log2(transform_length) * batch.count * count / seconds;
    };
    bench.emit({.metric = metric,
                .subject = context.info().uuid,
                .params = {{"length", transform_length}},
                .unit = Unit::flops,
                .details = {{"batch", batch.count}},
                .samples = sample(budget, take)});
}

}  // namespace

void probe_gpu_fft(Bench& bench) {
    const auto context = open_gpu(bench);
    measure_transforms(bench, *context, "fp64", cuda::Format::fp64, 2);
    measure_transforms(bench, *context, "fp32", cuda::Format::fp32, 1);
}

}  // namespace assay::suite
