#include "suite/worker/probes/openblas/openblas.h"

#include <cblas.h>
#include <unistd.h>

#include "kernels/cpu/kernels.h"
#include "report/base/text.h"

namespace assay::suite {
namespace {

constexpr const char* core_type_variable = "OPENBLAS_CORETYPE";
constexpr const char* fallback_variable = "ASSAY_OPENBLAS_FELL_BACK_TO";

// On a CPU newer than the library, OpenBLAS falls back to kernels from 2004 and reaches a fraction of the true
// rate. It reads OPENBLAS_CORETYPE only when it is loaded, so the worker sets that and restarts itself. A value
// set by the user is kept.
void correct_fallback(const Bench& bench) {
    if (std::getenv(core_type_variable) != nullptr) return;
    const std::string chosen = lower(openblas_get_corename());
    const std::string_view widest = peak_kernels(Arithmetic::fp64).front().name;
    const bool uses_avx512 = chosen == "skylakex" || chosen == "cooperlake" || chosen == "sapphirerapids";
    const bool uses_avx2 = chosen == "haswell" || chosen == "zen" || chosen == "excavator";
    if (uses_avx512 || (widest != "avx512" && (widest != "avx2" || uses_avx2))) return;
    setenv(fallback_variable, openblas_get_corename(), 1);
    setenv(core_type_variable, widest == "avx512" ? "SkylakeX" : "Haswell", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    execl("/proc/self/exe", "assay-worker", bench.job_file().c_str(), nullptr);
    throw ProbeFailure(Cause::internal,
                       "cannot restart with other OpenBLAS kernels: " + last_error().message());
}

}  // namespace

void prepare_openblas(const Bench& bench) {
    correct_fallback(bench);
    openblas_set_num_threads(1);
}

Scalars openblas_details() {
    Scalars details{{"kernel", openblas_get_corename()},
                    {"library", join(split(openblas_get_config(), " "), " ")}};
    if (const char* fallback = std::getenv(fallback_variable)) details["corrected_from"] = fallback;
    return details;
}

}  // namespace assay::suite
