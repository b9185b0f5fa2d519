#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// This code compiles for both the GPU and the host, so that each can check the other's results.
#ifdef __CUDACC__
#define ASSAY_ANYWHERE __host__ __device__ __forceinline__
#else
#define ASSAY_ANYWHERE inline
#endif

namespace assay::kernels::cuda {

using Word = std::uint64_t;

ASSAY_ANYWHERE Word scramble(Word x) {
    x = (x ^ x >> 31U) * 0xD6E8FEB86659FD93;
    x = (x ^ x >> 29U) * 0x9E3779B97F4A7C15;
    return x ^ x >> 32U;
}

ASSAY_ANYWHERE Word random_word(Word seed, Word index) { return scramble((seed << 40U) + index + 1); }

template <class To, class From>
ASSAY_ANYWHERE To same_bits(From value) {
    static_assert(sizeof(To) == sizeof(From));
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

// `fp8_fast` is FP8 whose partial sums stay in the tensor cores' reduced-precision accumulators.
enum class Format { fp64, fp32, tf32, fp16, bf16, fp8, fp8_fast, fp4, int8, int32 };

struct Encoding {
    unsigned bytes;          // FP4 has two values in its byte.
    unsigned exponent_bits;  // 0 for an integer.
    unsigned fraction_bits;
};

ASSAY_ANYWHERE Encoding encoding_of(Format format) {
    switch (format) {
        case Format::fp64: return {8, 11, 52};
        case Format::fp32:
        case Format::tf32: return {4, 8, 23};
        case Format::fp16: return {2, 5, 10};
        case Format::bf16: return {2, 8, 7};
        case Format::fp8:
        case Format::fp8_fast: return {1, 4, 3};  // E4M3
        case Format::fp4: return {1, 2, 1};       // E2M1
        case Format::int8: return {1, 0, 0};
        case Format::int32: break;
    }
    return {4, 0, 0};
}

ASSAY_ANYWHERE Word bytes_for(Format format, Word values) {
    return format == Format::fp4 ? values / 2 : values * encoding_of(format).bytes;
}

// The output format of a GEMM whose operands have this format.
ASSAY_ANYWHERE Format result_of(Format format) {
    if (format == Format::fp8 || format == Format::fp8_fast || format == Format::fp4) return Format::bf16;
    return format == Format::int8 ? Format::int32 : format;
}

// Subnormals decode as 0. Infinities and NaNs decode as values larger than any correct result.
ASSAY_ANYWHERE double decode(Format format, Word bits) {
    if (format == Format::fp64) return same_bits<double>(bits);
    if (format == Format::int8) return static_cast<std::int8_t>(bits);
    if (format == Format::int32) return static_cast<std::int32_t>(bits);
    const Encoding e = encoding_of(format);
    const Word exponent = bits >> e.fraction_bits & ((Word{1} << e.exponent_bits) - 1);
    if (exponent == 0) return 0;
    const Word bias = (Word{1} << (e.exponent_bits - 1)) - 1;
    const Word sign = bits >> (e.exponent_bits + e.fraction_bits) & 1U;
    const Word fraction = bits & ((Word{1} << e.fraction_bits) - 1);
    return same_bits<double>(sign << 63U | (exponent + 1023 - bias) << 52U |
                             fraction << (52 - e.fraction_bits));
}

// A random sign and fraction, and a magnitude from 1/8 to 2 (in FP4, from 1 to 6). These bits toggle as real
// data does. Zeros would draw less power and run faster.
ASSAY_ANYWHERE Word operand_bits(Format format, Word seed, Word index) {
    const Word random = random_word(seed, index);
    const Encoding e = encoding_of(format);
    if (e.exponent_bits == 0) return random & 0xFFU;
    Word fraction = random & ((Word{1} << e.fraction_bits) - 1);
    if (format == Format::tf32) fraction &= ~Word{0x1FFF};  // Tensor cores read ten bits of it.
    const Word bias = (Word{1} << (e.exponent_bits - 1)) - 1;
    const Word exponent =
        format == Format::fp4 ? 1 + (random >> 32U & 0xFFFFU) % 3 : bias - (random >> 60U & 3U);
    return (random >> 63U) << (e.exponent_bits + e.fraction_bits) | exponent << e.fraction_bits | fraction;
}

ASSAY_ANYWHERE double operand(Format format, Word seed, Word index) {
    return decode(format, operand_bits(format, seed, index));
}

ASSAY_ANYWHERE Word load_item(Format format, const void* items, Word index) {
    switch (encoding_of(format).bytes) {
        case 8: return static_cast<const std::uint64_t*>(items)[index];
        case 4: return static_cast<const std::uint32_t*>(items)[index];
        case 2: return static_cast<const std::uint16_t*>(items)[index];
        default: return static_cast<const std::uint8_t*>(items)[index];
    }
}

ASSAY_ANYWHERE void store_item(Format format, void* items, Word index, Word bits) {
    switch (encoding_of(format).bytes) {
        case 8: static_cast<std::uint64_t*>(items)[index] = bits; break;
        case 4: static_cast<std::uint32_t*>(items)[index] = static_cast<std::uint32_t>(bits); break;
        case 2: static_cast<std::uint16_t*>(items)[index] = static_cast<std::uint16_t>(bits); break;
        default: static_cast<std::uint8_t*>(items)[index] = static_cast<std::uint8_t>(bits);
    }
}

// The allowed error of a dot product of length `terms`. Its typical magnitude is the square root of `terms`.
ASSAY_ANYWHERE double tolerance(Format format, Word terms, double exact) {
    const double usual = sqrt(static_cast<double>(terms));
    if (format == Format::int8) return 0;
    if (format == Format::fp64) return 0x1p-32 * usual;
    // Tensor cores truncate partial sums where IEEE arithmetic would round, so the error grows with the length.
    if (format == Format::tf32) return 0x1p-9 * (usual + fabs(exact));
    // DeepSeek measured an error of 2% at 4,096 terms on Hopper. The GEMMs here have up to 16,384 terms.
    if (format == Format::fp8_fast) return 0x1p-3 * (usual + fabs(exact));
    return 0x1p-5 * usual + 0x1p-6 * fabs(exact);
}

}  // namespace assay::kernels::cuda
