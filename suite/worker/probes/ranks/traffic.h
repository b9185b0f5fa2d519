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

// Collective. The same on all ranks, and never one that an earlier series has left in a buffer.
std::uint64_t fresh_seed(const Ranks& ranks);

// Times `trips` of a pair. A sample is the mean of a batch; the histogram is of trips timed one by one, apart
// from the samples, as reading the clock takes time too. Figures are multiplied by `share`.
// `prepare(seed)` comes before each sample, and `intact(seed)` after it.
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

// Samples of `work_per_round` a second. Each rank fills its `out` before a sample and checks its `in` after it;
// either may be empty.
std::vector<double> time_stream(const Ranks& pair, const Budget& budget, Words out, Words in,
                                double work_per_round, const std::function<void(int)>& rounds,
                                Sides sides = Sides::both);

// Collective. Sends a trial message to the next host, and tells from this process's TCP sockets how it went:
// what Open MPI was asked to use says little about what it fell back to.
Scalars mpi_transport(const Ranks& ranks);

}  // namespace assay::suite
