#pragma once

#include <algorithm>

#include "report/catalog/probe.h"

// Every probe, declared once. Other code refers to these entries, so a mistyped name does not compile.
namespace assay::report::probes {

// clang-format off
inline constexpr Probe system_jitter{
    .name = "system.jitter", .metrics = "lost contention steal longest-gap",
    .summary = "Time that each core loses to the OS, other work and the host",
    .worker = "cpu", .seconds = {.quick = 1.5, .standard = 20}, .essential = true, .silent = true};
inline constexpr Probe cpu_flops{
    .name = "cpu.flops", .metrics = "fp64 fp32 bf16 int8 clock",
    .summary = "Peak arithmetic of each core, socket and the node; clock under load",
    .worker = "cpu", .seconds = {.quick = 3.5, .standard = 20}, .essential = true,
    .passes = {.headline = "fp64", .least_seconds = 0.15, .reuses_choices = true}};
inline constexpr Probe cpu_gemm{
    .name = "cpu.gemm", .metrics = "fp64",
    .summary = "GEMM with OpenBLAS, on every core",
    .worker = "blas", .seconds = {.quick = 3, .standard = 20}, .essential = true,
    .passes = {.headline = "fp64", .least_seconds = 0.3, .reuses_choices = true}};
inline constexpr Probe cpu_fft{
    .name = "cpu.fft", .metrics = "fp64",
    .summary = "Complex FFTs with FFTW, on every core",
    .worker = "fft", .seconds = {.quick = 0.8, .standard = 6}};
inline constexpr Probe memory_bandwidth{
    .name = "memory.bandwidth", .metrics = "copy scale add triad read write",
    .summary = "STREAM's four loops, read and write, from local memory",
    .worker = "cpu", .seconds = {.quick = 5, .standard = 24}, .essential = true,
    .passes = {.headline = "triad", .least_seconds = 0.35, .seconds_per_gib_of_cache = 3, .reuses_choices = true}};
inline constexpr Probe memory_latency{
    .name = "memory.latency", .metrics = "dram",
    .summary = "One dependent load from idle local memory",
    .worker = "cpu", .seconds = {.quick = 3, .standard = 6}, .essential = true,
    .passes = {.headline = "dram", .least_seconds = 0.15, .seconds_per_gib_of_cache = 6}};
inline constexpr Probe memory_latency_curve{
    .name = "memory.latency-curve", .metrics = "load",
    .summary = "Latency from L1 to DRAM, with base and huge pages",
    .worker = "cpu", .seconds = {.quick = 2.5, .standard = 14}};
inline constexpr Probe memory_loaded_latency{
    .name = "memory.loaded-latency", .metrics = "dram",
    .summary = "Latency while the other cores stream",
    .worker = "cpu", .seconds = {.quick = 1.2, .standard = 8}, .needs = Needs::two_cores};
inline constexpr Probe memory_numa{
    .name = "memory.numa", .metrics = "latency bandwidth",
    .summary = "Node-to-node matrices of latency and bandwidth",
    .worker = "cpu", .seconds = {.quick = 1.5, .standard = 16, .per_numa_node = 0.6}};
inline constexpr Probe memory_core_to_core{
    .name = "memory.core-to-core", .metrics = "one-way",
    .summary = "A cache line's trip between two cores",
    .worker = "cpu", .seconds = {.quick = 0.7, .standard = 8}, .needs = Needs::two_cores};
inline constexpr Probe system_wakeup{
    .name = "system.wakeup", .metrics = "timer",
    .summary = "How late a sleeping thread wakes",
    .worker = "cpu", .seconds = {.quick = 0.5, .standard = 6}, .silent = true};
inline constexpr Probe system_syscall{
    .name = "system.syscall", .metrics = "getppid",
    .summary = "The cost of entering the kernel",
    .worker = "cpu", .seconds = {.quick = 0.3, .standard = 2}};
inline constexpr Probe system_smt{
    .name = "system.smt", .metrics = "kept-throughput",
    .summary = "Whether two 'cores' are threads of one",
    .worker = "cpu", .seconds = {.quick = 1, .standard = 8}, .needs = Needs::two_cores};
inline constexpr Probe system_halves{
    .name = "system.halves", .metrics = "compute-loss bandwidth-loss",
    .summary = "What two halves of the machine lose when they run together",
    .worker = "cpu", .seconds = {.quick = 1.5, .standard = 10}, .needs = Needs::two_cores};
inline constexpr Probe disk_iops{
    .name = "disk.iops", .metrics = "randread-4k randwrite-4k mixed-4k",
    .summary = "4 KiB random I/O at saturation, with fio",
    .worker = "disk", .method = 2, .seconds = {.quick = 9, .standard = 36}, .needs = Needs::disk,
    .measures_each = PartType::disk, .essential = true,
    .passes = {.headline = "randread-4k", .least_seconds = 1, .reuses_choices = true}};
inline constexpr Probe disk_latency{
    .name = "disk.latency", .metrics = "randread-4k randwrite-4k sync-4k",
    .summary = "4 KiB random I/O at depth 1, and durable writes",
    .worker = "disk", .seconds = {.quick = 3, .standard = 20}, .needs = Needs::disk,
    .measures_each = PartType::disk};
inline constexpr Probe disk_bandwidth{
    .name = "disk.bandwidth", .metrics = "read write",
    .summary = "Sequential I/O in 1 MiB blocks",
    .worker = "disk", .method = 2, .seconds = {.quick = 3.5, .standard = 20}, .needs = Needs::disk,
    .measures_each = PartType::disk};
inline constexpr Probe tcp_latency{
    .name = "tcp.latency", .metrics = "round-trip",
    .summary = "TCP ping-pong between hosts",
    .worker = "net", .seconds = {.quick = 2, .standard = 6}, .needs = Needs::peer, .reach = Reach::group,
    .essential = true};
inline constexpr Probe tcp_bandwidth{
    .name = "tcp.bandwidth", .metrics = "one-way two-way",
    .summary = "TCP with 1, 8 and enough streams, in each direction and both",
    .worker = "net", .method = 2, .seconds = {.quick = 8, .standard = 24}, .needs = Needs::peer,
    .reach = Reach::group, .essential = true, .is_burn_in_load = true};
inline constexpr Probe udp_stream{
    .name = "udp.stream", .metrics = "loss jitter",
    .summary = "UDP loss and jitter at a steady rate",
    .worker = "net", .seconds = {.quick = 1.5, .standard = 6}, .needs = Needs::peer, .reach = Reach::group,
    .essential = true};
inline constexpr Probe rdma_verbs{
    .name = "rdma.verbs",
    .metrics = "write-latency read-latency send-latency write-bandwidth read-bandwidth send-bandwidth message-rate",
    .summary = "InfiniBand and RoCE through libibverbs, on each port",
    .worker = "verbs", .method = 2, .seconds = {.quick = 5, .standard = 20}, .needs = Needs::rdma,
    .reach = Reach::both, .measures_each = PartType::rdma_port, .essential = true, .is_burn_in_load = true};
inline constexpr Probe fabric_messages{
    .name = "fabric.messages", .metrics = "half-round-trip one-way message-rate",
    .summary = "Messages through libfabric, on each EFA device",
    .worker = "fabric", .seconds = {.quick = 3, .standard = 10}, .needs = Needs::fabric, .reach = Reach::both,
    .essential = true, .is_burn_in_load = true};
inline constexpr Probe dpdk_packets{
    .name = "dpdk.packets", .metrics = "packet-rate loss round-trip",
    .summary = "Frames of 64 to 1,518 bytes through DPDK, on the NICs that --dpdk names",
    .worker = "dpdk", .method = 2, .seconds = {.quick = 5, .standard = 24}, .needs = Needs::dpdk,
    .reach = Reach::group, .essential = true};
inline constexpr Probe mpi_latency{
    .name = "mpi.latency", .metrics = "half-round-trip",
    .summary = "Ping-pong between two ranks",
    .worker = "mpi", .seconds = {.quick = 3, .standard = 7}, .needs = Needs::two_cpus, .reach = Reach::both,
    .essential = true, .measures_mpi = true,
    .passes = {.headline = "half-round-trip", .least_seconds = 0.4}};
inline constexpr Probe mpi_bandwidth{
    .name = "mpi.bandwidth", .metrics = "one-way two-way message-rate",
    .summary = "Windows of messages between two ranks",
    .worker = "mpi", .method = 2, .seconds = {.quick = 3.2, .standard = 8}, .needs = Needs::two_cpus,
    .reach = Reach::both, .essential = true, .measures_mpi = true,
    .passes = {.headline = "one-way", .least_seconds = 0.4}};
inline constexpr Probe mpi_allreduce{
    .name = "mpi.allreduce", .metrics = "time algorithm-bandwidth bus-bandwidth",
    .summary = "All-reduce over a rank on each core",
    .worker = "mpi", .seconds = {.quick = 3, .standard = 6}, .needs = Needs::two_cpus, .reach = Reach::both,
    .essential = true, .all_cores = true, .measures_mpi = true, .is_collective = true,
    .passes = {.headline = "time", .least_seconds = 0.4}};
inline constexpr Probe mpi_collectives{
    .name = "mpi.collectives", .metrics = "time algorithm-bandwidth bus-bandwidth",
    .summary = "All-gather, reduce-scatter, all-to-all, broadcast and barrier",
    .worker = "mpi", .seconds = {.quick = 1.3, .standard = 12}, .needs = Needs::two_cpus,
    .reach = Reach::both, .all_cores = true, .measures_mpi = true, .is_collective = true};
inline constexpr Probe job_lu{
    .name = "job.lu", .metrics = "fp64",
    .summary = "A distributed LU solve with HPL's residual test",
    .worker = "lu", .method = 2, .seconds = {.quick = 6, .standard = 40}, .needs = Needs::peer,
    .reach = Reach::group, .all_cores = true, .measures_mpi = true};
inline constexpr Probe job_cg{
    .name = "job.cg", .metrics = "time efficiency collective-share",
    .summary = "A conjugate-gradient solve on 1, 2, 4 ... hosts",
    .worker = "mpi", .seconds = {.quick = 6, .standard = 30}, .needs = Needs::peer, .reach = Reach::group,
    .all_cores = true, .measures_mpi = true};
inline constexpr Probe job_command{
    .name = "job.command", .metrics = "wall-time rate",
    .summary = "Your own command, from the plan",
    .worker = "cpu", .seconds = {.quick = 600, .standard = 600}, .needs = Needs::command,
    .reach = Reach::group, .essential = true};
inline constexpr Probe fs_bandwidth{
    .name = "fs.bandwidth", .metrics = "write read",
    .summary = "Parallel I/O on --shared: a file each, and one shared file",
    .worker = "mpi", .seconds = {.quick = 5, .standard = 30}, .needs = Needs::shared_path, .essential = true};
inline constexpr Probe fs_metadata{
    .name = "fs.metadata", .metrics = "create stat remove",
    .summary = "Parallel file creation, stat and removal on --shared",
    .worker = "mpi", .seconds = {.quick = 3, .standard = 15}, .needs = Needs::shared_path, .essential = true};
inline constexpr Probe gpu_flops{
    .name = "gpu.flops", .metrics = "fp64 fp32",
    .summary = "Peak arithmetic of each GPU, without tensor cores",
    .worker = "gpu", .seconds = {.quick = 2, .standard = 4}, .needs = Needs::gpu, .measures_each = PartType::gpu,
    .essential = true};
inline constexpr Probe gpu_gemm{
    .name = "gpu.gemm", .metrics = "fp64 tf32 fp16 bf16 fp8 fp8-fast fp4 int8",
    .summary = "GEMM with cuBLASLt, in bursts and sustained",
    .worker = "gpu", .method = 2, .seconds = {.quick = 18, .standard = 102}, .needs = Needs::gpu,
    .measures_each = PartType::gpu, .essential = true};
inline constexpr Probe gpu_fft{
    .name = "gpu.fft", .metrics = "fp64 fp32",
    .summary = "Complex FFTs with cuFFT",
    .worker = "gpu", .seconds = {.quick = 2, .standard = 4}, .needs = Needs::gpu, .measures_each = PartType::gpu};
inline constexpr Probe gpu_memory_bandwidth{
    .name = "gpu.memory-bandwidth", .metrics = "copy read write",
    .summary = "Bandwidth of each GPU's memory",
    .worker = "gpu", .seconds = {.quick = 2.5, .standard = 6}, .needs = Needs::gpu,
    .measures_each = PartType::gpu, .essential = true};
inline constexpr Probe gpu_memory_latency{
    .name = "gpu.memory-latency", .metrics = "dram",
    .summary = "One dependent load from a GPU's memory",
    .worker = "gpu", .seconds = {.quick = 1.5, .standard = 3}, .needs = Needs::gpu,
    .measures_each = PartType::gpu};
inline constexpr Probe gpu_memory_test{
    .name = "gpu.memory-test", .metrics = "checked coverage",
    .summary = "Bit fade and moving inversions over nearly all of that memory",
    .worker = "gpu", .method = 2, .seconds = {.quick = 4, .standard = 20}, .needs = Needs::gpu,
    .measures_each = PartType::gpu, .essential = true};
inline constexpr Probe gpu_launch{
    .name = "gpu.launch", .metrics = "queued round-trip",
    .summary = "The cost of starting a kernel",
    .worker = "gpu", .seconds = {.quick = 1.5, .standard = 3}, .needs = Needs::gpu,
    .measures_each = PartType::gpu};
inline constexpr Probe gpu_transfer{
    .name = "gpu.transfer", .metrics = "to-device to-host both-ways",
    .summary = "Copies between host and GPU: each alone and all together, near and far",
    .worker = "gpu", .seconds = {.quick = 10, .standard = 20}, .needs = Needs::gpu,
    .measures_each = PartType::gpu, .essential = true, .takes_all_gpus = true};
inline constexpr Probe gpu_peer{
    .name = "gpu.peer", .metrics = "bandwidth read both-ways latency all-at-once",
    .summary = "Copies between every ordered pair of GPUs, and between all at once",
    .worker = "gpu", .seconds = {.quick = 10, .standard = 20}, .needs = Needs::gpu, .essential = true,
    .takes_all_gpus = true};
inline constexpr Probe gpu_power{
    .name = "gpu.power", .metrics = "held pulsed",
    .summary = "Full load on all GPUs, held and then in pulses",
    .worker = "gpu", .seconds = {.quick = 12, .standard = 60}, .needs = Needs::gpu,
    .measures_each = PartType::gpu, .essential = true, .takes_all_gpus = true, .only_for_burn_in = true,
    .must_be_named = true};
inline constexpr Probe nccl_allreduce{
    .name = "nccl.allreduce", .metrics = "time algorithm-bandwidth bus-bandwidth",
    .summary = "All-reduce over every GPU",
    .worker = "nccl", .seconds = {.quick = 8, .standard = 14}, .needs = Needs::gpu, .reach = Reach::both,
    .essential = true, .is_collective = true, .takes_all_gpus = true};
inline constexpr Probe nccl_collectives{
    .name = "nccl.collectives", .metrics = "time algorithm-bandwidth bus-bandwidth",
    .summary = "All-gather, reduce-scatter, all-to-all, broadcast and send-receive",
    .worker = "nccl", .seconds = {.quick = 10, .standard = 20}, .needs = Needs::gpu, .reach = Reach::both,
    .is_collective = true, .takes_all_gpus = true};
inline constexpr Probe nccl_rails{
    .name = "nccl.rails", .metrics = "bus-bandwidth",
    .summary = "All-reduce between GPU n of every host, for each n",
    .worker = "nccl", .seconds = {.quick = 8, .standard = 14}, .needs = Needs::gpu, .reach = Reach::group,
    .essential = true, .takes_all_gpus = true};
inline constexpr Probe nccl_gpudirect{
    .name = "nccl.gpudirect", .metrics = "bandwidth",
    .summary = "GPU to GPU through the NICs, with GPUDirect RDMA",
    .worker = "nccl", .seconds = {.quick = 7, .standard = 10}, .needs = Needs::gpu, .takes_all_gpus = true};
inline constexpr Probe nccl_step{
    .name = "nccl.step", .metrics = "time efficiency",
    .summary = "A training step: GEMM overlapped with all-reduce",
    .worker = "nccl", .seconds = {.quick = 7, .standard = 14}, .needs = Needs::gpu, .reach = Reach::both,
    .is_collective = true, .takes_all_gpus = true};
inline constexpr Probe nccl_halves{
    .name = "nccl.halves", .metrics = "step-loss allreduce-loss",
    .summary = "What two halves of the GPUs lose when they run together",
    .worker = "nccl", .seconds = {.quick = 8, .standard = 16}, .needs = Needs::gpu, .takes_all_gpus = true};
inline constexpr Probe xla_gemm{
    .name = "xla.gemm", .metrics = "bf16 fp8",
    .summary = "GEMM through JAX on each TPU, AMD GPU or Trainium, in bursts and sustained",
    .worker = "xla", .seconds = {.quick = 12, .standard = 60}, .needs = Needs::xla,
    .measures_each = PartType::gpu, .essential = true, .is_burn_in_load = true};
inline constexpr Probe xla_memory_bandwidth{
    .name = "xla.memory-bandwidth", .metrics = "copy",
    .summary = "Bandwidth of each such device's memory",
    .worker = "xla", .seconds = {.quick = 2, .standard = 6}, .needs = Needs::xla,
    .measures_each = PartType::gpu, .essential = true};
inline constexpr Probe xla_transfer{
    .name = "xla.transfer", .metrics = "to-device to-host",
    .summary = "Copies between the host and each such device",
    .worker = "xla", .seconds = {.quick = 6, .standard = 16}, .needs = Needs::xla,
    .measures_each = PartType::gpu, .essential = true};
inline constexpr Probe xla_allreduce{
    .name = "xla.allreduce", .metrics = "time algorithm-bandwidth bus-bandwidth",
    .summary = "All-reduce over all such devices",
    .worker = "xla", .seconds = {.quick = 4, .standard = 12}, .needs = Needs::xla, .reach = Reach::both,
    .essential = true, .is_collective = true};
inline constexpr Probe xla_step{
    .name = "xla.step", .metrics = "rate share-of-peak",
    .summary = "A transformer's training step on all such devices, in tokens a second",
    .worker = "xla", .seconds = {.quick = 6, .standard = 20}, .needs = Needs::xla};
inline constexpr Probe burn_cpu{
    .name = "burn.cpu", .metrics = "checked clock",
    .summary = "The same computation on every core, compared",
    .worker = "cpu", .seconds = {.quick = 2, .standard = 4}, .essential = true, .is_burn_in_load = true,
    .only_for_burn_in = true};
inline constexpr Probe burn_memory{
    .name = "burn.memory", .metrics = "checked",
    .summary = "A pattern test over most of the free memory",
    .worker = "cpu", .seconds = {.quick = 2, .standard = 4}, .essential = true, .is_burn_in_load = true,
    .only_for_burn_in = true};
inline constexpr Probe burn_gpu{
    .name = "burn.gpu", .metrics = "checked",
    .summary = "The same GEMM on every GPU, compared, over a pattern in its memory",
    .worker = "gpu", .method = 2, .seconds = {.quick = 3, .standard = 4}, .needs = Needs::gpu,
    .measures_each = PartType::gpu, .essential = true, .is_burn_in_load = true, .only_for_burn_in = true};
inline constexpr Probe burn_nccl{
    .name = "burn.nccl", .metrics = "checked",
    .summary = "All-reduces among the GPUs, beside copies to the host and back",
    .worker = "nccl", .seconds = {.quick = 5, .standard = 6}, .needs = Needs::gpu, .essential = true,
    .takes_all_gpus = true, .is_burn_in_load = true, .only_for_burn_in = true};
inline constexpr Probe burn_disk{
    .name = "burn.disk", .metrics = "checked",
    .summary = "Checksummed blocks, written once and read over and over",
    .worker = "disk", .seconds = {.quick = 3, .standard = 4}, .needs = Needs::disk,
    .measures_each = PartType::disk, .essential = true, .is_burn_in_load = true, .only_for_burn_in = true};

// Steps that a run takes by itself. No plan holds them, and `assay list` does not show them.
inline constexpr Probe tuning_trial{
    .name = "tuning.trial", .metrics = "arithmetic bandwidth random-access",
    .summary = "The load that scores a tuning trial",
    .worker = "cpu", .seconds = {.quick = 0.5, .standard = 1.3}};
inline constexpr Probe tuning_network{
    .name = "tuning.network", .metrics = "one-stream streams round-trip",
    .summary = "The load that scores a trial of NIC settings",
    .worker = "net"};
inline constexpr Probe campaign_tcp{
    .name = "campaign.tcp", .metrics = "one-way",
    .summary = "A round of pair tests over TCP",
    .worker = "net", .method = 2};
inline constexpr Probe campaign_rdma{
    .name = "campaign.rdma", .metrics = "one-way",
    .summary = "A round of pair tests over RDMA",
    .worker = "verbs", .method = 2};
inline constexpr Probe soak_tcp{
    .name = "soak.tcp", .metrics = "turn",
    .summary = "A soak's traffic between changing pairs, over TCP",
    .worker = "net"};
inline constexpr Probe soak_rdma{
    .name = "soak.rdma", .metrics = "turn",
    .summary = "A soak's traffic between changing pairs, over RDMA",
    .worker = "verbs"};
inline constexpr Probe soak_allreduce{
    .name = "soak.allreduce", .metrics = "bus-bandwidth",
    .summary = "A soak's all-reduce across all hosts",
    .worker = "mpi", .measures_mpi = true};
inline constexpr Probe group_links{
    .name = "group.links", .metrics = "seconds",
    .summary = "A host of a group watches its links during a soak"};
inline constexpr Probe group_host{
    .name = "group.host", .metrics = "seconds",
    .summary = "A host of a group measures itself"};
inline constexpr Probe group_settings{
    .name = "group.settings", .metrics = "seconds",
    .summary = "A host of a group applies or restores settings"};
inline constexpr Probe group_health{
    .name = "group.health", .metrics = "seconds",
    .summary = "A host of a group reads its error counters"};

// In the order in which they run.
inline constexpr std::array in_plans{
    &system_jitter, &cpu_flops, &cpu_gemm, &cpu_fft, &memory_bandwidth, &memory_latency,
    &memory_latency_curve, &memory_loaded_latency, &memory_numa, &memory_core_to_core, &system_wakeup,
    &system_syscall, &system_smt, &system_halves, &disk_iops, &disk_latency, &disk_bandwidth, &tcp_latency,
    &tcp_bandwidth, &udp_stream, &rdma_verbs, &fabric_messages, &dpdk_packets, &mpi_latency, &mpi_bandwidth,
    &mpi_allreduce, &mpi_collectives, &job_lu, &job_cg, &job_command, &fs_bandwidth, &fs_metadata,
    &gpu_flops, &gpu_gemm, &gpu_fft, &gpu_memory_bandwidth, &gpu_memory_latency, &gpu_memory_test,
    &gpu_launch, &gpu_transfer, &gpu_peer, &gpu_power, &nccl_allreduce, &nccl_collectives, &nccl_rails,
    &nccl_gpudirect, &nccl_step, &nccl_halves, &xla_gemm, &xla_memory_bandwidth, &xla_transfer,
    &xla_allreduce, &xla_step, &burn_cpu, &burn_memory, &burn_gpu, &burn_nccl, &burn_disk};
inline constexpr std::array outside_plans{
    &tuning_trial, &tuning_network, &campaign_tcp, &campaign_rdma, &group_host, &group_settings,
    &soak_tcp, &soak_rdma, &soak_allreduce, &group_links, &group_health};
// clang-format on

// For the build's check that each worker has a function for each of its entries, and for no other.
constexpr std::ptrdiff_t count_in_worker(std::string_view worker) {
    const auto is_its = [&](const Probe* probe) { return probe->worker == worker; };
    return std::ranges::count_if(in_plans, is_its) + std::ranges::count_if(outside_plans, is_its);
}

}  // namespace assay::report::probes
