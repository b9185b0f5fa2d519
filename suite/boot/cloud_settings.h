#pragma once

#include "suite/config/cloud.h"

namespace assay::suite {

// Each source of settings; later ones override earlier ones.
using Sources = std::vector<std::vector<Assignment>>;

// Removes the cloud settings from `sources`. Each invalid one adds a message to `problems`.
CloudSettings take_cloud_settings(Sources& sources, std::vector<std::string>& problems);

struct Endpoints {
    MetadataService metadata;
    std::string wireserver;  // Only on Azure.
};
// The services that this machine queries, if any. Only this function knows the providers' real addresses.
std::optional<Endpoints> endpoints_for(const Platform& platform, const CloudSettings& settings);

}  // namespace assay::suite
