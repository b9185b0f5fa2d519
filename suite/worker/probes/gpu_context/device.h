#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/cuda/kernels.h"
#include "suite/worker/harness/bench.h"

// The interface between the probes and a GPU. suite/worker/probes/cuda implements it, and the tests link a
// simulation instead. Every call can throw ProbeFailure.
namespace assay::suite {

struct DeviceInfo {
    int ordinal = 0;  // CUDA's device number, which is valid only in this process.
    std::string uuid;
    std::string address;
    int processors = 0;
    int capability = 0;  // 90 for 9.0.
    std::int64_t memory_bytes = 0;
    std::int64_t cache_bytes = 0;
    bool shares_host_memory = false;
};

// Two CUDA streams, whose work may overlap.
enum class StreamId { main, side };

// When timed work starts on the GPU. `when_queued` blocks the GPU with a gate kernel while the host queues the
// work, so that the time does not depend on how fast the host launches. Such work must have run once before,
// and must not wait for the GPU: see `launch_gate` in kernels/cuda/launch.h. `at_once` uses no gate.
enum class Start { when_queued, at_once };

// Queues something on the GPU.
using Work = std::function<void()>;

// D = transpose(A) * B, column-major: the layout that all tensor cores support.
struct Gemm {
    cuda::Format format;
    std::int64_t m, n, k;
    const void* a;
    const void* b;
    void* d;
};

// The library does not support this GEMM on this GPU. It may report that only when the routine runs.
struct GemmUnsupported : ProbeFailure {
    explicit GemmUnsupported(const std::string& reason) : ProbeFailure(Cause::library_missing, reason) {}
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

// Not thread-safe. Objects that it returns must not outlive it.
class Device {
public:
    virtual ~Device() = default;

    virtual std::int64_t free_bytes() = 0;
    // Returns null if there is not enough memory.
    virtual std::shared_ptr<void> allocate(std::int64_t bytes) = 0;
    // Pinned while the result lives.
    virtual std::shared_ptr<void> pin(std::span<std::byte> host_memory) = 0;
    // Enables peer access, and returns whether this GPU can read and write the peer's memory.
    virtual bool reach(const DeviceInfo& peer) = 0;

    // These calls are asynchronous. They use the main stream unless a stream is given.
    virtual void launch(const cuda::Kernel& kernel, std::int64_t blocks) = 0;
    virtual void clear(void* memory, std::int64_t bytes) = 0;
    virtual void copy(void* to, const void* from, std::int64_t bytes, StreamId stream_id) = 0;
    // Makes the other stream wait for the work that is queued on this one so far.
    virtual void hand_over(StreamId stream_id) = 0;
    // Up to `most` algorithms that the library suggests, in its order of preference.
    virtual std::vector<Routine> plan(const Gemm& gemm, int most) = 0;
    virtual Work plan(const Transforms& transforms) = 0;
    // Makes this GPU current, and returns the stream's cudaStream_t.
    virtual void* stream(StreamId stream_id) = 0;

    // Waits until the main stream is idle.
    virtual void wait() = 0;
    // Queues `work` `count` times, and returns the seconds until both streams have finished, by the GPU's own
    // timer.
    virtual double timed(int count, const Work& work, Start start) = 0;
};

// The GPUs that are visible to this process.
std::vector<DeviceInfo> list_devices();
std::unique_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace assay::suite
