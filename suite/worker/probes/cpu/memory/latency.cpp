// The time of one dependent load: from idle memory, at every size from L1 up, and while other cores stream.
#include <unistd.h>

#include "suite/worker/probes/loads/chain.h"
#include "suite/worker/probes/loads/stream.h"

namespace assay::suite {
namespace {

// The first CPU of a machine takes most of its interrupts.
Cpu quiet_cpu(const Bench& bench) {
    const std::vector<Cpu> cores = one_per_core(bench.cpus());
    return cores.at(cores.size() > 1 ? 1 : 0);
}

Measurement time_chain(Chain& chain, const Cpu& cpu, const Budget& budget, const std::string& metric) {
    Histogram histogram;
    Histogram warm_up;
    chain.latency(cpu, budget.window, warm_up);
    Measurement m{.metric = metric, .unit = Unit::seconds};
    m.samples = sample(budget, [&] { return chain.latency(cpu, budget.window, histogram); });
    m.histogram = histogram.percentiles();
    return m;
}

std::vector<std::int64_t> curve_sizes(const Bench& bench) {
    // A scattered chain touches every line, so a quarter of the span has the same footprint.
    const std::int64_t largest = std::min(dram_span(bench, 3.6) / 4, gib);
    std::vector<std::int64_t> sizes;
    for (std::int64_t bytes = 16 * kib; bytes <= largest; bytes *= 2) sizes.push_back(bytes);
    if (sizes.empty()) throw std::bad_alloc();
    // Largest first, so that the slowest set-up is done before the remaining time is divided.
    std::ranges::reverse(sizes);
    return sizes;
}

}  // namespace

void probe_memory_latency(Bench& bench) {
    const Cpu cpu = quiet_cpu(bench);
    pin_to({cpu});
    const std::int64_t span = dram_span(bench);
    const Buffer buffer(span, Pages::huge, cpu.numa);
    Chain chain(buffer, span, Chain::Order::grouped);
    Measurement m = time_chain(chain, cpu, bench.headline_budget(), "dram");
    m.headline = true;
    m.details = {{"cpu", cpu.id}, {"span_bytes", span}, {"pages", buffer.is_huge() ? "huge" : "small"}};
    mark_if_cached(bench, chain, m);
    bench.emit(m);
}

void probe_memory_latency_curve(Bench& bench) {
    const Cpu cpu = quiet_cpu(bench);
    pin_to({cpu});
    const std::vector<std::int64_t> sizes = curve_sizes(bench);
    auto series_left = static_cast<double>(2 * sizes.size());
    const std::string base_pages = fmt::format("{}k", sysconf(_SC_PAGESIZE) / kib);
    for (const auto& [pages, name] : {std::pair{Pages::small, base_pages}, {Pages::huge, "huge"}}) {
        const Buffer buffer(sizes.front(), pages, cpu.numa);
        if (pages == Pages::huge && !buffer.is_huge()) {
            bench.skip("load", Cause::not_applicable, "the kernel provided no huge pages", {{"pages", name}});
            continue;
        }
        for (const std::int64_t bytes : sizes) {
            Chain chain(buffer, bytes, Chain::Order::scattered);
            if (bytes <= bench.resources().core_cache_bytes) chain.warm();
            Measurement m = time_chain(chain, cpu, bench.budget(series_left--), "load");
            m.params = {{"bytes", bytes}, {"pages", name}};
            bench.emit(m);
        }
    }
}

void probe_memory_loaded_latency(Bench& bench) {
    Team team(one_per_core(bench.cpus()));
    const Cpu cpu = quiet_cpu(bench);
    const std::size_t walker = team.where([&](const Cpu& other) { return other.id == cpu.id; }).at(0);
    const Members streamers = team.where([&](const Cpu& other) { return other.id != cpu.id; });

    const std::int64_t span = dram_span(bench, 0.6);
    const Buffer buffer(span, Pages::huge, cpu.numa);
    Chain chain(buffer, span, Chain::Order::grouped);
    StreamLoad load(bench, team, {.members = streamers, .caches = 2, .memory_share = 0.4});
    load.start(StreamOp::triad, streamers, 0);

    Histogram histogram;
    double bandwidth = 0;
    const Budget budget = bench.budget();
    Measurement m{.metric = "dram", .unit = Unit::seconds};
    m.samples = sample(budget, [&] {
        double latency = 0;
        auto rates = team.rates(team.everyone(), budget.window, [&](std::size_t member) {
            if (member != walker) return load.advance(member);
            latency = chain.latency(cpu, budget.window, histogram);
            return 0.0;
        });
        bandwidth += total(rates);
        return latency;
    });
    load.verify();
    m.histogram = histogram.percentiles();
    m.details = {{"cpu", cpu.id},
                 {"streaming_cores", std::ssize(streamers)},
                 {"triad_bytes_per_second", static_cast<std::int64_t>(bandwidth) / std::ssize(m.samples)}};
    mark_if_cached(bench, chain, m);
    bench.emit(m);
}

}  // namespace assay::suite
