#pragma once

#include "report/verdict/fleet/outliers.h"

namespace assay::report {

// Finds nodes that differ from others of the same kind in firmware, parts or the tests that they ran.
class Drift {
public:
    // A later report of a node takes the place of its earlier one.
    void add(const std::string& kind, const std::string& node, const Report& report);
    void find(FindingsByNode& findings) const;

private:
    struct NodeTraits {
        std::string kind;
        MaybeText cpu;
        bool has_gpus = false, has_class = false;
        double burn_seconds = 0;
        std::map<std::string, std::string> versions;
        std::map<std::string, std::int64_t> counts;
        std::set<std::string> probes;
    };
    struct Kind {
        std::vector<std::string> nodes;
        std::vector<double> burn_seconds;
        MaybeText cpu;
        bool has_gpus = false, has_class = false;
        // For each trait, the nodes that have each value, as indexes into `nodes`.
        std::map<std::string, std::map<std::string, std::vector<std::size_t>>> versions;
        std::map<std::string, std::map<std::int64_t, std::vector<std::size_t>>> counts;
        std::map<std::string, std::vector<std::size_t>> probes;
    };
    std::map<std::string, Kind> by_kind() const;
    static void find_narrower(const Kind& kind, FindingsByNode& findings);
    static void find_in(const Kind& kind, FindingsByNode& findings);

    std::map<std::string, NodeTraits> nodes_;
};

}  // namespace assay::report
