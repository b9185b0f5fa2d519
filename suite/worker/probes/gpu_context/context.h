#pragma once

#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/gpu_context/device.h"

namespace assay::suite {

// Memory on a GPU: a whole number of tiles.
struct Region {
    std::shared_ptr<void> memory;
    std::int64_t bytes = 0;

    template <class T = void>
    T* as() const {
        return static_cast<T*>(memory.get());
    }
    cuda::Word chunks() const { return bytes / sizeof(cuda::Chunk); }
};

inline constexpr std::int64_t tile_bytes = cuda::tile_chunks * sizeof(cuda::Chunk);

// A GPU under test, and the means to check what it does. Failures name it.
class GpuContext {
public:
    // Kernels that keep a tally may have this many blocks for each multiprocessor.
    static constexpr int most_blocks_each = 16;

    GpuContext(DeviceInfo info, const std::vector<Cpu>& cpus);

    const DeviceInfo& info() const { return info_; }
    Device& device() const { return *device_; }
    std::optional<int> numa_node() const { return numa_node_; }
    const std::vector<Cpu>& near_cpus() const { return near_cpus_; }

    Region allocate(std::int64_t bytes) const;
    // A power of two: `most`, or else no more than one part in `parts` of the GPU's memory.
    std::int64_t size_of(std::int64_t most, int parts) const;
    void read(void* to, const void* from, std::int64_t bytes) const;

    // Enough blocks to fill the GPU, unless a count is given.
    void launch(const cuda::Kernel& kernel, std::int64_t blocks = 0) const;
    std::int64_t usual_blocks() const { return info_.processors * 8; }
    cuda::Tally tally() const;
    // The tally's sum and fault since the last call.
    std::pair<cuda::Word, cuda::Word> take_tally();

    // One that this process has not used before, so that stale data never passes.
    static cuda::Word new_seed();
    void fill(const Region& region, cuda::Word seed) const;
    void verify(const Region& region, cuda::Word seed, std::string_view what);
    // Accounts for launches of Verify that were queued elsewhere.
    void expect_verified(const Region& region, cuda::Word seed, int times, std::string_view what);
    cuda::Word digest(void* memory, std::int64_t bytes);
    [[noreturn]] void wrong(const std::string& reason) const;

    double timed(int count, const Work& work) const { return device_->timed(count, work, Start::when_queued); }
    // Runs `work` for the first time, and returns how long one run takes after that.
    double warm_up(const Work& work) const;

private:
    DeviceInfo info_;
    std::unique_ptr<Device> device_;
    std::optional<int> numa_node_;
    std::vector<Cpu> near_cpus_;
    std::vector<cuda::Word> tally_on_host_;
    Region tally_;
};

using GpuContexts = std::vector<std::unique_ptr<GpuContext>>;

// How often something that takes `each` fits in `seconds`; at least once.
int repeats(double seconds, double each);

// The job's GPUs, found by UUID; or all that CUDA shows, in the order of their addresses, if it names none.
// Those that cannot be opened are recorded as such and left out. Throws ProbeFailure if none is left.
GpuContexts open_gpus(Bench& bench);
// For a job of one GPU, with this thread moved near it.
std::unique_ptr<GpuContext> open_gpu(Bench& bench);

// Called ten times a second while tasks run, and at their end, with what the first to fail threw.
using Overseer = std::function<void(const std::exception_ptr&)>;

// Calls `task` with each index at the same moment, on a thread near that GPU, and throws what the first threw.
void on_each(const GpuContexts& contexts, const std::function<void(std::size_t)>& task,
             const Overseer& overseer = {});
// Likewise, for tasks that return their time on the GPU. It goes by the host's clock, from the first start to
// the last end: each GPU's own would not show that they took turns.
double seconds_together(const GpuContexts& contexts, const std::function<double(std::size_t)>& timed);

// Records `failure` for each of the job's metrics, and lets the probe go on with other parts.
void record_failure(Bench& bench, ProbeFailure failure, const std::string& subject);

}  // namespace assay::suite
