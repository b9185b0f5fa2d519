#include "suite/inventory/gpu_choice.h"

#include <fmt/core.h>
#include <unistd.h>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"
#include "suite/inventory/amd_choice.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

// Whether a container or a cgroup denies access to the GPU's device file. A failed GPU's file stays accessible.
bool is_withheld(const Gpu& gpu) {
    const Root root;
    const fs::path folder = "proc/driver/nvidia/gpus";
    if (gpu.uuid || gpu.driver != "nvidia" || gpu.problem->cause == Cause::device_error || !root.exists(folder))
        return false;
    const MaybeText minor = root.field(folder / gpu.address / "information", "Device Minor");
    if (minor) return access(("/dev/nvidia" + *minor).c_str(), R_OK | W_OK) != 0;
    // NVIDIA's container runtime covers the folder with one that has only the container's GPUs.
    return contains(root.text("proc/self/mounts").value_or(""), " /proc/driver/nvidia ");
}

struct NamedGpu {
    Gpu* gpu = nullptr;
    const MigSlice* slice = nullptr;
};

// Numbers are nvidia-smi's: they count the GPUs that the driver shows, in the order of their addresses.
std::optional<NamedGpu> gpu_named(const std::string& given, std::vector<Gpu>& gpus) {
    const std::string name = lower(trim(given));
    std::vector<NamedGpu> matches;
    for (int number = 0; Gpu & gpu : gpus) {
        if (!gpu.is_nvidia() || gpu.left_out == GpuLeftOut::not_given) continue;
        // nvidia-smi gives the domain eight digits, and lspci none.
        const bool is_address = contains(name, ":") && ("0000" + gpu.address).ends_with(name);
        const bool is_uuid = name.starts_with("gpu-") && lower(gpu.uuid.value_or("")).starts_with(name);
        if (parse_number<int>(name) == number++ || is_address || is_uuid) matches.push_back({&gpu});
        for (const MigSlice& slice : gpu.mig_slices) {
            if (name.starts_with("mig-") && lower(slice.uuid).starts_with(name))
                matches.push_back({&gpu, &slice});
        }
    }
    return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

// CUDA gives a process one slice, and then no other GPU.
void keep_only(std::vector<NamedGpu> kept, GpuLeftOut why, std::vector<Gpu>& gpus) {
    const auto sliced =
        std::ranges::find_if(kept, [](const NamedGpu& named) { return named.slice != nullptr; });
    if (sliced != kept.end()) {
        sliced->gpu->slice = *sliced->slice;
        kept = {*sliced};
    }
    for (Gpu& gpu : gpus) {
        if (gpu.is_in_scope() && std::ranges::count(kept, &gpu, &NamedGpu::gpu) == 0) gpu.left_out = why;
    }
}

// Like CUDA, this reads the variable only up to its first bad entry.
void obey_visible_devices(std::vector<Gpu>& gpus) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible == nullptr) return;
    std::vector<NamedGpu> kept;
    for (const std::string& name : split(visible, ",")) {
        const auto named = gpu_named(name, gpus);
        if (!named) break;
        kept.push_back(*named);
    }
    keep_only(kept, GpuLeftOut::not_visible, gpus);
}

// A container that was given a slice sees only that slice, and cannot read the memory size of the whole GPU.
void take_containers_slice(std::vector<Gpu>& gpus) {
    for (Gpu& gpu : gpus) {
        if (gpu.is_in_scope() && !gpu.slice && gpu.mig_slices.size() == 1 && !gpu.memory_bytes)
            return keep_only({{&gpu, &gpu.mig_slices.front()}}, GpuLeftOut::not_visible, gpus);
    }
}

std::vector<std::string> obey_names(const std::vector<std::string>& names, std::vector<Gpu>& gpus) {
    if (names.empty() || std::ranges::count(names, "all", lower) > 0) return {};
    std::vector<NamedGpu> kept;
    for (const std::string& name : names) {
        const auto named = gpu_named(name, gpus);
        if (!named) {
            return {
                fmt::format("--gpus: '{}' does not name one GPU that this run may use. Give its number, UUID "
                            "or PCI address, as 'nvidia-smi -L' or 'assay inventory' shows them.",
                            name)};
        }
        if (named->gpu->left_out)
            return {
                fmt::format("--gpus: CUDA_VISIBLE_DEVICES hides '{}'. Unset it, or choose another GPU.", name)};
        if (named->slice != nullptr && names.size() > 1)
            return {
                fmt::format("--gpus: '{}' is a MIG slice, and CUDA cannot use it together with other GPUs. "
                            "Measure it in a separate run.",
                            name)};
        kept.push_back(*named);
    }
    keep_only(kept, GpuLeftOut::not_chosen, gpus);
    return {};
}

}  // namespace

std::vector<std::string> choose_gpus(const std::vector<std::string>& names, std::vector<Gpu>& gpus) {
    // With no GPU to be seen, the driver may simply be broken.
    if (std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.uuid.has_value(); })) {
        for (Gpu& gpu : gpus) {
            if (gpu.is_nvidia() && is_withheld(gpu)) gpu.left_out = GpuLeftOut::not_given;
        }
        obey_visible_devices(gpus);
    }
    leave_out_hidden_amd_gpus(Root(), gpus);
    std::vector<std::string> problems = obey_names(names, gpus);
    take_containers_slice(gpus);
    for (Gpu& gpu : gpus) {
        if (gpu.slice && gpu.problem && gpu.problem->cause == Cause::misconfigured) gpu.problem.reset();
    }
    return problems;
}

void waive_accelerators(const std::vector<std::string>& waived, Inventory& inventory) {
    for (Gpu& gpu : inventory.gpus) {
        const XlaModel* model = xla_model(gpu.vendor, gpu.device_id);
        if (model == nullptr) continue;
        const Untestable device{gpu.address, model->kind, model->pci_id};
        if (!device.is_among(waived)) continue;
        gpu.xla_platform.reset();
        inventory.untestable.push_back(device);
    }
}

}  // namespace assay::suite
