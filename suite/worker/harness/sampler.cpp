#include "suite/worker/harness/sampler.h"

#include <benchmark/benchmark.h>

#include <exception>
#include <numeric>

#include "report/base/clock.h"

namespace assay::suite {
namespace {

// Bounds a report's size, whatever the budget.
constexpr std::size_t most_samples = 2000;

// One Google Benchmark repetition for each call: version 1.7 aborts on a failed repetition among several,
// and reports none before the last.
class Repetition : private benchmark::BenchmarkReporter {
public:
    explicit Repetition(const std::function<double()>& take) {
        const auto body = [this, &take](benchmark::State& state) {
            while (state.KeepRunning()) {
                const double start = now();
                try {
                    state.counters["value"] = take();
                } catch (...) {
                    error_ = std::current_exception();
                }
                state.SetIterationTime(now() - start);
            }
        };
        benchmark::RegisterBenchmark("sample", body)->Iterations(1)->Repetitions(1)->UseManualTime();
    }
    Repetition(const Repetition&) = delete;
    Repetition& operator=(const Repetition&) = delete;
    ~Repetition() override { benchmark::ClearRegisteredBenchmarks(); }

    double run() {
        value_.reset();
        benchmark::RunSpecifiedBenchmarks(this, "sample");
        if (error_) std::rethrow_exception(error_);
        if (!value_) throw std::runtime_error("Google Benchmark reported no run");
        return *value_;
    }
    double seconds() const { return seconds_; }

private:
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& runs) override {
        for (const Run& run : runs) {
            if (run.counters.contains("value")) value_ = run.counters.at("value").value;
            seconds_ = run.real_accumulated_time;
        }
    }

    std::exception_ptr error_;
    std::optional<double> value_;
    double seconds_ = 0;
};

}  // namespace

std::vector<double> sample(const Budget& budget, const std::function<double()>& take) {
    const double start = now();
    Repetition repetition(take);
    std::vector<double> values;
    while (values.size() < most_samples) {
        values.push_back(repetition.run());
        if (values.size() < budget.least_samples) continue;
        const double spent = now() - start;
        if (spent + repetition.seconds() > budget.seconds) break;
        if (spent >= budget.seconds * 2 / 3 && is_precise(values, budget.precision)) break;
    }
    return values;
}

std::size_t fastest(std::size_t candidates, int rounds, const std::function<double(std::size_t)>& rate) {
    std::vector<std::size_t> remaining(candidates);
    std::iota(remaining.begin(), remaining.end(), 0);
    std::vector<std::vector<double>> rates(candidates);
    // The slower half drops out after each round except the first, which leaves more time to compare the
    // fastest.
    for (int round = 0; round < rounds && remaining.size() > 1; ++round) {
        for (const std::size_t candidate : remaining) rates[candidate].push_back(rate(candidate));
        std::ranges::stable_sort(remaining, std::greater(),
                                 [&](std::size_t c) { return quantile(rates[c], 0.75); });
        if (round > 0) remaining.resize(std::max<std::size_t>(2, (remaining.size() + 1) / 2));
    }
    return remaining.at(0);
}

}  // namespace assay::suite
