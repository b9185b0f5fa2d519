#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernels/cpu/tables.h"

namespace assay::kernels {
namespace {

struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

Leaf extended_features(unsigned subleaf) {
    Leaf leaf;
    __get_cpuid_count(7, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

bool bit(unsigned word, unsigned position) { return (word >> position & 1U) != 0; }

// The builtin also checks that the kernel saves the wide registers.
bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
bool has_avx512() { return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw"); }

// Linux gives a process the AMX registers only on request.
bool is_granted_tiles() {
    constexpr int request_permission = 0x1023;
    constexpr int tile_data = 18;
    return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

template <class T, std::size_t n>
void append(std::vector<T>& list, const std::array<T, n>& more) {
    for (const T& item : more) list.push_back(item);
}

}  // namespace

std::vector<PeakKernel> native_peaks() {
    const Leaf first = extended_features(0);
    const Leaf second = extended_features(1);
    std::vector<PeakKernel> kernels;
    if (has_avx512()) {
        if (bit(first.edx, 22) && bit(first.edx, 24) && bit(first.edx, 25) && is_granted_tiles())
            append(kernels, amx_peaks);
        if (bit(second.eax, 5)) kernels.push_back(avx512_bf16_peak);
        if (bit(first.ecx, 11)) kernels.push_back(avx512_vnni_peak);
        append(kernels, avx512_peaks);
    }
    if (has_avx2()) {
        if (bit(second.eax, 4)) kernels.push_back(avx_vnni_peak);
        append(kernels, avx2_peaks);
    }
    return kernels;
}

std::vector<StreamKernel> native_streams() {
    std::vector<StreamKernel> kernels;
    if (has_avx512()) append(kernels, avx512_streams);
    if (has_avx2()) append(kernels, avx2_streams);
    append(kernels, sse2_streams);
    return kernels;
}

}  // namespace assay::kernels
