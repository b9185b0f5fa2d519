#pragma once

#include "suite/worker/harness/bench.h"

namespace assay::suite {

// The processes of an NCCL job: one on each host, with a thread for each of its GPUs. This base class is the
// single-host case, which needs no MPI. With several hosts, every call except `count`, `index` and `leave` is
// collective.
class Hosts {
public:
    virtual ~Hosts() = default;
    virtual int count() const { return 1; }
    virtual int index() const { return 0; }
    virtual double most(double value) const { return value; }
    // Broadcasts the first host's bytes.
    virtual void share(std::span<char> /*bytes*/) const {}
    // If `step` throws ProbeFailure on any host, this throws it on all.
    virtual void together(const std::function<void()>& step) const { step(); }
    virtual std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const {
        return assay::suite::sample(budget, take);
    }
    // Ends this process from any thread, after its failure has been recorded. mpirun then ends the processes on
    // the other hosts.
    [[noreturn]] virtual void leave(Bench& bench, const ProbeFailure& /*failure*/) const {
        bench.finish();
        std::_Exit(0);
    }
};

// There are two implementations, one for a single host and one over MPI. Each NCCL worker links one of them.
void on_hosts(Bench& bench, const std::function<void(const Hosts&)>& body);

}  // namespace assay::suite
