#pragma once

#include <set>

#include "report/record/report.h"
#include "suite/layer.h"

namespace assay::suite {

// Writes an order that asks for what healthy reports have, and for their worst headline results less a margin.
class OrderWriter {
public:
    // `margin` is a fraction.
    explicit OrderWriter(double margin) : margin_(margin) {}

    // A node's own report, or that of its links.
    void add_node(const std::string& name, const Report& report);
    // The results of its hosts together. The report must be judged.
    void add_group(const Report& group);
    std::size_t nodes() const;
    // An order for one node, or with `is_cluster` for as many as were added.
    std::string text(const std::string& name, bool is_cluster) const;

private:
    struct WrittenFloor {
        double value = 0;
        Unit unit = Unit::seconds;
        std::set<std::string> nodes;  // Those that have the result.
    };
    using WrittenFloors = std::map<std::string, WrittenFloor>;
    struct Kind {
        std::string signature, tables;
        Order parsed;  // The same tables.
        std::set<std::string> nodes, intended;
        std::map<std::string, std::set<std::string>> probes;  // With the nodes that ran each.
        WrittenFloors floors;
    };

    Kind& kind_for(const Report& report);
    WrittenFloor& note_floor(WrittenFloors& floors, const std::string& key, const Measurement& m) const;
    static std::string lists_of(const Kind& kind);
    static std::string lines_of(const WrittenFloors& floors, std::size_t nodes);

    double margin_;
    std::vector<Kind> kinds_;
    WrittenFloors between_hosts_;
};

}  // namespace assay::suite
