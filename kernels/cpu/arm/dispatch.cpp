#include <asm/hwcap.h>
#include <sys/auxv.h>

#include "kernels/cpu/tables.h"

namespace assay::kernels {

std::vector<PeakKernel> native_peaks() {
    std::vector<PeakKernel> kernels(neon_peaks.begin(), neon_peaks.end());
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) kernels.push_back(neon_dot_peak);
    if ((getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0) kernels.push_back(neon_bf16_peak);
    return kernels;
}

std::vector<StreamKernel> native_streams() { return {neon_streams.begin(), neon_streams.end()}; }

}  // namespace assay::kernels
