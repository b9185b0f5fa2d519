#pragma once

#include "report/record/contract.h"
#include "report/verdict/node/comparison.h"

// Results of several hosts together. A miss counts against the group, and names how many hosts took part.
namespace assay::report {

// The subject of a whole group's result, in the reports of its hosts.
inline constexpr const char* all_hosts = "group";
// The detail that names the hosts of a collective that ran on only some.
inline constexpr const char* host_list_detail = "host_list";

// The count of hosts that a floor for a collective names.
std::optional<int> ordered_scale(const Floor& floor);
// The fewest hosts that may stand in for that many, because the order lets some nodes be out.
int least_scale(const Order& order, int hosts);
// How many hosts took part in a collective, if its record says.
std::optional<int> measured_scale(const Measurement& m);
// Whether the result has the floor's parameters. For a floor by scale, the count of hosts is not compared.
bool has_params_of(const Floor& floor, const Measurement& m);
// Those of `results` that ran at the floor's scale, or else at the largest that may stand in for it.
ResultSet at_scale(const Order& order, int hosts, ResultSet results);

// Whether no single host or link stands behind the result. In a host's report, such a result is a copy.
bool is_shared_result(const Report& report, const Measurement& m);

struct Miss {
    const Comparison* comparison = nullptr;
    Finding finding;
};
// One finding for each floor, which names its scale and the sets of hosts that missed it.
Findings findings_by_scale(const Report& group, const Comparisons& comparisons,
                           const std::vector<Miss>& misses);

// A host knows its own ports, and so the built-in pass mark of the whole group's all-reduce. It only warns of a
// miss, and its group takes the finding over.
void leave_miss_to_group(Findings& of_host);
std::optional<Finding> miss_left_by(const Report& host);

// Bus bandwidth, and whatever else has a floor by scale, at each count of hosts. The report must be judged.
std::vector<ScaleCurve> scale_curves(const Report& group);
// Where both have a point, the worse and the better result of the two are kept.
void merge_curves(std::vector<ScaleCurve>& curves, const std::vector<ScaleCurve>& more);

}  // namespace assay::report
