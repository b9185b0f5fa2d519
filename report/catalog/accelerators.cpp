#include "report/catalog/accelerators.h"

#include <algorithm>
#include <array>

namespace assay::report {
namespace {

// The TPUs' ids and peaks are those of JAX's hardware_utils.py and tpu_info.py. A TPU v2 has the id of a v3.
// AMD's peaks are those of its data sheets. A VM's share of an AMD GPU has an id of its own.
// clang-format off
constexpr std::array xla_models{
    XlaModel{"1002:738c", "AMD", "AMD Instinct MI100", "rocm", "amd-gpu"},
    XlaModel{"1002:7408", "AMD", "AMD Instinct MI250X", "rocm", "amd-gpu", "", 0, 1, 2},
    XlaModel{"1002:740c", "AMD", "AMD Instinct MI250", "rocm", "amd-gpu", "", 0, 1, 2},
    XlaModel{"1002:740f", "AMD", "AMD Instinct MI210", "rocm", "amd-gpu"},
    XlaModel{"1002:74a0", "AMD", "AMD Instinct MI300A", "rocm", "amd-gpu", "float8_e4m3fnuz"},
    XlaModel{"1002:74a1", "AMD", "AMD Instinct MI300X", "rocm", "amd-gpu", "float8_e4m3fnuz", 1.3074e15},
    XlaModel{"1002:74b5", "AMD", "AMD Instinct MI300X", "rocm", "amd-gpu", "float8_e4m3fnuz", 1.3074e15},
    XlaModel{"1002:74a5", "AMD", "AMD Instinct MI325X", "rocm", "amd-gpu", "float8_e4m3fnuz", 1.3e15},
    XlaModel{"1002:74b9", "AMD", "AMD Instinct MI325X", "rocm", "amd-gpu", "float8_e4m3fnuz", 1.3e15},
    XlaModel{"1002:75a0", "AMD", "AMD Instinct MI350X", "rocm", "amd-gpu", "float8_e4m3fn"},
    XlaModel{"1002:75b0", "AMD", "AMD Instinct MI350X", "rocm", "amd-gpu", "float8_e4m3fn"},
    XlaModel{"1002:75a3", "AMD", "AMD Instinct MI355X", "rocm", "amd-gpu", "float8_e4m3fn", 2.5e15},
    XlaModel{"1002:75b3", "AMD", "AMD Instinct MI355X", "rocm", "amd-gpu", "float8_e4m3fn", 2.5e15},
    XlaModel{"1ae0:0027", "Google", "TPU v2 or v3", "tpu", "tpu", "", 0, 2},
    XlaModel{"1ae0:005e", "Google", "TPU v4", "tpu", "tpu", "", 2.75e14},
    XlaModel{"1ae0:0062", "Google", "TPU v5p", "tpu", "tpu", "", 4.59e14},
    XlaModel{"1ae0:0063", "Google", "TPU v5e", "tpu", "tpu", "", 1.97e14},
    XlaModel{"1ae0:006f", "Google", "TPU v6e", "tpu", "tpu", "float8_e4m3fn", 9.2e14},
    XlaModel{"1ae0:0076", "Google", "TPU7x", "tpu", "tpu", "float8_e4m3fn", 0, 1, 2},
    XlaModel{"1d0f:7164", "AWS", "AWS Trainium", "neuron", "trainium", "", 0, 2},
    XlaModel{"1d0f:7264", "AWS", "AWS Inferentia2", "neuron", "inferentia", "", 0, 2},
    XlaModel{"1d0f:7364", "AWS", "AWS Trainium2", "neuron", "trainium", "float8_e4m3", 0, 4},
};
// clang-format on

const XlaModel* first_model_that(const auto& fits) {
    const auto* found = std::ranges::find_if(xla_models, fits);
    return found == xla_models.end() ? nullptr : found;
}

}  // namespace

const XlaModel* xla_model(std::string_view pci_id) {
    return first_model_that([&](const XlaModel& model) { return model.pci_id == pci_id; });
}

const XlaModel* xla_model(std::string_view vendor, std::string_view device_id) {
    return first_model_that([&](const XlaModel& model) {
        return model.vendor == vendor && std::string_view(model.pci_id).substr(5) == device_id;
    });
}

int devices_per_package(const Gpu& gpu) {
    const XlaModel* model = xla_model(gpu.vendor, gpu.device_id);
    return model != nullptr ? model->per_package : 1;
}

double gpus_as_sold(const std::vector<Gpu>& gpus) {
    double count = 0;
    for (const Gpu& gpu : gpus) count += 1.0 / devices_per_package(gpu);
    return count;
}

}  // namespace assay::report
