#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "suite/layer.h"

namespace assay::suite {

enum class Pages { small, huge };

// Zeroed memory, aligned to 2 MiB, and faulted in by the thread that makes it. Huge pages are reserved ones
// if there are any, else transparent ones if the kernel will give them.
class Buffer {
public:
    // A `numa_node` below 0 is that of the calling thread. Throws std::bad_alloc.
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
    // Whether the kernel put it where it was asked to; true where it will not say.
    bool is_on(int numa_node) const;

private:
    bool map_reserved(int numa_node);

    std::size_t bytes_;
    std::span<std::byte> mapping_;
    std::byte* data_ = nullptr;
    bool reserved_ = false;
};

}  // namespace assay::suite
