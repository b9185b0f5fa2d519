#pragma once

#include <functional>
#include <thread>

#include "report/base/error.h"
#include "suite/run/supervisor/interrupts.h"
#include "suite/worker/protocol/messages.h"

namespace assay::suite {

// Reports one host's status to the group's leader, from inside the rank that mpirun started there.
class HostAgent {
public:
    explicit HostAgent(std::string host) : host_(std::move(host)) {}

    // Runs `work` with a private folder, out of reach of mpirun's daemon, and tells the leader if it fails.
    ExitCode serve(const std::function<ExitCode(const fs::path& folder)>& work);
    void say(HostStatus status, const std::string& reason = {}, int signal = 0) const;
    // Says that the host is alive every three seconds, until the thread is destroyed.
    std::jthread start_heartbeat() const;
    Interrupts& interrupts() { return interrupts_; }

private:
    std::string host_;
    Interrupts interrupts_;
};

}  // namespace assay::suite
