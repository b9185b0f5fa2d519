#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> health_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "acs", .topic = health, .severity = "incomplete",
         .meaning = "On bare metal, PCIe Access Control Services (ACS) on a switch port redirect the traffic "
                    "between a GPU and its RDMA adapter through the CPU. Assay does not change this on an "
                    "installed system. The image tries to clear what its own kernel set.",
         .action = "If the devices need no isolation from each other, turn off ACS and the IOMMU, and run "
                   "again.",
         .can_be_intended = true},
        {.id = "bmc-event", .topic = health, .severity = "incomplete or reject",
         .meaning = "The BMC logged a critical event. During the run, an event of memory, a CPU, a bus, a "
                    "drive, a temperature, a voltage or a fan rejects, and any other is incomplete. An "
                    "uncorrected error from before the run is incomplete, however old it is.",
         .action = "Service the part that the BMC names. If that has been done, clear the BMC's log."},
        {.id = "bmc-sensor", .topic = health, .severity = "incomplete or reject",
         .meaning = "A BMC sensor is critical at the end of the run. A temperature, voltage or fan sensor "
                    "rejects. A power supply, memory or CPU sensor is incomplete.",
         .action = "Service the part that the BMC names."},
        {.id = "bmc-warning", .topic = health, .severity = "warning",
         .meaning = "The BMC logged a warning during the run, reports an abnormal sensor that bmc-sensor does "
                    "not cover, or reports an empty bay.",
         .action = "Service the part that the BMC names. Nothing is needed for a bay that is meant to be "
                   "empty."},
        {.id = "corrected-error", .topic = health, .severity = "warning",
         .meaning = "The kernel logged a corrected machine check or another corrected hardware error during "
                    "the run.",
         .action = "If this happens again, run a burn-in."},
        {.id = "counter-full", .topic = health, .severity = "incomplete",
         .meaning = "An error counter of an RDMA port was at its maximum before and after the run, so it "
                    "cannot show new errors.",
         .action = "Clear the port's counters with 'perfquery -R', and run again.",
         .can_be_intended = true},
        {.id = "cpu-power-limited", .topic = health, .severity = "warning",
         .meaning = "A CPU package reached its power limit at least once during the run.",
         .action = "Nothing is needed if that limit is intended."},
        {.id = "cpu-throttled", .topic = health, .severity = "warning or reject",
         .meaning = "A CPU package was throttled because of heat during the run. One event warns, and 10 "
                    "reject (10 per hour in a run of over an hour).",
         .action = "Check the fans, the airflow and the heat sink."},
        {.id = "device-vanished", .topic = health, .severity = "incomplete or reject",
         .meaning = "A PCI device or a disk disappeared during the run. This rejects on bare metal, and for a "
                    "GPU anywhere. Otherwise it is incomplete in a VM, where the device may have been "
                    "detached.",
         .action = "Reseat or replace the device, its riser and its cable. If somebody detached it, run "
                   "again."},
        {.id = "disk-error", .topic = health, .severity = "incomplete or reject",
         .meaning = "An NVMe drive counted a new media error, or the kernel logged a failed NVMe controller or "
                    "a failed read, write or flush. This rejects if it happened during the run. A log entry "
                    "from earlier since boot is incomplete.",
         .action = "Replace the disk, or its cable or backplane. For an entry from before the run, first "
                   "reboot and run again."},
        {.id = "disk-failing", .topic = health, .severity = "reject",
         .meaning = "An NVMe drive reports a critical warning, such as low spare capacity, reduced reliability "
                    "or a failed memory backup, or the kernel has marked its controller as dead.",
         .action = "Replace the disk."},
        {.id = "disk-hot", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "An NVMe drive was too hot. A minute above its warning temperature during the run warns, "
                    "an active temperature warning is incomplete, and a minute above its critical temperature "
                    "rejects.",
         .action = "Check the fans, the airflow and the heat sink."},
        {.id = "disk-timeout", .topic = health, .severity = "incomplete",
         .meaning = "The kernel logged that an NVMe request timed out during the run.",
         .action = "Run again. If it happens again, replace the disk."},
        {.id = "disk-worn", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "An NVMe drive has used much of its rated write endurance. This warns from 50%, is "
                    "incomplete from 80%, and rejects from 100%.",
         .action = "Replace the disk.",
         .can_be_intended = true},
        {.id = "health-lost", .topic = health, .severity = "incomplete",
         .meaning = "A health source could be read before the run, but not through to its end. A source that "
                    "hangs is abandoned after 20 s, or 200 s for the BMC.",
         .action = "Look in the kernel log for a stuck device, and run again."},
        {.id = "health-unread", .topic = health, .severity = "warning",
         .meaning = "A health source, such as the kernel log or the BMC, could not be read, so its errors went "
                    "unseen. If the order requires that source, order-unmeasured is raised too.",
         .action = "Run as root outside a container, and install what the finding says is missing."},
        {.id = "iommu", .topic = health, .severity = "warning",
         .meaning = "On bare metal, the IOMMU translates the traffic between GPUs and RDMA adapters, which can "
                    "slow it down.",
         .action = "If the devices are trusted, boot with iommu=pt."},
        {.id = "lock-up", .topic = health, .severity = "warning or incomplete",
         .meaning = "The kernel logged a CPU lockup. A soft lockup during the run warns. A hard lockup at any "
                    "time since boot is incomplete.",
         .action = "Reboot, and run a burn-in. If it happens again, service the machine."},
        {.id = "machine-check", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "The CPU counted a machine-check exception, or the kernel logged an uncorrected hardware "
                    "error. This rejects during the run, and is incomplete if it was logged earlier since "
                    "boot. An error that the firmware reports as recoverable is incomplete during the run, and "
                    "a warning if earlier.",
         .action = "Have the machine-check record decoded, and replace the CPU or memory module that it "
                   "names."},
        {.id = "memory-channels", .topic = health, .severity = "incomplete",
         .meaning = "On bare metal, the memory modules leave some channels of this CPU family empty, or only "
                    "some channels have a second module. It is not raised if the order gives the number of "
                    "modules.",
         .action = "Populate every channel of every socket equally, and reseat any module that is not "
                   "detected.",
         .can_be_intended = true},
        {.id = "memory-corrected", .topic = health, .severity = "warning or reject",
         .meaning = "EDAC counted corrected memory errors during the run. One error warns, and 100 reject (100 "
                    "per day in a run of over a day).",
         .action = "Replace the memory module that the finding names."},
        {.id = "memory-error", .topic = health, .severity = "incomplete or reject",
         .meaning = "There was an uncorrected memory error, or the kernel retired a page of memory. This "
                    "rejects during the run, and is incomplete if it happened earlier since boot.",
         .action = "Replace the memory module that the finding or the BMC's log names. For an error from "
                   "before the run, first reboot and run a burn-in."},
        {.id = "memory-hidden", .topic = health, .severity = "incomplete",
         .meaning = "On bare metal, the kernel sees less than 90% of the installed memory, after a further "
                    "allowance of 4 GiB.",
         .action = "Look in the firmware for disabled modules, and for memory mirroring or sparing.",
         .can_be_intended = true},
        {.id = "memory-uneven", .topic = health, .severity = "incomplete or reject",
         .meaning = "On bare metal, it rejects if channels or sockets have different amounts of memory, or if "
                    "the number or mix of modules cannot populate the channels equally. It also rejects NUMA "
                    "nodes that differ by at least 6 GiB and 80% of the smallest module. If the modules cannot "
                    "be read, NUMA nodes that differ by at least 6 GiB and 20% are incomplete.",
         .action = "Populate every channel of every socket equally, and reseat any module that is not "
                   "detected."},
        {.id = "nic-fault", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "The kernel logged a fault of an mlx5 adapter. A fatal error or a failed recovery rejects "
                    "during the run, and is incomplete if it was logged earlier since boot. A health, cable or "
                    "temperature problem is incomplete during the run, and a warning if earlier.",
         .action = "Check the adapter's cable, cooling and firmware, and run again. If the adapter failed, "
                   "reseat or replace it."},
        {.id = "no-namespace", .topic = health, .severity = "warning or incomplete",
         .meaning = "An NVMe controller shows no disk. This is incomplete, but only a warning with --only or "
                    "for an imported report.",
         .action = "Create a namespace on the controller, unless it is a second path to another disk.",
         .can_be_intended = true},
        {.id = "pcie-corrected", .topic = health, .severity = "warning or reject",
         .meaning = "A device counted corrected PCIe errors during the run. One error warns, and 100 reject "
                    "(100 per hour in a run of over an hour).",
         .action = "Reseat or replace the device, its riser and its cable."},
        {.id = "pcie-error", .topic = health, .severity = "incomplete or reject",
         .meaning = "It rejects if, during the run, a device counted an uncorrected PCIe error other than an "
                    "unsupported request, or the kernel logged a fatal error or a containment (DPC) event. It "
                    "is incomplete if such a log entry is from earlier since boot, if a non-fatal error was "
                    "logged during the run, or if the device's status register shows an uncorrected error.",
         .action = "Reseat or replace the device, its riser and its cable. For an error from before the run, "
                   "first reboot and run again."},
        {.id = "pcie-narrow", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "On bare metal, a PCIe link had fewer lanes than both of its ends support, or lost lanes "
                    "during the run. This rejects, but is incomplete for an idle link above a GPU, and for an "
                    "imported report. A link that was narrow throughout only warns if it is fast enough for "
                    "its NIC, if it is the same and at least Gen3 x2 on every NVMe drive of that model, or if "
                    "no GPU, NIC or NVMe drive is below it.",
         .action = "Reseat the device, its riser and its cable, and check the slot's settings in the "
                   "firmware."},
        {.id = "pcie-slow", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "On bare metal, a PCIe link ran at a lower generation than both of its ends support, which "
                    "rejects if a probe was loading a device below it. It is incomplete without load, for an "
                    "imported report, or if the link slowed down during the run; an idle link above a GPU is "
                    "ignored. A link that was slow throughout only warns if it is fast enough for its NIC, if "
                    "it is the same and at least Gen3 x2 on every NVMe drive of that model, or if no GPU, NIC "
                    "or NVMe drive is below it.",
         .action = "Reseat the device, its riser and its cable, and check the slot's settings in the "
                   "firmware."},
        {.id = "port-down", .topic = health, .severity = "warning or incomplete",
         .meaning = "An RDMA port has no link, so it was not measured, which is incomplete. It only warns for "
                    "a spare Ethernet port beside a fabric of another kind, for an iWARP or software port, if "
                    "the order gives the number of ports, or if --only excludes the RDMA probes.",
         .action = "Check the cable and the switch port, or select the other ports with --ports.",
         .can_be_intended = true},
        {.id = "port-errors", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "An RDMA port counted new errors: any symbol error, damaged packet, link recovery or "
                    "buffer overrun warns. It rejects at 100 symbol errors, 100 damaged packets or 3 "
                    "recoveries (per hour in a run of over an hour). One link integrity error is incomplete "
                    "and 3 reject (per 12 hours in a longer run, where a lower rate warns).",
         .action = "Clean or replace the port's cable and transceivers."},
        {.id = "port-flapped", .topic = health, .severity = "warning, incomplete or reject",
         .meaning = "The link of an RDMA port went down during the run. Once is incomplete and 3 times reject "
                    "(per 12 hours in a longer run, where a lower rate warns). Resets of an Ethernet port that "
                    "Assay's own tuning or DPDK may have caused are not counted.",
         .action = "Clean or replace the port's cable and transceivers."},
        {.id = "port-lost", .topic = health, .severity = "incomplete or reject",
         .meaning = "An RDMA port had a link before the run, and none after it. This rejects, but is only "
                    "incomplete if Assay's own tuning or DPDK may have reset this Ethernet port.",
         .action = "Clean or replace the port's cable and transceivers."},
        {.id = "ports-left-out", .topic = health, .severity = "warning",
         .meaning = "Some RDMA ports have a link but were not measured, because they do not appear to belong "
                    "to the fabric, or because --ports did not name them.",
         .action = "If they are part of the fabric, name them with --ports."},
        {.id = "storage-without-driver", .topic = health, .severity = "incomplete",
         .meaning = "An NVMe, SAS or RAID controller has no working driver, so its disks were not seen.",
         .action = "Look in the kernel log for the reason that the driver failed."},
    };
    // clang-format on
}

}  // namespace assay::report
