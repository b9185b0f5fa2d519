// Two cores pass a counter back and forth in one cache line. The latency is half a round trip. The pairs take
// turns, so each pair's samples span the whole probe, and a vCPU that the hypervisor migrates shows up as
// variation.
#include <atomic>

#include "report/stats/estimate.h"
#include "report/stats/histogram.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/team.h"

namespace assay::suite {
namespace {

// Twelve cores make 66 pairs. The first two are neighbours, so that the nearest pair is among them.
constexpr std::size_t paired_cores = 12;
constexpr std::uint64_t stop_value = UINT64_MAX;

struct alignas(256) Line {
    std::atomic<std::uint64_t> counter = 0;
};

void answer(Line& line) {
    for (std::uint64_t expected = 1;; expected += 2) {
        std::uint64_t seen = 0;
        while ((seen = line.counter.load(std::memory_order_acquire)) == expected - 1) continue;
        if (seen == stop_value) return;
        line.counter.store(seen == expected ? expected + 1 : stop_value, std::memory_order_release);
        if (seen != expected) return;
    }
}

double ask(Line& line, double seconds, Histogram& histogram) {
    std::uint64_t next = 1;
    const auto trips = [&](int count) {
        for (int trip = 0; trip < count; ++trip, next += 2) {
            line.counter.store(next, std::memory_order_release);
            std::uint64_t seen = 0;
            while ((seen = line.counter.load(std::memory_order_acquire)) == next) continue;
            if (seen == next + 1) continue;
            line.counter = stop_value;
            throw ProbeFailure(Cause::wrong_result, "a counter passed between two cores was corrupted");
        }
    };
    trips(1);  // Waits for the other side.
    constexpr int batch = 200;
    std::vector<double> latencies;
    const double end = now() + seconds;
    do {
        const double start = now();
        trips(batch);
        histogram.add(latencies.emplace_back((now() - start) / batch / 2));
    } while (now() < end);
    line.counter = stop_value;
    return median(latencies);
}

}  // namespace

void probe_memory_core_to_core(Bench& bench) {
    const std::vector<Cpu> cores = one_per_core(bench.cpus());
    std::vector<Cpu> chosen = spread(std::vector(cores.begin() + 1, cores.end()), paired_cores - 1);
    chosen.insert(chosen.begin(), cores.front());
    Team team(chosen);

    struct Pair {
        Members members;
        Histogram histogram;
        std::vector<double> samples;
    };
    std::vector<Pair> pairs;
    for (std::size_t first = 0; first < team.size(); ++first) {
        for (std::size_t second = first + 1; second < team.size(); ++second) pairs.push_back({{first, second}});
    }

    const Budget budget = bench.budget();
    const auto line = std::make_unique<Line>();
    Measurement node{.metric = "one-way", .unit = Unit::seconds, .details = {{"pairs", std::ssize(pairs)}}};
    node.samples = sample(budget, [&] {
        std::vector<double> round;
        for (Pair& pair : pairs) {
            line->counter = 0;
            team.run(pair.members, [&](std::size_t member) {
                if (member == pair.members[1]) return answer(*line);
                pair.samples.push_back(
                    ask(*line, budget.window / static_cast<double>(pairs.size()), pair.histogram));
            });
            round.push_back(pair.samples.back());
        }
        return median(round);
    });

    Histogram all;
    for (const Pair& pair : pairs) {
        all.merge(pair.histogram);
        bench.emit(
            {.metric = "one-way",
             .subject = core_name(team.cpu(pair.members[0])) + "-" + core_name(team.cpu(pair.members[1])),
             .unit = Unit::seconds,
             .histogram = pair.histogram.percentiles(),
             .samples = pair.samples});
    }
    node.histogram = all.percentiles();
    bench.emit(node);
}

}  // namespace assay::suite
