#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> burn_in_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "burn-in-short", .topic = burn_in, .severity = "incomplete",
         .meaning = "The burn-in stopped before its planned duration.",
         .action = "Run it again, and let it finish."},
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
        {.id = "stalls", .topic = burn_in, .severity = "warning, incomplete or reject",
         .meaning = "During the burn-in, at least 4 samples of a load, and at least 1 in 1,000, were stalls: "
                    "20% slower than their round, with a robust z-score over 3.5. A GPU is rejected if it "
                    "stalled over five times as often as the median of the other GPUs and no round was "
                    "disturbed, and is otherwise incomplete. For other parts it warns.",
         .action = "Check the part's cooling and power. A synchronous job has to wait for every stall."},
    };
    // clang-format on
}

}  // namespace assay::report
