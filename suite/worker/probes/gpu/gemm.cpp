// GEMMs on the tensor cores. The fastest shape and algorithm of each format run in bursts with rests between,
// which shows the silicon. One shape for each model of GPU runs without rest, which shows power and cooling.
#include <thread>

#include "report/base/clock.h"
#include "suite/worker/probes/gpu_context/product.h"

namespace assay::suite {
namespace {

using cuda::Format;

constexpr double burst_seconds = 0.004;
constexpr double sustained_window = 2;
constexpr double longest_product = 0.03;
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

// Shapes whose tiles fill the multiprocessors a whole number of times; a cube; and long sums into few tiles.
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

// With a quarter of the time under load, the power limit does not bite.
double rested(const GpuContext& context, int count, const Work& work) {
    const double seconds = context.timed(count, work);
    sleep_seconds(std::min(3 * seconds, 0.02));
    return seconds;
}

// The library's guesses that do run, each with its time. None if it lacks the shape.
std::vector<Choice> candidates(const GpuContext& context, const Matrices& matrices, const Shape& shape,
                               int most) {
    std::vector<Choice> found;
    try {
        for (const Routine& routine : matrices.routines(shape, most))
            found.push_back({shape, routine, context.warm_up(routine.run)});
    } catch (const GemmLacking&) {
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
    for (; cube_seconds > longest_product && unit > 128; cube_seconds /= 8) unit /= 2;
    return shapes_for(unit, context.info().processors);
}

Choice fastest_of(const GpuContext& context, const std::vector<Choice>& field) {
    if (field.empty()) throw GemmLacking("this cuBLASLt lacks the format on this GPU");
    return field[fastest(field.size(), 5, [&](std::size_t c) {
        return field[c].shape.operations() / rested(context, 1, field[c].routine.run);
    })];
}

// Every shape gets the library's first two guesses. The fastest get the others, while there is time.
Choice search(const GpuContext& context, const Matrices& matrices, const std::vector<Shape>& shapes,
              double seconds) {
    const double closing = now() + seconds / 4;
    std::vector<std::vector<Choice>> by_shape;
    for (const Shape& shape : shapes) {
        if (auto found = candidates(context, matrices, shape, 2); !found.empty())
            by_shape.push_back(std::move(found));
    }
    std::ranges::sort(by_shape, {},
                      [](const auto& found) { return found[0].seconds / found[0].shape.operations(); });
    std::vector<Choice> field;
    for (std::vector<Choice>& found : by_shape) {
        if (now() < closing) found = candidates(context, matrices, found[0].shape, most_algorithms);
        field.insert(field.end(), found.begin(), found.end());
    }
    return fastest_of(context, field);
}

class Products {
public:
    Products(Bench& bench, GpuContext& context, const Precision& precision)
        : bench_(bench), context_(context), precision_(precision) {}

    void burst(double seconds) {
        const double end = now() + seconds;
        const std::vector<Shape> shapes = affordable_shapes(context_, precision_.format);
        Matrices matrices(context_, precision_.format, shapes);
        const Choice best = search(context_, matrices, shapes, seconds * 0.7);
        const int count = repeats(burst_seconds, best.seconds);
        bench_.emit(measure("burst", matrices, best, bench_.budget_of(end - now()),
                            [&] { return rested(context_, count, best.routine.run) / count; }));
    }

    // The first shape that the library has. It depends on no timing, as shapes draw different power, and
    // identical GPUs are compared with each other.
    void sustain(double seconds, bool headline) {
        const std::int64_t unit = shape_unit(context_) / (precision_.format == Format::fp64 ? 2 : 1);
        for (const Shape& shape : shapes_for(unit, context_.info().processors)) {
            Matrices matrices(context_, precision_.format, {shape});
            const std::vector<Choice> field = candidates(context_, matrices, shape, most_algorithms);
            if (field.empty()) continue;
            // The library's first guess gives the same bits on all the GPUs of a model. The fastest may differ.
            matrices.adopt(shape, field.front().routine);
            const cuda::Word digest = matrices.digest();
            const Choice best = fastest_of(context_, field);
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
    const auto is_there = [&](const Precision& precision) {
        return context->info().capability >= precision.capability;
    };
    const double each = std::min(bench.seconds_left() / 4, 24.0) /
                        static_cast<double>(std::ranges::count_if(precisions, is_there));
    std::vector<Products> measured;
    for (const Precision& precision : precisions) {
        if (!is_there(precision)) {
            bench.skip(precision.metric, Cause::not_applicable, "this GPU has no such tensor cores");
            continue;
        }
        try {
            Products products(bench, *context, precision);
            products.burst(each);
            measured.push_back(products);
        } catch (const GemmLacking& lack) {
            bench.skip(precision.metric, Cause::not_applicable, lack.what());
        }
    }
    // By the budget and not by the clock, so that all the GPUs of a node sustain the same formats.
    const int sustained = std::min<int>(repeats(bench.job().seconds * 0.75, 6.2 * sustained_window),
                                        static_cast<int>(measured.size()));
    for (int i = 0; i < sustained; ++i) measured[i].sustain(bench.seconds_left() / (sustained - i), i == 0);
}

}  // namespace assay::suite
