#pragma once

#include "report/catalog/rules.h"

// The parts of rule_registry(), one in each rules_*.cpp. Their text is shown in a terminal and in Markdown, so
// it has no markup. It repeats the limits in report/verdict, and must change with them.
namespace assay::report {

std::vector<RuleInfo> run_rule_table();
std::vector<RuleInfo> speed_rule_table();
std::vector<RuleInfo> health_rule_table();
std::vector<RuleInfo> gpu_rule_table();
std::vector<RuleInfo> burn_in_rule_table();
std::vector<RuleInfo> cluster_rule_table();
std::vector<RuleInfo> repair_rule_table();
std::vector<RuleInfo> bmc_rule_table();
std::vector<RuleInfo> cabling_rule_table();

}  // namespace assay::report
