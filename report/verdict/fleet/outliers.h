#pragma once

#include <set>
#include <unordered_map>

#include "report/record/fleet.h"

namespace assay::report {

using FindingsByNode = std::map<std::string, std::vector<Finding>>;

inline constexpr std::size_t fewest_identical_nodes = 4;

// Compares each result across the nodes of one kind. Only a few numbers of each report are kept.
class Outliers {
public:
    void add(const std::string& kind, const std::string& node, const Report& report);
    // The node's results so far no longer count. Call `end_round` before the next `find`.
    void forget(const std::string& node);
    void end_round();
    void find(FindingsByNode& findings) const;
    // For each node, the probes that it ran with other tuning or another method than most identical nodes.
    std::map<std::string, std::set<std::string>> measured_apart() const;
    // The number of nodes with a result that enough identical nodes also have.
    std::size_t nodes_compared() const;
    std::vector<Spread> spreads() const;

private:
    struct Point {
        float value, low, high;
        std::uint32_t node, subject;
        bool excused;  // A setting, or other work, may have slowed it.
        bool repeated;
    };
    struct Series {
        std::string kind, title;
        Unit unit;
        Better better;
        bool steady, headline;
        bool is_shared;  // With other tenants, as a VM's CPUs are.
        std::string probe;
        std::vector<Point> points;
        std::size_t most_points = 0;  // In any round in which it had enough nodes.
        bool has_enough_nodes() const;
    };
    std::uint32_t number_of(const std::string& name);
    // A result that would reject, if it were confirmed.
    struct Suspect {
        std::uint32_t node, subject;
        std::string probe;
        Finding finding;
    };
    void judge(const Series& series, FindingsByNode& findings, std::vector<Suspect>& suspects) const;

    std::map<std::string, Series> series_;
    std::unordered_map<std::string, std::uint32_t> numbers_;
    std::vector<std::string> names_;
    std::set<std::uint32_t> forgotten_;
};

}  // namespace assay::report
