#pragma once

#include "suite/config/cloud.h"

namespace assay::suite {

// Each source of settings; later ones override earlier ones.
using Sources = std::vector<std::vector<Assignment>>;

// Removes those settings from `sources`. Each bad one goes into `problems`.
CloudSettings take_cloud_settings(Sources& sources, std::vector<std::string>& problems);

struct Endpoints {
    MetadataService metadata;
    std::string wireserver;  // Only on Azure.
};
// Whom this machine asks, if anybody. This is the one place that knows the providers' own addresses.
std::optional<Endpoints> endpoints_for(const Platform& platform, const CloudSettings& settings);

}  // namespace assay::suite
