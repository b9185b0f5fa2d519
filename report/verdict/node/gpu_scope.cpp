// A run on some of a machine's GPUs, or on a part of one, is judged on those alone.
#include "report/base/text.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/parts.h"

namespace assay::report {

MaybeText gpu_scope(const Report& report) {
    const std::vector<Gpu>& gpus = report.inventory.gpus;
    const auto sliced = std::ranges::find_if(gpus, [](const Gpu& gpu) { return gpu.slice && !gpu.left_out; });
    if (sliced != gpus.end()) return "one MIG slice, " + sliced->slice->model.value_or(sliced->slice->uuid);
    const auto used =
        static_cast<std::size_t>(std::ranges::count_if(gpus, [](const Gpu& gpu) { return !gpu.left_out; }));
    if (used == gpus.size()) return std::nullopt;
    return fmt::format("{} of {}", used, counted(gpus.size(), "GPU"));
}

void limit_to_gpu_scope(const Report& report, Findings& findings) {
    std::vector<std::string> left_out;
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.left_out) left_out.push_back(fmt::format("{} ({})", gpu.address, name_of(*gpu.left_out)));
    }
    if (left_out.empty()) return;
    std::erase_if(findings, [&](const Finding& finding) {
        const Gpu* gpu = find_gpu(report, finding.subject);
        return gpu != nullptr && gpu->left_out && finding.source != FindingSource::order;
    });
    // It would be misleading to accept a GPU server without measuring any of its GPUs.
    const bool misleads = std::ranges::none_of(report.inventory.gpus, &Gpu::is_in_scope) &&
                          xla_devices(report).empty() && report.run.only.empty();
    findings.push_back(
        {"gpus-left-out", misleads ? Severity::incomplete : Severity::warning, whole_node,
         "GPUs not measured: " + some_of(left_out),
         misleads ? "Unset CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES, or name the probes to run with --only."
                  : "No action is needed if they belong to another user. To get GPU costs from "
                    "--price, add --label gpus=N with the number of GPUs that the price covers."});
}

}  // namespace assay::report
