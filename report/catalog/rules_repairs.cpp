#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> repair_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "no-repair", .topic = fleets, .severity = "reject",
         .meaning = "A part was rejected, and its node was tested again, but no repair of it is on record "
                    "between the two tests. So the reject stands, whatever the retest found. The message says "
                    "why no row of the sheet counted.",
         .action = "Record the repair, and give the sheet with --repairs. If there was none, have the part "
                   "repaired, or waive the finding that rejected it."},
        {.id = "not-replaced", .topic = fleets, .severity = "incomplete",
         .meaning = "The sheet of repairs says that a part was replaced, but the node's last test found the "
                    "same serial in it.",
         .action = "Test the node again, or correct the row. It must name the part that was taken out."},
        {.id = "not-retested", .topic = fleets, .severity = "incomplete",
         .meaning = "The sheet of repairs has a row for this node that is dated after its last test.",
         .action = "Test the node again."},
        {.id = "part-left-out", .topic = fleets, .severity = "incomplete",
         .meaning = "A faulty GPU, disk or memory module was taken out, and the retest found no new one.",
         .action = "Fit the new part, and test the node again."},
        {.id = "part-moved", .topic = fleets, .severity = "incomplete",
         .meaning = "A later round found this node's board, or one of its GPUs or disks, in a node of another "
                    "name. So its report no longer describes it.",
         .action = "Test this node again."},
        {.id = "repair-unused", .topic = fleets, .severity = "warning",
         .meaning = "A row of the sheet of repairs names no node of this fleet, and cleared no fault between "
                    "nodes.",
         .action = "Check the name in that row."},
        {.id = "report-removed", .topic = fleets, .severity = "incomplete",
         .meaning = "A round's folder holds a fleet's report, such as the one that the collector wrote, which "
                    "was made from a report that is now in none of the rounds.",
         .action = "Name every round, and put back what was removed. That fleet's report holds a copy."},
        {.id = "retest-not-compared", .topic = fleets, .severity = "incomplete",
         .meaning = "This node's retest ran with other tuning or another method than most identical nodes, or "
                    "the node failed and came back as a rarer kind, for example with another class. So it "
                    "could not be compared with them.",
         .action = "Test it again with the same release, tuning and class as the other nodes."},
        {.id = "retest-older", .topic = fleets, .severity = "incomplete",
         .meaning = "A later round has a report of this node that is older than the one that it would replace. "
                    "The findings of both count.",
         .action = "Name the rounds from the first to the last. If the node's clock is wrong, set it and test "
                   "the node again."},
        {.id = "round-missing", .topic = fleets, .severity = "incomplete",
         .meaning = "A round was made with 'assay serve --retest', and a campaign that it follows was not given "
                    "before it.",
         .action = "Name the folder of every round, from the first to the last."},
        {.id = "waiver-unused", .topic = fleets, .severity = "warning",
         .meaning = "A waiver was not applied. It has expired, its signer may not waive, it was written for "
                    "another fleet, or its finding no longer stands.",
         .action = "If the finding stands and you still accept it, write a new waiver with 'assay waive'."},
    };
    // clang-format on
}

}  // namespace assay::report
