#pragma once

#include "suite/harness/bench.h"

namespace assay {

// The MPI world of one probe, each rank pinned to a CPU of its own.
class Ranks {
public:
    // In the process that the supervisor started, this becomes mpirun, which starts the same job once for each
    // CPU. In those, it runs `body`. Only rank 0 speaks to the supervisor, and only it returns.
    static void launch(Bench& bench, const std::vector<Cpu>& cpus, const std::function<void(Ranks&)>& body);

    int rank() const { return rank_; }
    int size() const { return size_; }

    // All of these are collective. Rank 0 decides, so that no rank stops a loop before another.
    double agree(double value) const;
    // The longest time that any rank took for `work`, which all start together.
    double timed(const std::function<void()>& work) const;
    // If any rank has a failure, every rank throws it.
    void check(const std::optional<ProbeFailure>& failure) const;
    std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const;
    // How often `work(count)` must repeat to fill `seconds`.
    int calibrate(double seconds, const std::function<void(int)>& work) const;
    void emit(Measurement measurement) const;

private:
    Ranks(Bench& bench, const std::vector<Cpu>& cpus);

    Bench& bench_;
    int rank_ = 0;
    int size_ = 0;
};

// One CPU on each of at most `most` cores, spread over the machine; threads, if there is only one core.
std::vector<Cpu> rank_cpus(const Bench& bench, std::size_t most);

}  // namespace assay
