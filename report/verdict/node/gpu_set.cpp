// Checks the GPUs of one node against each other.
#include <bit>

#include "report/base/text.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// The 80 of "H100 80GB HBM3". A GH200 is named after its CPU's memory.
std::int64_t memory_in_name(const Gpu& gpu) {
    const std::string model = gpu.model.value_or("");
    for (const std::string& word : split(model, " -")) {
        if (word.ends_with("GB") && !contains(model, "GH200"))
            return parse_number<int>(word.substr(0, word.size() - 2)).value_or(0) * gib;
    }
    return 0;
}

void check_memory_sizes(const std::vector<const Gpu*>& gpus, Findings& findings) {
    for (const Gpu* gpu : gpus) {
        if (!gpu->memory_bytes || gpu->mig == true || gpu->virtualization == "vgpu") continue;
        std::int64_t due = memory_in_name(*gpu);
        for (const Gpu* other : gpus) {
            if (other->model == gpu->model) due = std::max(due, other->memory_bytes.value_or(0));
        }
        if (static_cast<double>(*gpu->memory_bytes) >= limits::memory_of_peers * static_cast<double>(due))
            continue;
        findings.push_back({"gpu-memory-size", Severity::incomplete, gpu->subject(),
                            fmt::format("This GPU reports {} of memory, but this model should have {}",
                                        scaled_bytes(*gpu->memory_bytes), scaled_bytes(due)),
                            "Reset the GPU. If the memory stays missing, have it replaced.",
                            FindingSource::hardware});
    }
}

// Boards with NVSwitches carry 4, 8 or 16 GPUs, and VMs get 1, 2, 4 or 8 of them.
void check_board_is_full(const Report& report, const std::vector<const Gpu*>& gpus, Findings& findings) {
    const bool is_switched = std::ranges::any_of(gpus, [](const Gpu* gpu) {
        return gpu->health &&
               (gpu->health->fabric || std::ranges::count(gpu->health->nvlinks, "switch", &NvLink::remote) > 0);
    });
    const auto count = static_cast<std::size_t>(std::ranges::count_if(report.inventory.gpus, &Gpu::is_nvidia));
    const bool is_full =
        std::has_single_bit(count) && (count >= 8 || !is_bare_metal(report) || !has_nvswitches(report));
    if (!is_switched || is_full || orders_count_of(report, "gpus")) return;
    findings.push_back({"gpu-count", Severity::incomplete, whole_node,
                        fmt::format("This node shows {} on a board with NVSwitches, so some may be missing",
                                    counted(count, "GPU")),
                        "Look for the others on the PCI bus and in the BMC's log.", FindingSource::hardware});
}

}  // namespace

bool has_nvswitches(const Report& report) {
    return std::ranges::any_of(
        report.inventory.pci, [](const PciDevice& d) { return d.vendor_id == "10de" && d.class_id == "0680"; });
}

void check_gpu_set(const Report& report, Findings& findings) {
    const std::vector<const Gpu*> gpus = usable_gpus(report);
    check_memory_sizes(gpus, findings);
    check_board_is_full(report, gpus, findings);
}

}  // namespace assay::report
