// Open MPI between ranks of this node, over shared memory. Every payload is checked on arrival.
#include <mpi.h>

#include <numeric>

#include "report/stats/histogram.h"
#include "suite/probes/mpi/ranks.h"

namespace assay {
namespace {

// Two neighbouring cores: the best case, and the same pair on every machine of a kind.
std::vector<Cpu> neighbours(const Bench& bench) {
    std::vector<Cpu> cpus = one_per_core(bench.cpus());
    if (cpus.size() < 2) cpus = bench.cpus();
    cpus.resize(2);
    return cpus;
}

Scalars pair_details(const std::vector<Cpu>& cpus) {
    return {{"cpus", fmt::format("{},{}", cpus[0].id, cpus[1].id)}, {"transport", "shared-memory"}};
}

std::optional<ProbeFailure> unless(bool intact, const char* what) {
    if (intact) return std::nullopt;
    return ProbeFailure(Cause::wrong_result, fmt::format("{} arrived changed", what));
}

void ping_pong(Bench& bench, const Ranks& ranks) {
    const int peer = 1 - ranks.rank();
    std::uint64_t counter = 0;
    bool intact = true;
    const auto send = [&] { MPI_Send(&++counter, 1, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD); };
    const auto receive = [&] {
        std::uint64_t got = 0;
        MPI_Recv(&got, 1, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        intact = got == ++counter && intact;
    };
    const auto trips = [&](int count) {
        for (int trip = 0; trip < count; ++trip) {
            if (ranks.rank() == 0) send();
            receive();
            if (ranks.rank() != 0) send();
        }
    };

    const int count = ranks.calibrate(bench.budget().window, trips);
    Histogram histogram;
    Measurement m{.metric = "half-round-trip",
                  .params = {{"bytes", 8}},
                  .unit = Unit::seconds,
                  .headline = true,
                  .details = pair_details(neighbours(bench))};
    m.samples = ranks.sample(bench.budget(), [&] {
        const double seconds = ranks.timed([&] { trips(count); });
        // Timed one by one for the histogram, apart from the sample: reading the clock takes time too.
        for (int trip = 0; trip < count / 8 + 1; ++trip) {
            const double start = now();
            trips(1);
            histogram.add((now() - start) / 2);
        }
        ranks.check(unless(intact, "a counter"));
        return seconds / count / 2;
    });
    m.histogram = histogram.percentiles();
    ranks.emit(m);
}

// A window of messages in flight, then an acknowledgement, as the OSU benchmark does it.
void stream_messages(Bench& bench, const Ranks& ranks) {
    constexpr int words = mib / sizeof(std::uint64_t);
    constexpr int window = 8;
    std::vector<std::uint64_t> data(std::size_t{words} * window);
    const auto windows = [&](int count) {
        for (int round = 0; round < count; ++round) {
            std::array<MPI_Request, window> requests{};
            for (std::size_t i = 0; i < window; ++i) {
                if (ranks.rank() == 0)
                    MPI_Isend(&data[i * words], words, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, &requests.at(i));
                if (ranks.rank() == 1)
                    MPI_Irecv(&data[i * words], words, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests.at(i));
            }
            MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
            MPI_Barrier(MPI_COMM_WORLD);
        }
    };

    const int count = ranks.calibrate(bench.budget().window, windows);
    std::uint64_t first = 0;
    Measurement m{.metric = "one-way",
                  .params = {{"bytes", mib}},
                  .unit = Unit::bytes_per_second,
                  .headline = true,
                  .details = pair_details(neighbours(bench))};
    m.samples = ranks.sample(bench.budget(), [&] {
        first += data.size();
        if (ranks.rank() == 0) std::iota(data.begin(), data.end(), first);
        const double seconds = ranks.timed([&] { windows(count); });
        ranks.check(unless(
            std::ranges::all_of(data, [due = first](std::uint64_t word) mutable { return word == due++; }),
            "a message"));
        return static_cast<double>(count) * window * mib / seconds;
    });
    ranks.emit(m);
}

// Seconds for one sum of `items` doubles over all ranks.
std::vector<double> time_allreduce(const Ranks& ranks, int items, const Budget& budget, Histogram& histogram) {
    std::vector<double> mine(static_cast<std::size_t>(items));
    std::vector<double> sum(mine.size());
    const auto reduce = [&](int count) {
        for (int i = 0; i < count; ++i)
            MPI_Allreduce(mine.data(), sum.data(), items, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    };
    const int count = ranks.calibrate(budget.window, reduce);
    const double n = ranks.size();
    double salt = 0;
    return ranks.sample(budget, [&] {
        std::iota(mine.begin(), mine.end(), ++salt + ranks.rank());
        const double seconds = ranks.timed([&] { reduce(count); });
        for (int i = 0; i < count / 8 + 1; ++i) {
            const double start = now();
            reduce(1);
            histogram.add(now() - start);
        }
        const auto is_due = [&, item = 0.0](double value) mutable {
            return value == n * (salt + item++) + n * (n - 1) / 2;
        };
        ranks.check(unless(std::ranges::all_of(sum, is_due), "a sum"));
        return seconds / count;
    });
}

void allreduce(Bench& bench, const Ranks& ranks) {
    const Scalars details{{"transport", "shared-memory"}};
    Histogram small;
    const std::vector<double> times = time_allreduce(ranks, 1, bench.budget(2), small);
    ranks.emit({.metric = "time",
                .params = {{"bytes", 8}},
                .unit = Unit::seconds,
                .headline = true,
                .histogram = small.percentiles(),
                .details = details,
                .samples = times});

    // As nccl-tests counts it: each rank must send and receive 2 (n - 1) / n times the message.
    constexpr std::int64_t bytes = 4 * mib;
    Histogram large;
    std::vector<double> rates = time_allreduce(ranks, bytes / sizeof(double), bench.budget(), large);
    for (double& rate : rates) rate = bytes * 2.0 * (ranks.size() - 1) / ranks.size() / rate;
    ranks.emit({.metric = "bus-bandwidth",
                .params = {{"bytes", bytes}},
                .unit = Unit::bytes_per_second,
                .details = details,
                .samples = rates});
}

}  // namespace

void probe_mpi_latency(Bench& bench) {
    Ranks::launch(bench, neighbours(bench), [&](Ranks& ranks) { ping_pong(bench, ranks); });
}

void probe_mpi_bandwidth(Bench& bench) {
    Ranks::launch(bench, neighbours(bench), [&](Ranks& ranks) { stream_messages(bench, ranks); });
}

void probe_mpi_allreduce(Bench& bench) {
    Ranks::launch(bench, rank_cpus(bench, 32), [&](Ranks& ranks) { allreduce(bench, ranks); });
}

}  // namespace assay
