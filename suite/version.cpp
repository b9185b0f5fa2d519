#include <string>

#include "suite/layer.h"

// Alone in its file, so that a new commit recompiles nothing else.
namespace assay::suite {

std::string assay_version() { return ASSAY_VERSION; }

}  // namespace assay::suite
