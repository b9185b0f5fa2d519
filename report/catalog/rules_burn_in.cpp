#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> burn_in_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "burn-in-short", .topic = burn_in, .severity = "incomplete",
         .meaning = "The burn-in stopped before its planned duration.",
         .action = "Run it again, and let it finish."},
        {.id = "link-down", .topic = burn_in, .severity = "incomplete or reject",
         .meaning = "A port lost its link during a soak. Three times within 12 hours reject, not counting "
                    "those within 3 s of another host's, which point to a switch.",
         .action = "Reseat or replace the port's cable or transceiver, and soak again."},
        {.id = "link-errors", .topic = burn_in, .severity = "warning",
         .meaning = "A port's error counters rose during a soak. This gives the times; port-errors judges an "
                    "RDMA port's totals.",
         .action = "Clean or replace the port's cable or transceiver if the errors go on."},
        {.id = "locked-up", .topic = burn_in, .severity = "reject",
         .meaning = "The machine locked up during the burn-in, and its watchdog reset it. The image reports "
                    "this on the next boot.",
         .action = "Have the machine serviced. The BMC's log may name the faulty part."},
        {.id = "memory-left-out", .topic = burn_in, .severity = "warning or incomplete",
         .meaning = "The burn-in's pattern test covered less than half of the memory. This is incomplete, but "
                    "only a warning with --only.",
         .action = "Free more memory, and run without --burn-memory.",
         .can_be_intended = true},
        {.id = "no-thermometer", .topic = burn_in, .severity = "warning",
         .meaning = "No temperature could be read during the burn-in, so no temperature limit was enforced.",
         .action = "Nothing is needed in a VM. On bare metal, load the hwmon drivers."},
        {.id = "not-soaked", .topic = burn_in, .severity = "incomplete",
         .meaning = "The fleet's burn-in included a soak of the network, but this node took no part in it.",
         .action = "Fix what stopped its burn-in or the soak, and run it again."},
        {.id = "overheated", .topic = burn_in, .severity = "incomplete or reject",
         .meaning = "The burn-in stopped because a part was at its temperature limit in three readings a "
                    "second apart, or a GPU was at its limit at the end of a round. The part's own critical "
                    "limit rejects. The run's limit (--max-temperature, or 100 C for a part without its own) "
                    "is incomplete.",
         .action = "Check the fans, the airflow and the heat sink."},
        {.id = "restarted", .topic = burn_in, .severity = "incomplete",
         .meaning = "The machine locked up, crashed or lost power during the burn-in, and the watchdog does "
                    "not report having reset it. The image reports this on the next boot.",
         .action = "Unless somebody reset the machine, have it serviced. The BMC's log may name the faulty "
                   "part."},
        {.id = "sag", .topic = burn_in, .severity = "warning, incomplete or reject",
         .meaning = "During the burn-in, a load stayed below 90% of its early rate for three consecutive "
                    "points of its time series. For a GPU, or the cores of a whole bare-metal machine, this is "
                    "incomplete, and below 80% it rejects unless a round was disturbed. For burn.nccl it is "
                    "always incomplete, and for anything else it warns.",
         .action = "Check the part's cooling and power."},
        {.id = "slow-spell", .topic = burn_in, .severity = "warning or incomplete",
         .meaning = "For at least 3 s of a soak, data waited for the network and moved at less than half of "
                    "the rail's usual rate. A port is named, and is incomplete, if this went on with two or "
                    "more partners in a row. One pair, or most pairs of a rail at once, is a warning, and "
                    "incomplete from 30 s.",
         .action = "Reseat or replace the port's cable or transceiver. If no port is named, read the "
                   "switches' logs and counters."},
        {.id = "soak-failed", .topic = burn_in, .severity = "warning or incomplete",
         .meaning = "A soak's pairs or its all-reduce failed in a round, and no dead host or lost link "
                    "explains it. It is a warning if the load failed before its first result.",
         .action = "Read the kernel logs of the hosts that the finding names, and soak again."},
        {.id = "soak-short", .topic = burn_in, .severity = "incomplete",
         .meaning = "A soak stopped before its planned end, its pairs were sending for less than half of its "
                    "time, or it finished no all-reduce.",
         .action = "See the other findings, then run again and let the soak finish."},
        {.id = "soak-starved", .topic = burn_in, .severity = "warning",
         .meaning = "For over a quarter of the links' time in a soak, busy CPUs kept the traffic below half "
                    "of its usual rate, so its speed was not judged. The data was still checked, and the "
                    "links were still watched.",
         .action = "To judge all of it, set --soak-rate to a rate that the CPUs can keep up."},
        {.id = "stalls", .topic = burn_in, .severity = "warning, incomplete or reject",
         .meaning = "During the burn-in, at least 4 samples of a load, and at least 1 in 1,000, were stalls: "
                    "20% slower than their round, with a robust z-score over 3.5. A GPU is rejected if it "
                    "stalled over five times as often as the median of the other GPUs and no round was "
                    "disturbed, and is otherwise incomplete. For other parts it warns.",
         .action = "Check the part's cooling and power. A synchronous job has to wait for every stall."},
        {.id = "traffic-stopped", .topic = burn_in, .severity = "incomplete",
         .meaning = "During a soak, a pair could not connect, or nothing got through for at least 3 s, "
                    "although both ports kept their links. A port is named if this went on with two or more "
                    "partners in a row.",
         .action = "Check the port's address, VLAN and MTU. If no port is named, read the switches' logs."},
    };
    // clang-format on
}

}  // namespace assay::report
