// Is everything there that was ordered, and did the run cover it? Floors are in floors.cpp.
#include <fmt/core.h>
#include <fnmatch.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/order_parts.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

bool text_matches(const std::string& wanted, const std::string& found) {
    return lower(trim(wanted)) == lower(found) ||
           fnmatch(lower(trim(wanted)).c_str(), lower(found).c_str(), 0) == 0;
}

// Whole words, so that A10 does not match A100, and 8480 does not match 8480+.
bool words_match(const std::string& wanted, const std::string& found) {
    constexpr std::string_view breaks = " \t-_(),@";
    const std::vector<std::string> present = split(found, breaks);
    const std::vector<std::string> words = split(wanted, breaks);
    return !words.empty() && std::ranges::all_of(words, [&](const std::string& word) {
        return std::ranges::any_of(present,
                                   [&](const std::string& other) { return text_matches(word, other); });
    });
}

// The kernel, a hypervisor and ECC each keep some memory. On bare metal, the margin must still detect one
// missing module in 32.
double least_memory(const Report& report, const std::string& kind, double ordered) {
    if (kind == "gpus") return 0.9 * ordered;
    return is_bare_metal(report) ? 0.975 * ordered - gib : 0.93 * ordered - 256 * mib;
}

bool fact_matches(const Report& report, const PartProperty& property, const OrderedProperty& wanted,
                  const PartFacts& part) {
    const std::string text = to_text(part.facts.at(wanted.name));
    const double found = number_in(part.facts, wanted.name).value_or(0);
    const double ordered = wanted.number.value_or(0);
    switch (property.match) {
        case Match::words:
            return std::ranges::any_of(wanted.any_of, [&](auto& w) { return words_match(w, text); });
        case Match::text:
            return std::ranges::any_of(wanted.any_of, [&](auto& w) { return text_matches(w, text); });
        case Match::exactly: return found == ordered;
        case Match::memory: return found >= least_memory(report, property.kind, ordered);
        case Match::capacity: return found >= 0.99 * ordered;
        default: return found >= ordered;
    }
}

// How one part falls short of one table.
struct Shortfall {
    std::vector<std::string> wrong;
    std::vector<std::string> unreported;
};

Shortfall shortfall_of(const Report& report, const OrderedParts& table, const PartFacts& part) {
    Shortfall shortfall;
    if (!part.has_link) shortfall.wrong.emplace_back("it has no link");
    for (const OrderedProperty& wanted : table.properties) {
        const PartProperty* property = find_property(table.kind, wanted.name);
        if (property == nullptr || !part.facts.contains(wanted.name)) {
            shortfall.unreported.push_back(wanted.name);
        } else if (!fact_matches(report, *property, wanted, part)) {
            shortfall.wrong.push_back(fmt::format("{} is {}, not {}", wanted.name,
                                                  spelled_fact(property->match, part.facts.at(wanted.name)),
                                                  join(wanted.any_of, " or ")));
        }
    }
    return shortfall;
}

// Assigns the parts of one kind to the order's tables for that kind. Each part goes to one table, and as many
// as possible are matched.
class PartAssignment {
public:
    PartAssignment(const Report& report, const std::string& kind) : parts_(parts_of_kind(report, kind)) {
        holders_.resize(parts_.size());
        for (const OrderedParts& table : report.order->parts) {
            if (table.kind != kind) continue;
            for (const PartFacts& part : parts_)
                shortfalls_[&table].push_back(shortfall_of(report, table, part));
        }
        // Parts that are known to match go first.
        for (const bool allow_unreported : {false, true}) {
            for (const auto& [table, shortfalls] : shortfalls_) {
                while (lacking(*table) > 0) {
                    std::set<std::size_t> tried;
                    if (!find_part_for(table, allow_unreported, tried)) break;
                }
            }
        }
    }

    int wanted(const OrderedParts& table) const {
        return table.count.value_or(std::max(1, static_cast<int>(parts_.size())));
    }
    int lacking(const OrderedParts& table) const {
        return wanted(table) - static_cast<int>(std::ranges::count(holders_, &table));
    }
    // The parts that `holder` was given, or with null the spare ones, and how each falls short of `table`.
    std::vector<std::pair<std::string, Shortfall>> parts_of(const OrderedParts* holder,
                                                            const OrderedParts& table) const {
        std::vector<std::pair<std::string, Shortfall>> held;
        for (std::size_t i = 0; i < parts_.size(); ++i) {
            if (holders_[i] == holder) held.emplace_back(parts_[i].subject, shortfalls_.at(&table)[i]);
        }
        return held;
    }

private:
    // An augmenting path: a part may be taken from another table if that can have a different one.
    bool find_part_for(const OrderedParts* table, bool allow_unreported, std::set<std::size_t>& tried) {
        for (std::size_t i = 0; i < parts_.size(); ++i) {
            const Shortfall& shortfall = shortfalls_.at(table)[i];
            const bool fits = shortfall.wrong.empty() && (allow_unreported || shortfall.unreported.empty());
            if (!fits || holders_[i] == table || !tried.insert(i).second) continue;
            if (holders_[i] != nullptr && !find_part_for(holders_[i], allow_unreported, tried)) continue;
            holders_[i] = table;
            return true;
        }
        return false;
    }

    std::vector<PartFacts> parts_;
    std::vector<const OrderedParts*> holders_;
    std::map<const OrderedParts*, std::vector<Shortfall>> shortfalls_;
};

std::string table_title(const OrderedParts& table) {
    return fmt::format("[{}{}{}]", table.kind, table.name.empty() ? "" : ".", table.name);
}

void check_table(const Report& report, const OrderedParts& table, Findings& findings) {
    const PartAssignment assignment(report, table.kind);
    const auto add = [&](const char* rule, Severity severity, const std::string& subject,
                         const std::string& what, const char* remedy) {
        findings.push_back({rule, severity, subject,
                            fmt::format("{}: {} ({})", table_title(table), what, table.place), remedy,
                            FindingSource::order});
    };
    for (const auto& [subject, shortfall] : assignment.parts_of(&table, table)) {
        if (shortfall.unreported.empty()) continue;
        add("order-unknown", Severity::incomplete, subject,
            "the machine does not report " + join(shortfall.unreported, ", "),
            "Run as root, with drivers loaded and links up, or remove this property from the order.");
    }
    const int lacking = assignment.lacking(table);
    if (lacking == 0) return;
    // The closest unmatched parts are taken to be the ones that were supplied for this table.
    auto spare = assignment.parts_of(nullptr, table);
    std::ranges::stable_sort(spare, {}, [](const auto& part) { return part.second.wrong.size(); });
    spare.resize(std::min<std::size_t>(spare.size(), lacking));
    for (const auto& [subject, shortfall] : spare)
        add("not-as-ordered", Severity::reject, subject, join(shortfall.wrong, "; "),
            "Ask the supplier for the part that was ordered.");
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
        if (family_of(m.probe) == Family::gpu) gpus.insert(m.subject);
    }
    for (const std::string& probe : order.probes) {
        if (!probes.contains(probe))
            lacks(whole_node, fmt::format("The order requires {}, which was not measured", probe),
                  "Run a plan that includes this probe.");
    }
    for (const OrderedParts& table : order.parts) {
        if (table.kind != "gpus") continue;
        for (const std::string& gpu : ordered_subjects(report, table)) {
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

std::vector<std::string> ordered_subjects(const Report& report, const OrderedParts& table) {
    std::vector<std::string> subjects;
    for (const auto& [subject, shortfall] : PartAssignment(report, table.kind).parts_of(&table, table))
        subjects.push_back(subject);
    return subjects;
}

void check_order(const Report& report, Findings& findings) {
    if (!report.order) return;
    for (const OrderedParts& table : report.order->parts) check_table(report, table, findings);
    check_order_scope(report, findings);
}

}  // namespace assay::report
