#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> run_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "abridged", .topic = run, .severity = "incomplete",
         .meaning = "This copy of the report was shortened to fit a serial console, and was then judged again. "
                    "A new verdict could miss a fault in the parts that were removed.",
         .action = "Rely on the verdict that the report was signed with, or judge the full report."},
        {.id = "already-tuned", .topic = run, .severity = "warning",
         .meaning = "Earlier tuning was still active when the run started, so the results labelled as "
                    "delivered include it.",
         .action = "Run 'assay tune restore', and run again."},
        {.id = "busy-core", .topic = run, .severity = "warning",
         .meaning = "Other processes used 5% or more of this core during system.jitter, so its results are too "
                    "low.",
         .action = "Stop the other work, and run again."},
        {.id = "device-error", .topic = run, .severity = "reject",
         .meaning = "A device reported an error during a probe. For example, a local disk failed a request.",
         .action = "Check the device and its cables, or return it with this report."},
        {.id = "disks-left-out", .topic = run, .severity = "warning",
         .meaning = "The run included disk probes, but some disks were not measured.",
         .action = "Add --disk all to read them, --write-disk SERIAL for a blank disk, or --scratch with a "
                   "folder on each disk."},
        {.id = "disturbed", .topic = run, .severity = "warning or incomplete",
         .meaning = "Other processes and steal time together took 5% or more of the CPU time during a probe, "
                    "and repeating it (up to three repeats in a run) did not help. Such results make the "
                    "verdict incomplete, and are never judged, priced, ranked or written into an order. In a "
                    "burn-in, disturbed rounds warn, and are incomplete if they are more than 10% of all "
                    "rounds.",
         .action = "Stop the work that the finding names, or move to a host that is not overcommitted. Then "
                   "run again."},
        {.id = "emulated", .topic = run, .severity = "warning",
         .meaning = "The machine is emulated, so its results say nothing about hardware. It is checked only "
                    "for correct function.",
         .action = "Run on real hardware, or in a VM with hardware virtualization."},
        {.id = "fault", .topic = run, .severity = "incomplete",
         .meaning = "An error ended the run early. The finding gives the error.",
         .action = "Run again. If the error returns, report a bug."},
        {.id = "ignored-setting", .topic = run, .severity = "incomplete",
         .meaning = "A setting could not be applied, so this is not the run that was requested. A burn-in "
                    "then stops at once.",
         .action = "Correct the setting, and run again."},
        {.id = "imported", .topic = run, .severity = "warning",
         .meaning = "The results were imported from the output of other tools. Assay did not see the machine, "
                    "so you must trust whoever sent the files.",
         .action = "To confirm the results, run Assay on the machine."},
        {.id = "interim", .topic = run, .severity = "incomplete",
         .meaning = "This report was written while a burn-in or a group run was still in progress. An interim "
                    "report is never an accept.",
         .action = "Wait for the final report. If none arrives, the node or the group's leader died after this "
                   "one was written."},
        {.id = "interrupted", .topic = run, .severity = "incomplete",
         .meaning = "The run was stopped before it finished, for example by Ctrl-C or by a scheduler.",
         .action = "Run again, and let the run finish."},
        {.id = "later-release", .topic = run, .severity = "incomplete",
         .meaning = "A later release of Assay wrote this report, and it contains values that this release does "
                    "not know. Results with such a value are marked unknown.",
         .action = "Judge the report with the release that wrote it, or with a newer one."},
        {.id = "marked", .topic = run, .severity = "warning",
         .meaning = "Some results have a mark, which means that they may not show the real speed of the "
                    "hardware. They are not priced, and in general not judged.",
         .action = "The manual's methods page explains each mark, and how to avoid it."},
        {.id = "no-work", .topic = run, .severity = "incomplete",
         .meaning = "A measured result is zero, negative or not a finite number, so the probe did no "
                    "measurable work.",
         .action = "Run the probe again."},
        {.id = "noisy", .topic = run, .severity = "warning",
         .meaning = "The confidence interval of a headline result is wider than the plan asks for.",
         .action = "Use a longer plan, or a quieter machine."},
        {.id = "not-applicable", .topic = run, .severity = "warning",
         .meaning = "A probe of the plan does not apply to this machine. For example, it needs a second CPU or "
                    "a disk. If --only selected the probe, the finding is not-measured instead.",
         .action = "Nothing is needed if this is the machine that was ordered."},
        {.id = "not-measured", .topic = run, .severity = "incomplete",
         .meaning = "A required result is missing, because a probe hung, crashed, was refused or did not run, "
                    "or lacked software, space or permission. The rule also applies when a run without --only "
                    "has no result for a part, when an RDMA port with a link was skipped, and when a burn-in "
                    "load missed a round.",
         .action = "Follow the remedy in the finding, and run again. To measure drives, run as root with "
                   "--disk all."},
        {.id = "not-restored", .topic = run, .severity = "incomplete",
         .meaning = "A setting that tuning changed did not return to its original value.",
         .action = "Run 'assay tune restore', or reboot."},
        {.id = "not-tuned", .topic = run, .severity = "warning or incomplete",
         .meaning = "A tuning setting could not be changed. This is incomplete if permission was denied on an "
                    "installed system. Otherwise it is a warning, for example where the firmware locks the "
                    "setting.",
         .action = "Run as root with a writable /sys, or use --tune none."},
        {.id = "nothing-measured", .topic = run, .severity = "incomplete",
         .meaning = "The report has no result at all, a burn-in had no load to run, or a fleet has no node "
                    "report.",
         .action = "See the other findings, and 'assay plan'. For a burn-in, remove --only or add the burn "
                   "probes to it. For a fleet, name the folder that contains the reports."},
        {.id = "restricted", .topic = run, .severity = "warning",
         .meaning = "The run could use only some of the CPUs, or had a CPU quota. Its results and costs cover "
                    "only that share of the machine.",
         .action = "To measure the whole machine, run without an affinity mask or a CPU quota."},
        {.id = "unchecked", .topic = run, .severity = "incomplete",
         .meaning = "The imported output does not show that the tool validated its data.",
         .action = "Ask for a run with the tool's validation turned on, or run Assay on the machine."},
        {.id = "unread", .topic = run, .severity = "incomplete",
         .meaning = "The list of disks, PCI devices or RDMA ports in /sys could not be read, so devices may "
                    "have been missed.",
         .action = "Run where all of /sys is mounted and readable."},
        {.id = "untestable-accelerator", .topic = run, .severity = "warning or incomplete",
         .meaning = "The machine has an accelerator that no probe can test, such as a Gaudi, or one that you "
                    "waived. This is incomplete, but only a warning with --waive or --only.",
         .action = "Test it with its vendor's tools. For a verdict on the rest of the machine, add --waive "
                   "with its kind, its PCI address or 'all'."},
        {.id = "unwritten-blocks", .topic = run, .severity = "warning",
         .meaning = "The disk was only read. A drive can answer for blocks that were never written without "
                    "reading its media, so the results may be too high. They are checked only for very low "
                    "values, and are not priced.",
         .action = "For accurate results, name a blank disk with --write-disk, or a folder on the disk with "
                   "--scratch."},
        {.id = "wrong-result", .topic = run, .severity = "reject",
         .meaning = "A core, memory, a GPU, a disk or a network message returned wrong data, or a GPU's GEMM "
                    "output differs from that of identical GPUs. This counts both before and after tuning. "
                    "Wrong data between two hosts rejects the group and makes both hosts incomplete, because "
                    "either host or a switch may be at fault.",
         .action = "Do not use this machine. Return it with this report."},
    };
    // clang-format on
}

}  // namespace assay::report
