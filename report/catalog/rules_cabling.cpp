#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> cabling_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "cable-misplaced", .topic = cabling, .severity = "warning or incomplete",
         .meaning = "A cable does not end where the cabling plan says. It only warns if the cable is on another "
                    "port of the right switch.",
         .action = "Move the cable to the planned port, or correct the plan."},
        {.id = "cable-missing", .topic = cabling, .severity = "warning or incomplete",
         .meaning = "A cable of the cabling plan has no link, or the fabric has no device or port of the name "
                    "that the plan gives.",
         .action = "Check the cable, and that both ends have power. 'assay topology --format csv' shows the "
                   "names of the devices and their ports."},
        {.id = "cable-unplanned", .topic = cabling, .severity = "warning",
         .meaning = "A switch has a cable that is not in the cabling plan, which lists others of its kind.",
         .action = "Remove the cable, or add it to the plan."},
        {.id = "cabling-unread", .topic = cabling, .severity = "warning or incomplete",
         .meaning = "The fabric or its switches' counters could not be read, or only in part. It is incomplete "
                    "if a cabling plan was given and no cable could be read.",
         .action = "Run as root on a host of the fabric, with infiniband-diags installed. If the site bars "
                   "discovery, ask for the whole output of ibnetdiscover, and give that file."},
        {.id = "flow-control-drift", .topic = cabling, .severity = "incomplete",
         .meaning = "A RoCE rail's pause, priority flow control, DSCP or ECN settings differ from those of most "
                    "rails of identical nodes. Such a port drops packets, or stalls others, under congestion.",
         .action = "Configure this NIC and its switch port like the others, and run again."},
        {.id = "link-degraded", .topic = cabling, .severity = "warning, incomplete or reject",
         .meaning = "An InfiniBand link has fewer lanes or a lower speed than most similar links. It rejects if "
                    "it is down to one lane, or if another link of the same host or switch has the usual rate. "
                    "Otherwise it may be slower by design, and is incomplete.",
         .action = "Clean and reseat both ends of the cable. If the link stays slow, replace the cable."},
        {.id = "missing-rail", .topic = cabling, .severity = "warning",
         .meaning = "A host shows no link on a rail that the other hosts of its leaves have. In a run, the "
                    "host's own report judges whether that port is down.",
         .action = "Check this port's cable, and that its adapter has started."},
        {.id = "missing-uplink", .topic = cabling, .severity = "warning or incomplete",
         .meaning = "A switch has fewer uplinks than most switches of its model under the same spines. The "
                    "ports are inferred from how those are cabled. It only warns for a leaf that is at most "
                    "three quarters full and has uplinks in proportion.",
         .action = "Connect or replace the cable. If the fabric was designed this way, give its cabling plan."},
        {.id = "switch-port-errors", .topic = cabling, .severity = "warning, incomplete or reject",
         .meaning = "An error counter of an InfiniBand switch port grew, which warns. 100 symbol errors or "
                    "damaged packets, or 3 recoveries, in an hour reject. A link that went down or lost its "
                    "integrity is incomplete, and rejects at 3 times in 12 hours. A counter that is full, or "
                    "that holds 100 earlier errors, warns.",
         .action = "Clean and reseat both ends of the cable. If errors still grow, replace it."},
        {.id = "transceiver-alarm", .topic = cabling, .severity = "warning or incomplete",
         .meaning = "A transceiver's light, temperature, voltage or laser current is past its own thresholds "
                    "at the end of the run. An alarm on a port that has a link is incomplete. Lanes that the "
                    "link does not use are ignored.",
         .action = "Clean and reseat the fibre at both ends. If the alarm stays, replace the transceiver.",
         .can_be_intended = true},
        {.id = "weak-light", .topic = cabling, .severity = "warning",
         .meaning = "A transceiver's weakest lane receives less light than the median of four or more of its "
                    "model in the fleet, by 3 dB and by four robust standard deviations.",
         .action = "Clean and reseat the fibre at both ends, and look for a tight bend."},
        {.id = "wrong-leaf", .topic = cabling, .severity = "warning or incomplete",
         .meaning = "A host's rail is on another leaf than it is for at least twice as many hosts that are "
                    "otherwise cabled like it. Its traffic then crosses the spines. It only warns if that leaf "
                    "carries the same rail for other hosts.",
         .action = "Move the cable to the leaf that its peers use. If the fabric was designed this way, give "
                   "its cabling plan."},
    };
    // clang-format on
}

}  // namespace assay::report
