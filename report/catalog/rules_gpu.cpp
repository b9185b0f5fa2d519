#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> gpu_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "c2c-down", .topic = gpus, .severity = "warning or reject",
         .meaning = "A link of NVLink-C2C between this GPU and its Grace CPU is down. This rejects if it went "
                    "down during the run, or if an identical GPU has more links up. Otherwise it warns.",
         .action = "Power-cycle the node. If a link stays down, have the module replaced."},
        {.id = "gpu-clique", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU is in a different NVLink clique from at least half of the node's GPUs. Clique 0 "
                    "is not a fault in itself.",
         .action = "Put all the node's GPUs into one NVLink partition, and run again."},
        {.id = "gpu-clock-held", .topic = gpus, .severity = "incomplete",
         .meaning = "A clock setting kept this GPU below 85% of its highest clock for most of a probe. Its "
                    "speed therefore cannot be judged, and a slow result does not reject it.",
         .action = "Reset the clocks with 'nvidia-smi -rgc' and 'nvidia-smi -rac', and run again."},
        {.id = "gpu-count", .topic = gpus, .severity = "incomplete",
         .meaning = "A board with NVSwitches shows an unexpected number of GPUs, so some may be lost. The "
                    "number must be a power of two, and at least 8 on bare metal with its own NVSwitches. It "
                    "is not raised if the order gives the number of GPUs.",
         .action = "Look for the missing GPUs on the PCI bus and in the BMC's log.",
         .can_be_intended = true},
        {.id = "gpu-driver-missing", .topic = gpus, .severity = "incomplete",
         .meaning = "An NVIDIA GPU is on the PCI bus, but NVIDIA's driver is not loaded for it.",
         .action = "Install and load the driver, and run again. If you booted the image, rebuild it with "
                   "'image/build --nvidia'."},
        {.id = "gpu-ecc", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "An uncorrectable GPU memory error during the run rejects, and an earlier one since the "
                    "GPU's last reset is incomplete. New corrected errors warn, and are incomplete from "
                    "10,000; old ones are ignored. For an AMD GPU, these are read from its RAS counters "
                    "and from the kernel log.",
         .action = "After a new uncorrectable error, have the GPU replaced. After an old one, reset the GPU or "
                   "reboot, and run again. After corrected errors, run a burn-in, and have the GPU replaced if "
                   "they continue."},
        {.id = "gpu-ecc-off", .topic = gpus, .severity = "incomplete",
         .meaning = "ECC is turned off on this GPU, so its memory errors are not counted.",
         .action = "Turn ECC on with 'nvidia-smi -e 1', and reboot.",
         .can_be_intended = true},
        {.id = "gpu-errors-unwatched", .topic = gpus, .severity = "incomplete",
         .meaning = "The run measured AMD GPUs, but neither their RAS counters nor the kernel log could be read. "
                    "Any errors therefore went unseen. A guest's share of a GPU may have no counters.",
         .action = "Run as root, or set kernel.dmesg_restrict=0. In a container, pass in /dev/kmsg.",
         .can_be_intended = true},
        {.id = "gpu-fabric", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU's NVSwitch fabric has failed or is not ready, for example because Fabric Manager "
                    "is not running.",
         .action = "Start a Fabric Manager that has the same version as the driver. B200 and later GPUs also "
                   "need nvlsm. If you booted the image, rebuild it with --nvidia-packages."},
        {.id = "gpu-fabric-degraded", .topic = gpus, .severity = "incomplete or reject",
         .meaning = "This GPU's NVSwitch fabric reports a fault. Degraded bandwidth or an unhealthy route "
                    "rejects, and any other fault is incomplete. If the switches belong to the rack and not to "
                    "the node, every fault is incomplete.",
         .action = "Look in Fabric Manager's log for the switch or link at fault."},
        {.id = "gpu-hot", .topic = gpus, .severity = "incomplete or reject",
         .meaning = "A sensor of an AMD GPU was at its critical temperature. One or two readings are incomplete, "
                    "and three in an hour reject. So does the driver's message that the GPU passed the "
                    "temperature at which it shuts down, which is incomplete if it was logged before the run.",
         .action = "Check the fans, the airflow and the heat sink."},
        {.id = "gpu-inforom", .topic = gpus, .severity = "reject",
         .meaning = "This GPU's InfoROM, which stores its error history, is corrupt.",
         .action = "Have the InfoROM reflashed, or the GPU replaced."},
        {.id = "gpu-lost", .topic = gpus, .severity = "incomplete or reject",
         .meaning = "This GPU has fallen off the PCI bus. It rejects if the GPU was already lost when the run "
                    "started, or if the kernel logged the loss during the run. A log entry from earlier since "
                    "boot is incomplete.",
         .action = "Reseat or replace the GPU, and check its riser and power cables."},
        {.id = "gpu-memory-history", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "In its lifetime, this GPU has had 100 or more uncorrectable memory errors, or has "
                    "remapped or retired 60 or more rows and pages, which is incomplete. Fewer uncorrectable "
                    "errors warn, and fewer old remapped rows are ignored. On an AMD GPU, any retired page warns.",
         .action = "Ask for NVIDIA's field diagnostic, or for another GPU.",
         .can_be_intended = true},
        {.id = "gpu-memory-hot", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU's memory exceeded the driver's temperature limit, or 95 C if the driver gives "
                    "none.",
         .action = "Check the GPU's heat sink, and the air or coolant that reaches it."},
        {.id = "gpu-memory-size", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU shows less than 90% of the memory in its model name, or of the memory of an "
                    "identical GPU in the node.",
         .action = "Reset the GPU. If the memory is still missing, have the GPU replaced."},
        {.id = "gpu-mig", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU was not measured, because it is in MIG mode and no slice was named. The other "
                    "GPUs are still measured.",
         .action = "Name one slice with --gpus, or turn MIG off with 'nvidia-smi -i GPU -mig 0'. Assay never "
                   "changes this mode."},
        {.id = "gpu-no-peer", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU cannot access the memory of another GPU, although NVLink connects them.",
         .action = "Check Fabric Manager, and that the driver allows peer access."},
        {.id = "gpu-not-compared", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU's GEMM results have no digest, so its output cannot be compared with that of "
                    "identical GPUs.",
         .action = "Run gpu.gemm again, and let it finish."},
        {.id = "gpu-not-measured", .topic = gpus, .severity = "incomplete",
         .meaning = "A required probe skipped this GPU, its driver did not respond, or this user has no access "
                    "to it. In a run without --only, the rule also applies to a GPU that no probe of the plan "
                    "covers, such as one that is not from NVIDIA.",
         .action = "Look for NVRM in the kernel log, check that this user or container can access the GPU, and "
                   "run again with the GPU probes. For a verdict without the GPU, select the other probes with "
                   "--only."},
        {.id = "gpu-pcie-link", .topic = gpus, .severity = "warning or reject",
         .meaning = "For a whole probe or burn-in round under load, this GPU's PCIe link was slower or "
                    "narrower than both the GPU and its slot support. This rejects, but missing lanes only "
                    "warn if the slot's width is unknown and no identical GPU has more. An idle link at Gen1, "
                    "or a card in a slower or narrower slot, is not a fault.",
         .action = "Reseat the GPU and its riser, and check the slot's settings in the firmware. In a VM, ask "
                   "the provider how many lanes the slot has."},
        {.id = "gpu-pcie-replays", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "This GPU's PCIe link retransmitted packets during the run. This is incomplete from 80 per "
                    "minute, and rejects from 8,000 per minute. Fewer warn.",
         .action = "Reseat the GPU and its riser."},
        {.id = "gpu-power-brake", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "The power supply made this GPU slow down. This rejects if it shows in 3 or more samples "
                    "of a probe, which are 0.1 s apart. Fewer warn, but are incomplete if they are all the "
                    "samples of the probe.",
         .action = "Check the power supplies and their feeds."},
        {.id = "gpu-power-limit", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU's power limit is set below the manufacturer's default. Running at the default "
                    "limit under load is not a fault.",
         .action = "Ask the provider to restore the default. If the lower limit is intended, the order also "
                   "needs a floor for gpu.gemm, because the built-in baselines are for full power.",
         .can_be_intended = true},
        {.id = "gpu-power-low", .topic = gpus, .severity = "warning",
         .meaning = "During gpu.power, this GPU stayed below 75% of its power limit. The power supplies were "
                    "tested only up to that load.",
         .action = "Nothing is needed if the GPU met its pass marks."},
        {.id = "gpu-recovery", .topic = gpus, .severity = "incomplete",
         .meaning = "Before or during the run, the driver requested a recovery action for this GPU, such as a "
                    "reset, a reboot or a drain.",
         .action = "Reboot, and run again. If it happens again, have the GPU replaced."},
        {.id = "gpu-reset", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "The kernel logged that the driver reset an AMD GPU. This is incomplete during the run, "
                    "and a warning if it was logged earlier since boot.",
         .action = "Run again. If it happens again with a current driver, replace the GPU."},
        {.id = "gpu-row-remap", .topic = gpus, .severity = "incomplete or reject",
         .meaning = "It rejects if a row remap has failed, if a memory row or page went bad during the run, or "
                    "if the GPU has reached 512 remaps for uncorrectable errors or 63 retired pages. A remap "
                    "that was already waiting for a reset before the run is incomplete.",
         .action = "For a waiting remap, reset the GPU or reboot, and run again. Otherwise have the GPU "
                   "replaced."},
        {.id = "gpu-slowdown", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "This GPU's hardware reduced its clock. This rejects if it lasted for at least 25% of a "
                    "probe and 2 s, and is incomplete for that share but under 2 s. A smaller share, or only "
                    "one or two samples, warns.",
         .action = "Check the GPU's cooling and power cables."},
        {.id = "gpu-thermal-throttling", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "This GPU slowed down because of heat. This rejects if it lasted for at least 10% of a "
                    "probe and 2 s, or if the hardware's thermal protection acted in 3 or more samples. That "
                    "share for under 2 s is incomplete, and a smaller share, or only one or two samples, "
                    "warns.",
         .action = "Check the GPU's heat sink, the fans, and the air or coolant that reaches it."},
        {.id = "gpu-unread", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "This GPU's health, error counters, NVLink counters, PCIe link or throttling could not be "
                    "read, or its PCIe link was slow but the GPU was busy for under 0.5 s. This is incomplete. "
                    "Unreadable links and throttling only warn on a vGPU or a MIG slice, whose host hides "
                    "them, and so do unreadable error counters on a slice.",
         .action = "Run again as root, with a newer driver, and look for NVRM in the kernel log. If the GPU "
                   "was busy too briefly, use a longer plan that includes gpu.transfer."},
        {.id = "gpu-unrepairable", .topic = gpus, .severity = "reject",
         .meaning = "The driver reports that this GPU's memory cannot be repaired, or that its uncorrectable "
                    "SRAM errors exceed NVIDIA's threshold.",
         .action = "Have the GPU replaced."},
        {.id = "gpu-vanished", .topic = gpus, .severity = "reject",
         .meaning = "This GPU was present before the run, and fell off the PCI bus during it.",
         .action = "Reseat or replace the GPU, and check its power cables."},
        {.id = "gpu-worker-missing", .topic = gpus, .severity = "incomplete",
         .meaning = "This GPU was not measured, because Assay's NVML worker is not installed.",
         .action = "Install Assay's GPU workers, or build Assay where the CUDA toolkit, nvml.h and NCCL are "
                   "installed. If you booted the image, rebuild it with 'image/build --nvidia'."},
        {.id = "gpus-left-out", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "The run used only some of the machine's GPUs, and the verdict covers only those, which is "
                    "a warning. It is incomplete if the run used none of them and had no --only.",
         .action = "To measure them all, remove --gpus, and unset CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES and "
                   "HIP_VISIBLE_DEVICES. If the others belong to "
                   "somebody else and you give --price, add --label gpus=N with the number of GPUs that the "
                   "price covers."},
        {.id = "imex-not-ready", .topic = gpus, .severity = "warning",
         .meaning = "NVLink joins this host's GPUs to those of other hosts, but NVIDIA's IMEX service is not "
                    "ready, or this user has no IMEX channel. The host's own tests do not need it. In a group, "
                    "the tests over NVLink between hosts are skipped, which makes the group incomplete.",
         .action = "Start nvidia-imex with all the hosts in its nodes_config.cfg, and create a channel in "
                   "/dev/nvidia-caps-imex-channels."},
        {.id = "nccl-socket-fallback", .topic = gpus, .severity = "incomplete",
         .meaning = "NCCL used sockets, although the hosts have RDMA, EFA or TCPX. The finding gives the "
                    "cause.",
         .action = "Remove that cause. If NCCL needs a network plug-in, give --nccl-plugin to the run or to "
                   "image/build."},
        {.id = "no-gpudirect", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "NCCL's RDMA traffic between hosts went through host memory. This is incomplete where "
                    "GPUDirect is expected: the order names nccl.gpudirect, a GPU shares a PCIe switch with an "
                    "RDMA adapter, or a VM has several GPUs and an adapter for each. Elsewhere it warns.",
         .action = "Use NVIDIA's open kernel module or nvidia-peermem, and give each GPU a nearby NIC. If you "
                   "booted the image, its kernel may be the cause, so run the packages on the node's own "
                   "system.",
         .can_be_intended = true},
        {.id = "nvlink-down", .topic = gpus, .severity = "warning or reject",
         .meaning = "It rejects if an NVLink went down during the run, if an identical GPU has more links up, "
                    "if a link to a switch is down, or if any link of a bare-metal baseboard is down. It only "
                    "warns for a card without a bridge beside bridged cards, and where links may be unused, as "
                    "in a VM that has part of a mesh. Cards that all lack bridges, and the links that export "
                    "models lack, are not faults.",
         .action = "Reseat the GPU or its bridge. If a link stays down, have the board replaced."},
        {.id = "nvlink-errors", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "An NVLink had errors during the run. It rejects if the link was retrained, had 6,000 "
                    "retries or CRC errors per minute, or had new CRC errors with a bit error rate over 1e-12. "
                    "It is incomplete from 60 per minute, or for that bit error rate without new errors, and "
                    "fewer errors warn.",
         .action = "Reseat the GPU or its bridge."},
        {.id = "nvlink-off", .topic = gpus, .severity = "incomplete",
         .meaning = "The GPUs are of a baseboard model with NVLink, but have no link up. Either the machine is "
                    "a VM, or a driver setting has turned NVLink off.",
         .action = "Load the driver without NVreg_NvLinkDisable, or ask the provider for NVLink.",
         .can_be_intended = true},
        {.id = "nvlink-speed", .topic = gpus, .severity = "reject",
         .meaning = "An NVLink runs at less than 90% of the speed of the fastest link on the node's identical "
                    "GPUs.",
         .action = "Reseat the GPU or its bridge."},
        {.id = "sxid-fatal", .topic = gpus, .severity = "incomplete or reject",
         .meaning = "The kernel logged a fatal NVSwitch error (SXid). This rejects during the run, and is "
                    "incomplete if it was logged earlier since boot.",
         .action = "Have the GPU baseboard serviced. For an error from before the run, first reboot and run "
                   "again."},
        {.id = "sxid-non-fatal", .topic = gpus, .severity = "warning",
         .meaning = "The kernel logged a non-fatal NVSwitch error (SXid) during the run.",
         .action = "If this happens again, run a burn-in."},
        {.id = "xgmi-errors", .topic = gpus, .severity = "warning, incomplete or reject",
         .meaning = "An AMD GPU counted errors on its XGMI links to the other GPUs. A new uncorrected error "
                    "rejects, and an earlier one is incomplete. New corrected errors warn, and are incomplete "
                    "from 100 an hour.",
         .action = "Reseat the GPU, and have its baseboard checked. After an old error, reboot and run again."},
        {.id = "xid-application", .topic = gpus, .severity = "warning",
         .meaning = "During the run, the NVIDIA driver reported an error that an application usually causes. "
                    "These are Xid 8, 11, 13, 25, 31, 43, 45, 68, 69, 137 and 141, and the errors of the copy, "
                    "video and image engines (39 to 41, 70 to 72, 75 to 77, 82 to 86, 88, 89, 96 to 105, 126 "
                    "to 135 and 139).",
         .action = "The hardware needs nothing. Check the program that ran on the GPU."},
        {.id = "xid-corrected", .topic = gpus, .severity = "warning",
         .meaning = "During the run, the NVIDIA driver reported a corrected hardware fault. These are Xid 63, "
                    "92, 93, 121, 156, 160 and 162 to 164, also 144 to 150 if logged as Nonfatal, and 154 if "
                    "the recovery action changed to None.",
         .action = "Reset the GPU. If it happens again, replace the GPU."},
        {.id = "xid-driver", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "The NVIDIA driver could not start a GPU, or reported a driver or firmware fault: Xid 32, "
                    "38, 46, 61, 62, 80, 109, 110, 119, 120, 123, 143, 151, 154, 155, 158, 159, 165, 166, 169 "
                    "or 170. Xid 144 to 150 count too if nothing says whether they were fatal, as when the "
                    "kernel log cannot be read. This is incomplete during the run, and a warning if it was "
                    "logged earlier since boot.",
         .action = "Reset the GPU or reboot, and run again. If it happens again with a current driver, replace "
                   "the GPU."},
        {.id = "xid-hardware", .topic = gpus, .severity = "incomplete or reject",
         .meaning = "The NVIDIA driver reported a hardware fault: Xid 48, 54, 64, 74, 79, 94, 95, 136, 140, "
                    "157, 161, 167, 168, 171 or 172, or 144 to 150 if logged as Fatal. This rejects during the "
                    "run, and is incomplete if it was logged earlier since boot. Assay's Xid classes are "
                    "model-labelled, from the actions in NVIDIA's Xid catalog.",
         .action = "Have the GPU serviced or replaced. For an error from before the run, first reboot and run "
                   "again."},
        {.id = "xid-unknown", .topic = gpus, .severity = "warning or incomplete",
         .meaning = "The NVIDIA driver reported an Xid code that this release does not know. This is "
                    "incomplete during the run, and a warning if it was logged earlier since boot.",
         .action = "Look up the code in NVIDIA's Xid catalog."},
        {.id = "xids-unwatched", .topic = gpus, .severity = "incomplete",
         .meaning = "The run included GPU probes, but neither the kernel log nor NVML's events could be read. "
                    "Any Xid errors therefore went unseen.",
         .action = "Run as root, or set kernel.dmesg_restrict=0. In a container, pass in /dev/kmsg.",
         .can_be_intended = true},
        {.id = "xla-on-cpu", .topic = gpus, .severity = "incomplete",
         .meaning = "The xla probes were asked for, but JAX found no accelerator and ran them on the CPU. The "
                    "results are marked cpu-device, and are not judged, priced or ranked.",
         .action = "Install JAX's plug-in for your accelerator, and check that JAX_PLATFORMS is not set."},
    };
    // clang-format on
}

}  // namespace assay::report
