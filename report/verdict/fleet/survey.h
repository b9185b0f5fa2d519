#pragma once

#include "report/record/fleet.h"

namespace assay::report {

// Sets baselines from a fleet's results, as the built-in ones are set from published results.
class BaselineSurvey {
public:
    void add(const Report& report);
    // A baselines file from the nodes that have only warnings or no-baseline findings in `fleet`. Throws
    // InputError if there are too few of them.
    std::string text(const FleetReport& fleet) const;

private:
    struct Results {
        Baseline named;
        std::map<std::string, Interval> by_run;  // The lowest and the best.
    };
    std::map<std::string, Results> results_;
};

}  // namespace assay::report
