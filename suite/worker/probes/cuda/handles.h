#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "suite/layer.h"

namespace assay::suite {

// Throws ProbeFailure unless `result` is success. Only errors that nothing but hardware can cause count as GPU
// faults.
void check_cuda(cudaError_t result, const char* call, const std::string& gpu = "");

// Wraps a C handle in a shared_ptr. `make` writes the handle through its argument, and `destroy` is the
// deleter.
template <class Handle, class Result, class Make>
std::shared_ptr<std::remove_pointer_t<Handle>> make_handle(Result (*destroy)(Handle), const Make& make) {
    Handle handle = nullptr;
    make(&handle);
    return {handle, destroy};
}

}  // namespace assay::suite
