#include "suite/worker/probes/loads/chain.h"

#include <cstring>
#include <numeric>
#include <random>

#include "kernels/cpu/kernels.h"

namespace assay::suite {

Chain::Chain(const Buffer& buffer, std::int64_t bytes, Order order) : base_(buffer.as<std::byte>().data()) {
    std::mt19937_64 random(static_cast<std::uint64_t>(bytes));
    const std::size_t count = static_cast<std::size_t>(bytes) / line_bytes;
    if (order == Order::scattered) {
        order_.resize(count);
        std::iota(order_.begin(), order_.end(), 0);
        std::shuffle(order_.begin(), order_.end(), random);
    } else {
        constexpr std::uint32_t stride = 256 / line_bytes;
        constexpr std::uint32_t group_lines = 256 * kib / line_bytes;
        std::vector<std::uint32_t> groups(count / group_lines);
        std::iota(groups.begin(), groups.end(), 0);
        std::shuffle(groups.begin(), groups.end(), random);
        order_.reserve(count / stride);
        for (const std::uint32_t group : groups) {
            for (std::uint32_t i = 0; i < group_lines; i += stride) order_.push_back(group * group_lines + i);
            std::shuffle(order_.end() - group_lines / stride, order_.end(), random);
        }
    }
    if (order_.empty()) throw std::bad_alloc();
    // Linked in walking order, so that what is still cached is what the walk reaches last.
    for (std::size_t place = 0; place < order_.size(); ++place) {
        const void* next = line(place + 1 == order_.size() ? 0 : place + 1);
        std::memcpy(base_ + std::size_t{order_[place]} * line_bytes, static_cast<const void*>(&next),
                    sizeof next);
    }
}

void Chain::warm() const {
    // An outer cache keeps a line only once it has seen it reused.
    for (int pass = 0; pass < 3; ++pass) {
        for (std::size_t place = 0; place < order_.size(); ++place)
            *static_cast<const volatile char*>(line(place));
    }
}

double Chain::advance(const Cpu& cpu) {
    const void* start = line(place_);
    place_ = (place_ + static_cast<std::size_t>(segment_)) % order_.size();
    const void* expected = line(place_);
    if (chase(start, segment_) != expected) {
        throw ProbeFailure(Cause::wrong_result, "a pointer chase ended at the wrong address", core_name(cpu));
    }
    return static_cast<double>(segment_);
}

double Chain::latency(const Cpu& cpu, double seconds, Histogram& histogram) {
    // Long enough that reading the clock adds only about 0.1%.
    constexpr double shortest_segment = 40e-6;
    const double start = now();
    double last = start;
    double loads = 0;
    do {
        const double count = advance(cpu);
        const double elapsed = now() - last;
        histogram.add(elapsed / count);
        if (elapsed < shortest_segment) segment_ = segment_ * 2 + 1;
        loads += count;
        last += elapsed;
    } while (last - start < seconds);
    return (last - start) / loads;
}

std::int64_t dram_span(const Bench& bench, double memory_share) {
    const std::int64_t wanted =
        bench.resources().emulated ? 32 * mib : std::max(16 * bench.resources().core_cache_bytes, 256 * mib);
    const auto room = static_cast<std::int64_t>(static_cast<double>(bench.memory_budget()) * memory_share);
    return std::min({wanted, room, 8 * gib}) / (2 * mib) * (2 * mib);
}

void mark_if_cached(const Bench& bench, const Chain& chain, Measurement& measurement) {
    if (!bench.resources().emulated && chain.lines() * 64 < 2 * bench.resources().core_cache_bytes)
        measurement.mark(Mark::fits_cache);
}

}  // namespace assay::suite
