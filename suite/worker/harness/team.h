#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "suite/worker/protocol/job.h"

namespace assay::suite {

// Pins the calling thread. Throws ProbeFailure.
void pin_to(const std::vector<Cpu>& cpus);

// Indices into a team's CPUs.
using Members = std::vector<std::size_t>;

// One thread pinned to each CPU. The caller sleeps while they work.
class Team {
public:
    explicit Team(std::vector<Cpu> cpus);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    std::size_t size() const { return cpus_.size(); }
    const Cpu& cpu(std::size_t member) const { return cpus_[member]; }
    Members where(const std::function<bool(const Cpu&)>& test) const;
    Members everyone() const;

    // Runs `task` on those members in parallel, waits for them, and rethrows the first exception.
    void run(const Members& members, const std::function<void(std::size_t)>& task);

    // The members start together, and each calls `chunk` repeatedly for `seconds`. `chunk` returns the amount
    // of work that it did. Returns the work per second of every member of the team, or 0 for those not in
    // `members`. Running for a fixed time rather than a fixed amount of work keeps the fast cores loaded as
    // long as the slow ones.
    std::vector<double> rates(const Members& members, double seconds,
                              const std::function<double(std::size_t)>& chunk);

private:
    void serve(std::size_t member);
    void stop();

    std::vector<Cpu> cpus_;
    std::mutex mutex_;
    std::vector<std::condition_variable> called_;
    std::condition_variable finished_;
    std::vector<bool> has_task_;
    const std::function<void(std::size_t)>* task_ = nullptr;
    std::size_t busy_ = 0;
    std::atomic<std::uint64_t> tasks_given_ = 0;
    bool stopping_ = false;
    std::exception_ptr error_;
    std::vector<std::thread> threads_;
};

double total(const std::vector<double>& rates);

}  // namespace assay::suite
