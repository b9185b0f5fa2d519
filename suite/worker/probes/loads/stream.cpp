#include "suite/worker/probes/loads/stream.h"

namespace assay::suite {
namespace {

constexpr std::int64_t chunk_bytes = mib;
constexpr std::size_t chunk_items = chunk_bytes / sizeof(double);
// Keeps the three arrays from falling on the same cache sets and DRAM banks.
constexpr std::size_t skew = (64 * kib + 1024 + 64) / sizeof(double);

// The values are integers, so that every result is exact. They all differ, so that a wrong address is detected.
double b_at(std::size_t i) { return static_cast<double>(static_cast<std::int64_t>(i) + 1); }
double c_at(std::size_t i) { return 7 * b_at(i) + 3; }

const char* stores_of(const StreamKernel& kernel) { return kernel.non_temporal ? "non-temporal" : "cached"; }

double expected(StreamOp op, double s, std::size_t i) {
    switch (op) {
        case StreamOp::copy: return b_at(i);
        case StreamOp::scale: return s * b_at(i);
        case StreamOp::add: return b_at(i) + c_at(i);
        case StreamOp::triad: return b_at(i) + s * c_at(i);
        default: return s;
    }
}

}  // namespace

StreamLoad::StreamLoad(const Bench& bench, Team& team, const Shape& shape)
    : bench_(bench),
      team_(team),
      members_(shape.members),
      cache_bytes_(std::max(bench.resources().total_cache_bytes, 16 * mib)),
      arrays_(team.size()),
      kernel_(stream_kernels().front()) {
    const auto count = std::ssize(members_);
    // Part of the team has only its part of the caches, but never less than one core sees.
    if (count < std::ssize(bench.cpus())) {
        const auto cores = std::ssize(one_per_core(bench.cpus()));
        cache_bytes_ =
            std::max(std::min(cache_bytes_, cache_bytes_ * count / cores), bench.resources().core_cache_bytes);
    }
    if (bench.resources().emulated) cache_bytes_ = 0;  // An emulator's caches exist only in CPUID.
    const std::int64_t wanted = bench.resources().emulated ? 16 * mib : shape.caches * cache_bytes_;
    const auto room =
        static_cast<std::int64_t>(static_cast<double>(bench.memory_budget()) * shape.memory_share);
    const std::int64_t chunks =
        std::min((wanted / count + chunk_bytes) / chunk_bytes, (room / count - 2 * mib) / 3 / chunk_bytes);
    if (chunks < 1) throw std::bad_alloc();
    chunks_ = static_cast<std::size_t>(chunks);

    team.run(members_, [&](std::size_t member) {
        auto& buffer = arrays_[member].buffer;
        buffer = std::make_unique<Buffer>((3 * chunks + 1) * chunk_bytes, Pages::huge,
                                          shape.numa_node.value_or(team.cpu(member).numa));
        const std::size_t items = chunks_ * chunk_items;
        double* b = buffer->as<double>().data() + items + skew;
        double* c = b + items + skew;
        for (std::size_t i = 0; i < items; ++i) {
            b[i] = b_at(i);
            c[i] = c_at(i);
        }
    });
}

StreamArrays StreamLoad::chunk_of(const ThreadArrays& own, std::size_t chunk) const {
    double* a = own.buffer->as<double>().data() + chunk * chunk_items;
    const std::size_t apart = chunks_ * chunk_items + skew;
    return {a, a + apart, a + 2 * apart, scalar_, chunk_items};
}

void StreamLoad::restart(StreamOp op) {
    op_ = op;
    ++scalar_;  // So that data left by an earlier pass cannot be mistaken for this one's result.
    for (ThreadArrays& own : arrays_) own.stored = 0;
}

void StreamLoad::start(StreamOp op, const Members& members, double window) {
    std::vector<StreamKernel> kernels = stream_kernels();
    if (op == StreamOp::read)
        std::erase_if(kernels, [](const StreamKernel& kernel) { return kernel.non_temporal; });
    std::erase_if(kernels, [&](const StreamKernel& kernel) {
        return !bench_.may_choose("kernel", kernel.name) || !bench_.may_choose("ways", kernel.ways) ||
               !bench_.may_choose("stores", stores_of(kernel));
    });
    restart(op);
    kernel_ = kernels[fastest(kernels.size(), window > 0 ? 6 : 0, [&](std::size_t i) {
        kernel_ = kernels[i];
        return rate(members, window);
    })];
    restart(op);
}

double StreamLoad::advance(std::size_t member) {
    ThreadArrays& own = arrays_[member];
    const double sum = kernel_.run(op_, chunk_of(own, own.next));
    if (op_ == StreamOp::read) {
        const std::size_t first = own.next * chunk_items;
        if (sum != (b_at(first) + b_at(first + chunk_items - 1)) * (chunk_items / 2.0)) {
            throw ProbeFailure(Cause::wrong_result, "the values read from memory differ from those written",
                               core_name(team_.cpu(member)));
        }
    } else {
        ++own.stored;
    }
    own.next = (own.next + 1) % chunks_;
    return static_cast<double>(chunk_bytes * arrays_moved(op_));
}

double StreamLoad::rate(const Members& members, double seconds) {
    return total(team_.rates(members, seconds, [this](std::size_t member) { return advance(member); }));
}

void StreamLoad::verify() {
    // Every result is linear in its index, which makes the check a loop that keeps up with memory.
    const double origin = expected(op_, scalar_, 0);
    const double slope = expected(op_, scalar_, 1) - origin;
    team_.run(members_, [&](std::size_t member) {
        const ThreadArrays& own = arrays_[member];
        for (std::size_t back = std::min(own.stored, chunks_); back > 0; --back) {
            const std::size_t chunk = (own.next + chunks_ - back) % chunks_;
            const double* a = chunk_of(own, chunk).a;
            const double first = origin + slope * static_cast<double>(chunk * chunk_items);
            for (int i = 0; i < static_cast<int>(chunk_items); ++i) {
                if (a[i] == first + slope * i) continue;
                throw ProbeFailure(Cause::wrong_result,
                                   fmt::format("{} stored {}, not {}", name_of(op_), a[i], first + slope * i),
                                   core_name(team_.cpu(member)));
            }
        }
    });
}

bool StreamLoad::fits_cache(const Members& members) const {
    return static_cast<std::int64_t>(chunks_ * members.size()) * chunk_bytes * arrays_moved(op_) <
           2 * cache_bytes_;
}

bool StreamLoad::is_on(int numa_node) const {
    return std::ranges::all_of(members_,
                               [&](std::size_t member) { return arrays_[member].buffer->is_on(numa_node); });
}

Scalars StreamLoad::details() const {
    return {{"kernel", kernel_.name},
            {"stores", op_ == StreamOp::read ? "none" : stores_of(kernel_)},
            {"ways", kernel_.ways},
            {"array_bytes", static_cast<std::int64_t>(chunks_ * members_.size()) * chunk_bytes},
            {"pages", arrays_[members_.front()].buffer->is_huge() ? "huge" : "small"}};
}

}  // namespace assay::suite
