#include "kernels/cuda/kernels.h"

#include <numeric>
#include <set>

#include "tests/support.h"

namespace assay::kernels::cuda {
namespace {

class OnHost {
public:
    // Returns the sum of the tally.
    template <class Body>
    Word run(const Body& body, Word blocks) {
        std::ranges::fill(sums_, 0);
        for (Word thread = 0; thread < blocks * block_threads; ++thread) body(thread, blocks * block_threads);
        return std::accumulate(sums_.begin(), sums_.end(), Word{0});
    }
    Tally tally() { return {sums_.data(), &fault}; }

    Word fault = 0;

private:
    std::vector<Word> sums_ = std::vector<Word>(8 * block_threads);
};

}  // namespace

TEST(GpuNumbers, DecodeAsTheFormatsDefine) {
    EXPECT_EQ(decode(Format::fp16, 0xC500), -5);
    EXPECT_EQ(decode(Format::fp16, 0x7BFF), 65504);
    EXPECT_EQ(decode(Format::bf16, 0x4049), 3.140625);
    EXPECT_EQ(decode(Format::fp8, 0x7E), 448);
    EXPECT_EQ(decode(Format::fp8, 0x88), -0x1p-6);
    EXPECT_EQ(decode(Format::fp4, 0x7), 6);
    EXPECT_EQ(decode(Format::fp4, 0xB), -1.5);
    EXPECT_EQ(decode(Format::tf32, 0x3FC00000), 1.5);
    EXPECT_EQ(decode(Format::int8, 0x80), -128);
    EXPECT_EQ(decode(Format::int32, 0xFFFFFFFE), -2);
    EXPECT_GT(decode(Format::fp16, 0x7E00), 65504);  // A NaN.
}

TEST(GpuNumbers, OperandsAreNeverZeroAndCancelOnAverage) {
    for (const Format format : {Format::fp64, Format::tf32, Format::fp16, Format::bf16, Format::fp8}) {
        double sum = 0;
        double products = 0;
        for (Word i = 0; i < 10000; ++i) {
            const double value = operand(format, 1, i);
            ASSERT_THAT(std::abs(value), testing::AllOf(testing::Ge(0.125), testing::Lt(2)));
            sum += value;
            products += value * operand(format, 2, i);
        }
        EXPECT_LT(std::abs(sum), 400);
        EXPECT_LT(std::abs(products), 400);
    }
    EXPECT_EQ(operand_bits(Format::tf32, 1, 7) % 0x2000, 0);
}

TEST(GpuKernels, FmaDoesTheWorkThatIsCountedAndStaysBounded) {
    const Fma<float> kernel{.rounds = 1024, .seed = 5};
    const auto draw = [](Word n) { return static_cast<float>(operand(Format::fp64, 5, 3 * 16 + n)); };
    const auto factor = static_cast<float>(std::abs(draw(0)) * 0x1p-19 - 1);
    Word digest = 0;
    for (Word chain = 0; chain < 8; ++chain) {
        float value = draw(chain + 2);
        float nudged = value * 1.01F;
        for (int step = 0; step < 64 * 1024; ++step) {
            value = std::fma(value, factor, draw(1));
            nudged = std::fma(nudged, factor, draw(1));
        }
        EXPECT_LT(std::abs(value), 4);
        EXPECT_NE(value, nudged);
        digest = scramble(digest + same_bits<Word, double>(value));
    }
    EXPECT_EQ(kernel.result(3), digest);
}

TEST(GpuKernels, EveryGridCoversEveryChunkOnceAndAFlippedBitIsPlaced) {
    constexpr Word chunks = 5 * tile_chunks;
    for (const Word blocks : {1, 2, 5, 8}) {
        OnHost host;
        std::vector<Chunk> from(chunks + 1);
        std::vector<Chunk> to(chunks + 1);
        host.run(Fill{from.data(), chunks, 9}, blocks);
        host.run(Copy{to.data(), from.data(), chunks}, blocks);
        EXPECT_EQ(host.run(Verify{to.data(), chunks, 9, host.tally()}, blocks), chunks);
        EXPECT_EQ(from.back().low | to.back().low | host.fault, 0);
        EXPECT_EQ(host.run(Verify{to.data(), chunks, ~Word{9}, host.tally()}, blocks), 0);

        const Word digest = host.run(Digest{to.data(), chunks, host.tally()}, 3);
        EXPECT_EQ(host.run(Digest{to.data(), chunks, host.tally()}, blocks), digest);
        to[4321].high ^= Word{1} << 63U;
        EXPECT_NE(host.run(Digest{to.data(), chunks, host.tally()}, blocks), digest);
        EXPECT_EQ(host.run(Verify{to.data(), chunks, 9, host.tally()}, blocks), chunks - 1);
        EXPECT_EQ(host.fault, 4322);
    }
}

TEST(GpuKernels, AComplementedSeedSetsEveryBitThatTheSeedClears) {
    EXPECT_EQ(pattern(77, 12345).low, ~pattern(~Word{77}, 12345).low);
    EXPECT_EQ(pattern(77, 12345).high, ~pattern(~Word{77}, 12345).high);
}

TEST(GpuKernels, TheChaseVisitsEveryCellBeforeAnyAgain) {
    constexpr Word cells = 4096;
    std::set<Word> seen;
    for (Word cell = 0; seen.insert(cell).second;) cell = next_cell(cell, cells);
    EXPECT_EQ(seen.size(), cells);
}

// At the full length, where the tolerance is widest: one lost tile of 64 terms must show, and rounding must
// not.
TEST(GpuKernels, TheProductCheckPassesRoundingAndCatchesLostTerms) {
    constexpr Word k = 16384;
    int caught = 0;
    for (Word seed = 1; seed <= 20; ++seed) {
        float whole = 0;
        float shortened = 0;
        for (Word l = 0; l < k; ++l) {
            whole += static_cast<float>(operand(Format::bf16, seed, l) * operand(Format::bf16, 99, l));
            if (l == k - 65) shortened = whole;
        }
        OnHost host;
        const auto passes = [&](float value) {
            const auto stored = static_cast<std::uint16_t>(same_bits<std::uint32_t>(value) >> 16U);
            return host.run(CheckGemm{Format::bf16, &stored, 1, 1, k, seed, 99, host.tally()}, 1) == 1;
        };
        EXPECT_TRUE(passes(whole));
        caught += passes(shortened) ? 0 : 1;
    }
    EXPECT_GE(caught, 5);  // Of single entries. A faulty tile holds dozens that are checked.
}

}  // namespace assay::kernels::cuda
