// Makes OpenBLAS misbehave. FAKE_BLAS is "wrong-everywhere", "wrong-on-cpu-N", or "prescott": an old release
// that does not know this CPU.
#include <dlfcn.h>
#include <sched.h>

#include <cstdlib>
#include <string>

namespace {

std::string fault() {
    const char* text = std::getenv("FAKE_BLAS");
    return text != nullptr ? text : "";
}

template <class Function>
Function* real(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha, const double* a,
                            int lda, const double* b, int ldb, double beta, double* c, int ldc) {
    real<decltype(cblas_dgemm)>("cblas_dgemm")(order, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    if (fault() == "wrong-everywhere" || fault() == "wrong-on-cpu-" + std::to_string(sched_getcpu()))
        c[m + 1] += 0x1p-20;
}

extern "C" const char* openblas_get_corename() {
    if (fault() != "prescott") return real<decltype(openblas_get_corename)>("openblas_get_corename")();
    return "Prescott";
}
