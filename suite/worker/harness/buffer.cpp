#include "suite/worker/harness/buffer.h"

#include <fmt/core.h>
#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>

#include <new>
#include <vector>

#include "report/base/units.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr std::size_t huge_page = 2 * mib;
constexpr std::size_t small_page = 4 * kib;

std::span<std::byte> map(std::size_t bytes, int flags) {
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return address == MAP_FAILED ? std::span<std::byte>() : std::span(static_cast<std::byte*>(address), bytes);
}

// Prefers the node but does not bind to it, so that a full node cannot trigger the OOM killer. Where a
// container forbids mbind, first-touch placement applies.
void prefer(std::span<std::byte> memory, int node) {
    constexpr int bits = 64;
    std::vector<unsigned long> mask(static_cast<std::size_t>(node / bits) + 1);
    mask.back() = 1UL << static_cast<unsigned>(node % bits);
    mbind(memory.data(), memory.size(), MPOL_PREFERRED, mask.data(), mask.size() * bits + 1, 0);
}

}  // namespace

bool Buffer::map_reserved(int numa_node) {
    mapping_ = map(bytes_, MAP_HUGETLB | 21 << MAP_HUGE_SHIFT);
    if (mapping_.empty()) return false;
    data_ = mapping_.data();
    prefer(mapping_, numa_node);
    // A plain touch would raise SIGBUS where a cgroup or a cpuset withholds the page.
    if (madvise(data_, bytes_, MADV_POPULATE_WRITE) == 0 && is_on(numa_node)) return true;
    munmap(mapping_.data(), mapping_.size());
    return false;
}

Buffer::Buffer(std::int64_t bytes, Pages pages, int numa_node)
    : bytes_((static_cast<std::size_t>(bytes) + huge_page - 1) / huge_page * huge_page) {
    if (unsigned here = 0; numa_node < 0) numa_node = getcpu(nullptr, &here) == 0 ? static_cast<int>(here) : 0;
    reserved_ = pages == Pages::huge && map_reserved(numa_node);
    if (reserved_) return;
    mapping_ = map(bytes_ + 2 * huge_page, 0);
    if (mapping_.empty()) throw std::bad_alloc();
    // The padding on both sides keeps the buffer a separate entry in smaps.
    data_ = mapping_.data() + huge_page - reinterpret_cast<std::uintptr_t>(mapping_.data()) % huge_page;
    madvise(data_, bytes_, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    prefer({data_, bytes_}, numa_node);
    for (std::size_t offset = 0; offset < bytes_; offset += small_page)
        *static_cast<volatile std::byte*>(data_ + offset) = {};
}

Buffer::~Buffer() { munmap(mapping_.data(), mapping_.size()); }

bool Buffer::is_huge() const {
    if (reserved_) return true;
    const std::string maps = "\n" + try_read_file("/proc/self/smaps").value_or("");
    const auto entry = maps.find(fmt::format("\n{:x}-", reinterpret_cast<std::uintptr_t>(data_)));
    const auto field = entry == std::string::npos ? entry : maps.find("AnonHugePages:", entry);
    if (field == std::string::npos) return false;
    const auto kilobytes = parse_number<std::size_t>(split(maps.substr(field, 40), " ").at(1));
    return kilobytes.value_or(0) * kib >= bytes_ / 10 * 9;
}

bool Buffer::is_on(int numa_node) const {
    constexpr std::size_t spots = 32;
    std::size_t misplaced = 0;
    for (std::size_t spot = 0; spot < spots; ++spot) {
        int node = numa_node;
        get_mempolicy(&node, nullptr, 0, data_ + spot * (bytes_ / spots), MPOL_F_NODE | MPOL_F_ADDR);
        if (node != numa_node) ++misplaced;
    }
    return misplaced <= 1;
}

}  // namespace assay::suite
