#pragma once

#include "report/record/machine.h"
#include "suite/boot/console.h"
#include "suite/boot/results.h"
#include "suite/config/image_settings.h"

// The extension that `image/build --nvidia` makes: NVIDIA's driver and libraries, and the GPU workers.
namespace assay::suite {

// Why this image cannot drive this machine's GPUs: Blackwell GPUs and NVSwitches need software that it may
// lack. This check loads and fetches nothing.
std::optional<std::string> why_gpus_are_unsupported(const Root& root, const Inventory& inventory);

// Copies the extension into memory from the disk of `results`, or else from the URL; checks it against the
// manifest in this image; mounts it as an overlay on /usr; and loads the driver. Returns why that failed.
std::optional<std::string> start_nvidia(const NvidiaPlan& plan, const std::optional<Partition>& results,
                                        bool keep_network, const Console& console);

}  // namespace assay::suite
