#pragma once

#include "kernels/cpu/kernels.h"

// Constant data, one table for each file. Reading one runs none of that file's instructions.
namespace assay::kernels {

extern const std::array<PeakKernel, 2> portable_peaks, avx2_peaks, avx512_peaks, amx_peaks, neon_peaks;
extern const PeakKernel avx_vnni_peak, avx512_vnni_peak, avx512_bf16_peak, neon_dot_peak, neon_bf16_peak;
extern const std::array<StreamKernel, 2> portable_streams;
extern const std::array<StreamKernel, 4> sse2_streams, avx2_streams, avx512_streams, neon_streams, sve_streams;

// These depend on the vector length, so only a CPU with SVE can call them.
std::array<PeakKernel, 3> sve_peaks();
PeakKernel sve2_peak();
PeakKernel sve_i8mm_peak();
PeakKernel sve_bf16_peak();

// Each architecture defines these. They return the kernels that the running CPU supports.
std::vector<PeakKernel> native_peaks();
std::vector<StreamKernel> native_streams();

}  // namespace assay::kernels
