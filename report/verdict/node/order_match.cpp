#include "report/verdict/node/order_match.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/order_names.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// The kernel, a hypervisor and ECC each keep some memory. On bare metal, the margin must still detect one
// missing module in 32.
double least_memory(const Report& report, const std::string& kind, double ordered) {
    if (kind == "gpus") return 0.9 * ordered;
    return is_bare_metal(report) ? 0.975 * ordered - gib : 0.93 * ordered - 256 * mib;
}

// Linux's word for what providers call by another name.
std::string as_the_kernel_says(const PartProperty& property, const std::string& wanted) {
    static const std::map<std::string, std::string> synonyms{{"architecture arm64", "aarch64"},
                                                             {"architecture amd64", "x86_64"},
                                                             {"architecture x64", "x86_64"},
                                                             {"link-layer efa", "unknown"},
                                                             {"link-layer roce", "ethernet"}};
    const auto found = synonyms.find(fmt::format("{} {}", property.name, lower(trim(wanted))));
    return found == synonyms.end() ? wanted : found->second;
}

bool name_matches(const PartProperty& property, const std::string& wanted, const PartFacts& part) {
    const std::string text = to_text(part.facts.at(property.name));
    switch (property.match) {
        case Match::words: return words_match(wanted, text);
        case Match::gpu_model: return gpu_model_matches(wanted, text, number_in(part.facts, "memory"));
        case Match::version: return version_matches(wanted, text, Digits::decimal);
        case Match::hex_version: return version_matches(wanted, text, Digits::hexadecimal);
        case Match::release:
            return version_matches(wanted, text, Digits::decimal) || text_matches(trim(wanted) + "[.-]*", text);
        default: return text_matches(as_the_kernel_says(property, wanted), text);
    }
}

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

}  // namespace

bool fact_matches(const Report& report, const PartProperty& property, const OrderedProperty& wanted,
                  const PartFacts& part) {
    if (is_text(property.match))
        return std::ranges::any_of(wanted.any_of,
                                   [&](auto& name) { return name_matches(property, name, part); });
    const double found = number_in(part.facts, wanted.name).value_or(0);
    const double ordered = wanted.number.value_or(0);
    switch (property.match) {
        case Match::flag:
        case Match::exactly: return found == ordered;
        case Match::memory: return found >= least_memory(report, property.kind, ordered);
        case Match::capacity: return found >= 0.99 * ordered;
        case Match::watts: return found + 0.5 >= ordered;
        default: return found >= ordered;
    }
}

PartAssignment::PartAssignment(const Report& report, const Order& order, const std::string& kind)
    : parts_(parts_of_kind(report, kind)), holders_(parts_.size()) {
    for (const OrderedParts& table : order.parts) {
        if (table.kind != kind) continue;
        for (const PartFacts& part : parts_) shortfalls_[&table].push_back(shortfall_of(report, table, part));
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

int PartAssignment::wanted(const OrderedParts& table) const {
    return table.count.value_or(std::max(1, static_cast<int>(parts_.size())));
}

int PartAssignment::lacking(const OrderedParts& table) const {
    return wanted(table) - static_cast<int>(std::ranges::count(holders_, &table));
}

std::vector<AssignedPart> PartAssignment::mismatched(const OrderedParts& table) const {
    std::vector<AssignedPart> spare = parts_of(nullptr, table);
    std::ranges::stable_sort(spare, {}, [](const AssignedPart& one) { return one.shortfall.wrong.size(); });
    spare.resize(std::min<std::size_t>(spare.size(), lacking(table)));
    return spare;
}

std::vector<AssignedPart> PartAssignment::parts_of(const OrderedParts* holder,
                                                   const OrderedParts& table) const {
    std::vector<AssignedPart> held;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
        if (holders_[i] == holder) held.push_back({&parts_[i], shortfalls_.at(&table)[i]});
    }
    return held;
}

// An augmenting path: a part may be taken from another table if that can have a different one.
bool PartAssignment::find_part_for(const OrderedParts* table, bool allow_unreported,
                                   std::set<std::size_t>& tried) {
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

std::vector<std::string> ordered_subjects(const Report& report, const Order& order, const OrderedParts& table) {
    const PartAssignment assignment(report, order, table.kind);
    std::vector<std::string> subjects;
    for (const AssignedPart& one : assignment.matched(table)) subjects.push_back(one.part->subject);
    return subjects;
}

std::string table_name(const OrderedParts& table) {
    return table.name.empty() ? table.kind : table.kind + "." + table.name;
}

}  // namespace assay::report
