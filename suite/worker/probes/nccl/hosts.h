#pragma once

#include "suite/worker/harness/bench.h"

namespace assay::suite {

// The processes of an NCCL job: one on each host, with a thread for each of its GPUs. This class is the host
// alone, which needs no MPI. Between hosts every call but the first two and the last is collective.
class Hosts {
public:
    virtual ~Hosts() = default;
    virtual int count() const { return 1; }
    virtual int index() const { return 0; }
    virtual double most(double value) const { return value; }
    // Gives every host the bytes of the first.
    virtual void share(std::span<char> /*bytes*/) const {}
    // If `step` throws ProbeFailure on any host, this throws it on all.
    virtual void together(const std::function<void()>& step) const { step(); }
    virtual std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const {
        return assay::suite::sample(budget, take);
    }
    // Ends this process from any thread, once its failure is recorded. Other hosts' are ended for it.
    [[noreturn]] virtual void leave(Bench& bench, const ProbeFailure& /*failure*/) const {
        bench.finish();
        std::_Exit(0);
    }
};

// Each of the two NCCL workers links its own.
void on_hosts(Bench& bench, const std::function<void(const Hosts&)>& body);

}  // namespace assay::suite
