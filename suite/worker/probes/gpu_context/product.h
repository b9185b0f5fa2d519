#pragma once

#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {

struct Shape {
    std::int64_t m, n, k;

    double operations() const { return 2 * static_cast<double>(m * n * k); }
    std::string text() const { return fmt::format("{}x{}x{}", m, n, k); }
};

// Shapes are multiples of this: 1024, unless the GPU's memory is too small for that.
std::int64_t shape_unit(const GpuContext& context);

// What training uses on this GPU: BF16, or before Ampere FP16.
cuda::Format training_format(const GpuContext& context);

// Random operands, the same on every GPU, with room for the result of a GEMM of any of the shapes.
class Matrices {
public:
    Matrices(GpuContext& context, cuda::Format format, const std::vector<Shape>& shapes);

    // Throws GemmUnsupported if the library has no algorithm for the shape.
    std::vector<Routine> routines(const Shape& shape, int most) const;
    // Runs the routine once, checks its result against arithmetic without tensor cores, and keeps its digest as
    // the reference.
    void adopt(const Shape& shape, const Routine& routine);
    // Call these before and after later runs of the adopted routine, whose results must be bit-identical.
    void erase() const;
    void check_again();
    // Seconds for `count` runs of the routine, each followed by a check of the whole result on the GPU.
    double run_checked(const Routine& routine, int count);
    cuda::Word digest() const { return digest_; }

private:
    GpuContext& context_;
    cuda::Format format_;
    Region a_, b_, d_;
    std::int64_t result_bytes_ = 0;
    cuda::Word digest_ = 0;
};

// One large GEMM, repeated, with every result checked. The shape, operands and algorithm are fixed, so
// identical GPUs must give bit-identical results.
class GemmLoad {
public:
    explicit GemmLoad(GpuContext& context);

    // Runs for `seconds` of host time, and at least once. Returns FLOP/s by the GPU's timer, including the time
    // of the checks.
    double run_for(double seconds);
    // What it computes, and the digest of the result.
    Scalars details() const;

private:
    GpuContext& context_;
    Shape shape_;
    Matrices matrices_;
    Routine routine_;
    double seconds_each_ = 0;
};

}  // namespace assay::suite
