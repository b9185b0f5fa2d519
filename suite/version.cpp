#include <string>

// Alone in its file, so that a new commit recompiles nothing else.
namespace assay {

std::string assay_version() { return ASSAY_VERSION; }

}  // namespace assay
