#pragma once

#include "suite/config/settings.h"

namespace assay::suite {

// Whether a run may ask the fabric, and listen for LLDP. On an installed system, only if it was told to.
inline bool discovers_cabling(const Settings& settings, bool in_image) {
    return settings.cabling == "discover" || (settings.cabling.empty() && in_image);
}

// What the files in the settings say, not yet arranged. Throws InputError.
Cabling given_cabling(const Settings& settings);

// Inside a Slurm job: the switches of the cluster's topology.conf, if it has one that describes a tree.
std::optional<Cabling> slurms_cabling();

}  // namespace assay::suite
