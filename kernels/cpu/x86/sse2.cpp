#include <emmintrin.h>

#include "kernels/cpu/loops.h"
#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Io {
    using Vector = __m128d;
    static void stream(double* to, Vector vector) { _mm_stream_pd(to, vector); }
    static void fence() { _mm_sfence(); }
};

}  // namespace

constinit const std::array<StreamKernel, 4> sse2_streams = stream_family<Io>("sse2");

}  // namespace assay::kernels
