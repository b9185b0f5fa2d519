#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace assay::kernels {

enum class Arithmetic { fp64, fp32, bf16, int8 };
constexpr auto names(Arithmetic) { return std::array{"fp64", "fp32", "bf16", "int8"}; }

// Accumulates x * y in registers, `products` times per round, and returns the total. With small integer
// operands every partial sum is exact, so the total proves that every counted multiply-add ran and was correct.
struct PeakKernel {
    const char* name;
    Arithmetic arithmetic;
    std::int64_t products;
    std::int64_t most_rounds;  // Sums of 3 * 5 stay exact for up to this many rounds.
    double (*run)(std::int64_t rounds, int x, int y);
};

// a = b;  a = s * b;  a = b + c;  a = b + s * c;  the sum of b;  a = s.
enum class StreamOp { copy, scale, add, triad, read, write };
constexpr auto names(StreamOp) { return std::array{"copy", "scale", "add", "triad", "read", "write"}; }

// As STREAM counts them: a cache line fetched only to be overwritten is not counted.
constexpr int arrays_moved(StreamOp op) {
    return std::array{2, 2, 3, 3, 1, 1}.at(static_cast<std::size_t>(op));
}

// The arrays are aligned to 64 bytes, and `count` is a multiple of `stream_block`.
struct StreamArrays {
    double* a;
    const double* b;
    const double* c;
    double s;
    std::size_t count;
};
inline constexpr std::size_t stream_block = 4096;

struct StreamKernel {
    const char* name;
    bool non_temporal;
    // How many distant parts of each array it walks at once. More parts keep more prefetchers busy.
    int ways;
    double (*run)(StreamOp op, const StreamArrays& arrays);  // Returns the sum for `read`, else 0.
};

// The kernels that this CPU can run, the widest first. The portable ones are always included, and come last.
std::vector<PeakKernel> peak_kernels(Arithmetic arithmetic);
std::vector<StreamKernel> stream_kernels();

// Follows `steps` pointers, each load waiting for the one before it.
const void* chase(const void* start, std::int64_t steps);

// Returns `additions * step`, from a chain of integer additions that takes one cycle each.
// `additions` is a multiple of 64.
std::uint64_t count_cycles(std::int64_t additions, std::uint64_t step);

}  // namespace assay::kernels
