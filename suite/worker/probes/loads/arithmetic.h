#pragma once

#include "kernels/cpu/kernels.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/team.h"

namespace assay::suite {

// Multiply-adds in registers, each batch checked against its exact sum.
class ArithmeticLoad {
public:
    // Tries each kernel of that data type on the whole team and keeps the fastest, which is not always the
    // widest. Returns nothing if this CPU has no such kernel.
    static std::optional<ArithmeticLoad> best(const Bench& bench, Team& team, Arithmetic arithmetic);
    // The widest FP64 kernel, chosen without a trial.
    static ArithmeticLoad widest(const Bench& bench, Team& team);

    const char* name() const { return kernel_.name; }
    // Operations per second of each member: a multiplication and an addition count as two.
    std::vector<double> rates(const Members& members, double seconds) const;
    // Cycles per second of each member, measured in short intervals between batches.
    std::vector<double> clocks(const Members& members, double seconds) const;

private:
    ArithmeticLoad(const Bench& bench, Team& team, const PeakKernel& kernel);
    double batch(std::size_t member) const;

    Team* team_;
    PeakKernel kernel_;
    std::int64_t rounds_;
};

}  // namespace assay::suite
