// A pattern test over most of the free memory. Each pass reads and checks every word, and writes the next
// pattern over it; every pattern is followed by its inverse, so each bit is checked as 0 and as 1.
#include <fcntl.h>
#include <unistd.h>

#include <memory>
#include <ranges>

#include "kernels/cpu/pattern.h"
#include "suite/worker/harness/buffer.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/loads/burn.h"
#include "tuning/host/limits.h"

namespace assay::suite {
namespace {

constexpr std::int64_t pattern_chunk_bytes = 2 * mib;
constexpr std::size_t chunk_words = pattern_chunk_bytes / sizeof(std::uint64_t);
// The first pass checks the zeros from the kernel. The next two check a pattern and its inverse.
constexpr std::uint64_t least_passes = 3;

WordPattern pattern_of_pass(std::uint64_t pass, std::uint64_t seed) {
    if (pass == 0) return {};
    const std::uint64_t pair = (pass - 1) / 2;
    const std::uint64_t mask = pass % 2 == 0 ? ~std::uint64_t{0} : 0;
    std::mt19937_64 random(seed + pair);
    if (pair % 2 == 0) return {random(), random() | 1U, mask};
    // All ones, a chequerboard, and one bit in each word.
    const std::array<std::uint64_t, 3> solids{~std::uint64_t{0}, 0x5555555555555555,
                                              std::uint64_t{1} << random() % 64};
    return {solids.at(random() % solids.size()), 0, mask};
}

// Only root can read page frame numbers.
std::string physical_address(const void* address) {
    const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    const auto virtual_address = reinterpret_cast<std::uintptr_t>(address);
    std::uint64_t entry = 0;
    const Descriptor map = open_file("/proc/self/pagemap", O_RDONLY);
    const bool was_read =
        pread(map.get(), &entry, sizeof entry, static_cast<off_t>(virtual_address / page * sizeof entry)) > 0;
    const std::uint64_t frame = was_read && entry >> 63U != 0 ? entry & ((std::uint64_t{1} << 55U) - 1) : 0;
    return frame == 0 ? "unknown without root" : fmt::format("{:#x}", frame * page + virtual_address % page);
}

// One thread's share.
class Region {
public:
    Region(std::int64_t bytes, const Cpu& cpu)
        : buffer_(bytes, Pages::huge, cpu.numa),
          cpu_(cpu),
          chunks_(bytes / pattern_chunk_bytes),
          seed_(fresh_burn_seed()) {}

    // Returns the bytes that it checked.
    double advance() {
        // Passes alternate in direction: a write that corrupts a neighbouring cell is detected only if that
        // cell is read afterwards.
        const std::size_t chunk = passes_ % 2 == 0 ? done_ : chunks_ - 1 - done_;
        std::uint64_t* words = buffer_.as<std::uint64_t>().data();
        if (const auto wrong =
                replace_pattern(words, chunk * chunk_words, (chunk + 1) * chunk_words, old_, next_))
            throw fault_at(words + wrong->index, wrong->found, old_.at(wrong->index));
        if (++done_ == chunks_) {
            done_ = 0;
            old_ = std::exchange(next_, pattern_of_pass(++passes_ + 1, seed_));
        }
        return pattern_chunk_bytes;
    }
    std::uint64_t passes() const { return passes_; }

private:
    ProbeFailure fault_at(const std::uint64_t* word, std::uint64_t found, std::uint64_t expected) const {
        return {Cause::wrong_result,
                fmt::format("the word at address {} (physical {}) held {:#018x}, not {:#018x}: bits {:#x} "
                            "flipped; read by {}",
                            static_cast<const void*>(word), physical_address(word), found, expected,
                            found ^ expected, core_name(cpu_)),
                Subject::of(SubjectKind::numa, cpu_.numa)};
    }

    Buffer buffer_;
    Cpu cpu_;
    std::size_t chunks_;
    std::uint64_t seed_;
    WordPattern old_;
    WordPattern next_ = pattern_of_pass(1, seed_);
    std::size_t done_ = 0;
    std::uint64_t passes_ = 0;
};

// Uses the memory that is free at this moment, because tuning may have reserved some since the run started.
std::int64_t bytes_to_test(const Bench& bench) {
    const std::int64_t planned = bench.resources().memory_bytes;
    const std::int64_t free = std::min(planned, read_limits(Root()).memory_bytes.value_or(planned));
    // The other loads need room too.
    const std::int64_t most = free - std::max(free / 10, std::min(free / 2, gib));
    return std::min(most, bench.job().options.burn_memory.value_or(most));
}

}  // namespace

void probe_burn_memory(Bench& bench) {
    // If memory still runs out, the OOM killer should choose this worker rather than another process.
    std::ignore = Root().write("proc/self/oom_score_adj", "1000");
    give_way_to_other_loads(bench);
    Team team(bench.cpus());
    const std::int64_t each =
        bytes_to_test(bench) / std::ssize(bench.cpus()) / pattern_chunk_bytes * pattern_chunk_bytes;
    if (each == 0) throw ProbeFailure(Cause::resources, "the memory test needs 2 MiB for each CPU");
    std::vector<std::unique_ptr<Region>> regions(team.size());
    team.run(team.everyone(),
             [&](std::size_t member) { regions[member] = std::make_unique<Region>(each, team.cpu(member)); });

    Measurement m{.metric = "checked", .unit = Unit::bytes_per_second};
    m.samples = sample({.seconds = bench.seconds_left()}, [&] {
        return total(team.rates(team.everyone(), burn_window(bench),
                                [&](std::size_t member) { return regions[member]->advance(); }));
    });
    team.run(team.everyone(), [&](std::size_t member) {
        while (regions[member]->passes() < least_passes) regions[member]->advance();
    });
    const std::int64_t bytes = each * std::ssize(regions);
    const auto passes =
        (*std::ranges::min_element(regions, {}, [](const auto& region) { return region->passes(); }))->passes();
    m.details = {{"bytes", bytes}, {"passes", static_cast<std::int64_t>(passes)}};
    if (bytes < 2 * bench.resources().total_cache_bytes) m.mark(Mark::fits_cache);
    bench.emit(m);
}

}  // namespace assay::suite
