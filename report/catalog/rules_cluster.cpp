#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> cluster_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "corrupt-link", .topic = groups, .severity = "incomplete or reject",
         .meaning = "Data was corrupted in a pair test or an all-reduce of a campaign or a soak, which "
                    "rejects. A campaign names a single host if this happened with at least two partners. If "
                    "the finding names a pair, both nodes are incomplete, because either one or a switch may "
                    "be at fault.",
         .action = "Do not use this path. Replace its NIC, cable or switch."},
        {.id = "dropped-out", .topic = groups, .severity = "incomplete",
         .meaning = "A host stopped responding during a campaign of pair tests, or left a soak early.",
         .action = "Look at its console and its BMC's log, and run it again."},
        {.id = "host", .topic = groups, .severity = "incomplete or reject",
         .meaning = "A host of this group was not accepted. The group is rejected if the host was rejected, "
                    "and is incomplete if the host was incomplete or gave no report.",
         .action = "See the host's own report, in the nodes folder of the group's report."},
        {.id = "no-traffic", .topic = groups, .severity = "incomplete",
         .meaning = "In a campaign of pair tests, a port or a whole rail carried no data.",
         .action = "Check its link, address, VLAN and MTU, and run again."},
        {.id = "oversubscribed", .topic = groups, .severity = "warning",
         .meaning = "Under full load, traffic between all switches is equally slow, and fewer than 5% of the "
                    "pairs reach a port's pass mark. Random collisions of flows alone would leave more pairs "
                    "at full speed. Without switch names, a link that is slow only under full load looks the "
                    "same.",
         .action = "Nothing is needed if this is the fabric that was ordered. Otherwise check the switches' "
                   "uplinks and routing."},
        {.id = "packet-loss", .topic = groups, .severity = "warning or incomplete",
         .meaning = "UDP packets were lost in udp.stream. More than 0.1% warns, and more than 5% is "
                    "incomplete.",
         .action = "Check the link's error counters, and whether its rate is limited."},
        {.id = "same-machine", .topic = groups, .severity = "warning",
         .meaning = "Two hosts of this group have the same node id. If they are one machine, the results "
                    "between them do not measure a network.",
         .action = "Check that the host list does not name one machine twice."},
        {.id = "slow-group", .topic = groups, .severity = "incomplete",
         .meaning = "In a campaign, all-reduce among the hosts of one switch, or among eight hosts, reached at "
                    "most 80% of the rate of comparable groups in two tries.",
         .action = "Run mpi.allreduce on each half of these hosts to locate the cause."},
        {.id = "slow-link", .topic = groups, .severity = "reject",
         .meaning = "In three or more rounds of a campaign, a switch or a pair of switches carried less total "
                    "traffic than the others. Its mean missed the pass mark, and was at least five standard "
                    "errors below that of healthy switches. With only two switches, it means that one pair of "
                    "hosts stayed well below a port's rate while it had the network to itself.",
         .action = "Check the cables and error counters of the links between the switches."},
        {.id = "slow-node", .topic = groups, .severity = "reject",
         .meaning = "In a campaign of pair tests, this node's ports were slow on every rail. Each never "
                    "passed, and failed three uncongested tests (six consistent ones if it is near the pass "
                    "mark) with at least two healthy partners. The pass mark is 5.5% below a healthy port's "
                    "rate, or three times the spread of healthy ports if that is more, up to 30%.",
         .action = "Check the node's NICs, their PCIe links and their cables, or return the node."},
        {.id = "slow-path", .topic = groups, .severity = "incomplete",
         .meaning = "In a campaign, two healthy hosts stayed well below a port's rate while they had the "
                    "network to themselves. The link cannot be identified, because their switches were not "
                    "named or the test ran fewer than three times. Slow ports are then reported as undecided.",
         .action = "Name each node's switch, in the node list or with --switch, and run again."},
        {.id = "tcp-fallback", .topic = groups, .severity = "incomplete",
         .meaning = "MPI used TCP, although every host has an active RDMA port.",
         .action = "Raise the locked memory limit, and use an Open MPI that has UCX or libfabric. 'assay plan' "
                   "shows the launch command, which your own OMPI_MCA_pml overrides."},
        {.id = "undecided", .topic = groups, .severity = "incomplete",
         .meaning = "A port, a switch or a path looked slow, but the campaign ran out of rounds or of "
                    "uncongested tests before it could confirm or clear it.",
         .action = "Name each node's switch, keep other traffic off the network, and run again."},

        {.id = "own-verdict", .topic = loading, .severity = "reject",
         .meaning = "The report was signed as a reject, for a reason that cannot be read here. Either a later "
                    "release wrote it, or this copy was shortened to fit a console.",
         .action = "Open the full report with the release that wrote it."},
        {.id = "signature", .topic = loading, .severity = "incomplete",
         .meaning = "The report's signature is not valid, so its files were changed or damaged. None of its "
                    "findings can then reject, and the command exits with 1. In a fleet, this rule is called "
                    "tampered.",
         .action = "Restore the report from a copy, or run again."},
        {.id = "signer-unknown", .topic = loading, .severity = "incomplete",
         .meaning = "Keys were given with --key, and none of them signed this report.",
         .action = "If you trust the signer, add their key with --key."},
        {.id = "skipped", .topic = loading, .severity = "warning",
         .meaning = "The folder contains files that are not reports. They were ignored.",
         .action = "Nothing is needed, unless one of them should be a node's report."},
        {.id = "stray-file", .topic = loading, .severity = "incomplete",
         .meaning = "The report's folder contains a file that was not signed. The signed files are still "
                    "judged.",
         .action = "Move that file out of the folder."},
        {.id = "unreadable", .topic = loading, .severity = "incomplete",
         .meaning = "A report or a tar file is truncated, damaged or too large, or a file that Assay cannot "
                    "open, such as a zip file, may contain a report. The other reports are still judged.",
         .action = "Get the report again, unpack the file yourself, or move it out of the folder."},

        {.id = "crashed", .topic = fleets, .severity = "incomplete",
         .meaning = "Under 'assay serve', this node booted again before it had finished its run. It is "
                    "measured again, but the crash stays on its record, and it is abandoned after three "
                    "crashes.",
         .action = "Unless somebody restarted the node, read its BMC's log and return it."},
        {.id = "drift", .topic = fleets, .severity = "warning",
         .meaning = "This node differs from most identical nodes in its firmware, microcode, kernel, GPU "
                    "driver, SMT or IOMMU setting, number of NUMA nodes, disk models or plan.",
         .action = "Configure it like the other nodes."},
        {.id = "duplicate-serial", .topic = fleets, .severity = "warning or incomplete",
         .meaning = "The same GPU, disk or board serial appears in two nodes, which is incomplete. A disk or "
                    "board serial that appears in three or more only warns, because a chassis or a SAN disk "
                    "can be shared.",
         .action = "Check that one machine, or one part, was not measured under several names."},
        {.id = "inventory-drift", .topic = fleets, .severity = "warning or incomplete",
         .meaning = "This node has fewer cores, GPUs, NICs, linked RDMA ports or disks than most identical "
                    "nodes, or over 1% less memory, which is incomplete. Having more is a warning. A node "
                    "without a class is also incomplete if it has no GPU, while at least as many nodes with "
                    "the same CPU have GPUs.",
         .action = "Find the missing part. If the node was ordered this way, give it its own class. To reject "
                   "nodes that lack a part, use --expect."},
        {.id = "missing", .topic = fleets, .severity = "incomplete",
         .meaning = "This node is in the node list, but gave no report. Or it booted for a retest, and gave none then.",
         .action = "Check its power, its boot order and its MAC address, and look at its console."},
        {.id = "narrower", .topic = fleets, .severity = "incomplete",
         .meaning = "This node skipped a probe that at least half of the identical nodes ran, tested only some "
                    "of its GPUs when they tested all, or had a shorter burn-in than their median. Or its retest lacks a probe, a disk, the order or the length that an earlier test of it had.",
         .action = "Run it again with the same plan as the other nodes."},
        {.id = "no-like-nodes", .topic = fleets, .severity = "warning or incomplete",
         .meaning = "No other node has the same CPU, GPU, instance type and class, so this node cannot be "
                    "compared, which is a warning. It is incomplete if the node has no class, and the rest of "
                    "the fleet is four or more identical nodes.",
         .action = "Check that the node is what was ordered. If it is, give it its own class."},
        {.id = "not-paired", .topic = fleets, .severity = "incomplete",
         .meaning = "The fleet's network was to be tested, but this node took no part in the pair tests. A "
                    "node whose board, NIC or transceiver has changed must be paired again.",
         .action = "Fix what excluded this node or its partners, and test it again with 'assay serve --retest'."},
        {.id = "other-campaign", .topic = fleets, .severity = "incomplete",
         .meaning = "This report does not belong to the campaign in this folder, so it was ignored.",
         .action = "Move it out of the folder."},
        {.id = "outlier", .topic = fleets, .severity = "warning, incomplete or reject",
         .meaning = "Among four or more identical nodes, a result is worse than the median (or than 2 spreads "
                    "from the best, if that is better), where a spread is a robust standard deviation. It "
                    "warns from 3.5 spreads and 3.5%, and is incomplete from 6 spreads and 7%; for anything "
                    "but CPU, memory and GPU rates, those percentages are 12.5% and 25%. At that second level "
                    "(from 25% for a VM's CPU and memory) it rejects if a retest or a second probe confirms "
                    "it, unless its confidence interval leaves doubt, or a power cap or other work may explain "
                    "it.",
         .action = "Measure the node again, and compare its firmware settings and cooling with those of the "
                   "other nodes. If it stays slow, return it with this report."},
        {.id = "rejected-before", .topic = fleets, .severity = "warning or reject",
         .meaning = "This part was rejected in an earlier round, or by a fleet report given with --earlier, and "
                    "no repair of that very part is on record. A whole node or a NIC that another fleet rejected "
                    "only warns, because it may have been repaired.",
         .action = "Ask for a replacement. If the part itself was repaired, add a row with its serial and the "
                   "action 'repaired' to the sheet of repairs."},
        {.id = "roll-not-called", .topic = fleets, .severity = "incomplete",
         .meaning = "A subfolder is a separate campaign with its own node list. Its missing and crashed nodes "
                    "are not counted in this report.",
         .action = "Also run 'assay fleet' on that subfolder alone."},
        {.id = "several-reports", .topic = fleets, .severity = "incomplete",
         .meaning = "Several different reports of one round have the same node name. The findings of all of them count, so "
                    "that a good run cannot hide a bad one.",
         .action = "Give each node its own --name. If one report is a retest, give each round of tests a folder of its own."},
        {.id = "signers-mixed", .topic = fleets, .severity = "warning",
         .meaning = "No single key signed all the reports of this fleet.",
         .action = "Check who made each report, or have them all signed with one key."},
        {.id = "signers-unchecked", .topic = fleets, .severity = "warning",
         .meaning = "No --key was given. The reports are intact, but anybody could have signed them.",
         .action = "Give the operator's public key with --key."},
        {.id = "silent", .topic = fleets, .severity = "incomplete",
         .meaning = "This node was a member of a group run, but did not respond and gave no report.",
         .action = "Look at its console, and run it again."},
        {.id = "tampered", .topic = fleets, .severity = "incomplete",
         .meaning = "The signature of a report in this fleet is not valid, so its files were changed or "
                    "damaged. Nothing in it is used, not even the node's name.",
         .action = "Restore the report from a copy. A later round does not clear this, because the report may have been a reject."},
        {.id = "unlisted", .topic = fleets, .severity = "warning",
         .meaning = "This node gave a report, but is not in the node list.",
         .action = "Add it to the list, or remove its report."},
    };
    // clang-format on
}

}  // namespace assay::report
