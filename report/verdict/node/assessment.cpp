// Is the VM what was sold? Each answer needs a clear signal; between the thresholds it is "cannot tell".
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

using Figures = std::vector<const Measurement*>;

struct Opinion {
    Answer answer;
    std::string evidence;
};

Figures unmarked_parts(const Report& report, std::string_view probe, std::string_view metric) {
    Figures figures = report.results(probe, metric);
    std::erase_if(figures,
                  [](const Measurement* m) { return !tells_of_neighbours(*m) || m->subject == whole_node; });
    return figures;
}

double value_of(const Measurement* m) { return m->value.value_or(0); }
Interval bounds_of(const Measurement* m) { return m->interval.value_or(Interval{value_of(m), value_of(m)}); }
const Measurement* highest(const Figures& figures) { return std::ranges::max(figures, {}, value_of); }
const Measurement* lowest(const Figures& figures) { return std::ranges::min(figures, {}, value_of); }
std::string shown(const Measurement* m) {
    return fmt::format("{} on {}", scaled(value_of(m), m->unit), m->subject);
}

Opinion no_results(std::string_view probe) {
    return {Answer::cannot_tell, fmt::format("{} gave no figures that can be judged.", probe)};
}

// Other work in the guest slows every test here just as a neighbour on the host would.
std::optional<Opinion> disturbance(const Report& report) {
    const Figures contention = unmarked_parts(report, probes::system_jitter.name, "contention");
    if (contention.empty() || value_of(highest(contention)) < 0.05) return std::nullopt;
    return Opinion{Answer::cannot_tell,
                   fmt::format("Other processes of this machine took {}.", shown(highest(contention)))};
}

Opinion dedicated_cpus(const Report& report) {
    const Figures lost = unmarked_parts(report, probes::system_jitter.name, "lost");
    const Figures steal = unmarked_parts(report, probes::system_jitter.name, "steal");
    if (lost.empty() || steal.empty()) return no_results(probes::system_jitter);
    const std::string evidence = fmt::format("At worst, steal time was {} and time lost to interruptions {}.",
                                             shown(highest(steal)), shown(highest(lost)));
    if (value_of(highest(steal)) >= 0.02) return {Answer::no, evidence};
    // An idle neighbour steals nothing, so a short quiet spell proves little.
    const bool long_enough = number_in(lost.front()->details, "seconds").value_or(0) >= 5;
    const bool quiet = value_of(highest(lost)) <= 0.005 && value_of(highest(steal)) <= 0.002;
    if (quiet && !long_enough)
        return {Answer::cannot_tell, evidence + " That is quiet, but it was watched for under 5 s."};
    return {quiet ? Answer::yes : Answer::cannot_tell, evidence};
}

// A vCPU that the host moves changes its distance to the others. Standing still shows only on a machine
// where distances differ.
Opinion pinned_cpus(const Report& report) {
    const Figures pairs = unmarked_parts(report, probes::memory_core_to_core.name, "one-way");
    if (pairs.empty()) return no_results(probes::memory_core_to_core);
    const auto swing = [](const Measurement* m) {
        return quantile(m->samples, 0.8) / quantile(m->samples, 0.2);
    };
    const Measurement* restless = std::ranges::max(pairs, {}, swing);
    const double contrast = value_of(highest(pairs)) / value_of(lowest(pairs));
    const std::string evidence = fmt::format(
        "Over {}, latency swung by up to {:.2f}x in time ({}) and differed by {:.2f}x between pairs.",
        counted(pairs.size(), "core pair"), swing(restless), restless->subject, contrast);
    if (swing(restless) >= 1.8) return {Answer::no, evidence};
    return {swing(restless) <= 1.2 && contrast >= 1.8 ? Answer::yes : Answer::cannot_tell, evidence};
}

Opinion whole_cores(const Report& report) {
    const Figures shares = unmarked_parts(report, probes::system_smt.name, "kept-throughput");
    if (shares.empty()) return no_results(probes::system_smt);
    const Measurement* worst = lowest(shares);
    const std::string evidence =
        fmt::format("Beside its worst partner, a core kept {} of its work per cycle ({}; {} tried).",
                    scaled(value_of(worst), Unit::ratio), worst->subject, counted(shares.size(), "core"));
    if (bounds_of(worst).high <= 0.7) return {Answer::no, evidence};
    return {bounds_of(worst).low >= 0.9 ? Answer::yes : Answer::cannot_tell, evidence};
}

Opinion single_numa_node(const Report& report) {
    const Figures reach = unmarked_parts(report, probes::memory_numa.name, "reach");
    if (reach.size() < 2) return no_results(probes::memory_numa);
    const std::string evidence = fmt::format("One node is advertised; one buffer's latency runs from {} to {}.",
                                             shown(lowest(reach)), shown(highest(reach)));
    if (bounds_of(highest(reach)).low >= 1.4 * bounds_of(lowest(reach)).high) return {Answer::no, evidence};
    return {Answer::cannot_tell, evidence + " Memory spread evenly over several nodes would look the same."};
}

Opinion numa_layout(const Report& report) {
    // For each node's CPUs: latency to their own memory, and to the nearest and farthest other.
    std::map<double, double> local;
    std::map<double, std::set<double>> remote;
    for (const Measurement* m : unmarked_parts(report, probes::memory_numa.name, "latency")) {
        const double from = number_in(m->params, "from").value_or(-1);
        if (from == number_in(m->params, "to")) {
            local[from] = value_of(m);
        } else {
            remote[from].insert(value_of(m));
        }
    }
    std::set<double> nearest;
    std::set<double> farthest;
    for (const auto& [node, latencies] : remote) {
        if (!local.contains(node)) continue;
        nearest.insert(*latencies.begin() / local[node]);
        farthest.insert(*latencies.rbegin() / local[node]);
    }
    if (nearest.empty()) return single_numa_node(report);
    const std::string evidence =
        fmt::format("Remote memory takes {:.2f} to {:.2f} times as long as local memory.", *nearest.begin(),
                    *farthest.rbegin());
    if (*nearest.begin() <= 0.85 || *farthest.rbegin() <= 1.02) return {Answer::no, evidence};
    return {*nearest.begin() >= 1.0 && *farthest.begin() >= 1.1 ? Answer::yes : Answer::cannot_tell, evidence};
}

Opinion independent_halves(const Report& report) {
    const Figures compute = report.results(probes::system_halves, "compute-loss");
    const Figures memory = report.results(probes::system_halves, "bandwidth-loss");
    if (compute.empty() || memory.empty() || !compute[0]->marks.empty() || !memory[0]->marks.empty()) {
        return no_results(probes::system_halves);
    }
    const std::string evidence =
        fmt::format("Together, the halves lose {} of their arithmetic and {} of their memory bandwidth.",
                    scaled(value_of(compute[0]), Unit::ratio), scaled(value_of(memory[0]), Unit::ratio));
    if (std::max(bounds_of(compute[0]).low, bounds_of(memory[0]).low) >= 0.1) return {Answer::no, evidence};
    const bool free = std::max(bounds_of(compute[0]).high, bounds_of(memory[0]).high) <= 0.05;
    return {free ? Answer::yes : Answer::cannot_tell, evidence};
}

}  // namespace

std::vector<Assessment> assess(const Report& report) {
    const std::array<std::pair<const char*, Opinion (*)(const Report&)>, 5> questions{{
        {"dedicated-cpus", dedicated_cpus},
        {"pinned-cpus", pinned_cpus},
        {"whole-cores", whole_cores},
        {"numa-as-advertised", numa_layout},
        {"independent-halves", independent_halves},
    }};
    const std::optional<Opinion> disturbed = disturbance(report);
    std::vector<Assessment> answers;
    for (const auto& [claim, ask] : questions) {
        const Opinion opinion = disturbed ? *disturbed : ask(report);
        answers.push_back({claim, opinion.answer, opinion.evidence});
    }
    return answers;
}

}  // namespace assay::report
