// Latency and triad bandwidth from each NUMA node's CPUs to each node's memory, CPU-less nodes included.
// On a machine that shows one node, "reach" is the latency of one buffer from cores all over it.
#include "suite/worker/probes/loads/chain.h"
#include "suite/worker/probes/loads/stream.h"

namespace assay::suite {
namespace {

// With more nodes than this, each node's memory is measured only from its own CPUs and from a few evenly spaced
// other nodes.
constexpr std::size_t most_sources = 8;

class Matrix {
public:
    explicit Matrix(Bench& bench) : bench_(bench), team_(one_per_core(bench.cpus())) {
        for (const std::size_t member : team_.everyone()) cores_of_[team_.cpu(member).numa].push_back(member);
        for (const int memory : bench.resources().memory_nodes)
            series_left_ += 2 * static_cast<double>(sources_for(memory).size());
        if (cores_of_.size() == 1 && team_.size() > 1) reachers_ = spread(team_.everyone(), 16);
        series_left_ += static_cast<double>(reachers_.size());
    }

    void latencies(int memory) {
        const std::int64_t span = dram_span(bench_);
        const Buffer buffer(span, Pages::huge, memory);
        if (!buffer.is_on(memory)) return misplaced("latency", memory);
        Chain chain(buffer, span, Chain::Order::grouped);
        for (const int source : sources_for(memory)) {
            bench_.emit(
                time_chain(chain, cores_of_[source].back(), cell("latency", source, memory, Unit::seconds)));
        }
        for (const std::size_t member : std::exchange(reachers_, {})) {
            bench_.emit(time_chain(
                chain, member,
                {.metric = "reach", .subject = core_name(team_.cpu(member)), .unit = Unit::seconds}));
        }
    }

    void bandwidths(int memory) {
        for (const int source : sources_for(memory)) {
            const Members& members = cores_of_[source];
            const double share = 1 / static_cast<double>(bench_.resources().memory_nodes.size());
            StreamLoad load(bench_, team_,
                            {.members = members, .caches = 2, .numa_node = memory, .memory_share = share});
            if (!load.is_on(memory)) return misplaced("bandwidth", memory);
            load.start(StreamOp::triad, members, 0);
            const Budget budget = bench_.budget(series_left_--);
            Measurement m = cell("bandwidth", source, memory, Unit::bytes_per_second);
            m.samples = sample(budget, [&] { return load.rate(members, budget.window); });
            load.verify();
            m.details = load.details();
            if (load.fits_cache(members)) m.mark(Mark::fits_cache);
            bench_.emit(m);
        }
    }

private:
    std::vector<int> sources_for(int memory) const {
        std::vector<int> all;
        all.reserve(cores_of_.size());
        for (const auto& [node, members] : cores_of_) all.push_back(node);
        std::vector<int> sources = spread(all, all.size() > most_sources ? 3 : most_sources);
        if (cores_of_.contains(memory) && std::ranges::count(sources, memory) == 0) sources.push_back(memory);
        return sources;
    }

    static Measurement cell(const char* metric, int source, int memory, Unit unit) {
        return {.metric = metric,
                .subject = fmt::format("numa:{}-numa:{}", source, memory),
                .params = {{"from", source}, {"to", memory}},
                .unit = unit};
    }

    Measurement time_chain(Chain& chain, std::size_t member, Measurement m) {
        const Budget budget = bench_.budget(series_left_--);
        Histogram histogram;
        team_.run({member}, [&](std::size_t /*member*/) {
            m.samples =
                sample(budget, [&] { return chain.latency(team_.cpu(member), budget.window, histogram); });
        });
        m.histogram = histogram.percentiles();
        mark_if_cached(bench_, chain, m);
        return m;
    }

    void misplaced(const char* metric, int memory) {
        bench_.skip(
            metric, Cause::resources,
            fmt::format("cannot allocate memory on NUMA node {}: it is full, or mbind is forbidden", memory),
            {{"to", memory}});
    }

    Bench& bench_;
    Team team_;
    std::map<int, Members> cores_of_;
    Members reachers_;
    double series_left_ = 0;
};

}  // namespace

void probe_memory_numa(Bench& bench) {
    Matrix matrix(bench);
    for (const int memory : bench.resources().memory_nodes) {
        matrix.bandwidths(memory);
        matrix.latencies(memory);
    }
}

}  // namespace assay::suite
