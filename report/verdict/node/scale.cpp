#include "report/verdict/node/scale.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probe.h"
#include "report/verdict/node/order_scope.h"

namespace assay::report {
namespace {

constexpr const char* slow_between_hosts = "slow-between-hosts";

std::string subject_of_scale(int hosts) {
    return Subject::of(SubjectKind::group, fmt::format("{}-hosts", hosts));
}

// `misses` are of one floor, and have one rule and severity.
Finding finding_at_scale(const Report& group, const Comparisons& comparisons,
                         const std::vector<const Miss*>& misses) {
    const Miss& worst = **std::ranges::min_element(misses, {}, [](const Miss* miss) {
        const Measurement& m = *miss->comparison->measurement;
        return m.value.value_or(0) * (m.better == Better::higher ? 1 : -1);
    });
    const int hosts =
        measured_scale(*worst.comparison->measurement).value_or(static_cast<int>(group.members.size()));
    std::set<std::string> sets;
    for (const Comparison& c : comparisons) {
        if (c.basis == worst.comparison->basis) sets.insert(c.measurement->subject);
    }
    std::vector<std::string> lists;
    for (const Miss* miss : misses) {
        const Scalars& details = miss->comparison->measurement->details;
        if (!details.contains(host_list_detail)) continue;
        const std::string list = shorten(to_text(details.at(host_list_detail)), 120);
        if (std::ranges::count(lists, list) == 0) lists.push_back(list);
    }
    std::string where;
    if (sets.size() > 1) {
        where = lists.size() == sets.size()
                    ? fmt::format(", in all {} sets", sets.size())
                    : fmt::format(", in {} of {} sets ({})", lists.size(), sets.size(), some_of(lists));
    }
    Finding finding = worst.finding;
    finding.subject = subject_of_scale(hosts);
    finding.part = counted(hosts, "host") + " together";
    finding.message = fmt::format("At {}{}, {}", counted(hosts, "host"), where, finding.message);
    return finding;
}

// The name of the curve that a result lies on, if any.
MaybeText curve_of(const Report& group, const Measurement& m) {
    if (!m.params.contains("hosts") || !probe_named(m.probe).is_collective) return std::nullopt;
    Measurement named{.probe = m.probe, .metric = m.metric, .params = m.params};
    named.params.erase("hosts");
    bool is_drawn = m.metric == "bus-bandwidth";
    for (std::size_t i = 0; group.order && i < group.order->floors.size(); ++i) {
        const Floor& floor = group.order->floors[i];
        if (!ordered_scale(floor) || floor.probe != m.probe || floor.metric != m.metric ||
            !has_params_of(floor, m))
            continue;
        if (floor.params.contains("bytes")) return result_name(named);
        is_drawn = true;
    }
    named.params.erase("bytes");
    return is_drawn ? MaybeText(result_name(named)) : std::nullopt;
}

}  // namespace

std::optional<int> ordered_scale(const Floor& floor) {
    if (!floor.params.contains("hosts") || !probe_named(floor.probe).is_collective) return std::nullopt;
    return parse_number<int>(floor.params.at("hosts"));
}

int least_scale(const Order& order, int hosts) {
    int least = hosts;
    const auto allow_for = [&](const Order& counts) {
        if (counts.nodes >= hosts)
            least = std::min(least, counts.nodes.value_or(0) - counts.may_be_out.value_or(0));
    };
    allow_for(order);
    // Only a kind that is exactly that large stands for the scale.
    for (const Order& kind : order.kinds) {
        if (kind.nodes == hosts) allow_for(kind);
    }
    return std::max(least, 2);
}

std::optional<int> measured_scale(const Measurement& m) {
    std::optional<double> hosts = number_in(m.params, "hosts");
    if (!hosts && m.subject == whole_node) hosts = number_in(m.details, "hosts");
    return hosts >= 1 && hosts <= 1e9 ? std::optional(static_cast<int>(hosts.value_or(0))) : std::nullopt;
}

bool has_params_of(const Floor& floor, const Measurement& m) {
    return std::ranges::all_of(floor.params, [&](const auto& param) {
        if (param.first == "hosts" && ordered_scale(floor)) return true;
        if (!m.params.contains(param.first)) return param.first == "algorithm" && param.second == "auto";
        return lower(to_text(m.params.at(param.first))) == lower(param.second);
    });
}

ResultSet at_scale(const Order& order, int hosts, ResultSet results) {
    // A run that was made for the scale goes before the whole group's, which may have the same size.
    const auto merit = [](const Measurement* m) {
        return std::pair(measured_scale(*m), m->params.contains("hosts"));
    };
    const int least = least_scale(order, hosts);
    std::erase_if(results, [&](const Measurement* m) {
        return measured_scale(*m) < least || measured_scale(*m) > hosts;
    });
    if (results.empty()) return results;
    const auto best = merit(std::ranges::max(results, {}, merit));
    std::erase_if(results, [&](const Measurement* m) { return merit(m) != best; });
    return results;
}

bool is_shared_result(const Report& report, const Measurement& m) {
    const Subject subject(m.subject);
    return subject.is(SubjectKind::rail) || subject.is(SubjectKind::clique) ||
           m.subject == (is_group_report(report) ? whole_node : all_hosts);
}

Findings findings_by_scale(const Report& group, const Comparisons& comparisons,
                           const std::vector<Miss>& misses) {
    Findings findings;
    std::map<std::tuple<std::string, std::string, Severity, std::optional<int>>, std::vector<const Miss*>>
        alike;
    for (const Miss& miss : misses) {
        const Measurement& m = *miss.comparison->measurement;
        if (m.subject != whole_node && !Subject(m.subject).is(SubjectKind::group)) {
            findings.push_back(miss.finding);
        } else {
            alike[{miss.comparison->basis, miss.finding.rule, miss.finding.severity, measured_scale(m)}]
                .push_back(&miss);
        }
    }
    for (const auto& [key, some] : alike) findings.push_back(finding_at_scale(group, comparisons, some));
    return findings;
}

void leave_miss_to_group(Findings& of_host) {
    for (Finding& finding : of_host) {
        if (finding.subject != all_hosts || finding.source != FindingSource::hardware ||
            finding.severity == Severity::warning)
            continue;
        finding.rule = slow_between_hosts;
        finding.severity = Severity::warning;
        finding.remedy = "See the group's report, which this counts against.";
    }
}

std::optional<Finding> miss_left_by(const Report& host) {
    const auto found = std::ranges::find(host.verdict.findings, slow_between_hosts, &Finding::rule);
    if (found == host.verdict.findings.end()) return std::nullopt;
    double hosts = 0;
    for (const Measurement& m : host.measurements) {
        if (m.subject == all_hosts) hosts = std::max(hosts, number_in(m.details, "hosts").value_or(0));
    }
    const int count = static_cast<int>(std::min(hosts, 1e9));
    return Finding{
        slow_between_hosts,
        Severity::incomplete,
        subject_of_scale(count),
        fmt::format("At {}, {}", counted(count, "host"), found->message),
        "Run again with --campaign rounds and --scales, to find the slow port, link or set of hosts.",
        FindingSource::hardware,
        counted(count, "host") + " together"};
}

std::vector<ScaleCurve> scale_curves(const Report& group) {
    // For each curve, scale and set of hosts, the result at the best size.
    std::map<std::tuple<std::string, int, std::string>, const Measurement*> best;
    for (const Measurement* m : results_of_phase(group, group.final_phase())) {
        const MaybeText curve = is_judgeable(group, *m) ? curve_of(group, *m) : std::nullopt;
        if (!curve) continue;
        const Measurement*& held = best[{*curve, measured_scale(*m).value_or(0), m->subject}];
        if (held == nullptr || (m->better == Better::higher ? m->value > held->value : m->value < held->value))
            held = m;
    }
    std::vector<ScaleCurve> curves;
    for (const auto& [key, m] : best) {
        const double value = m->value.value_or(0);
        ScalePoint point{.hosts = std::get<1>(key), .sets = 1, .worst = value, .best = value};
        for (const Expectation& expectation : group.expectations) {
            if (expectation.source == FindingSource::order && expectation.is_about(*m))
                point.floor = expectation.expected;
        }
        merge_curves(curves, {{std::get<0>(key), m->unit, {point}}});
    }
    return curves;
}

void merge_curves(std::vector<ScaleCurve>& curves, const std::vector<ScaleCurve>& more) {
    for (const ScaleCurve& other : more) {
        auto curve = std::ranges::find(curves, other.result, &ScaleCurve::result);
        if (curve == curves.end()) curve = curves.insert(curve, {other.result, other.unit, {}});
        for (const ScalePoint& point : other.points) {
            const auto own = std::ranges::lower_bound(curve->points, point.hosts, {}, &ScalePoint::hosts);
            if (own == curve->points.end() || own->hosts != point.hosts) {
                curve->points.insert(own, point);
                continue;
            }
            const auto [low, high] = std::minmax({own->worst, own->best, point.worst, point.best});
            const bool is_time = other.unit == Unit::seconds;
            *own = {point.hosts, own->sets + point.sets, is_time ? high : low, is_time ? low : high,
                    own->floor ? own->floor : point.floor};
        }
    }
}

}  // namespace assay::report
