#pragma once

#include <atomic>
#include <csignal>

#include "report/base/files.h"
#include "suite/layer.h"

namespace assay::suite {

// While this lives, SIGINT, SIGTERM and SIGHUP ask for an orderly stop: settings are restored, and a report
// is still written. Threads that start later may share it.
class Interrupts {
public:
    Interrupts();
    Interrupts(const Interrupts&) = delete;
    Interrupts& operator=(const Interrupts&) = delete;
    ~Interrupts();

    bool requested();
    // As if a signal had come.
    void request() { requested_ = true; }
    int descriptor() const { return signals_.get(); }

private:
    sigset_t previous_{};
    Descriptor signals_;
    std::atomic<bool> requested_ = false;
};

}  // namespace assay::suite
