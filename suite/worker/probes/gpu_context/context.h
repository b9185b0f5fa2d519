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

// A GPU under test, with helpers that check its results. Failures name this GPU.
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
    // A buffer size: the smaller of `most` and 1/`parts` of the GPU's memory, rounded down to a power of two.
    std::int64_t size_of(std::int64_t most, int parts) const;
    void read(void* to, const void* from, std::int64_t bytes) const;

    // Enough blocks to fill the GPU, unless a count is given.
    void launch(const cuda::Kernel& kernel, std::int64_t blocks = 0) const;
    std::int64_t usual_blocks() const { return info_.processors * 8; }
    cuda::Tally tally() const;
    // Returns the tally's sum and fault index, and resets the tally.
    std::pair<cuda::Word, cuda::Word> take_tally();

    // A seed that this process has not used before, so that stale data never passes a check.
    static cuda::Word new_seed();
    void fill(const Region& region, cuda::Word seed) const;
    void verify(const Region& region, cuda::Word seed, std::string_view what);
    // Checks the tally after the caller has queued `times` launches of Verify or Invert on the region.
    void expect_verified(const Region& region, cuda::Word seed, int times, std::string_view what);
    cuda::Word digest(void* memory, std::int64_t bytes);
    [[noreturn]] void wrong(const std::string& reason) const;

    double timed(int count, const Work& work) const { return device_->timed(count, work, Start::when_queued); }
    // Runs `work` once without the gate, to load its kernels. Then returns the time of a second run.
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

// How many repetitions of `each` seconds fit in `seconds`; at least one.
int repeats(double seconds, double each);

// Opens the job's GPUs by UUID. If the job names none, opens all that CUDA shows, in PCI address order. A GPU
// that cannot be opened is recorded as a failure and left out. Throws ProbeFailure if none is left.
GpuContexts open_gpus(Bench& bench);
// For a job with one GPU. Also pins this thread to the CPUs near that GPU.
std::unique_ptr<GpuContext> open_gpu(Bench& bench);

// Called ten times a second while the tasks run, and once at their end. Its argument is the first exception
// that a task threw, if any.
using TaskMonitor = std::function<void(const std::exception_ptr&)>;

// Calls `task` with every index at the same moment, each on a thread near that GPU. Rethrows the first
// exception.
void on_each(const GpuContexts& contexts, const std::function<void(std::size_t)>& task,
             const TaskMonitor& monitor = {});
// Like `on_each`, for tasks that return their time on the GPU. Returns the host's time from the first start to
// the last end, because the GPUs' own timers would not reveal that they ran one after another.
double seconds_together(const GpuContexts& contexts, const std::function<double(std::size_t)>& timed);

// Records `failure` for each of the job's metrics, and lets the probe go on with other parts.
void record_failure(Bench& bench, ProbeFailure failure, const std::string& subject);

}  // namespace assay::suite
