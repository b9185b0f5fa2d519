#include "report/catalog/rule_tables.h"

namespace assay::report {

std::vector<RuleInfo> speed_rule_table() {
    using enum Topic;
    // clang-format off
    return {
        {.id = "cured-by-tuning", .topic = pass_marks, .severity = "warning",
         .meaning = "A result missed its pass mark as delivered, and met it after tuning.",
         .action = "Keep the settings in tuned.conf applied."},
        {.id = "no-baseline", .topic = pass_marks, .severity = "incomplete",
         .meaning = "No floor, baseline or derived peak says how fast this part should be. A comparison with "
                    "identical parts is not enough to accept it.",
         .action = "Add a floor to the order, or give --baselines a pass mark under the part name in the "
                   "finding. 'assay fleet --write-baselines' writes such a file."},
        {.id = "not-checked", .topic = pass_marks, .severity = "incomplete",
         .meaning = "The part's result has a mark that prevents checking it against a pass mark.",
         .action = "Remove the cause of the mark, and run again. The manual's methods page explains each "
                   "mark."},
        {.id = "slow-clock", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "On bare metal, the CPU clock during cpu.flops was below 70% of the base clock (50% on "
                    "Skylake and Cascade Lake, which slow down more under AVX-512). It rejects after two "
                    "misses, but is incomplete if the miss was not measured again, or if the run had only some "
                    "CPUs or shared them with other work.",
         .action = "Check the CPU cooling, the power supplies and the power profile in the firmware."},
        {.id = "slow-between-hosts", .topic = pass_marks, .severity = "warning or incomplete",
         .meaning = "All-reduce over all hosts missed the pass mark of slow-collective. Any host or switch may "
                    "be the cause, so the group is incomplete, and each host only has a warning.",
         .action = "Run again with --campaign rounds and --scales, to find the slow port, link or set of hosts."},
        {.id = "slow-collective", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "The bus bandwidth of nccl.allreduce was below 60% of one GPU's total NVLink rate (50% "
                    "with fewer than four GPUs), or without NVLink below 10% of its PCIe link rate. Between "
                    "hosts, the pass mark is at most 60% of the total rate of the RDMA ports. It rejects after "
                    "two misses, but is incomplete if the miss was not measured again, or if it is of an NVLink "
                    "clique. A miss of a whole group is slow-between-hosts.",
         .action = "Check the NVLinks, the NICs and any NCCL environment variables. The probes gpu.peer and "
                   "nccl.rails can identify the slow link."},
        {.id = "slow-cpu", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "On bare metal, cpu.flops was below 70% of the peak at the measured clock (cores x clock x "
                    "operations per cycle), or cpu.gemm was below 53% of the peak at the base clock (38% on "
                    "Skylake and Cascade Lake; the AVX2 peak if OpenBLAS ran AVX2 kernels). In a VM the pass "
                    "marks are 20% and 10% of cores x 1.7 GHz x the fewest operations per cycle of the "
                    "instruction set. It rejects after two misses, but is incomplete if the miss was not "
                    "measured again, if the run had only some CPUs or shared them with other work, or if "
                    "OpenBLAS ran older kernels.",
         .action = "Check the CPU cooling, the power supplies and the power profile in the firmware."},
        {.id = "slow-disk", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "A local NVMe drive missed its baseline, which by default is 48,000 random 4 KiB reads per "
                    "second and 490 MB/s of sequential reads. The default is a quarter of the drive's PCIe "
                    "link rate if that is less, and a tenth of these values in a VM. It rejects after two "
                    "misses, but is incomplete if the miss was not measured again, or if the result is marked "
                    "cpu-bound or shared-link.",
         .action = "Check the drive's firmware, temperature and bay. If they are correct, replace the drive."},
        {.id = "slow-gpu", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "A result of gpu.gemm, gpu.flops or xla.gemm was below the baseline for this model. It rejects "
                    "after two misses, but is incomplete if the miss was not measured again, if a setting "
                    "limited the GPU's clock or power, or on a MIG slice.",
         .action = "Check the GPU's power limit, clocks and cooling. If they are correct, replace the GPU."},
        {.id = "slow-gpu-memory", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "A result of gpu.memory-bandwidth was below the baseline for this GPU model. It rejects "
                    "after two misses, but is incomplete if the miss was not measured again, if a setting "
                    "limited the GPU's clock or power, or on a MIG slice.",
         .action = "Check the GPU's power limit, clocks and cooling. If they are correct, replace the GPU."},
        {.id = "slow-memory", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "The triad result of memory.bandwidth was below 50% of channels x MT/s x 8 bytes, or below "
                    "4 GB/s per core if that is less; if the modules cannot be read, all channels are assumed "
                    "to run at two thirds of their top speed. In a VM, or on only some CPUs, the pass mark is "
                    "1 GB/s per core, up to 40 GB/s. It rejects after two misses, but is incomplete if the "
                    "miss was not measured again, if the modules could not be read, or if the run had only "
                    "some CPUs or shared them with other work.",
         .action = "Check the memory speed and interleaving in the firmware, and reseat the modules."},
        {.id = "slow-nvlink", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "A gpu.peer copy between two GPUs was below 54% of the total rate of the NVLinks between "
                    "them. It rejects after two misses, but is incomplete if the miss was not measured again.",
         .action = "Check the NVLinks of both GPUs, and the switches between them."},
        {.id = "slow-once", .topic = pass_marks, .severity = "warning",
         .meaning = "A result missed its pass mark once, but met it in two other measurements.",
         .action = "If this happens again, run a burn-in."},
        {.id = "slow-port", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "RDMA writes were below 65% of the port's line rate or PCIe link rate, whichever is lower "
                    "(55% for fabric.messages on EFA; 25% for RDMA reads and sends, and for TCP on a physical "
                    "NIC). It rejects after two misses, but is incomplete if the miss was not measured again, "
                    "in a VM, or between two hosts. In a campaign of pair tests, it rejects a port that never "
                    "passed, and that failed three uncongested tests (six consistent ones if it is near the "
                    "pass mark) with at least two healthy partners.",
         .action = "Check the port's cable, transceiver, switch port, MTU and PCIe slot. If it stays slow, "
                   "replace the NIC."},
        {.id = "slow-transfer", .topic = pass_marks, .severity = "incomplete or reject",
         .meaning = "A one-way gpu.transfer copy between a GPU and its local host memory was below 55% of the "
                    "narrowest PCIe link above the GPU, or with a Grace CPU below its baseline. It rejects "
                    "after two misses, but is incomplete if the miss was not measured again, if the links "
                    "above the GPU are hidden as in a VM, if a setting limited the GPU's clock or power, or on "
                    "a MIG slice.",
         .action = "Check the PCIe links above the GPU, and their settings in the firmware."},
        {.id = "too-noisy", .topic = pass_marks, .severity = "incomplete",
         .meaning = "A result varies too much to decide whether it meets its pass mark. A measurement passes "
                    "only if its whole 95% confidence interval does, and misses only if none of the interval "
                    "does. In up to three measurements, there were neither two misses nor more passes than "
                    "misses.",
         .action = "Use a longer plan, or a quieter machine."},

        {.id = "odd-clique", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "The bus bandwidth of nccl.allreduce within an NVLink clique was lower than in the best "
                    "clique with the same number of GPUs. It warns below 85% of the best, and rejects after "
                    "two results below 70%; a miss is incomplete instead if it was not measured again. It "
                    "rejects the group, not a host.",
         .action = "Check this rack's NVLink switches and cable cartridges."},
        {.id = "odd-disk", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "A disk's random or sequential reads were slower than those of the node's best disk with "
                    "the same model, size and PCIe link. It warns below 75% of the best, and rejects after two "
                    "results below 50%; a miss is incomplete instead if it was not measured again, or in a VM. "
                    "Disks that were only read get no warning, and their limit is 20%.",
         .action = "Check the disk's firmware, temperature and slot. If they match those of the other disks, "
                   "replace it."},
        {.id = "odd-gpu", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "A result of gpu.gemm, gpu.flops or gpu.memory-bandwidth was lower than on the node's best "
                    "GPU of the same model. It warns below 93% of the best, and rejects after two results "
                    "below 85%; a miss is incomplete instead if it was not measured again, or if a setting "
                    "limited the GPU's clock or power. For xla.gemm and xla.memory-bandwidth, the shares are 90% "
                    "and 80%, as XLA may choose a different kernel for each device.",
         .action = "Check the GPU's cooling and power limit. If they match those of the other GPUs, replace "
                   "it."},
        {.id = "odd-peer", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "A gpu.peer copy over NVLink was slower than between the node's best pair of GPUs with the "
                    "same number of links. It warns below 85% of the best, and rejects after two results below "
                    "70%; a miss is incomplete instead if it was not measured again.",
         .action = "Check the NVLinks of both GPUs."},
        {.id = "odd-port", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "The write bandwidth of rdma.verbs was lower than on the node's best port with the same "
                    "model, rate and PCIe link. It warns below 85% of the best, and rejects after two results "
                    "below 70%; a miss is incomplete instead if it was not measured again, or in a VM.",
         .action = "Check the port's cable, switch port and PCIe slot."},
        {.id = "odd-rail", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "The bus bandwidth of nccl.rails was lower than on the best rail at the same message size. "
                    "It warns below 85% of the best, and rejects after two results below 70%; a miss is "
                    "incomplete instead if it was not measured again, or if the GPUs do not have an RDMA port "
                    "each. It rejects the group, not a host.",
         .action = "Check this rail's NICs, cables and switch."},
        {.id = "odd-transfer", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "A gpu.transfer copy was slower than on the node's best GPU with the same model and PCIe "
                    "link. It warns below 80% of the best, and rejects after two results below 60%; a miss is "
                    "incomplete instead if it was not measured again, in a VM, or if a setting limited the "
                    "GPU's clock or power.",
         .action = "Reseat the GPU and its riser, and check the PCIe links above it."},
        {.id = "odd-run", .topic = peers, .severity = "incomplete",
         .meaning = "Among imported runs, a headline result was below 70% of the rate, or over twice the time, "
                    "of the faster quartile of comparable runs. The finding names the hosts or the file.",
         .action = "Ask for that run to be repeated. If it stays slow, check its hosts and their links.",
         .can_be_intended = true},
        {.id = "port-rate", .topic = peers, .severity = "incomplete or reject",
         .meaning = "An RDMA port has a lower link rate than another port of the same model, which is "
                    "incomplete unless the order describes the ports. A link rate that dropped during the run "
                    "rejects. That too is only incomplete if Assay's own tuning or DPDK may have reset this "
                    "Ethernet port.",
         .action = "Check the port's cable, transceivers and switch port.",
         .can_be_intended = true},
        {.id = "slow-core", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "A core's fp64 result in cpu.flops was lower than that of the node's best core of the same "
                    "kind and thread count. It warns below 85% of the best, and rejects after two results "
                    "below 75%; a miss is incomplete instead if it was not measured again, or if the run had "
                    "only some CPUs or shared them with other work. In a VM it only warns.",
         .action = "Check the CPU's cooling and power. If they are correct, replace the CPU."},
        {.id = "slow-numa-node", .topic = peers, .severity = "warning, incomplete or reject",
         .meaning = "A NUMA node's local memory bandwidth or latency was worse than that of the best NUMA node "
                    "with the same number of CPUs. It warns below 85% of the best, and rejects after two "
                    "results below 70%; a miss is incomplete instead if it was not measured again, or if the "
                    "run had a CPU quota or shared the CPUs with other work. In a VM it only warns.",
         .action = "Check that all memory channels of this NUMA node are populated, and run at the same "
                   "speed."},

        {.id = "below-floor", .topic = orders, .severity = "incomplete or reject",
         .meaning = "A result was worse than a floor in the order. It rejects after two misses, but is "
                    "incomplete if the miss was not measured again, as with 'assay judge'. It is also "
                    "incomplete for a probe that needs all CPUs if the run had only some or shared them with "
                    "other work. A miss of several hosts together counts against their group, and names how "
                    "many took part.",
         .action = "Have the part repaired or replaced. To confirm a single miss, use 'assay run --expect', "
                   "which measures it again."},
        {.id = "not-as-ordered", .topic = orders, .severity = "incomplete or reject",
         .meaning = "A part does not match the order, for example in its model, size, power limit or version. "
                    "An ordered RDMA port without a link also counts as a mismatch. It rejects, except for the "
                    "software that Assay's own image brings.",
         .action = "Ask the supplier for the part that was ordered."},
        {.id = "nodes-out", .topic = orders, .severity = "warning",
         .meaning = "Some nodes are not accepted, but the others are enough for the order's count.",
         .action = "Keep them out of service until they pass."},
        {.id = "too-few-nodes", .topic = orders, .severity = "incomplete or reject",
         .meaning = "A fleet has fewer accepted nodes, in all or of one kind, than the order's count less "
                    "may-be-out. It rejects if the count cannot be reached without a rejected node.",
         .action = "Have the other nodes delivered or repaired, and test them."},
        {.id = "too-few-hosts", .topic = orders, .severity = "incomplete",
         .meaning = "A group has fewer hosts than the order's count, or than a floor by scale needs.",
         .action = "Run on all the nodes, or judge several runs together with 'assay fleet'."},
        {.id = "other-order", .topic = orders, .severity = "incomplete",
         .meaning = "The fleet's order has terms for a cluster, and this node was checked against another "
                    "order, another version of it, or none.",
         .action = "Give the order to 'assay fleet' with --expect."},
        {.id = "order-unit", .topic = orders, .severity = "incomplete",
         .meaning = "A floor in the order has the wrong kind of unit for its result, such as a time for a "
                    "rate.",
         .action = "Correct the unit in the order."},
        {.id = "order-unknown", .topic = orders, .severity = "incomplete",
         .meaning = "The order specifies a property that the machine does not report. A NIC reports its rate "
                    "only while its link is up. PCIe links and memory modules are known only on bare metal, "
                    "and the modules only to root.",
         .action = "Run as root with the drivers loaded and the links up, or remove the property from the "
                   "order."},
        {.id = "order-unmeasured", .topic = orders, .severity = "incomplete",
         .meaning = "The run did not cover something that the order requires: a probe, a GPU, a health source, "
                    "or a long enough burn-in without --only. The rule also applies when a floor matches no "
                    "result or only marked results, or when an ordered part has no result for it.",
         .action = "Run a plan that covers the whole order, or correct the floor. 'assay show --all' lists the "
                   "results with their parameters."},
        {.id = "part-missing", .topic = orders, .severity = "incomplete or reject",
         .meaning = "The machine has fewer parts of some kind than the order specifies. This rejects, but is "
                    "only incomplete for an imported report, or if part of the inventory could not be read.",
         .action = "Install the missing parts, or find out why the machine does not detect them."},
    };
    // clang-format on
}

}  // namespace assay::report
