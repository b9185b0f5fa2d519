#pragma once

#include <array>

#include "suite/worker/probes/gpu_context/device.h"
#include "tests/gpu/fake_machine.h"

namespace assay::suite {

// A tiny GPU. It runs the real kernels on the host, and its clock is a model, so a test knows every true rate.
// Like a real one it does nothing until it is waited for, which shows up a probe that forgets to wait.
class SimulatedDevice final : public Device {
public:
    SimulatedDevice(FakeGpu gpu, DeviceInfo info);

    std::int64_t free_bytes() override { return free_; }
    std::shared_ptr<void> allocate(std::int64_t bytes) override;
    std::shared_ptr<void> pin(std::span<std::byte> memory) override;
    bool reach(const DeviceInfo& peer) override;
    void launch(const cuda::Kernel& kernel, std::int64_t blocks) override;
    void clear(void* memory, std::int64_t bytes) override;
    void copy(void* to, const void* from, std::int64_t bytes, StreamId stream_id) override;
    void hand_over(StreamId stream_id) override;
    std::vector<Routine> plan(const Gemm& gemm, int most) override;
    Work plan(const Transforms& transforms) override;
    void* stream(StreamId /*stream_id*/) override { return this; }
    void wait() override;
    double timed(int count, const Work& work, Start start) override;

    void queue(StreamId stream_id, double seconds, Work work);
    const FakeGpu& gpu() const { return gpu_; }
    // If this is the GPU that returns wrong values.
    void spoil(void* byte) const;

private:
    bool owns(const void* memory) const;
    void decay(const cuda::Invert& sweep) const;

    FakeGpu gpu_;
    DeviceInfo info_;
    std::string fault_;
    std::int64_t free_;
    std::vector<Work> queued_;
    unsigned products_ = 0;
    unsigned wrong_product_, wrong_copy_, copies_ = 0;  // Counted from 1.
    double last_written_ = 0;
    bool last_was_product_ = false;
    std::array<double, 2> clocks_{};
};

// What cuBLASLt and cuFFT would write.
std::vector<std::byte> exact_product(const Gemm& gemm);
void exact_transforms(const Transforms& transforms);

}  // namespace assay::suite
