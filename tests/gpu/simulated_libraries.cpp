// Written from the libraries' definitions, and not with the kernels' own conversions, so that each checks the
// other.
#include <bit>
#include <complex>
#include <numbers>
#include <numeric>

#include "suite/layer.h"
#include "tests/gpu/simulated_device.h"

namespace assay::suite {
namespace {

using cuda::Format;

double small_float(unsigned bits, int exponent_bits, int fraction_bits) {
    const int exponent = static_cast<int>(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
    const double size = std::ldexp(1 + fraction, exponent - (1 << (exponent_bits - 1)) + 1);
    return (bits >> (exponent_bits + fraction_bits)) != 0 ? -size : size;
}

double item_of(Format format, const void* items, std::int64_t i) {
    switch (format) {
        case Format::fp64: return static_cast<const double*>(items)[i];
        case Format::fp16: return small_float(static_cast<const std::uint16_t*>(items)[i], 5, 10);
        case Format::bf16: return small_float(static_cast<const std::uint16_t*>(items)[i], 8, 7);
        case Format::fp8:
        case Format::fp8_fast: return small_float(static_cast<const std::uint8_t*>(items)[i], 4, 3);
        case Format::fp4: {
            constexpr std::array sizes{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
            const unsigned bits = static_cast<const std::uint8_t*>(items)[i / 2] >> (i % 2 * 4);
            return sizes.at(bits % 8) * ((bits & 8U) != 0 ? -1 : 1);
        }
        case Format::int8: return static_cast<const std::int8_t*>(items)[i];
        default: return static_cast<const float*>(items)[i];
    }
}

// Sixteen-bit results are cut off, which is worse than any GPU rounds.
cuda::Word bits_of(Format format, double value) {
    const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    switch (format) {
        case Format::fp64: return std::bit_cast<cuda::Word>(value);
        case Format::int32: return static_cast<std::uint32_t>(static_cast<std::int32_t>(value));
        case Format::bf16: return single >> 16U;
        case Format::fp16:
            return std::abs(value) < 0x1p-14
                       ? 0
                       : (single >> 31U << 15U) | (((single & 0x7FFFFFFFU) >> 13U) - (112U << 10U));
        default: return single;
    }
}

using Signal = std::vector<std::complex<double>>;

Signal transformed(Signal values) {
    const std::size_t length = values.size();
    Signal next(length);
    for (std::size_t span = 1; span < length; span *= 2) {
        const std::size_t groups = length / 2 / span;
        for (std::size_t k = 0; k < span; ++k) {
            const auto turn =
                std::polar(1.0, -std::numbers::pi * static_cast<double>(k) / static_cast<double>(span));
            for (std::size_t g = 0; g < groups; ++g) {
                const auto odd = turn * values[g * span + k + length / 2];
                next[2 * g * span + k] = values[g * span + k] + odd;
                next[2 * g * span + k + span] = values[g * span + k] - odd;
            }
        }
        values.swap(next);
    }
    return values;
}

}  // namespace

std::vector<std::byte> exact_product(const Gemm& gemm) {
    const auto widened = [&](const void* items, std::int64_t count) {
        std::vector<double> values(count);
        for (std::int64_t i = 0; i < count; ++i) values[i] = item_of(gemm.format, items, i);
        return values;
    };
    const std::vector<double> a = widened(gemm.a, gemm.k * gemm.m);
    const std::vector<double> b = widened(gemm.b, gemm.k * gemm.n);
    const Format format = cuda::result_of(gemm.format);
    std::vector<std::byte> d(gemm.m * gemm.n * cuda::encoding_of(format).bytes);
    for (std::int64_t entry = 0; entry < gemm.m * gemm.n; ++entry) {
        const auto column = a.begin() + entry % gemm.m * gemm.k;
        const double sum =
            std::transform_reduce(column, column + gemm.k, b.begin() + entry / gemm.m * gemm.k, 0.0);
        cuda::store_item(format, d.data(), entry, bits_of(format, sum));
    }
    return d;
}

void exact_transforms(const Transforms& transforms) {
    const Format format = transforms.format;
    for (std::int64_t batch = 0; batch < transforms.count; ++batch) {
        Signal values;
        std::int64_t at = 2 * batch * transforms.length;
        for (std::int64_t i = at; std::ssize(values) < transforms.length; i += 2)
            values.emplace_back(item_of(format, transforms.in, i), item_of(format, transforms.in, i + 1));
        for (const std::complex<double>& value : transformed(values)) {
            for (const double part : {value.real(), value.imag()})
                cuda::store_item(format, transforms.out, at++, bits_of(format, part));
        }
    }
}

}  // namespace assay::suite
