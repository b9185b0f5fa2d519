// Complex FP64 transforms with FFTW, one stream on each core, counted as 5 n log2(n) operations. The input is
// two tones, whose spectrum is known.
#include <fftw3.h>

#include <complex>
#include <numbers>

#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/buffer.h"
#include "suite/worker/harness/team.h"

namespace assay::suite {
namespace {

using Complex = std::complex<double>;
constexpr int log_points = 12;
constexpr int points = 1 << log_points;
constexpr int low_tone = 37;
constexpr int high_tone = 1501;

struct Signal {
    explicit Signal(const Cpu& cpu) : buffer(2 * mib, Pages::huge, cpu.numa) {}
    std::span<Complex> input() const { return buffer.as<Complex>().first(points); }
    // Offset so that it does not map to the same cache sets as the input.
    std::span<Complex> output() const { return buffer.as<Complex>().subspan(points + 68, points); }

    void fill() const {
        for (int i = 0; i < points; ++i) {
            const auto tone = [&](int cycles) {
                return std::polar(1.0, 2 * std::numbers::pi * (cycles * i % points) / points);
            };
            input()[i] = tone(low_tone) + 0.5 * tone(high_tone);
        }
    }
    void verify_and_clear(const Cpu& cpu) const {
        for (int i = 0; i < points; ++i) {
            const double expected = i == low_tone ? points : i == high_tone ? 0.5 * points : 0;
            if (std::abs(std::exchange(output()[i], {}) - expected) < 1e-9) continue;
            throw ProbeFailure(Cause::wrong_result, fmt::format("bin {} of a transform is wrong", i),
                               core_name(cpu));
        }
    }

    Buffer buffer;
};

fftw_complex* raw(std::span<Complex> values) { return reinterpret_cast<fftw_complex*>(values.data()); }

}  // namespace

void probe_cpu_fft(Bench& bench) {
    Team team(one_per_core(bench.cpus()));
    const Members all = team.everyone();
    std::vector<std::unique_ptr<Signal>> signals(team.size());
    team.run(all, [&](std::size_t member) { signals[member] = std::make_unique<Signal>(team.cpu(member)); });

    fftw_set_timelimit(bench.seconds_left() / 2);
    const std::unique_ptr<fftw_plan_s, decltype(&fftw_destroy_plan)> plan(
        fftw_plan_dft_1d(points, raw(signals[0]->input()), raw(signals[0]->output()), FFTW_FORWARD,
                         FFTW_MEASURE),
        fftw_destroy_plan);
    if (!plan) throw ProbeFailure(Cause::internal, "FFTW could not create a plan");
    team.run(all, [&](std::size_t member) { signals[member]->fill(); });

    const Budget budget = bench.budget();
    const auto samples = sample(budget, [&] {
        const auto rates = team.rates(all, budget.window, [&](std::size_t member) {
            constexpr int batch = 8;
            for (int i = 0; i < batch; ++i)
                fftw_execute_dft(plan.get(), raw(signals[member]->input()), raw(signals[member]->output()));
            return 5.0 * points * log_points * batch;
        });
        team.run(all, [&](std::size_t member) { signals[member]->verify_and_clear(team.cpu(member)); });
        return total(rates);
    });
    bench.emit({.metric = "fp64",
                .params = {{"points", points}},
                .unit = Unit::flops,
                .details = {{"threads", std::ssize(all)}, {"library", fftw_version}},
                .samples = samples});
}

}  // namespace assay::suite
