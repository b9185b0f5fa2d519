#include "suite/worker/probes/cuda/libraries.h"

#include <cufft.h>

#include <bit>

#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/cuda/handles.h"

namespace assay::suite {
namespace {

using cuda::Format;

// Twice what NVIDIA recommends for Hopper and Blackwell.
constexpr std::size_t workspace_bytes = 64 * mib;

// Toolkits before 12.8 lack these names: CUDA_R_4F_E2M1, CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
// CUBLASLT_MATMUL_DESC_B_SCALE_MODE and CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3.
constexpr std::size_t first_with_fp4 = 120800;
constexpr int fp4_type = 33;
constexpr int a_scale_mode = 31;
constexpr int b_scale_mode = 32;
constexpr std::int32_t scale_for_16_values = 1;

bool is_unsupported(cublasStatus_t status) {
    return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

void check_blas(cublasStatus_t status, const char* call) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    check_cuda(cudaPeekAtLastError(), call);  // If the GPU itself failed, the runtime's error is more specific.
    const std::string reason = fmt::format("{}: {}", call, cublasLtGetStatusString(status));
    if (is_unsupported(status)) throw GemmUnsupported(reason);
    throw ProbeFailure(status == CUBLAS_STATUS_ALLOC_FAILED ? Cause::resources : Cause::internal, reason);
}

void check_fft(cufftResult result, const char* call) {
    if (result == CUFFT_SUCCESS) return;
    check_cuda(cudaPeekAtLastError(), call);
    throw ProbeFailure(result == CUFFT_ALLOC_FAILED ? Cause::resources : Cause::internal,
                       fmt::format("{}: cuFFT error {}", call, static_cast<int>(result)));
}

cudaDataType data_type(Format format) {
    switch (format) {
        case Format::fp64: return CUDA_R_64F;
        case Format::fp32:
        case Format::tf32: return CUDA_R_32F;
        case Format::fp16: return CUDA_R_16F;
        case Format::bf16: return CUDA_R_16BF;
        case Format::fp8:
        case Format::fp8_fast: return CUDA_R_8F_E4M3;
        case Format::fp4: return std::bit_cast<cudaDataType>(fp4_type);
        case Format::int8: return CUDA_R_8I;
        case Format::int32: break;
    }
    return CUDA_R_32I;
}

// Alpha and beta have the scale type, whatever the matrices hold.
struct GemmTypes {
    cublasComputeType_t compute;
    cudaDataType scale;
    const void* one;
};

GemmTypes types_for(Format format) {
    static constexpr double double_one = 1;
    static constexpr float float_one = 1;
    static constexpr std::int32_t integer_one = 1;
    if (format == Format::fp64) return {CUBLAS_COMPUTE_64F, CUDA_R_64F, &double_one};
    if (format == Format::int8) return {CUBLAS_COMPUTE_32I, CUDA_R_32I, &integer_one};
    return {format == Format::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F, &float_one};
}

auto layout(Format format, std::int64_t rows, std::int64_t columns) {
    return make_handle(cublasLtMatrixLayoutDestroy, [&](auto* made) {
        check_blas(cublasLtMatrixLayoutCreate(made, data_type(format), rows, columns, rows),
                   "cublasLtMatrixLayoutCreate");
    });
}

// FP4 has a scale for each 16 values, in tiles of 128 by 4. They are all 1, so their order does not matter.
std::shared_ptr<void> unit_scales(Device& device, const Gemm& gemm) {
    if (gemm.format != Format::fp4) return nullptr;
    constexpr int one_in_e4m3 = 0x38;
    const std::int64_t bytes = (std::max(gemm.m, gemm.n) + 128) * (gemm.k / 16 + 4);
    std::shared_ptr<void> scales = device.allocate(bytes);
    if (!scales) throw ProbeFailure(Cause::resources, "the GPU has no memory left for FP4's scales");
    check_cuda(cudaMemsetAsync(scales.get(), one_in_e4m3, bytes,
                               static_cast<cudaStream_t>(device.stream(StreamId::main))),
               "cudaMemsetAsync");
    return scales;
}

// FP8, FP4 and INT8 need A transposed and B not. FP8's scale pointers stay null, which means 1.
auto description(Format format, const GemmTypes& types, const void* scales) {
    auto operation = make_handle(cublasLtMatmulDescDestroy, [&](auto* made) {
        check_blas(cublasLtMatmulDescCreate(made, types.compute, types.scale), "cublasLtMatmulDescCreate");
    });
    const auto set = [&](int attribute, auto value) {
        check_blas(cublasLtMatmulDescSetAttribute(operation.get(),
                                                  std::bit_cast<cublasLtMatmulDescAttributes_t>(attribute),
                                                  static_cast<const void*>(&value), sizeof value),
                   "cublasLtMatmulDescSetAttribute");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{CUBLAS_OP_T});
    if (format == Format::fp8_fast) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    if (format == Format::fp4) {
        for (const int mode : {a_scale_mode, b_scale_mode}) set(mode, scale_for_16_values);
        set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales);
        set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales);
    }
    return operation;
}

auto preferences() {
    auto preference = make_handle(cublasLtMatmulPreferenceDestroy, [&](auto* made) {
        check_blas(cublasLtMatmulPreferenceCreate(made), "cublasLtMatmulPreferenceCreate");
    });
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
        check_blas(cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof value),
                   "cublasLtMatmulPreferenceSetAttribute");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspace_bytes});
    // Partial sums that were rounded to the output's type would fail the check of the result.
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    return preference;
}

std::string algorithm_name(const cublasLtMatmulAlgo_t& algorithm) {
    const auto setting = [&](cublasLtMatmulAlgoConfigAttributes_t attribute) {
        std::int32_t value = 0;
        std::size_t written = 0;
        cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof value, &written);
        return value;
    };
    return fmt::format("cuBLASLt {}, algorithm {}, tile {}", cublasLtGetVersion(),
                       setting(CUBLASLT_ALGO_CONFIG_ID), setting(CUBLASLT_ALGO_CONFIG_TILE_ID));
}

}  // namespace

Blas::Blas(Device& device)
    : device_(device),
      handle_(
          make_handle(cublasLtDestroy, [](auto* made) { check_blas(cublasLtCreate(made), "cublasLtCreate"); })),
      workspace_(device.allocate(workspace_bytes)) {
    if (!workspace_) throw ProbeFailure(Cause::resources, "the GPU has no memory left for cuBLASLt");
}

std::vector<Routine> Blas::plan(const Gemm& gemm, int most) const {
    if (gemm.format == Format::fp4 && cublasLtGetVersion() < first_with_fp4) return {};
    const GemmTypes types = types_for(gemm.format);
    const auto scales = unit_scales(device_, gemm);
    const auto operation = description(gemm.format, types, scales.get());
    const auto a = layout(gemm.format, gemm.k, gemm.m);
    const auto b = layout(gemm.format, gemm.k, gemm.n);
    const auto d = layout(cuda::result_of(gemm.format), gemm.m, gemm.n);

    std::vector<cublasLtMatmulHeuristicResult_t> heuristics(most);
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation.get(), a.get(), b.get(), d.get(), d.get(),
                                       preferences().get(), most, heuristics.data(), &found);
    if (is_unsupported(status) || status == CUBLAS_STATUS_INVALID_VALUE) return {};
    check_blas(status, "cublasLtMatmulAlgoGetHeuristic");

    std::vector<Routine> routines;
    for (const cublasLtMatmulHeuristicResult_t& heuristic : std::span(heuristics).first(found)) {
        if (heuristic.state != CUBLAS_STATUS_SUCCESS) continue;
        const Work run = [this, gemm, types, scales, operation, a, b, d, algorithm = heuristic.algo] {
            const std::uint64_t zero = 0;  // In each of the scale types.
            auto* stream = static_cast<cudaStream_t>(device_.stream(StreamId::main));
            check_blas(cublasLtMatmul(handle_.get(), operation.get(), types.one, gemm.a, a.get(), gemm.b,
                                      b.get(), &zero, gemm.d, d.get(), gemm.d, d.get(), &algorithm,
                                      workspace_.get(), workspace_bytes, stream),
                       "cublasLtMatmul");
        };
        routines.push_back({algorithm_name(heuristic.algo), run});
    }
    return routines;
}

Work plan_transforms(Device& device, const Transforms& transforms) {
    const bool wide = transforms.format == Format::fp64;
    cufftHandle made = 0;
    check_fft(cufftPlan1d(&made, transforms.length, wide ? CUFFT_Z2Z : CUFFT_C2C, transforms.count),
              "cufftPlan1d");
    const std::shared_ptr<void> owner(nullptr, [made](void* /*nothing*/) { cufftDestroy(made); });
    check_fft(cufftSetStream(made, static_cast<cudaStream_t>(device.stream(StreamId::main))), "cufftSetStream");
    return [&device, owner, made, wide, in = transforms.in, out = transforms.out] {
        device.stream(StreamId::main);
        check_fft(wide ? cufftExecZ2Z(made, static_cast<cufftDoubleComplex*>(in),
                                      static_cast<cufftDoubleComplex*>(out), CUFFT_FORWARD)
                       : cufftExecC2C(made, static_cast<cufftComplex*>(in), static_cast<cufftComplex*>(out),
                                      CUFFT_FORWARD),
                  "cufftExec");
    };
}

}  // namespace assay::suite
