#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "suite/layer.h"

namespace assay::suite {

// Throws ProbeFailure unless `result` is success. Only errors that hardware alone can cause blame the GPU.
void check_cuda(cudaError_t result, const char* call, const std::string& gpu = "");

// `make` is given the place for a handle, which `destroy` gets when the last copy of the result goes.
template <class Handle, class Result, class Make>
std::shared_ptr<std::remove_pointer_t<Handle>> make_handle(Result (*destroy)(Handle), const Make& make) {
    Handle handle = nullptr;
    make(&handle);
    return {handle, destroy};
}

}  // namespace assay::suite
