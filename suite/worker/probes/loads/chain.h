#pragma once

#include "report/stats/histogram.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/buffer.h"

namespace assay::suite {

// One random cycle of pointers through a buffer. Each load waits for the one before, so its time is latency.
class Chain {
public:
    enum class Order {
        // Every cache line, in any order: the footprint is the size, and page walks count.
        scattered,
        // One line in 256 bytes, shuffled within and between groups of 64 small pages: no prefetcher can
        // follow it, and page walks are rare.
        grouped,
    };
    Chain(const Buffer& buffer, std::int64_t bytes, Order order);

    // Reads every line, so that a chain that fits a cache starts in it.
    void warm() const;
    // Follows one segment of the chain on the calling thread, checks where it ended, and returns the number of
    // loads.
    double advance(const Cpu& cpu);
    // Follows the chain for `seconds`, and returns the seconds per load. The mean of each segment goes into
    // `histogram`.
    double latency(const Cpu& cpu, double seconds, Histogram& histogram);
    std::int64_t lines() const { return std::ssize(order_); }

private:
    const void* line(std::size_t place) const { return base_ + std::size_t{order_[place]} * line_bytes; }

    static constexpr std::size_t line_bytes = 64;
    std::byte* base_;
    std::vector<std::uint32_t> order_;
    std::size_t place_ = 0;
    std::int64_t segment_ = 256;
};

// The buffer size at which a grouped chain touches four times the largest cache, as far as memory allows.
std::int64_t dram_span(const Bench& bench, double memory_share = 1);
// Marks a latency whose chain could lie largely in the cache.
void mark_if_cached(const Bench& bench, const Chain& chain, Measurement& measurement);

}  // namespace assay::suite
