#pragma once

#include <future>
#include <thread>

#include "suite/layer.h"

namespace assay::suite {

// Runs `work` on a thread that nobody joins: a read of a dead device may never return, and the future of
// std::async would wait for it. So `work` must own all that it uses.
template <class Work>
auto detached(Work work) {
    std::packaged_task task(std::move(work));
    auto result = task.get_future();
    std::thread(std::move(task)).detach();
    return result;
}

}  // namespace assay::suite
