// Checks an order's floors. A floor with no matching result, or none that can be judged, always gives a
// finding.
#include <fmt/core.h>
#include <fnmatch.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/order_match.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/scale.h"

namespace assay::report {
namespace {

// The kind of part that a probe measures one by one. Empty for other probes.
std::string kind_measured_by(const std::string& probe) {
    switch (probe_named(probe).measures_each) {
        case PartType::gpu: return "gpus";
        case PartType::disk: return "disks";
        case PartType::rdma_port: return "rdma-ports";
        default: return "";
    }
}

class FloorCheck {
public:
    FloorCheck(const Report& report, const Floor& floor, Findings& problems)
        : report_(report),
          floor_(floor),
          problems_(problems),
          kind_(kind_measured_by(floor.probe)),
          is_group_(is_group_report(report)),
          scale_(ordered_scale(floor)) {
        for (const OrderedParts& table : report.order->parts) {
            if (table.kind != kind_ || (floor.subject && lower(*floor.subject) != table.name)) continue;
            names_a_table_ = floor.subject.has_value();
            for (const std::string& subject : ordered_subjects(report, *report.order, table))
                ordered_.insert(subject);
        }
        if (kind_ != "disks" || floor.subject ||
            std::ranges::count(report.order->parts, kind_, &OrderedParts::kind) > 0)
            return;
        for (const PartFacts& part : parts_of_kind(report, kind_)) ordered_.insert(part.subject);
    }

    void compare(const ResultSet& results, Comparisons& comparisons) const {
        ResultSet matches = matching(results);
        if (matches.empty()) return must_match() ? explain_absence(results) : void();
        // What several hosts did together is judged in their group's report.
        if (!is_group_)
            std::erase_if(matches, [&](const Measurement* m) { return is_shared_result(report_, *m); });
        std::set<std::string> unseen = ordered_;
        for (const auto& [identity, m] : best_sizes(matches)) {
            unseen.erase(part_of(*m));
            if (m->unit != floor_.unit) {
                return problem(
                    "order-unit", whole_node,
                    fmt::format("is in {}, but the result is in {}", name_of(floor_.unit), name_of(m->unit)),
                    "Correct the unit in the order.");
            }
            // A CPU-bound result is a lower bound on the part's speed, so it can still meet a floor.
            const bool is_enough = m->doubts() == std::vector{Mark::cpu_bound} && m->better == Better::higher &&
                                   interval_or_range(*m).low >= floor_.value;
            if (m->has(Mark::disturbed)) continue;  // That has a finding of its own.
            if (!is_enough && !is_judgeable(report_, *m)) {
                problem("order-unmeasured", m->subject,
                        fmt::format("cannot be applied to a result that is marked {}",
                                    name_of(m->doubtful() ? m->doubts().front() : Mark::emulated)),
                        marks_are_explained);
                continue;
            }
            comparisons.push_back({m,
                                   FindingSource::order,
                                   "below-floor",
                                   floor_.value,
                                   "the order's floor at " + floor_.place,
                                   {1, 1},
                                   is_group_ ? "Check the cables and switches that join these hosts. "
                                               "--campaign rounds can name a slow port or link."
                                             : "Repair or replace this part, so that it meets the order.",
                                   excuse(*m),
                                   identity});
        }
        for (const std::string& subject : unseen)
            problem("order-unmeasured", subject, "has no result for this part",
                    "Measure every part that was ordered.");
    }

private:
    void problem(const char* rule, const std::string& subject, const std::string& what,
                 const char* remedy) const {
        problems_.push_back(
            {rule, Severity::incomplete, subject,
             fmt::format("The floor for {} {} ({}) {}", floor_.probe, floor_.metric, floor_.place, what),
             remedy, FindingSource::order});
    }

    // Whether this is the report that must have a result for the floor.
    bool must_match() const {
        if (is_group_) return needs_other_hosts(floor_);
        if (scale_) return !report_.run.imported.empty();
        if (!needs_other_hosts(floor_)) return true;
        return !awaits_its_cluster(report_) &&
               (is_link_floor(floor_) || !report_.run.labels.contains(group_run_label));
    }

    void explain_absence(const ResultSet& results) const {
        if (scale_ && is_group_ && std::ssize(report_.members) < least_scale(*report_.order, *scale_)) {
            return problem(
                "too-few-hosts", whole_node,
                fmt::format("is for {} hosts, and this group has {}", *scale_, report_.members.size()),
                "Run on at least that many hosts.");
        }
        if (scale_ && std::ranges::none_of(results, [&](const Measurement* m) {
                return is_named(*m) && measured_scale(*m) == scale_ && m->params.contains("hosts");
            })) {
            return problem(
                "order-unmeasured", whole_node, fmt::format("has no result at {} hosts", *scale_),
                "Run with --expect on that many healthy hosts, so that the collective runs at this scale.");
        }
        std::set<std::string> others;
        for (const Measurement* m : results) {
            if (is_named(*m)) others.insert(trim(fmt::format("subject={} {}", m->subject, to_text(m->params))));
        }
        if (others.empty())
            return problem("order-unmeasured", whole_node, "matches no measurement",
                           "Run a plan that has this probe.");
        problem("order-unmeasured", whole_node,
                "matches no measurement. The report has " + some_of({others.begin(), others.end()}),
                "Correct the floor's parameters. 'assay show --all' lists the results.");
    }

    bool is_named(const Measurement& m) const { return m.probe == floor_.probe && m.metric == floor_.metric; }

    std::string part_of(const Measurement& m) const {
        const RdmaPort* port = find_port(report_, m.subject);
        return port != nullptr ? port->name() : m.subject;
    }

    // A floor for GPUs, ports or disks applies to each of them, not to their total, unless it names the node.
    bool has_subject(const Measurement& m, bool node_has_result) const {
        if (is_group_) {
            const std::string subject = m.subject == whole_node ? all_hosts : m.subject;
            return is_shared_result(report_, m) &&
                   fnmatch(lower(floor_.subject.value_or("*")).c_str(), lower(subject).c_str(), 0) == 0;
        }
        if (m.subject == whole_node && !kind_.empty()) return lower(floor_.subject.value_or("")) == whole_node;
        if (names_a_table_) return ordered_.contains(part_of(m));
        if (floor_.subject) return fnmatch(lower(*floor_.subject).c_str(), lower(m.subject).c_str(), 0) == 0;
        if (!ordered_.empty()) return ordered_.contains(part_of(m));
        return !node_has_result ||
               !(Subject(m.subject).is(SubjectKind::core) || Subject(m.subject).is(SubjectKind::package));
    }

    ResultSet matching(ResultSet results) const {
        std::erase_if(results,
                      [&](const Measurement* m) { return !is_named(*m) || !has_params_of(floor_, *m); });
        if (scale_) return at_scale(*report_.order, *scale_, std::move(results));
        const bool node_has_result = std::ranges::count(results, whole_node, &Measurement::subject) > 0;
        std::erase_if(results, [&](const Measurement* m) { return !has_subject(*m, node_has_result); });
        return results;
    }

    // A sweep over message sizes is judged by its best size. Results that differ in any other parameter are
    // judged separately.
    std::map<std::string, const Measurement*> best_sizes(const ResultSet& results) const {
        const auto merit = [](const Measurement* m) {
            return std::pair(!m->doubtful(), m->value.value_or(0) * (m->better == Better::higher ? 1 : -1));
        };
        std::map<std::string, const Measurement*> best;
        for (const Measurement* m : results) {
            Scalars params = m->params;
            params.erase("bytes");
            const auto number = &floor_ - report_.order->floors.data();
            const Measurement*& held = best[fmt::format("floor {}|{}|{}", number, m->subject, to_text(params))];
            if (held == nullptr || merit(m) > merit(held)) held = m;
        }
        return best;
    }

    MaybeText excuse(const Measurement& m) const {
        const auto detail = [&](const char* name) {
            return m.details.contains(name) ? to_text(m.details.at(name)) : "";
        };
        if (is_group_ &&
            (m.details.contains("fallback") || (detail("transport") == "tcp" && detail("fabric") == "rdma")))
            return "the library did not use the fabric";
        return needs_all_cpus(floor_.probe) ? cpu_excuse(report_, Quiet::assumed) : std::nullopt;
    }

    const Report& report_;
    const Floor& floor_;
    Findings& problems_;
    std::string kind_;
    bool is_group_;
    std::optional<int> scale_;
    std::set<std::string> ordered_;  // The parts that must each have a result.
    bool names_a_table_ = false;
};

}  // namespace

void compare_with_floors(const Report& report, const ResultSet& results, Comparisons& comparisons,
                         Findings& problems) {
    if (!report.order) return;
    for (const Floor& floor : report.order->floors)
        FloorCheck(report, floor, problems).compare(results, comparisons);
}

}  // namespace assay::report
