#pragma once

#include "suite/layer.h"

// Files that the image keeps between TPM operations. The paths are relative to the root.
namespace assay::suite {

inline constexpr const char* inputs_file = "run/assay/inputs.json";
inline constexpr const char* endorsement_file = "run/assay/endorsement.json";

}  // namespace assay::suite
