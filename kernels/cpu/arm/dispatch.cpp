#include <asm/hwcap.h>
#include <sys/auxv.h>

#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

bool has(unsigned long capability) { return (getauxval(AT_HWCAP) & capability) != 0; }
bool has_later(unsigned long capability) { return (getauxval(AT_HWCAP2) & capability) != 0; }

}  // namespace

std::vector<PeakKernel> native_peaks() {
    std::vector<PeakKernel> kernels;
    if (has(HWCAP_SVE)) {
        if (has_later(HWCAP2_SVEI8MM)) kernels.push_back(sve_i8mm_peak());
        if (has_later(HWCAP2_SVEBF16)) kernels.push_back(sve_bf16_peak());
        for (const PeakKernel& kernel : sve_peaks()) kernels.push_back(kernel);
        if (has_later(HWCAP2_SVE2)) kernels.push_back(sve2_peak());
    }
    kernels.insert(kernels.end(), neon_peaks.begin(), neon_peaks.end());
    if (has(HWCAP_ASIMDDP)) kernels.push_back(neon_dot_peak);
    if (has_later(HWCAP2_BF16)) kernels.push_back(neon_bf16_peak);
    return kernels;
}

std::vector<StreamKernel> native_streams() {
    std::vector<StreamKernel> kernels(neon_streams.begin(), neon_streams.end());
    if (has(HWCAP_SVE)) kernels.insert(kernels.begin(), sve_streams.begin(), sve_streams.end());
    return kernels;
}

}  // namespace assay::kernels
