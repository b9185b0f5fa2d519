// Is everything there that was ordered, and did the run cover it? Floors are in floors.cpp.
#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/order_match.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

void check_table(const Report& report, const OrderedParts& table, Findings& findings) {
    const PartAssignment assignment(report, *report.order, table.kind);
    const auto add = [&](const char* rule, Severity severity, const std::string& subject,
                         const std::string& what, const char* remedy) {
        findings.push_back({rule, severity, subject,
                            fmt::format("[{}]: {} ({})", table_name(table), what, table.place), remedy,
                            FindingSource::order});
    };
    for (const auto& [part, shortfall] : assignment.matched(table)) {
        if (shortfall.unreported.empty()) continue;
        add("order-unknown", Severity::incomplete, part->subject,
            "the machine does not report " + join(shortfall.unreported, ", "),
            "Run as root, with drivers loaded and links up, or remove this property from the order.");
    }
    const int lacking = assignment.lacking(table);
    if (lacking == 0) return;
    const std::vector<AssignedPart> spare = assignment.mismatched(table);
    // The image brings its own software, which says nothing about the supplier's.
    const bool is_ours = table.kind == "software" && report.run.image;
    for (const auto& [part, shortfall] : spare) {
        add("not-as-ordered", is_ours ? Severity::incomplete : Severity::reject, part->subject,
            join(shortfall.wrong, "; "),
            is_ours ? "These versions are the image's. Build it with the ordered ones, or run Assay on the "
                      "node's own system."
                    : "Ask the supplier for the part, version or setting that was ordered.");
    }
    if (lacking == std::ssize(spare)) return;
    // The GPUs that the run left out may be the rest.
    const auto is_left_out = [](const Gpu& gpu) { return gpu.left_out.has_value(); };
    if (table.kind == "gpus" &&
        std::ranges::count_if(report.inventory.gpus, is_left_out) >= lacking - std::ssize(spare)) {
        return add("order-unmeasured", Severity::incomplete, whole_node,
                   fmt::format("{} ordered, but this run used only {}", assignment.wanted(table),
                               gpu_scope(report).value_or("")),
                   "Run on all the GPUs that were ordered.");
    }
    const bool saw_all = report.inventory.unread.empty() && report.run.imported.empty();
    add("part-missing", saw_all ? Severity::reject : Severity::incomplete, whole_node,
        fmt::format("{} ordered, {} found", assignment.wanted(table),
                    assignment.wanted(table) - lacking + std::ssize(spare)),
        "Install the missing parts, or find out why the machine does not detect them.");
}

void check_order_scope(const Report& report, Findings& findings) {
    const Order& order = *report.order;
    const auto lacks = [&](const std::string& subject, const std::string& what, const char* remedy) {
        findings.push_back(
            {"order-unmeasured", Severity::incomplete, subject, what, remedy, FindingSource::order});
    };
    std::set<std::string> probes;
    std::set<std::string> gpus;
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        if (!m.measured() || m.phase != phase) continue;
        probes.insert(m.probe);
        if (family_of(m.probe) == Family::gpu || uses_xla(m.probe)) gpus.insert(m.subject);
    }
    for (const std::string& probe : order.probes) {
        if (!probes.contains(probe) &&
            (probe_named(probe).reach != Reach::group || !awaits_its_cluster(report)))
            lacks(whole_node, fmt::format("The order requires {}, which was not measured", probe),
                  "Run a plan that includes this probe.");
    }
    for (const OrderedParts& table : order.parts) {
        if (table.kind != "gpus") continue;
        for (const std::string& gpu : ordered_subjects(report, order, table)) {
            if (!gpus.contains(gpu))
                lacks(gpu, "This GPU was ordered, but was not measured", "Run the GPU probes.");
        }
    }
    if (!order.burn_in_seconds) return;
    const double burn_in_seconds = report.burn_in && report.run.only.empty() ? report.burn_in->seconds : 0;
    if (burn_in_seconds < *order.burn_in_seconds) {
        lacks(whole_node,
              fmt::format("The order requires a full burn-in of {}, but this run had {}",
                          spelled_seconds(*order.burn_in_seconds), spelled_seconds(burn_in_seconds)),
              "Run --plan burn-in with that --duration, and without --only.");
    }
}

}  // namespace

void check_order(const Report& report, Findings& findings) {
    if (!report.order) return;
    for (const OrderedParts& table : report.order->parts) check_table(report, table, findings);
    check_order_scope(report, findings);
    const Order& order = *report.order;
    const int needed = order.nodes.value_or(0) - order.may_be_out.value_or(0);
    if (report.members.empty() || std::ssize(report.members) >= needed) return;
    findings.push_back({"too-few-hosts", Severity::incomplete, whole_node,
                        fmt::format("The order needs {} of its {} nodes, and this group has {}", needed,
                                    order.nodes.value_or(0), report.members.size()),
                        "Run on all the nodes, or judge several runs together with 'assay fleet'.",
                        FindingSource::order});
}

}  // namespace assay::report
