// Turns comparisons into findings. A result below its pass mark rejects only if a second measurement is below
// it too.
#include "report/verdict/node/comparison.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/expectations.h"
#include "report/verdict/node/scale.h"

namespace assay::report {
namespace {

enum class Standing { meets, unclear, misses };
enum class Decision { fine, recovered, confirmed, unrepeated, undecided };

Interval sample_range(const Measurement& m) {
    const double value = m.value.value_or(0);
    if (m.samples.empty()) return {value, value};
    return {std::min(value, std::ranges::min(m.samples)), std::max(value, std::ranges::max(m.samples))};
}

Standing standing_of(const Comparison& c, double share) {
    if (!c.expected || share <= 0) return Standing::meets;
    const Interval bounds = interval_or_range(*c.measurement);
    const double value = c.measurement->value.value_or(0);
    const double low = std::min(bounds.low, value);
    const double high = std::max(bounds.high, value);
    if (c.measurement->better == Better::higher) {
        const double limit = *c.expected * share;
        return low >= limit ? Standing::meets : high < limit ? Standing::misses : Standing::unclear;
    }
    const double limit = *c.expected / share;
    return high <= limit ? Standing::meets : low > limit ? Standing::misses : Standing::unclear;
}

std::optional<double> pass_mark_of(const Comparison& c) {
    if (!c.expected || c.tolerance.fail_below <= 0) return std::nullopt;
    return c.measurement->better == Better::higher ? *c.expected * c.tolerance.fail_below
                                                   : *c.expected / c.tolerance.fail_below;
}

std::optional<double> percent_in(const Comparison& c) {
    const double value = c.measurement->value.value_or(0);
    if (!c.expected) return std::nullopt;
    const double percent =
        100 * (c.measurement->better == Better::higher ? value / *c.expected : *c.expected / value);
    return std::isfinite(percent) ? std::optional(percent) : std::nullopt;
}

Comparisons comparisons_of(const Report& report, const ResultSet& results, Findings& problems) {
    Comparisons all;
    compare_with_hardware(report, results, all);
    compare_with_floors(report, results, all, problems);
    compare_with_siblings(report, results, all);
    for (Comparison& c : all) {
        if (c.identity.empty())
            c.identity = join({c.rule, result_name(*c.measurement), c.measurement->subject}, "|");
    }
    return all;
}

using ByIdentity = std::map<std::string, Comparison>;

ByIdentity by_identity(const Report& report, const ResultSet& results) {
    Findings ignored;
    ByIdentity found;
    for (const Comparison& c : comparisons_of(report, results, ignored)) found[c.identity] = c;
    return found;
}

// Siblings are compared within a round: it would be unfair to compare one core's retest with the first run of
// the others.
std::vector<ByIdentity> retest_rounds(const Report& report) {
    std::array<ResultSet, most_retests> rounds;
    std::map<std::string, std::size_t> seen;
    for (const Measurement& m : report.retests) {
        const std::size_t round = seen[result_name(m) + "|" + m.subject]++;
        if (m.measured() && round < rounds.size()) rounds.at(round).push_back(&m);
    }
    std::vector<ByIdentity> compared;
    compared.reserve(rounds.size());
    for (const ResultSet& results : rounds) compared.push_back(by_identity(report, results));
    return compared;
}

// The first measurement, then its retests.
Comparisons attempts_at(const Comparison& first, const std::vector<ByIdentity>& rounds) {
    Comparisons attempts{first};
    for (const ByIdentity& round : rounds) {
        if (round.contains(first.identity)) attempts.push_back(round.at(first.identity));
    }
    return attempts;
}

// Every attempt counts, also where the first one passed.
Decision decide_from(const Comparisons& attempts) {
    std::vector<Standing> standings;
    for (const Comparison& c : attempts) standings.push_back(standing_of(c, c.tolerance.fail_below));
    const auto meets = std::ranges::count(standings, Standing::meets);
    const auto misses = std::ranges::count(standings, Standing::misses);
    // Each sample of an imported result is a whole run of its tool.
    const Measurement& first = *attempts.front().measurement;
    const bool has_several_runs = first.has(Mark::imported) && first.samples.size() > 1;
    if (misses >= (has_several_runs ? 1 : 2)) return Decision::confirmed;
    if (meets > misses) return misses > 0 ? Decision::recovered : Decision::fine;
    return attempts.size() > most_retests ? Decision::undecided : Decision::unrepeated;
}

std::string evidence_of(const Comparisons& attempts) {
    const Comparison& c = attempts.front();
    const Measurement& m = *c.measurement;
    std::string text = fmt::format("{} is {}", result_name(m), scaled(m.value.value_or(0), m.unit));
    if (const auto percent = percent_in(c); percent && m.better == Better::higher) {
        text += fmt::format(", {:.0f}% of", std::floor(*percent));
    } else {
        text += ", compared with";
    }
    text += fmt::format(" {} ({})", scaled(c.expected.value_or(0), m.unit), c.basis);
    if (const auto mark = pass_mark_of(c); mark && mark != c.expected)
        text += "; the pass mark is " + scaled(*mark, m.unit);
    std::vector<std::string> again;
    for (std::size_t i = 1; i < attempts.size(); ++i)
        again.push_back(scaled(attempts[i].measurement->value.value_or(0), m.unit));
    return again.empty() ? text : text + "; measured again: " + join(again, ", then ");
}

std::optional<Finding> finding_on(const Comparisons& attempts) {
    const Comparison& c = attempts.front();
    const auto finding = [&](const std::string& rule, Severity severity, const std::string& note,
                             const std::string& remedy) {
        return Finding{rule, severity, c.measurement->subject, evidence_of(attempts) + note, remedy, c.source};
    };
    const Decision decision = decide_from(attempts);
    if (decision == Decision::fine) {
        if (standing_of(attempts.back(), c.tolerance.warn_below) != Standing::misses) return std::nullopt;
        return finding(c.rule, Severity::warning, "", c.remedy);
    }
    if (decision == Decision::recovered)
        return finding("slow-once", Severity::warning, ". It missed the pass mark only once",
                       "If it happens again, run a burn-in.");
    if (c.excuse) {
        return finding(c.rule, Severity::incomplete, ". The part might not be at fault: " + *c.excuse,
                       "Remove or rule out that cause, and run the whole plan again.");
    }
    if (decision == Decision::confirmed) return finding(c.rule, Severity::reject, "", c.remedy);
    const bool only_misses = attempts.size() == 1 && standing_of(c, c.tolerance.fail_below) == Standing::misses;
    if (!only_misses) {
        return finding("too-noisy", Severity::incomplete, ". The result varies too much to pass or fail it",
                       "Use a longer plan, or stop other work on the machine.");
    }
    return finding(c.rule, Severity::incomplete, ". It was not measured again to confirm this",
                   c.source == FindingSource::order
                       ? "Run again with --expect, so that a result below its floor is retested."
                       : "Run again with these baselines, and let the run finish.");
}

}  // namespace

ResultSet results_of_phase(const Report& report, Phase phase) {
    ResultSet results;
    for (const Measurement& m : report.measurements) {
        if (m.measured() && m.phase == phase) results.push_back(&m);
    }
    return results;
}

Comparisons final_comparisons(const Report& report, Findings& problems) {
    return comparisons_of(report, results_of_phase(report, report.final_phase()), problems);
}

// The runs of an imported result may be of different parts, so each of them counts.
Interval interval_or_range(const Measurement& m) {
    return m.interval && !m.has(Mark::imported) ? *m.interval : sample_range(m);
}

bool is_judgeable(const Report& report, const Measurement& m) {
    return !m.doubtful() && report.node.platform.kind != PlatformKind::emulated;
}

std::string result_name(const Measurement& m) {
    return trim(join({m.probe, m.metric, to_text(m.params)}, " "));
}

void check_expectations(const Report& report, const Comparisons& comparisons, Findings& findings) {
    const std::vector<ByIdentity> rounds = retest_rounds(report);
    const bool tuned = report.final_phase() == Phase::tuned;
    const ByIdentity delivered =
        by_identity(report, tuned ? results_of_phase(report, Phase::delivered) : ResultSet());
    std::vector<Miss> between_hosts;
    for (const Comparison& c : comparisons) {
        const auto before = delivered.find(c.identity);
        if (const auto finding = finding_on(attempts_at(c, rounds))) {
            const bool is_of_group = !report.members.empty() && c.source == FindingSource::order;
            is_of_group ? between_hosts.push_back({&c, *finding}) : findings.push_back(*finding);
        } else if (before != delivered.end() &&
                   standing_of(before->second, c.tolerance.fail_below) == Standing::misses) {
            findings.push_back({"cured-by-tuning", Severity::warning, c.measurement->subject,
                                "Before tuning, " + evidence_of({before->second}),
                                "Keep the settings in tuned.conf.", c.source});
        }
    }
    std::ranges::move(findings_by_scale(report, comparisons, between_hosts), back_inserter(findings));
}

std::set<std::string> probes_to_retest(const Report& report) {
    const std::vector<ByIdentity> rounds = retest_rounds(report);
    std::set<std::string> probes;
    for (const auto& [identity, c] : by_identity(report, results_of_phase(report, report.final_phase()))) {
        if (decide_from(attempts_at(c, rounds)) == Decision::unrepeated) probes.insert(c.measurement->probe);
    }
    return probes;
}

std::vector<Expectation> expectations_in(const Comparisons& comparisons) {
    std::vector<Expectation> expectations;
    for (const Comparison& c : comparisons) {
        const Measurement& m = *c.measurement;
        const std::optional<double> percent = percent_in(c);
        const std::optional<double> mark = pass_mark_of(c);
        expectations.push_back(
            {m.probe, m.metric, m.subject, m.params, c.source, c.expected, percent, c.basis, mark,
             mark && percent ? std::optional(*percent / c.tolerance.fail_below - 100) : std::nullopt,
             c.coarse});
    }
    return expectations;
}

}  // namespace assay::report
