#pragma once

// Declare only the versioned function names, because each is looked up by name with dlsym.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <functional>

#include "report/record/gpu.h"
#include "suite/layer.h"

// NVML comes with the driver, so it is loaded when the worker runs. A driver may lack the newer functions.
#define ASSAY_NVML(function) ::assay::suite::NvmlFunction<decltype(function)>(#function)

namespace assay::suite {

// Returns nothing on success.
std::optional<GpuProblem> start_nvml();
void* nvml_symbol(const char* name);
std::string nvml_error(nvmlReturn_t result);
GpuProblem problem_of(nvmlReturn_t result);

template <class Signature>
class NvmlFunction;

template <class... Parameters>
class NvmlFunction<nvmlReturn_t(Parameters...)> {
public:
    explicit NvmlFunction(const char* name)
        : function_(reinterpret_cast<nvmlReturn_t (*)(Parameters...)>(nvml_symbol(name))) {}

    nvmlReturn_t operator()(Parameters... arguments) const {
        return function_ != nullptr ? function_(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
    }

    // For a function whose last parameter is its answer.
    template <class... Arguments>
    auto ask(Arguments... arguments) const {
        using Last = std::tuple_element_t<sizeof...(Parameters) - 1, std::tuple<Parameters...>>;
        std::remove_pointer_t<Last> answer{};
        return (*this)(arguments..., &answer) == NVML_SUCCESS ? std::optional(answer) : std::nullopt;
    }

    // For one whose last two are a buffer and its size.
    template <class... Arguments>
    std::optional<std::string> text(Arguments... arguments) const {
        std::array<char, 128> buffer{};
        if ((*this)(arguments..., buffer.data(), buffer.size() - 1) != NVML_SUCCESS) return std::nullopt;
        return buffer.data();
    }

private:
    nvmlReturn_t (*function_)(Parameters...);
};

// NVML gives milliwatts and megahertz.
inline std::optional<double> times(std::optional<unsigned> value, double factor) {
    return value ? std::optional(*value * factor) : std::nullopt;
}

// Newer values come only as fields. `scope` is the link, for one of an NVLink's.
std::optional<std::int64_t> field_value(nvmlDevice_t device, unsigned id, unsigned scope = 0);

// Writes `summary` as a line at once, and again for each SIGUSR1, until the process is killed. Call
// `block_requests` before any thread starts.
void block_requests();
[[noreturn]] void answer_requests(const std::function<std::string()>& summary);

// Formats a PCI address as sysfs does.
std::string address_of(const nvmlPciInfo_t& pci);

// The worker's subcommands.
int survey(double seconds, const std::vector<std::string>& addresses);
int watch(const std::vector<std::string>& uuids);
int hold(const std::vector<std::string>& uuids);
int get_setting(const std::string& uuid, const std::string& name);
int set_setting(const std::string& uuid, const std::string& name, const std::string& value);

}  // namespace assay::suite
