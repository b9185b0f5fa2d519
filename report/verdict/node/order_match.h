#pragma once

#include <set>

#include "report/verdict/node/order_parts.h"

// Which of a node's parts are the ones that were ordered.
namespace assay::report {

// The part must report that property.
bool fact_matches(const Report& report, const PartProperty& property, const OrderedProperty& wanted,
                  const PartFacts& part);

// How one part falls short of one table.
struct Shortfall {
    std::vector<std::string> wrong;
    std::vector<std::string> unreported;
};

struct AssignedPart {
    const PartFacts* part = nullptr;
    Shortfall shortfall;
};

// Assigns the parts of one kind to the order's tables for that kind. Each part goes to one table, and as many
// as possible are matched.
class PartAssignment {
public:
    PartAssignment(const Report& report, const Order& order, const std::string& kind);

    int wanted(const OrderedParts& table) const;
    int lacking(const OrderedParts& table) const;
    std::vector<AssignedPart> matched(const OrderedParts& table) const { return parts_of(&table, table); }
    // The closest unmatched parts, which are taken to be the ones that were supplied for this table.
    std::vector<AssignedPart> mismatched(const OrderedParts& table) const;

private:
    std::vector<AssignedPart> parts_of(const OrderedParts* holder, const OrderedParts& table) const;
    bool find_part_for(const OrderedParts* table, bool allow_unreported, std::set<std::size_t>& tried);

    std::vector<PartFacts> parts_;
    std::vector<const OrderedParts*> holders_;
    std::map<const OrderedParts*, std::vector<Shortfall>> shortfalls_;
};

// The subjects of the parts that were matched to that table of the order.
std::vector<std::string> ordered_subjects(const Report& report, const Order& order, const OrderedParts& table);

// "disks.boot"
std::string table_name(const OrderedParts& table);

}  // namespace assay::report
