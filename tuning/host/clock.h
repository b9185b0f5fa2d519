#pragma once

#include <chrono>

namespace assay {

// Seconds on a clock that never steps.
inline double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace assay
