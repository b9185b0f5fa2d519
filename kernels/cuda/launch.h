#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/kernels.h"

namespace assay::kernels::cuda {

cudaError_t launch(const Kernel& kernel, unsigned blocks, cudaStream_t stream);

// Launches the gate: a one-thread kernel that blocks `stream` by spinning until the host sets `*open` to
// non-zero.
//
// Purpose. A short kernel can finish before the host has launched the next one. The GPU then idles between
// them, and the time between two events measures the host's launch rate. Work that is queued behind the gate
// runs back to back once the gate opens.
//
// Usage. `open` is the device address of mapped, pinned host memory. Device::timed does this:
//
//     flag = 0;
//     launch_gate(flag_on_device, stream);
//     cudaEventRecord(start, stream);  // After the gate, so the wait is not timed.
//     ... queue the work ...
//     cudaEventRecord(stop, stream);
//     flag = 1;
//     cudaEventSynchronize(stop);
//
// Caveats. If the host waits for the GPU while the gate is closed, each waits for the other. That happens when:
// - the work synchronizes, explicitly or inside a library;
// - a kernel runs for the first time, because loading it waits for the GPU. Run the work once without the gate;
// - the stream's launch queue is full, which blocks the next launch. Open the gate before that point;
// - CUDA_LAUNCH_BLOCKING is set, which makes every launch synchronous.
//
// To break such a deadlock, the gate opens by itself after one or two seconds. This is not reported as an
// error, and the measured time may then include launch gaps.
cudaError_t launch_gate(const volatile int* open, cudaStream_t stream);

}  // namespace assay::kernels::cuda
