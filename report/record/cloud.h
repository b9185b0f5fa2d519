#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "report/base/fields.h"

namespace assay::report {

// Where the image's boot service leaves the instance's description, for the inventory.
inline constexpr const char* instance_file = "run/assay/instance.json";

// An instance as the cloud's metadata describes it. The provider states these values; none is measured.
struct Instance {
    std::string source;  // aws, gcp, azure, openstack, config-drive or nocloud.
    std::optional<std::string> id, type, zone;
    std::optional<bool> spot;
    ASSAY_FIELDS(source, id, type, zone, spot)
};

// An accelerator that no probe can test, or that the user waived.
struct Untestable {
    std::string address;
    std::string kind;  // The name that waives it, such as tpu.
    std::string pci_id;
    ASSAY_FIELDS(address, kind, pci_id)

    bool is_among(const std::vector<std::string>& waived) const {
        return std::ranges::any_of(
            waived, [&](const std::string& name) { return name == "all" || name == kind || name == address; });
    }
};

}  // namespace assay::report
