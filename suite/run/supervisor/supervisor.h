#pragma once

#include <functional>
#include <set>

#include "suite/run/supervisor/gpu_watch.h"
#include "suite/run/supervisor/host_messages.h"
#include "suite/run/supervisor/interrupts.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// A FIFO rather than a pipe, because mpirun passes no descriptor on to its ranks.
Descriptor open_channel(const fs::path& path);

// What the leader holds open for each host while they all run at once.
inline constexpr std::size_t descriptors_per_job = 4;

// Starts workers, enforces their deadlines and collects their output. A faulty worker affects only its own job.
class Supervisor {
public:
    Supervisor(Interrupts& interrupts, std::function<void()> tick);

    // Runs the jobs at the same time.
    std::vector<Measurement> run(const std::vector<Job>& jobs);

    using HostListener = std::function<void(const std::string& host, HostMessage message)>;
    // Sends the requests at the same time, each through an mpirun of its own, and passes on what the hosts say
    // as it arrives, and then `Done`, however the request ended. Returns a record for each host: how long it
    // took, or why it failed.
    std::vector<Measurement> ask(const std::vector<HostRequest>& requests, const Group& group,
                                 const HostListener& listener);
    // As if a signal had come, but for this supervisor's jobs alone. Any thread may call it.
    void stop() { stopped_ = true; }
    bool is_stopping() const { return interrupts_.requested() || stopped_; }
    GpuWatch& gpus() { return gpus_; }
    double seconds_with_workers() const { return busy_seconds_; }

private:
    // `requests` is empty, or has one for each job.
    std::vector<Measurement> supervise(const std::vector<Job>& jobs, const std::vector<HostRequest>& requests,
                                       const HostListener& listener);
    std::optional<Measurement> obstacle(const Job& job, const std::optional<HostRequest>& request) const;

    Interrupts& interrupts_;
    std::function<void()> tick_;
    std::set<std::string> hung_disks_;
    bool has_xla_hung_ = false;
    GpuWatch gpus_;
    double busy_seconds_ = 0;
    std::atomic<bool> stopped_ = false;
};

}  // namespace assay::suite
