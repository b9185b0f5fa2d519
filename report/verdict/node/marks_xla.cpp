// Pass marks for the accelerators that are measured through XLA.
#include "report/catalog/accelerators.h"
#include "report/catalog/probes.h"
#include "report/verdict/baselines/baselines.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/pass_marks.h"

namespace assay::report {
namespace {

// By name, as a guest's share of an AMD GPU has another PCI id than the GPU.
std::string xla_part_name(const Gpu& gpu) {
    const XlaModel* model = xla_model(gpu.vendor, gpu.device_id);
    return model != nullptr ? model->name : "10de:" + gpu.device_id;
}

// One that failed to start takes no part, and fewer accelerators have fewer links between them.
std::size_t accelerators_in(const Measurement& allreduce) {
    return static_cast<std::size_t>(
        std::clamp(number_in(allreduce.details, "accelerators").value_or(0), 0.0, 1e6));
}

}  // namespace

std::vector<const Gpu*> xla_devices(const Report& report) {
    std::vector<const Gpu*> devices;
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.xla_platform && !gpu.left_out) devices.push_back(&gpu);
    }
    return devices;
}

PartNames xla_names(const Report& report, const Measurement& m) {
    if (m.has(Mark::cpu_device)) return std::nullopt;
    const Gpu* gpu = find_gpu(report, m.subject);
    return gpu != nullptr ? std::vector{"gpu " + xla_part_name(*gpu)} : std::vector<std::string>();
}

// Between hosts, only an order can give a floor.
PartNames xla_collective_names(const Report& report, const Measurement& m) {
    if (m.has(Mark::cpu_device) || m.subject != whole_node || number_in(m.details, "hosts") > 1)
        return std::nullopt;
    std::vector<const Gpu*> gpus = xla_devices(report);
    if (gpus.empty()) gpus = usable_gpus(report);
    if (gpus.empty() || accelerators_in(m) == 0) return std::vector<std::string>();
    return std::vector{fmt::format("gpus {} x {}", accelerators_in(m), xla_part_name(*gpus.front()))};
}

PassMark xla_native_mark(const PassMarkInput& q) {
    const Gpu* gpu = find_gpu(q.report, q.m.subject);
    PassMark mark = no_mark("the built-in baselines lack this result for this accelerator");
    if (q.m.probe == probes::xla_allreduce && xla_devices(q.report).empty() &&
        usable_gpus(q.report).size() == accelerators_in(q.m))
        mark = collective_mark(q);
    const char* native =
        q.m.probe == probes::xla_gemm ? probes::gpu_gemm.name : probes::gpu_memory_bandwidth.name;
    if (gpu != nullptr && gpu->is_nvidia() && !gpu->slice) {
        if (const Baseline* found =
                find_baseline(built_in_baselines(), "gpu " + xla_part_name(*gpu), native, q.m.metric))
            mark = mark_of(*found);
    }
    mark.excuse = "this pass mark is for the native probe, and XLA can be slower";
    return mark;
}

MaybeText xla_excuse(const Report& report, const Measurement& m) {
    if (!uses_xla(m.probe)) return std::nullopt;
    if (m.probe == probes::xla_gemm && m.metric == "fp8") return "XLA may have multiplied in a wider type";
    if (m.probe == probes::xla_transfer) return "JAX may have used the other socket's memory";
    const std::vector<const Gpu*> gpus = xla_devices(report);
    if (gpus.empty() || gpus.front()->xla_platform != "rocm") return std::nullopt;
    return "XLA can be slower than the vendor's library, which this pass mark is for";
}

void check_xla_devices(const Report& report, Findings& findings) {
    if (std::ranges::none_of(report.measurements, [](const Measurement& m) { return m.has(Mark::cpu_device); }))
        return;
    findings.push_back(
        {"xla-on-cpu", Severity::incomplete, whole_node,
         "The xla probes ran on the CPU, because JAX found no accelerator",
         "Install JAX's plug-in for your accelerator, and check that JAX_PLATFORMS is not set."});
}

}  // namespace assay::report
