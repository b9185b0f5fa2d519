#pragma once

#include "suite/layer.h"

// What the image keeps between its uses of the TPM, under the root.
namespace assay::suite {

inline constexpr const char* inputs_file = "run/assay/inputs.json";
inline constexpr const char* endorsement_file = "run/assay/endorsement.json";

}  // namespace assay::suite
