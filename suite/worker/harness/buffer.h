#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "suite/layer.h"

namespace assay::suite {

enum class Pages { small, huge };

// Zeroed memory, aligned to 2 MiB, and faulted in by the thread that creates it. `Pages::huge` uses reserved
// huge pages if there are any, and otherwise asks for transparent huge pages.
class Buffer {
public:
    // A negative `numa_node` means the node of the calling thread. Throws std::bad_alloc.
    Buffer(std::int64_t bytes, Pages pages, int numa_node);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    template <class T>
    std::span<T> as() const {
        return {reinterpret_cast<T*>(data_), bytes_ / sizeof(T)};
    }
    // Whether nearly all of it is in huge pages.
    bool is_huge() const;
    // Whether the buffer is on that NUMA node. True if the kernel does not report the placement.
    bool is_on(int numa_node) const;

private:
    bool map_reserved(int numa_node);

    std::size_t bytes_;
    std::span<std::byte> mapping_;
    std::byte* data_ = nullptr;
    bool reserved_ = false;
};

}  // namespace assay::suite
