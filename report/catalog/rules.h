#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace assay::report {

// The area that a rule belongs to. docs/findings.md has a section for each.
enum class Topic { run, pass_marks, peers, orders, health, gpus, burn_in, groups, cabling, loading, fleets };
constexpr auto names(Topic) {
    return std::array{"The run",
                      "Pass marks",
                      "Comparison with identical parts",
                      "Orders",
                      "Health",
                      "GPUs",
                      "Burn-in",
                      "Groups and fabrics",
                      "Cabling",
                      "Loading a report",
                      "Fleets"};
}

struct RuleInfo {
    std::string_view id;
    Topic topic;
    const char* severity;          // Which severities it can have, as in "warning or reject".
    const char* meaning;           // When it is raised, with its limits, in whole sentences.
    const char* action;            // What to do about it.
    bool can_be_intended = false;  // An order can say that it is meant. It then only warns.
};

// Every rule of this release. A finding of any other came from a later one.
const std::vector<RuleInfo>& rule_registry();
const RuleInfo* find_rule(std::string_view id);

}  // namespace assay::report
