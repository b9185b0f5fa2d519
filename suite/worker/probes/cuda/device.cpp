// Implements Device with the CUDA runtime.
#include <atomic>

#include "kernels/cuda/launch.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/cuda/handles.h"
#include "suite/worker/probes/cuda/libraries.h"

namespace assay::suite {
namespace {

// The gate opens after this many calls of the work. A stream's launch queue is limited: if it filled up, the
// host would block and could not open the gate.
constexpr int most_gated_calls = 32;

// cudaErrorContained: an uncorrectable error that affected only one process. Older toolkits lack the name.
constexpr int contained_error = 226;

Cause cause_of(cudaError_t result) {
    if (static_cast<int>(result) == contained_error) return Cause::device_error;
    switch (result) {
        case cudaErrorECCUncorrectable:
        case cudaErrorNvlinkUncorrectable: return Cause::device_error;
        case cudaErrorInsufficientDriver:
        case cudaErrorStubLibrary:
        case cudaErrorSystemDriverMismatch:
        case cudaErrorCompatNotSupportedOnDevice:
        case cudaErrorUnsupportedPtxVersion: return Cause::driver_missing;
        case cudaErrorNoDevice: return Cause::device_absent;
        case cudaErrorNoKernelImageForDevice: return Cause::not_built;
        case cudaErrorMemoryAllocation:
        case cudaErrorDevicesUnavailable: return Cause::resources;
        case cudaErrorSystemNotReady:
        case cudaErrorInvalidDevice: return Cause::misconfigured;
        default: return Cause::internal;
    }
}

class CudaDevice final : public Device {
public:
    explicit CudaDevice(DeviceInfo info) : info_(std::move(info)) {
        select();
        for (auto& stream : streams_) {
            stream = make_handle(cudaStreamDestroy, [&](auto* made) {
                check(cudaStreamCreateWithFlags(made, cudaStreamNonBlocking), "cudaStreamCreate");
            });
        }
        start_ = new_event(cudaEventDefault);
        stop_ = new_event(cudaEventDefault);
        mark_ = new_event(cudaEventDisableTiming);
        gate_ = make_handle(cudaFreeHost, [&](void** made) {
            check(cudaHostAlloc(made, sizeof(int), cudaHostAllocMapped), "cudaHostAlloc");
        });
        check(cudaHostGetDevicePointer(&gate_on_device_, gate_.get(), 0), "cudaHostGetDevicePointer");
    }

    std::int64_t free_bytes() override {
        select();
        std::size_t free = 0;
        std::size_t total = 0;
        check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
        return static_cast<std::int64_t>(free);
    }

    std::shared_ptr<void> allocate(std::int64_t bytes) override {
        select();
        void* memory = nullptr;
        if (!tolerate(cudaMalloc(&memory, bytes), cudaErrorMemoryAllocation, "cudaMalloc")) return nullptr;
        return {memory, cudaFree};
    }

    std::shared_ptr<void> pin(std::span<std::byte> memory) override {
        select();
        check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable), "cudaHostRegister");
        return {memory.data(), cudaHostUnregister};
    }

    bool reach(const DeviceInfo& peer) override {
        select();
        int can = 0;
        check(cudaDeviceCanAccessPeer(&can, info_.ordinal, peer.ordinal), "cudaDeviceCanAccessPeer");
        if (can == 0) return false;
        const cudaError_t result = cudaDeviceEnablePeerAccess(peer.ordinal, 0);
        if (result == cudaErrorTooManyPeers) return tolerate(result, result, "");
        tolerate(result, cudaErrorPeerAccessAlreadyEnabled, "cudaDeviceEnablePeerAccess");
        return true;
    }

    void launch(const cuda::Kernel& kernel, std::int64_t blocks) override {
        check(cuda::launch(kernel, static_cast<unsigned>(blocks), queue(StreamId::main)), "cudaLaunchKernel");
    }

    void clear(void* memory, std::int64_t bytes) override {
        check(cudaMemsetAsync(memory, 0, bytes, queue(StreamId::main)), "cudaMemsetAsync");
    }

    void copy(void* to, const void* from, std::int64_t bytes, StreamId stream_id) override {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue(stream_id)), "cudaMemcpyAsync");
    }

    // A wait refers to the event's most recent record at the time of the call, so one event can be reused.
    void hand_over(StreamId stream_id) override {
        record(mark_, stream_id);
        check(cudaStreamWaitEvent(queue(stream_id == StreamId::main ? StreamId::side : StreamId::main),
                                  mark_.get(), 0),
              "cudaStreamWaitEvent");
    }

    std::vector<Routine> plan(const Gemm& gemm, int most) override {
        select();
        if (!blas_) blas_.emplace(*this);
        return blas_->plan(gemm, most);
    }

    Work plan(const Transforms& transforms) override {
        select();
        return plan_transforms(*this, transforms);
    }

    void* stream(StreamId stream_id) override { return queue(stream_id); }

    void wait() override { check(cudaStreamSynchronize(queue(StreamId::main)), "cudaStreamSynchronize"); }

    // The side stream waits for the start event, and the stop event waits for the side stream, so the two
    // events enclose the work on both streams. kernels/cuda/launch.h explains the gate.
    double timed(int count, const Work& work, Start start) override {
        const auto set_gate = [&](int open) {
            std::atomic_thread_fence(std::memory_order_seq_cst);
            *static_cast<volatile int*>(gate_.get()) = open;
        };
        if (start == Start::when_queued) {
            set_gate(0);
            check(cuda::launch_gate(static_cast<int*>(gate_on_device_), queue(StreamId::main)),
                  "cudaLaunchKernel");
        }
        record(start_, StreamId::main);
        hand_over(StreamId::main);
        for (int done = 0; done < count; ++done) {
            if (done == most_gated_calls) set_gate(1);
            work();
        }
        hand_over(StreamId::side);
        record(stop_, StreamId::main);
        set_gate(1);
        check(cudaEventSynchronize(stop_.get()), "cudaEventSynchronize");
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "cudaEventElapsedTime");
        return milliseconds / 1e3;
    }

private:
    using Event = std::shared_ptr<CUevent_st>;

    void check(cudaError_t result, const char* call) const { check_cuda(result, call, info_.uuid); }
    // Returns whether the call succeeded. Clears a `harmless` error, because the runtime stores the last error
    // and a library would mistake it for its own.
    bool tolerate(cudaError_t result, cudaError_t harmless, const char* call) const {
        if (result != harmless) check(result, call);
        if (result == harmless) cudaGetLastError();
        return result == cudaSuccess;
    }
    void select() const { check(cudaSetDevice(info_.ordinal), "cudaSetDevice"); }
    cudaStream_t queue(StreamId stream_id) const {
        select();
        return streams_.at(static_cast<std::size_t>(stream_id)).get();
    }
    Event new_event(unsigned flags) const {
        return make_handle(cudaEventDestroy, [&](auto* made) {
            check(cudaEventCreateWithFlags(made, flags), "cudaEventCreate");
        });
    }
    void record(const Event& event, StreamId stream_id) const {
        check(cudaEventRecord(event.get(), queue(stream_id)), "cudaEventRecord");
    }

    DeviceInfo info_;
    std::array<std::shared_ptr<CUstream_st>, 2> streams_;
    Event start_, stop_, mark_;
    std::shared_ptr<void> gate_;
    void* gate_on_device_ = nullptr;
    std::optional<Blas> blas_;
};

// Formats the UUID as NVML does.
std::string uuid_text(const cudaUUID_t& uuid) {
    std::string text = "GPU";
    for (int i = 0; i < 16; ++i) {
        const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
    }
    return text;
}

}  // namespace

void check_cuda(cudaError_t result, const char* call, const std::string& gpu) {
    if (result == cudaSuccess) return;
    const char* hint = "";
    if (result == cudaErrorSystemNotReady) hint = "; its NVSwitches need Fabric Manager, which is not running";
    if (result == cudaErrorInsufficientDriver) hint = "; NVIDIA's driver is absent, or older than this CUDA";
    throw ProbeFailure(cause_of(result),
                       fmt::format("{}: {} (CUDA error {}){}", call, cudaGetErrorString(result),
                                   static_cast<int>(result), hint),
                       gpu);
}

std::vector<DeviceInfo> list_devices() {
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorNoDevice) return {};
    check_cuda(result, "cudaGetDeviceCount");
    std::vector<DeviceInfo> devices;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        cudaDeviceProp found{};
        check_cuda(cudaGetDeviceProperties(&found, ordinal), "cudaGetDeviceProperties");
        devices.push_back({.ordinal = ordinal,
                           .uuid = uuid_text(found.uuid),
                           .address = fmt::format("{:04x}:{:02x}:{:02x}.0", found.pciDomainID, found.pciBusID,
                                                  found.pciDeviceID),
                           .processors = found.multiProcessorCount,
                           .capability = found.major * 10 + found.minor,
                           .memory_bytes = static_cast<std::int64_t>(found.totalGlobalMem),
                           .cache_bytes = found.l2CacheSize,
                           .shares_host_memory = found.integrated != 0});
    }
    return devices;
}

std::unique_ptr<Device> open_device(const DeviceInfo& info) { return std::make_unique<CudaDevice>(info); }

}  // namespace assay::suite
