// Each part's results against its pass marks: the user's baseline, else a built-in one, else a derived peak.
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/baselines/baselines.h"
#include "report/verdict/node/expectations.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/pass_marks.h"

namespace assay::report {
namespace {

const std::vector<PartCheck>& part_checks() {
    using enum Evidence;
    constexpr const char* cpu =
        "Check the CPUs' cooling, the power supplies, and the firmware's power profile.";
    constexpr const char* gpu =
        "Check this GPU's power limit, clocks and cooling. If they are correct, replace it.";
    constexpr const char* port = "Check this port's cable, its switch port, its MTU and its PCIe slot.";
    constexpr const char* drive =
        "Check this drive's firmware, temperature and bay. If they are correct, replace it.";
    // clang-format off
    static const std::vector<PartCheck> checks{
        {probes::cpu_flops.name, "fp64 fp32", "CPU", needed, cpu_names, cpu_peak_mark, "slow-cpu", cpu},
        {probes::cpu_flops.name, "clock", "CPU", extra, cpu_names, cpu_clock_mark, "slow-clock", cpu},
        {probes::cpu_gemm.name, "fp64", "CPU", needed_if_alone, cpu_names, cpu_gemm_mark, "slow-cpu", cpu},
        {probes::memory_bandwidth.name, "triad", "memory", needed, cpu_names, memory_mark, "slow-memory",
         "Check the firmware's memory speed and interleaving, and reseat the modules."},
        {probes::gpu_gemm.name, "fp16 bf16 fp8 tf32 fp64", "GPU", needed, gpu_names, unlisted_gpu_mark, "slow-gpu", gpu},
        {probes::gpu_flops.name, "fp32 fp64", "GPU", needed_if_alone, gpu_names, unlisted_gpu_mark, "slow-gpu", gpu},
        {probes::gpu_memory_bandwidth.name, "copy read write", "GPU's memory", needed, gpu_names, unlisted_gpu_mark, "slow-gpu-memory", gpu},
        {probes::gpu_transfer.name, "to-device to-host", "GPU's host link", needed, host_link_names, host_link_mark, "slow-transfer",
         "Check the PCIe links upstream of this GPU, and the firmware's settings for them."},
        {probes::gpu_peer.name, "bandwidth", "GPU's NVLink", needed, nvlink_names, nvlink_mark, "slow-nvlink",
         "Check the NVLinks of these two GPUs, and the switches between them."},
        {probes::gpu_peer.name, "read", "GPU's NVLink", extra, nvlink_names, nvlink_mark, "slow-nvlink",
         "Check the NVLinks of these two GPUs, and the switches between them."},
        {probes::nccl_allreduce.name, "bus-bandwidth", "collective", needed, collective_names, collective_mark, "slow-collective",
         "Check the NVLinks, the NICs and any NCCL_* variables. gpu.peer and nccl.rails can identify the slow link."},
        {probes::xla_gemm.name, "bf16", "accelerator", needed, xla_names, xla_native_mark, "slow-gpu", gpu},
        {probes::xla_gemm.name, "fp8", "accelerator", extra, xla_names, xla_native_mark, "slow-gpu", gpu},
        {probes::xla_memory_bandwidth.name, "copy", "accelerator's memory", needed, xla_names, xla_native_mark, "slow-gpu-memory", gpu},
        {probes::xla_transfer.name, "to-device to-host", "accelerator's host link", extra, xla_names, xla_native_mark, "slow-transfer",
         "Check the PCIe links upstream of this accelerator, and the firmware's settings for them."},
        {probes::xla_allreduce.name, "bus-bandwidth", "accelerators' all-reduce", needed, xla_collective_names, xla_native_mark, "slow-collective",
         "Check the links between the accelerators, and the versions of JAX and its plug-in."},
        {probes::rdma_verbs.name, "write-bandwidth", "RDMA port", needed, port_names, port_mark, "slow-port", port},
        {probes::rdma_verbs.name, "read-bandwidth send-bandwidth", "RDMA port", extra, port_names, port_mark, "slow-port", port},
        {probes::fabric_messages.name, "one-way", "RDMA port", needed_if_alone, port_names, port_mark, "slow-port", port},
        {probes::tcp_bandwidth.name, "one-way", "NIC", extra, nic_names, nic_mark, "slow-port", port},
        {probes::disk_iops.name, "randread-4k", "drive", needed, drive_names, drive_mark, "slow-disk", drive},
        {probes::disk_bandwidth.name, "read", "drive", needed_if_alone, drive_names, drive_mark, "slow-disk", drive},
    };
    // clang-format on
    return checks;
}

PassMark pass_mark_for(const PartCheck& check, const PassMarkInput& q) {
    const std::vector<std::string> names = check.names(q.report, q.m).value_or(std::vector<std::string>());
    if (names.empty()) return no_mark("the report does not describe this part");
    const auto listed = [&](const Baselines& baselines) -> const Baseline* {
        for (const std::string& name : names) {
            if (const Baseline* found = find_baseline(baselines, name, q.m.probe, q.m.metric)) return found;
        }
        return nullptr;
    };
    if (const Baseline* own = listed(q.report.baselines)) return mark_of(*own);
    const Gpu* gpu = find_gpu(q.report, q.m.subject);
    if (gpu != nullptr && is_power_capped(*gpu) && intends(q.report, "gpu-power-limit") &&
        std::string_view(check.rule) == "slow-gpu")
        return no_mark("the built-in baselines are for GPUs at full power");
    const Baseline* built_in = listed(built_in_baselines());
    if (gpu != nullptr && gpu->slice && check.names == gpu_names) return mig_slice_mark(*gpu, q.m);
    if (built_in == nullptr) return check.derive(q);
    PassMark mark = mark_of(*built_in);
    mark.excuse = xla_excuse(q.report, q.m);
    return mark;
}

// Such a result is only a lower bound on the part's speed.
MaybeText held_back(const Measurement& m) {
    for (const Mark mark : m.marks) {
        if (mark == Mark::cpu_bound || mark == Mark::shared_link)
            return fmt::format("the result is marked {}", name_of(mark));
    }
    return std::nullopt;
}

// Reading unwritten blocks can only make a drive look faster, so a large shortfall on them still counts.
bool can_be_checked(const Measurement& m) {
    return std::ranges::all_of(m.doubts(), [](Mark mark) {
        return mark == Mark::cpu_bound || mark == Mark::shared_link || mark == Mark::unwritten_blocks;
    });
}

}  // namespace

PassMark no_mark(const std::string& why) { return {.basis = why}; }

PassMark mark_of(const Baseline& baseline) {
    const double expected = baseline.best.value_or(baseline.mark);
    const MaybeText model =
        baseline.part.starts_with("gpu ") ? built_in_gpu_model(baseline.part.substr(4)) : std::nullopt;
    return {expected, baseline.mark / expected,
            fmt::format("baseline for {}: {}", model.value_or(baseline.part), baseline.source),
            baseline.coarse};
}

const PartCheck* check_for(const Measurement& m) {
    for (const PartCheck& check : part_checks()) {
        if (m.probe == check.probe && std::ranges::count(split(check.metrics, " "), m.metric) > 0)
            return &check;
    }
    return nullptr;
}

std::map<std::string, const Measurement*> checked_results(const Report& report, const ResultSet& results) {
    std::map<std::string, const Measurement*> best;
    if (!report.members.empty() || report.node.platform.kind == PlatformKind::emulated) return best;
    const auto merit = [](const Measurement* m) { return std::pair(can_be_checked(*m), m->value); };
    for (const Measurement* m : results) {
        const PartCheck* check = Subject(m->subject).is(SubjectKind::core) ? nullptr : check_for(*m);
        if (check == nullptr || !check->names(report, *m)) continue;
        Scalars params = m->params;
        params.erase("bytes");
        params.erase("streams");
        const Measurement*& held = best[join({m->probe, m->metric, m->subject, to_text(params)}, "|")];
        if (held == nullptr || merit(m) > merit(held)) held = m;
    }
    return best;
}

void compare_with_hardware(const Report& report, const ResultSet& results, Comparisons& comparisons) {
    for (const auto& [identity, m] : checked_results(report, results)) {
        if (!can_be_checked(*m)) continue;
        const PartCheck& check = *check_for(*m);
        const PassMark mark = pass_mark_for(check, {report, results, *m});
        MaybeText excuse = check.names == cpu_names ? cpu_excuse(report, Quiet::must_be_shown)
                                                    : gpu_excuse(report, m->subject);
        for (const MaybeText& other : {held_back(*m), mark.excuse}) excuse = excuse ? excuse : other;
        comparisons.push_back({m,
                               FindingSource::hardware,
                               check.rule,
                               mark.expected,
                               mark.basis,
                               {0, mark.share},
                               check.remedy,
                               excuse,
                               identity,
                               mark.coarse});
    }
}

std::vector<Baseline> results_as_baselines(const Report& report) {
    std::vector<Baseline> results;
    for (const auto& [identity, m] : checked_results(report, results_of_phase(report, report.final_phase()))) {
        const std::vector<std::string> names =
            check_for(*m)->names(report, *m).value_or(std::vector<std::string>());
        const bool can_be_listed = std::ranges::any_of(baseline_kinds(), [&](const BaselineKind& kind) {
            return m->probe == kind.probe && std::ranges::count(split(kind.metrics, " "), m->metric) > 0;
        });
        if (can_be_listed && !names.empty() && !m->doubtful())
            results.push_back({names.front(), m->probe, m->metric, m->unit, m->value.value_or(0)});
    }
    return results;
}

}  // namespace assay::report
