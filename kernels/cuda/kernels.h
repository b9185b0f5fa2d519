#pragma once

#include <variant>

#include "kernels/cuda/arithmetic.h"
#include "kernels/cuda/memory.h"

namespace assay::kernels::cuda {

using Kernel = std::variant<Fma<double>, Fma<float>, Fill, Copy, Verify, Invert, Digest, WriteCycle, Chase,
                            Tick, Operands, CheckGemm, WriteWave, CheckWave>;

}  // namespace assay::kernels::cuda
