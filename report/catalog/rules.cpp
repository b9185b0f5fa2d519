#include "report/catalog/rules.h"

#include <algorithm>

#include "report/catalog/rule_tables.h"

namespace assay::report {

const std::vector<RuleInfo>& rule_registry() {
    static const std::vector<RuleInfo> rules = [] {
        std::vector<RuleInfo> all;
        for (const auto table :
             {run_rule_table, speed_rule_table, health_rule_table, gpu_rule_table, burn_in_rule_table,
              cluster_rule_table, cabling_rule_table, repair_rule_table, bmc_rule_table})
            std::ranges::copy(table(), std::back_inserter(all));
        return all;
    }();
    return rules;
}

const RuleInfo* find_rule(std::string_view id) {
    const auto found = std::ranges::find(rule_registry(), id, &RuleInfo::id);
    return found == rule_registry().end() ? nullptr : &*found;
}

}  // namespace assay::report
