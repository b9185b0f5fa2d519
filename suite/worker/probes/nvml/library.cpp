#include "suite/worker/probes/nvml/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <csignal>

namespace assay::suite {
namespace {

void* loaded_nvml() {
    static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    return library;
}

sigset_t request_signal() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    return signals;
}

}  // namespace

void* nvml_symbol(const char* name) { return loaded_nvml() != nullptr ? dlsym(loaded_nvml(), name) : nullptr; }

std::string nvml_error(nvmlReturn_t result) {
    const auto describe = reinterpret_cast<decltype(&nvmlErrorString)>(nvml_symbol("nvmlErrorString"));
    return fmt::format("{} (NVML error {})", describe != nullptr ? describe(result) : "failure",
                       static_cast<int>(result));
}

GpuProblem problem_of(nvmlReturn_t result) {
    switch (result) {
        case NVML_ERROR_GPU_IS_LOST:
        case NVML_ERROR_INSUFFICIENT_POWER: return {Cause::device_error, nvml_error(result)};
        case NVML_ERROR_DRIVER_NOT_LOADED:
        case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return {Cause::driver_missing, nvml_error(result)};
        case NVML_ERROR_NO_PERMISSION: return {Cause::permission, nvml_error(result)};
        case NVML_ERROR_RESET_REQUIRED: return {Cause::misconfigured, nvml_error(result)};
        case NVML_ERROR_NOT_FOUND: return {Cause::device_absent, "NVIDIA's driver does not list it"};
        default: return {Cause::internal, nvml_error(result)};
    }
}

std::optional<GpuProblem> start_nvml() {
    if (loaded_nvml() == nullptr)
        return GpuProblem{Cause::driver_missing,
                          "libnvidia-ml.so.1, a part of NVIDIA's driver, is not installed"};
    const nvmlReturn_t result = ASSAY_NVML(nvmlInit_v2)();
    return result == NVML_SUCCESS ? std::nullopt : std::optional(problem_of(result));
}

std::optional<std::int64_t> field_value(nvmlDevice_t device, unsigned id, unsigned scope) {
    nvmlFieldValue_t field{.fieldId = id, .scopeId = scope};
    if (ASSAY_NVML(nvmlDeviceGetFieldValues)(device, 1, &field) != NVML_SUCCESS ||
        field.nvmlReturn != NVML_SUCCESS)
        return std::nullopt;
    switch (field.valueType) {
        case NVML_VALUE_TYPE_UNSIGNED_INT: return field.value.uiVal;
        case NVML_VALUE_TYPE_UNSIGNED_LONG: return field.value.ulVal;
        case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG: return field.value.ullVal;
        case NVML_VALUE_TYPE_SIGNED_LONG_LONG: return field.value.sllVal;
        case NVML_VALUE_TYPE_SIGNED_INT: return field.value.siVal;
        default: return std::nullopt;
    }
}

void block_requests() {
    const sigset_t signals = request_signal();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void answer_requests(const std::function<std::string()>& summary) {
    const sigset_t signals = request_signal();
    for (int number = 0;; sigwait(&signals, &number)) {
        fmt::print("{}\n", summary());
        std::fflush(stdout);
    }
}

// NVML prints the PCI domain with eight digits, and sysfs with four.
std::string address_of(const nvmlPciInfo_t& pci) {
    const std::string_view id = pci.busId;
    const auto dot = id.rfind('.');
    return fmt::format("{:04x}:{:02x}:{:02x}{}", pci.domain, pci.bus, pci.device,
                       dot == std::string::npos ? ".0" : id.substr(dot));
}

}  // namespace assay::suite
