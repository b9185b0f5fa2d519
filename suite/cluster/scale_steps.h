#pragma once

#include <set>

#include "suite/config/settings.h"
#include "suite/plan/schedule.h"

// Collectives on 2, 8, 32... hosts, at the scales that the order's floors and --scales name.
namespace assay::suite {

// `between` holds the steps for all hosts, of which only those in `hosts` still take part. At each scale, the
// hosts are cut into sets that run at the same time. A second step takes any hosts that were left over, with
// enough others to fill a set.
std::vector<Step> scale_steps(const Settings& settings, const std::vector<Step>& between,
                              const std::set<std::string>& hosts);
bool is_scale_step(const Step& step);
// Makes each result say how many hosts it is of, and which.
void name_scale_results(const Step& step, std::vector<Measurement>& results);

}  // namespace assay::suite
