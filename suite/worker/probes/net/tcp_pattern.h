#pragma once

#include "suite/worker/probes/ranks/traffic.h"

// The bytes that TCP streams carry.
namespace assay::suite {

// On AMD's Zen, the kernel copies at half speed to a place that is just past the start of a page, which is
// where malloc puts a large block.
struct alignas(4 * kib) AlignedPage {
    std::array<std::uint64_t, 4 * kib / 8> words;
};

// The data repeats with a period that is not a multiple of any segment or write size, and that fits in a core's
// cache.
class TcpPattern {
public:
    static constexpr std::size_t period = 64 * 1021;
    static constexpr std::size_t longest = mib;

    TcpPattern() : pages_((period + longest) / sizeof(AlignedPage) + 1) {
        const Words words(reinterpret_cast<std::uint64_t*>(pages_.data()), (period + longest) / 8);
        fill_words(words.first(period / 8), 1);
        for (std::size_t i = period / 8; i < words.size(); ++i) words[i] = words[i - period / 8];
    }
    const char* at(std::uint64_t offset) const {
        return reinterpret_cast<const char*>(pages_.data()) + offset % period;
    }
    bool matches(const char* data, std::size_t bytes, std::uint64_t offset) const {
        for (std::size_t done = 0; done < bytes; done += period) {
            if (std::memcmp(data + done, at(offset), std::min(period, bytes - done)) != 0) return false;
        }
        return true;
    }

private:
    std::vector<AlignedPage> pages_;
};

}  // namespace assay::suite
