#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> bmc_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "bmc-drift", .topic = fleets, .severity = "warning",
         .meaning = "According to its BMC, this node differs from most identical nodes of its model in the "
                    "version of some running firmware, or in a BIOS setting. Settings that name a node, such "
                    "as its serial number, are not compared.",
         .action = "Update or configure it like the other nodes."},
        {.id = "bmc-evidence", .topic = fleets, .severity = "warning",
         .meaning = "This node fell silent, crashed or never booted, so its power state, event log and "
                    "sensors were fetched from its BMC. A critical entry may be older than the campaign.",
         .action = "Read them, under BMCs in the fleet report."},
        {.id = "bmc-failed", .topic = fleets, .severity = "warning",
         .meaning = "This node's BMC did not answer, refused the login or a command, or gave something that "
                    "could not be read. The node's own report is not affected.",
         .action = "Try the BMC with assay bmc inventory."},
        {.id = "bmc-left-changed", .topic = fleets, .severity = "warning",
         .meaning = "Assay set a boot override or inserted virtual media in this node's BMC, and could not "
                    "confirm that it is gone.",
         .action = "Run the same assay serve command again, or clear them in the BMC."},
    };
    // clang-format on
}

}  // namespace assay::report
