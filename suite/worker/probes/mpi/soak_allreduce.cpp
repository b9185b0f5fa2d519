// A soak's all-reduce across all hosts, with every sum checked. It pauses between all-reduces, as a job does
// for its computation, and so takes about a tenth of the links' time from the pairs.

#include "suite/worker/harness/summands.h"
#include "suite/worker/probes/ranks/soak_turns.h"

namespace assay::suite {
namespace {

// A rank that waits for a slow link sleeps, because spinning would take a core from the burn-in.
void reduce_patiently(const Ranks& ranks, std::vector<double>& items) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, items.data(), static_cast<int>(items.size()), MPI_DOUBLE, MPI_SUM,
                   ranks.comm(), &request);
    const double spin_until = now() + (ranks.bench().job().options.soak_rate ? 0 : 0.02);
    for (int over = 0; MPI_Test(&request, &over, MPI_STATUS_IGNORE) == MPI_SUCCESS && over == 0;) {
        if (now() > spin_until) sleep_seconds(0.002);
    }
}

// Returns its seconds. The last item counts the ranks whose time is up, so that all leave the loop together.
double checked_all_reduce(const Ranks& ranks, std::vector<double>& items, int salt) {
    const auto value = [&](std::size_t item) { return static_cast<double>((item + salt) % (1U << 20U)); };
    for (std::size_t i = 0; i < items.size(); ++i)
        items[i] = value(i) + static_cast<double>(mpi_summands.of_rank(ranks.rank()));
    items.back() = ranks.bench().seconds_left() > 0 ? 0 : 1;
    ranks.rest();
    const double start = now();
    reduce_patiently(ranks, items);
    const double seconds = now() - start;

    const auto offset = static_cast<double>(mpi_summands.total(ranks.size()));
    bool right = true;
    for (std::size_t i = 0; i + 1 < items.size(); ++i)
        right = right && items[i] == ranks.size() * value(i) + offset;
    std::vector<double> news{right ? 0.0 : 1.0, items.back()};
    reduce_patiently(ranks, news);
    items.back() = news.back();
    if (news.front() > 0) {
        ranks.together([&] {
            if (!right) throw ProbeFailure(Cause::wrong_result, "an all-reduce gave a wrong sum");
        });
    }
    return seconds;
}

}  // namespace

void probe_soak_allreduce(Bench& bench) {
    launch_beside_loads(bench, [&](const Ranks& ranks) {
        constexpr double seconds_per_result = 10;
        const double bytes = std::clamp(bench.job().options.soak_rate.value_or(1e12) / 50, 1024.0, 4.0 * mib);
        const double bus_bytes = bytes * 2 * (ranks.size() - 1) / ranks.size();
        std::vector<double> items(static_cast<std::size_t>(bytes / 8));
        int salt = 0;
        while (items.back() == 0) {
            Measurement result{.metric = "bus-bandwidth", .unit = Unit::bytes_per_second};
            const double start = now();
            while (items.back() == 0 && now() < start + seconds_per_result) {
                expect_progress_in(bench.job(), 0);
                const double seconds = checked_all_reduce(ranks, items, ++salt);
                result.samples.push_back(bus_bytes / seconds);
                sleep_seconds(std::clamp(9 * seconds, 0.1, 1.0));
            }
            result.details["seconds"] = now() - start;
            ranks.emit(result);
        }
    });
}

}  // namespace assay::suite
