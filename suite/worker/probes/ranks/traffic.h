#pragma once

#include <cstring>

#include "report/stats/histogram.h"
#include "suite/worker/probes/ranks/ranks.h"

// The timing and checking that every transport shares. A transport only says how to move bytes.
namespace assay::suite {

using Words = std::span<std::uint64_t>;

// Different in every word and for every `seed`, so that stale or misplaced data shows.
void fill_words(Words words, std::uint64_t seed);
bool words_match(Words words, std::uint64_t seed);
std::optional<ProbeFailure> unless_intact(bool intact, const char* what);

// Collective. A seed that is the same on all ranks, and differs from those of earlier series, whose data may
// still be in a buffer.
std::uint64_t fresh_seed(const Ranks& ranks);

// Times the round trips of a pair. A sample is the mean of a batch. The histogram comes from separate trips
// that are timed one by one, because reading the clock adds overhead. All times are multiplied by `share`, such
// as 0.5 for half a round trip. `prepare(seed)` is called before each sample, and `intact(seed)` after it.
Measurement time_trips(const Ranks& pair, const Budget& budget, double share,
                       const std::function<void(int)>& trips, const std::function<void(std::uint64_t)>& prepare,
                       const std::function<bool(std::uint64_t)>& intact, Sides sides = Sides::both);

// A ping-pong of `out` and `in`, whose last word counts the trips and whose other words are checked after
// each sample. `receive` is told the count to expect.
template <class Send, class Receive>
Measurement ping_pong(const Ranks& pair, const Budget& budget, double share, Words out, Words in,
                      const Send& send, const Receive& receive) {
    std::uint64_t counter = fresh_seed(pair);
    bool in_step = true;
    const bool starts = pair.rank() == 0;
    const auto trips = [&](int count) {
        for (int step = starts ? 0 : 1, end = step + 2 * count; step < end; ++step) {
            ++counter;
            if (step % 2 == 0) {
                out.back() = counter;
                send();
            } else {
                receive(counter);
                in_step = in_step && in.back() == counter;
            }
        }
    };
    Measurement m = time_trips(
        pair, budget, share, trips, [&](std::uint64_t seed) { fill_words(out.first(out.size() - 1), seed); },
        [&](std::uint64_t seed) { return in_step && words_match(in.first(in.size() - 1), seed); });
    m.params["bytes"] = static_cast<std::int64_t>(out.size_bytes());
    return m;
}

// Samples a rate, counting `work_per_round` for each round. Each rank fills its `out` before a sample and
// checks its `in` after it. Either may be empty.
std::vector<double> time_stream(const Ranks& pair, const Budget& budget, Words out, Words in,
                                double work_per_round, const std::function<void(int)>& rounds,
                                Sides sides = Sides::both);

// Collective. Sends a test message to the next host, and uses this process's TCP byte counters to detect
// whether it went over TCP. Open MPI's settings do not show which transport it fell back to.
Scalars mpi_transport(const Ranks& ranks);

}  // namespace assay::suite
