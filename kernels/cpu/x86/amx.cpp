#include <immintrin.h>

#include <bit>

#include "kernels/cpu/tables.h"

// Tiles 0 to 3 are the accumulators, and tiles 4 and 5 hold the operands. Each has 16 rows of 64 bytes.
namespace assay::kernels {
namespace {

constexpr int rows = 16;
constexpr int row_bytes = 64;
constexpr int sums = 4;
constexpr int cells = rows * row_bytes / 4;

struct alignas(64) TileConfig {
    std::uint8_t palette = 1;
    std::uint8_t start_row = 0;
    std::uint8_t reserved[14] = {};
    std::uint16_t bytes[16] = {row_bytes, row_bytes, row_bytes, row_bytes, row_bytes, row_bytes};
    std::uint8_t heights[16] = {rows, rows, rows, rows, rows, rows};
};

// GCC's tile intrinsics do not declare all the memory that they read.
void publish(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

template <class Cell>
double multiply(std::int64_t rounds, std::uint32_t x, std::uint32_t y) {
    const TileConfig config;
    alignas(64) std::uint32_t operands[2][cells];
    for (int i = 0; i < cells; ++i) {
        operands[0][i] = x;
        operands[1][i] = y;
    }
    publish(&config);
    publish(operands);
    _tile_loadconfig(&config);  // Also clears every tile.
    _tile_loadd(4, operands[0], row_bytes);
    _tile_loadd(5, operands[1], row_bytes);
    for (std::int64_t round = 0; round < rounds; ++round) {
        if constexpr (std::is_same_v<Cell, float>) {
            _tile_dpbf16ps(0, 4, 5);
            _tile_dpbf16ps(1, 4, 5);
            _tile_dpbf16ps(2, 4, 5);
            _tile_dpbf16ps(3, 4, 5);
        } else {
            _tile_dpbssd(0, 4, 5);
            _tile_dpbssd(1, 4, 5);
            _tile_dpbssd(2, 4, 5);
            _tile_dpbssd(3, 4, 5);
        }
    }
    alignas(64) Cell results[sums][cells];
    _tile_stored(0, results[0], row_bytes);
    _tile_stored(1, results[1], row_bytes);
    _tile_stored(2, results[2], row_bytes);
    _tile_stored(3, results[3], row_bytes);
    _tile_release();
    publish(results);
    double total = 0;
    for (const auto& tile : results) {
        for (const Cell cell : tile) total += static_cast<double>(cell);
    }
    return total;
}

std::uint32_t bf16_pair(int value) {
    return (std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16U) * 0x10001U;
}
std::uint32_t int8_quad(int value) { return static_cast<std::uint32_t>(value) * 0x01010101U; }

double bf16(std::int64_t rounds, int x, int y) { return multiply<float>(rounds, bf16_pair(x), bf16_pair(y)); }
double int8(std::int64_t rounds, int x, int y) { return multiply<int>(rounds, int8_quad(x), int8_quad(y)); }

}  // namespace

constinit const std::array<PeakKernel, 2> amx_peaks{{
    {"amx", Arithmetic::bf16, std::int64_t{sums} * cells*(row_bytes / 2), 16384, bf16},
    {"amx", Arithmetic::int8, std::int64_t{sums} * cells* row_bytes, 16384, int8},
}};

}  // namespace assay::kernels
