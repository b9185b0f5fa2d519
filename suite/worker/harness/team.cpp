#include "suite/worker/harness/team.h"

#include <sched.h>

#include <atomic>
#include <numeric>

#include "suite/worker/harness/bench.h"

namespace assay::suite {

void pin_to(const std::vector<Cpu>& cpus) {
    // One cpu_set_t ends at CPU 1,023.
    std::vector<cpu_set_t> mask(
        static_cast<std::size_t>(std::ranges::max(cpus, {}, &Cpu::id).id) / CPU_SETSIZE + 1);
    const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
    for (const Cpu& cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu.id), bytes, mask.data());
    if (sched_setaffinity(0, bytes, mask.data()) == 0) return;
    const std::string why = last_error().message();
    throw ProbeFailure(Cause::permission, fmt::format("cannot run on CPU {}: {}", cpus.front().id, why));
}

Team::Team(std::vector<Cpu> cpus) : cpus_(std::move(cpus)), called_(size()), has_task_(size()) {
    try {
        for (std::size_t member = 0; member < size(); ++member)
            threads_.emplace_back(&Team::serve, this, member);
        run(everyone(), [this](std::size_t member) { pin_to({cpus_[member]}); });
    } catch (const std::system_error& error) {
        stop();
        throw ProbeFailure(Cause::resources, fmt::format("cannot start {} threads: {}", size(), error.what()));
    } catch (...) {
        stop();
        throw;
    }
}

Team::~Team() { stop(); }

void Team::stop() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    for (auto& call : called_) call.notify_one();
    for (std::thread& thread : threads_) thread.join();
}

void Team::serve(std::size_t member) {
    // A batch thread does not preempt the caller, which has yet to wake the others.
    const sched_param ordinary{};
    sched_setscheduler(0, SCHED_BATCH, &ordinary);
    std::unique_lock lock(mutex_);
    while (true) {
        called_[member].wait(lock, [&] { return stopping_ || has_task_[member]; });
        if (stopping_) return;
        lock.unlock();
        std::exception_ptr error;
        try {
            (*task_)(member);
        } catch (...) {
            error = std::current_exception();
        }
        lock.lock();
        if (!error_) error_ = error;
        has_task_[member] = false;
        if (--busy_ == 0) finished_.notify_one();
        const std::uint64_t finished = tasks_given_;
        lock.unlock();
        // Spin briefly before sleeping. If a vCPU idles between samples, the hypervisor reschedules it, often
        // next to the vCPU that woke it.
        for (const double end = now() + 0.005; tasks_given_ == finished && now() < end;) sched_yield();
        lock.lock();
    }
}

Members Team::where(const std::function<bool(const Cpu&)>& test) const {
    Members members;
    for (std::size_t member = 0; member < size(); ++member) {
        if (test(cpus_[member])) members.push_back(member);
    }
    return members;
}

Members Team::everyone() const {
    return where([](const Cpu& /*cpu*/) { return true; });
}

void Team::run(const Members& members, const std::function<void(std::size_t)>& task) {
    std::unique_lock lock(mutex_);
    task_ = &task;
    busy_ = members.size();
    for (const std::size_t member : members) has_task_[member] = true;
    lock.unlock();
    ++tasks_given_;
    for (const std::size_t member : members) called_[member].notify_one();
    lock.lock();
    finished_.wait(lock, [this] { return busy_ == 0; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

std::vector<double> Team::rates(const Members& members, double seconds,
                                const std::function<double(std::size_t)>& chunk) {
    std::vector<double> results(size());
    std::atomic<std::size_t> not_ready = members.size();
    std::atomic<double> start_time = 0;
    run(members, [&](std::size_t member) {
        if (--not_ready == 0) start_time = now();
        while (start_time == 0) continue;
        const double start = start_time;
        double work = 0;
        double elapsed = 0;
        do {
            work += chunk(member);
            elapsed = now() - start;
        } while (elapsed < seconds);
        results[member] = work / elapsed;
    });
    return results;
}

double total(const std::vector<double>& rates) { return std::accumulate(rates.begin(), rates.end(), 0.0); }

}  // namespace assay::suite
