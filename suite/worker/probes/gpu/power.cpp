// Finds weak power supplies. All the GPUs hold full load, which takes them to their power limit; then they all
// jump between idle and full load together. Every result is checked, and no setting is changed.
#include <random>
#include <thread>

#include "report/base/clock.h"
#include "suite/worker/probes/gpu_context/product.h"

namespace assay::suite {
namespace {

// Supplies fail at some frequencies and not at others, so the lengths of pulses and rests cover a range.
constexpr double shortest_pulse = 0.01;
constexpr double longest_pulse = 1;

class PowerTest {
public:
    explicit PowerTest(Bench& bench) : bench_(bench), contexts_(open_gpus(bench)), loads_(contexts_.size()) {
        on_each(contexts_, [&](std::size_t i) { loads_[i].emplace(*contexts_[i]); });
    }

    void hold(double seconds) {
        std::vector<std::vector<double>> rates(contexts_.size());
        sample({.seconds = seconds}, [&] { return load_all(seconds / 8, rates); });
        emit("held", rates, {});
    }

    // Each machine chooses its own random pulse lengths. Nodes that pulsed in sync could trip the breakers of a
    // whole room.
    void pulse(double seconds) {
        std::mt19937 random(std::random_device{}());
        std::uniform_real_distribution<double> exponent(
            std::log(shortest_pulse), std::log(std::clamp(seconds / 12, 2 * shortest_pulse, longest_pulse)));
        std::vector<std::vector<double>> rates(contexts_.size());
        double resting = 0;
        sample({.seconds = seconds}, [&] {
            const double rest = std::exp(exponent(random));
            const double length = std::exp(exponent(random));
            resting += rest;
            sleep_seconds(rest);
            return load_all(length, rates);
        });
        emit("pulsed", rates, {{"pulses", std::ssize(rates.front())}, {"idle_seconds", resting}});
    }

private:
    double load_all(double seconds, std::vector<std::vector<double>>& rates) {
        on_each(contexts_, [&](std::size_t i) { rates[i].push_back(loads_[i]->run_for(seconds)); });
        return rates.front().back();
    }

    void emit(const char* metric, const std::vector<std::vector<double>>& rates, const Scalars& details) {
        for (std::size_t i = 0; i < contexts_.size(); ++i) {
            bench_.emit({.metric = metric,
                         .subject = contexts_[i]->info().uuid,
                         .unit = Unit::flops,
                         .details = details,
                         .samples = rates[i]});
        }
    }

    Bench& bench_;
    GpuContexts contexts_;
    std::vector<std::optional<GemmLoad>> loads_;
};

}  // namespace

void probe_gpu_power(Bench& bench) {
    PowerTest test(bench);
    test.hold(bench.seconds_left() / 2);
    test.pulse(bench.seconds_left());
}

}  // namespace assay::suite
