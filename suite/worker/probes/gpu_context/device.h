#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/cuda/kernels.h"
#include "suite/worker/harness/bench.h"

// All that the probes ask of a GPU. suite/probes/cuda implements it; the tests link a simulation instead.
// Every call throws ProbeFailure.
namespace assay::suite {

struct DeviceInfo {
    int ordinal = 0;  // CUDA's, which means nothing outside this process.
    std::string uuid;
    std::string address;
    int processors = 0;
    int capability = 0;  // 90 for 9.0.
    std::int64_t memory_bytes = 0;
    std::int64_t cache_bytes = 0;
    bool shares_host_memory = false;
};

// Two queues, whose work may overlap.
enum class StreamId { main, side };

// Holding work back until it is all queued takes the host's pace out of the time.
enum class Start { when_queued, at_once };

// Queues something on the GPU.
using Work = std::function<void()>;

// D = A'B in column order: the layout that every tensor core takes.
struct Gemm {
    cuda::Format format;
    std::int64_t m, n, k;
    const void* a;
    const void* b;
    void* d;
};

// The library has no such GEMM for this GPU. It may say so only once the routine runs.
struct GemmLacking : ProbeFailure {
    explicit GemmLacking(const std::string& reason) : ProbeFailure(Cause::library_missing, reason) {}
};

struct Routine {
    std::string name;
    Work run;
};

// Complex, forward, out of place.
struct Transforms {
    cuda::Format format;
    int length, count;
    void* in;
    void* out;
};

// For one thread at a time. What it returns must not outlive it.
class Device {
public:
    virtual ~Device() = default;

    virtual std::int64_t free_bytes() = 0;
    // Null if there is no room.
    virtual std::shared_ptr<void> allocate(std::int64_t bytes) = 0;
    // Pinned while the result lives.
    virtual std::shared_ptr<void> pin(std::span<std::byte> host_memory) = 0;
    // Whether this GPU can now read and write the other's memory.
    virtual bool reach(const DeviceInfo& peer) = 0;

    // These only queue: on the main lane, unless one is named.
    virtual void launch(const cuda::Kernel& kernel, std::int64_t blocks) = 0;
    virtual void clear(void* memory, std::int64_t bytes) = 0;
    virtual void copy(void* to, const void* from, std::int64_t bytes, StreamId stream_id) = 0;
    // Makes the other lane wait for what is now queued on this one.
    virtual void hand_over(StreamId stream_id) = 0;
    // The library's best guesses, in its order.
    virtual std::vector<Routine> plan(const Gemm& gemm, int most) = 0;
    virtual Work plan(const Transforms& transforms) = 0;
    // The lane's cudaStream_t, with this GPU made current.
    virtual void* stream(StreamId stream_id) = 0;

    // Until the main lane is empty.
    virtual void wait() = 0;
    // Seconds by the GPU's own clock, until both lanes have done `work` that often. Work must have run once
    // before it is held back: loading a kernel waits for the GPU.
    virtual double timed(int count, const Work& work, Start start) = 0;
};

// Those that CUDA shows this process.
std::vector<DeviceInfo> list_devices();
std::unique_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace assay::suite
