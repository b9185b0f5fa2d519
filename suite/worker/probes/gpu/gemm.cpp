// GEMMs on the tensor cores, in two modes. "burst" runs the fastest shape and algorithm of each format with
// idle pauses, which measures the chip without power throttling. "sustained" runs one fixed shape per GPU model
// continuously, which tests power delivery and cooling.
#include <thread>

#include "report/base/clock.h"
#include "suite/worker/probes/gpu_context/product.h"

namespace assay::suite {
namespace {

using cuda::Format;

constexpr double burst_seconds = 0.004;
constexpr double sustained_window = 2;
constexpr double longest_gemm_seconds = 0.03;
constexpr int most_algorithms = 8;

struct Precision {
    const char* metric;
    Format format;
    int capability;
};

// In the order in which they get time for a sustained run.
constexpr std::array precisions{
    Precision{"bf16", Format::bf16, 80}, Precision{"fp8", Format::fp8, 89},
    Precision{"fp4", Format::fp4, 100},  Precision{"fp16", Format::fp16, 70},
    Precision{"tf32", Format::tf32, 80}, Precision{"fp64", Format::fp64, 0},
    Precision{"int8", Format::int8, 75}, Precision{"fp8-fast", Format::fp8_fast, 89}};

struct Choice {
    Shape shape;
    Routine routine;
    double seconds;
};

// Shapes whose tile count is a multiple of the multiprocessor count; a cube; and shapes with a large k and few
// tiles.
std::vector<Shape> shapes_for(std::int64_t unit, int processors) {
    const auto sixteenths = [&](double count) {
        return (static_cast<std::int64_t>(count * static_cast<double>(unit) / 16) + 15) / 16 * 16;
    };
    return {{sixteenths(processors), 4 * unit, 8 * unit},
            {8 * unit, 8 * unit, 8 * unit},
            {sixteenths(processors), 16 * unit, 2 * unit},
            {sixteenths(processors / 2.0), 4 * unit, 8 * unit},
            {4 * unit, 4 * unit, 16 * unit},
            {2 * unit, 2 * unit, 13 * unit},
            {sixteenths(28), sixteenths(252), 3 * unit}};
}

// Times the work, then idles. At a duty cycle of 25%, the GPU does not reach its power limit.
double time_then_idle(const GpuContext& context, int count, const Work& work) {
    const double seconds = context.timed(count, work);
    sleep_seconds(std::min(3 * seconds, 0.02));
    return seconds;
}

// The algorithms that the library suggests and that do run, each with its time. Empty if it does not support
// the shape.
std::vector<Choice> candidates(const GpuContext& context, const Matrices& matrices, const Shape& shape,
                               int most) {
    std::vector<Choice> found;
    try {
        for (const Routine& routine : matrices.routines(shape, most))
            found.push_back({shape, routine, context.warm_up(routine.run)});
    } catch (const GemmUnsupported&) {
        return found;
    }
    return found;
}

// Some GPUs do FP64 a hundred times slower than others, and get smaller shapes.
std::vector<Shape> affordable_shapes(GpuContext& context, Format format) {
    std::int64_t unit = shape_unit(context);
    const Shape trial{2 * unit, 2 * unit, 2 * unit};
    const Matrices matrices(context, format, {trial});
    const std::vector<Choice> timed = candidates(context, matrices, trial, 1);
    double cube_seconds = timed.empty() ? 0 : 64 * timed.front().seconds;
    for (; cube_seconds > longest_gemm_seconds && unit > 128; cube_seconds /= 8) unit /= 2;
    return shapes_for(unit, context.info().processors);
}

Choice fastest_of(const GpuContext& context, const std::vector<Choice>& choices) {
    if (choices.empty())
        throw GemmUnsupported("this cuBLASLt version does not support this data type on this GPU");
    return choices[fastest(choices.size(), 5, [&](std::size_t c) {
        return choices[c].shape.operations() / time_then_idle(context, 1, choices[c].routine.run);
    })];
}

// Tries the library's first two suggestions for every shape. Then tries the others, fastest shape first, while
// time remains.
Choice search(const GpuContext& context, const Matrices& matrices, const std::vector<Shape>& shapes,
              double seconds) {
    const double search_end = now() + seconds / 4;
    std::vector<std::vector<Choice>> by_shape;
    for (const Shape& shape : shapes) {
        if (auto found = candidates(context, matrices, shape, 2); !found.empty())
            by_shape.push_back(std::move(found));
    }
    std::ranges::sort(by_shape, {},
                      [](const auto& found) { return found[0].seconds / found[0].shape.operations(); });
    std::vector<Choice> choices;
    for (std::vector<Choice>& found : by_shape) {
        if (now() < search_end) found = candidates(context, matrices, found[0].shape, most_algorithms);
        choices.insert(choices.end(), found.begin(), found.end());
    }
    return fastest_of(context, choices);
}

class GemmBench {
public:
    GemmBench(Bench& bench, GpuContext& context, const Precision& precision)
        : bench_(bench), context_(context), precision_(precision) {}

    void burst(double seconds) {
        const double end = now() + seconds;
        const std::vector<Shape> shapes = affordable_shapes(context_, precision_.format);
        Matrices matrices(context_, precision_.format, shapes);
        const Choice best = search(context_, matrices, shapes, seconds * 0.7);
        const int count = repeats(burst_seconds, best.seconds);
        bench_.emit(measure("burst", matrices, best, bench_.budget_of(end - now()),
                            [&] { return time_then_idle(context_, count, best.routine.run) / count; }));
    }

    // Uses the first shape that the library supports. The choice must not depend on timing, because shapes
    // differ in power draw and identical GPUs are compared with each other.
    void sustain(double seconds, bool headline) {
        const std::int64_t unit = shape_unit(context_) / (precision_.format == Format::fp64 ? 2 : 1);
        for (const Shape& shape : shapes_for(unit, context_.info().processors)) {
            Matrices matrices(context_, precision_.format, {shape});
            const std::vector<Choice> choices = candidates(context_, matrices, shape, most_algorithms);
            if (choices.empty()) continue;
            // The library's first suggestion gives bit-identical results on all GPUs of a model. The fastest
            // algorithm may differ between them.
            matrices.adopt(shape, choices.front().routine);
            const cuda::Word digest = matrices.digest();
            const Choice best = fastest_of(context_, choices);
            double each = best.seconds;
            Measurement m = measure("sustained", matrices, best, bench_.budget_of(seconds), [&] {
                const int count = repeats(sustained_window, each);
                return each = context_.timed(count, best.routine.run) / count;
            });
            m.headline = headline;
            m.details["digest"] = fmt::format("{:016x}", digest);
            return bench_.emit(m);
        }
    }

private:
    Measurement measure(const std::string& mode, Matrices& matrices, const Choice& choice, const Budget& budget,
                        const std::function<double()>& seconds_each) {
        matrices.adopt(choice.shape, choice.routine);
        const auto take = [&] {
            matrices.erase();
            const double seconds = seconds_each();
            matrices.check_again();
            return choice.shape.operations() / seconds;
        };
        return {.metric = precision_.metric,
                .subject = context_.info().uuid,
                .params = {{"mode", mode}},
                .unit = precision_.format == Format::int8 ? Unit::ops_per_second : Unit::flops,
                .details = {{"shape", choice.shape.text()}, {"algorithm", choice.routine.name}},
                .samples = sample(budget, take)};
    }

    Bench& bench_;
    GpuContext& context_;
    const Precision& precision_;
};

}  // namespace

void probe_gpu_gemm(Bench& bench) {
    const auto context = open_gpu(bench);
    const auto is_supported = [&](const Precision& precision) {
        return context->info().capability >= precision.capability;
    };
    const double each = std::min(bench.seconds_left() / 4, 24.0) /
                        static_cast<double>(std::ranges::count_if(precisions, is_supported));
    std::vector<GemmBench> measured;
    for (const Precision& precision : precisions) {
        if (!is_supported(precision)) {
            bench.skip(precision.metric, Cause::not_applicable,
                       "this GPU has no tensor cores for this data type");
            continue;
        }
        try {
            GemmBench gemms(bench, *context, precision);
            gemms.burst(each);
            measured.push_back(gemms);
        } catch (const GemmUnsupported& unsupported) {
            bench.skip(precision.metric, Cause::not_applicable, unsupported.what());
        }
    }
    // Based on the budget rather than the elapsed time, so that all GPUs of a node run the same formats in
    // sustained mode.
    const int sustained = std::min<int>(repeats(bench.job().seconds * 0.75, 6.2 * sustained_window),
                                        static_cast<int>(measured.size()));
    for (int i = 0; i < sustained; ++i) measured[i].sustain(bench.seconds_left() / (sustained - i), i == 0);
}

}  // namespace assay::suite
