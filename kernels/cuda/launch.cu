#include "kernels/cuda/launch.h"

namespace assay::kernels::cuda {

template <class Body>
__global__ void __launch_bounds__(block_threads) run(const Body body) {
    body(blockIdx.x * block_threads + threadIdx.x, gridDim.x * block_threads);
}

// The timeout is one or two seconds, depending on the GPU's clock. See `launch_gate` for why it is needed.
__global__ void gate(const volatile int* open) {
    const long long start = clock64();
    while (*open == 0 && clock64() - start < 2'000'000'000) {
    }
}

namespace {

struct Launcher {
    unsigned blocks;
    cudaStream_t stream;

    template <class Body>
    cudaError_t operator()(Body body) const {
        void* arguments[]{&body};
        return cudaLaunchKernel(reinterpret_cast<const void*>(&run<Body>), dim3(blocks), dim3(block_threads),
                                arguments, 0, stream);
    }
};

}  // namespace

cudaError_t launch(const Kernel& kernel, unsigned blocks, cudaStream_t stream) {
    return std::visit(Launcher{blocks, stream}, kernel);
}

cudaError_t launch_gate(const volatile int* open, cudaStream_t stream) {
    void* arguments[]{&open};
    return cudaLaunchKernel(reinterpret_cast<const void*>(&gate), dim3(1), dim3(1), arguments, 0, stream);
}

}  // namespace assay::kernels::cuda
