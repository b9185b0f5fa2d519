// MPI's collectives over a rank on each core. Sizes and bus bandwidth follow nccl-tests: the size is that of
// the largest buffer of a rank, and the bus factor is the share of it that must cross each rank's link.
#include "suite/worker/harness/summands.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_local_ranks = 32;

// Item `i` of rank `r`'s input is salt + i + that rank's summand, so that every result has a closed form.
struct Call {
    const double* in;
    double* out;
    int part;  // Items for each rank, of which there are `ranks`.
    int ranks;
    int rank;
    double salt;
    MPI_Comm comm;
    int all;  // Items in the largest buffer.

    double input(int of_rank, int item) const {
        return salt + item + static_cast<double>(mpi_summands.of_rank(of_rank));
    }
    double total(int item) const {
        return ranks * (salt + item) + static_cast<double>(mpi_summands.total(ranks));
    }
};

struct Collective {
    const char* name;
    void (*run)(const Call&);
    int (*outputs)(const Call&);
    double (*expected)(const Call&, int item);
    double (*bus_factor)(double ranks);
};

int all_items(const Call& c) { return c.all; }
double all_but_own(double ranks) { return (ranks - 1) / ranks; }

constexpr Collective allreduce{
    "all-reduce", [](const Call& c) { MPI_Allreduce(c.in, c.out, c.all, MPI_DOUBLE, MPI_SUM, c.comm); },
    all_items, [](const Call& c, int i) { return c.total(i); },
    [](double ranks) { return 2 * all_but_own(ranks); }};

constexpr std::array others{
    Collective{
        "all-gather",
        [](const Call& c) { MPI_Allgather(c.in, c.part, MPI_DOUBLE, c.out, c.part, MPI_DOUBLE, c.comm); },
        all_items, [](const Call& c, int i) { return c.input(i / c.part, i % c.part); }, all_but_own},
    Collective{
        "reduce-scatter",
        [](const Call& c) { MPI_Reduce_scatter_block(c.in, c.out, c.part, MPI_DOUBLE, MPI_SUM, c.comm); },
        [](const Call& c) { return c.part; }, [](const Call& c, int i) { return c.total(c.rank * c.part + i); },
        all_but_own},
    Collective{"all-to-all",
               [](const Call& c) { MPI_Alltoall(c.in, c.part, MPI_DOUBLE, c.out, c.part, MPI_DOUBLE, c.comm); },
               all_items,
               [](const Call& c, int i) { return c.input(i / c.part, c.rank * c.part + i % c.part); },
               all_but_own},
    Collective{"broadcast",
               [](const Call& c) {
                   MPI_Bcast(c.rank == 0 ? const_cast<double*>(c.in) : c.out, c.all, MPI_DOUBLE, 0, c.comm);
               },
               [](const Call& c) { return c.rank == 0 ? 0 : c.all; },
               [](const Call& c, int i) { return c.input(0, i); }, [](double /*ranks*/) { return 1.0; }},
};

constexpr Collective barrier{"barrier", [](const Call& c) { MPI_Barrier(c.comm); },
                             [](const Call& /*c*/) { return 0; }, nullptr, nullptr};

std::vector<std::int64_t> sizes_of(const Ranks& ranks) {
    return ranks.bench().sizes({64 * kib, 4 * mib}, 8, 4 * mib);
}

void measure(const Ranks& ranks, const Collective& collective, std::int64_t bytes, const Scalars& transport,
             double series_left) {
    // The other collectives cut their buffer into equal parts, one for each rank.
    const bool broadcasts = std::string_view(collective.name) == "broadcast";
    const bool whole = &collective == &allreduce || broadcasts;
    if (!whole && bytes > 8 && bytes / 8 / ranks.size() < 2) return;  // The same as the smallest size.
    const int part = std::max(1, static_cast<int>(bytes / 8 / (whole ? 1 : ranks.size())));
    const int items = part * (whole ? 1 : ranks.size());
    std::vector<double> in(items);
    std::vector<double> out(items);
    Call call{in.data(), out.data(), part, ranks.size(), ranks.rank(), 0, ranks.comm(), items};

    Measurement time = time_trips(
        ranks, series_left == 1 ? ranks.bench().headline_budget() : ranks.bench().budget(series_left), 1,
        [&](int count) {
            for (int i = 0; i < count; ++i) {
                collective.run(call);
                // Otherwise the root runs ahead, and broadcasts overlap.
                if (broadcasts) MPI_Barrier(call.comm);
            }
        },
        [&](std::uint64_t /*seed*/) {
            ++call.salt;
            for (int i = 0; i < items; ++i) in[i] = call.input(call.rank, i);
        },
        [&](std::uint64_t /*seed*/) {
            bool right = true;
            for (int i = 0, end = collective.outputs(call); i < end; ++i)
                right = right && out[i] == collective.expected(call, i);
            return right;
        });
    time.metric = "time";
    time.params = {{"bytes", &collective == &barrier ? 0 : std::int64_t{8} * items}};
    if (&collective != &allreduce) time.params["operation"] = collective.name;
    time.details = transport;
    time.headline = &collective == &allreduce && bytes == 8;
    ranks.emit(time);
    if (bytes < 64 * kib) return;

    for (const auto& [metric, factor] :
         {std::pair{"algorithm-bandwidth", 1.0}, {"bus-bandwidth", collective.bus_factor(ranks.size())}}) {
        Measurement rate{
            .metric = metric, .params = time.params, .unit = Unit::bytes_per_second, .details = transport};
        for (const double seconds : time.samples) rate.samples.push_back(8.0 * items * factor / seconds);
        ranks.emit(rate);
    }
}

}  // namespace

void probe_mpi_allreduce(Bench& bench) {
    launch(bench, {.most_ranks = most_local_ranks}, [](const Ranks& ranks) {
        const Scalars transport = mpi_transport(ranks);
        const auto sizes = sizes_of(ranks);
        for (auto left = static_cast<double>(sizes.size()); const std::int64_t bytes : sizes)
            measure(ranks, allreduce, bytes, transport, left--);
    });
}

void probe_mpi_collectives(Bench& bench) {
    launch(bench, {.most_ranks = most_local_ranks}, [](const Ranks& ranks) {
        const Scalars transport = mpi_transport(ranks);
        const auto sizes = sizes_of(ranks);
        auto left = static_cast<double>(sizes.size() * others.size() + 1);
        for (const std::int64_t bytes : sizes) {
            for (const Collective& collective : others) measure(ranks, collective, bytes, transport, left--);
        }
        measure(ranks, barrier, 0, transport, left);
    });
}

}  // namespace assay::suite
