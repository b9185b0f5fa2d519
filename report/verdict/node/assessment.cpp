// Is the VM what was sold? Each answer needs a clear signal. Between the two thresholds, the answer is "cannot
// tell".
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/verdict.h"

namespace assay::report {
namespace {

using PartResults = std::vector<const Measurement*>;

struct ClaimAnswer {
    Answer answer;
    std::string evidence;
};

PartResults unmarked_parts(const Report& report, std::string_view probe, std::string_view metric) {
    PartResults results = report.results(probe, metric);
    std::erase_if(results,
                  [](const Measurement* m) { return !can_show_contention(*m) || m->subject == whole_node; });
    return results;
}

double measured_value_of(const Measurement* m) { return m->value.value_or(0); }
Interval bounds_of(const Measurement* m) {
    return m->interval.value_or(Interval{measured_value_of(m), measured_value_of(m)});
}
const Measurement* highest(const PartResults& results) {
    return std::ranges::max(results, {}, measured_value_of);
}
const Measurement* lowest(const PartResults& results) {
    return std::ranges::min(results, {}, measured_value_of);
}
std::string shown(const Measurement* m) {
    return fmt::format("{} on {}", scaled(measured_value_of(m), m->unit), m->subject);
}

ClaimAnswer no_results(std::string_view probe) {
    return {Answer::cannot_tell, fmt::format("{} gave no usable results.", probe)};
}

// Other work in the guest slows every test here just as a neighbour on the host would.
std::optional<ClaimAnswer> disturbance(const Report& report) {
    const PartResults contention = unmarked_parts(report, probes::system_jitter.name, "contention");
    if (contention.empty() || measured_value_of(highest(contention)) < 0.05) return std::nullopt;
    return ClaimAnswer{
        Answer::cannot_tell,
        fmt::format("Other processes on this machine disturbed the test: their share of CPU time was {}.",
                    shown(highest(contention)))};
}

ClaimAnswer dedicated_cpus(const Report& report) {
    const PartResults lost = unmarked_parts(report, probes::system_jitter.name, "lost");
    const PartResults steal = unmarked_parts(report, probes::system_jitter.name, "steal");
    if (lost.empty() || steal.empty()) return no_results(probes::system_jitter);
    const std::string evidence =
        fmt::format("The highest steal time was {}. The most time lost to interruptions was {}.",
                    shown(highest(steal)), shown(highest(lost)));
    if (measured_value_of(highest(steal)) >= 0.02)
        return {Answer::no, "The hypervisor gives some of these vCPUs' time to other work. " + evidence};
    // An idle neighbour steals nothing, so a short quiet period proves little.
    const bool long_enough = number_in(lost.front()->details, "seconds").value_or(0) >= 5;
    const bool quiet = measured_value_of(highest(lost)) <= 0.005 && measured_value_of(highest(steal)) <= 0.002;
    if (quiet && !long_enough)
        return {Answer::cannot_tell,
                evidence + " Both are low, but the test ran for less than 5 s, which is too short to be sure."};
    return {quiet ? Answer::yes : Answer::cannot_tell, evidence};
}

// When the host moves a vCPU, its latency to the other vCPUs changes. A steady latency proves pinning only on a
// machine where some pairs of cores are farther apart than others.
ClaimAnswer pinned_cpus(const Report& report) {
    const PartResults pairs = unmarked_parts(report, probes::memory_core_to_core.name, "one-way");
    if (pairs.empty()) return no_results(probes::memory_core_to_core);
    const auto swing = [](const Measurement* m) {
        return quantile(m->samples, 0.8) / quantile(m->samples, 0.2);
    };
    const Measurement* most_variable = std::ranges::max(pairs, {}, swing);
    const double contrast = measured_value_of(highest(pairs)) / measured_value_of(lowest(pairs));
    const std::string evidence = fmt::format(
        "Across {}, core-to-core latency varied over time by up to {:.2f}x ({}), and differed by {:.2f}x "
        "between pairs.",
        counted(pairs.size(), "core pair"), swing(most_variable), most_variable->subject, contrast);
    if (swing(most_variable) >= 1.8)
        return {Answer::no, "The host appears to move these vCPUs between physical cores. " + evidence};
    return {swing(most_variable) <= 1.2 && contrast >= 1.8 ? Answer::yes : Answer::cannot_tell, evidence};
}

ClaimAnswer whole_cores(const Report& report) {
    const PartResults shares = unmarked_parts(report, probes::system_smt.name, "kept-throughput");
    if (shares.empty()) return no_results(probes::system_smt);
    const Measurement* worst = lowest(shares);
    const std::string evidence = fmt::format(
        "In the worst case, a core kept {} of its throughput while another core was busy ({}; {} tested).",
        scaled(measured_value_of(worst), Unit::ratio), worst->subject, counted(shares.size(), "core"));
    if (bounds_of(worst).high <= 0.7)
        return {Answer::no, "Two of these cores behave like two threads of one physical core. " + evidence};
    return {bounds_of(worst).low >= 0.9 ? Answer::yes : Answer::cannot_tell, evidence};
}

ClaimAnswer single_numa_node(const Report& report) {
    const PartResults reach = unmarked_parts(report, probes::memory_numa.name, "reach");
    if (reach.size() < 2) return no_results(probes::memory_numa);
    const std::string evidence =
        fmt::format("The machine reports one NUMA node. The latency to one buffer ranges from {} to {}.",
                    shown(lowest(reach)), shown(highest(reach)));
    if (bounds_of(highest(reach)).low >= 1.4 * bounds_of(lowest(reach)).high)
        return {Answer::no, "The CPUs appear to span several NUMA nodes. " + evidence};
    return {Answer::cannot_tell,
            evidence + " Memory spread evenly over several NUMA nodes would look the same."};
}

ClaimAnswer numa_layout(const Report& report) {
    // For each node's CPUs: latency to their own memory, and to the nearest and farthest other.
    std::map<double, double> local;
    std::map<double, std::set<double>> remote;
    for (const Measurement* m : unmarked_parts(report, probes::memory_numa.name, "latency")) {
        const double from = number_in(m->params, "from").value_or(-1);
        if (from == number_in(m->params, "to")) {
            local[from] = measured_value_of(m);
        } else {
            remote[from].insert(measured_value_of(m));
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
        fmt::format("The latency of remote memory is {:.2f} to {:.2f} times that of local memory.",
                    *nearest.begin(), *farthest.rbegin());
    if (*nearest.begin() <= 0.85 || *farthest.rbegin() <= 1.02)
        return {Answer::no, "Memory latency does not match the reported NUMA layout. " + evidence};
    return {*nearest.begin() >= 1.0 && *farthest.begin() >= 1.1 ? Answer::yes : Answer::cannot_tell, evidence};
}

ClaimAnswer independent_halves(const Report& report) {
    const PartResults compute = report.results(probes::system_halves, "compute-loss");
    const PartResults memory = report.results(probes::system_halves, "bandwidth-loss");
    if (compute.empty() || memory.empty() || !compute[0]->marks.empty() || !memory[0]->marks.empty()) {
        return no_results(probes::system_halves);
    }
    const std::string evidence = fmt::format(
        "When both halves of the CPUs run at once, they lose {} of their compute rate and {} of their memory "
        "bandwidth.",
        scaled(measured_value_of(compute[0]), Unit::ratio), scaled(measured_value_of(memory[0]), Unit::ratio));
    if (std::max(bounds_of(compute[0]).low, bounds_of(memory[0]).low) >= 0.1) return {Answer::no, evidence};
    const bool independent = std::max(bounds_of(compute[0]).high, bounds_of(memory[0]).high) <= 0.05;
    return {independent ? Answer::yes : Answer::cannot_tell, evidence};
}

}  // namespace

std::vector<Assessment> assess(const Report& report) {
    const std::array<std::pair<const char*, ClaimAnswer (*)(const Report&)>, 5> questions{{
        {"dedicated-cpus", dedicated_cpus},
        {"pinned-cpus", pinned_cpus},
        {"whole-cores", whole_cores},
        {"numa-as-advertised", numa_layout},
        {"independent-halves", independent_halves},
    }};
    const std::optional<ClaimAnswer> disturbed = disturbance(report);
    std::vector<Assessment> answers;
    for (const auto& [claim, ask] : questions) {
        const ClaimAnswer answered = disturbed ? *disturbed : ask(report);
        answers.push_back({claim, answered.answer, answered.evidence});
    }
    return answers;
}

}  // namespace assay::report
