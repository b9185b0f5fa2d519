#pragma once

#include <set>

#include "suite/plan/passes.h"

namespace assay::suite {

// Gathers the passes of one phase into a report's measurements. A headline result gets a sample from each.
class PassResults {
public:
    PassResults(std::vector<Measurement>& measurements, Phase phase)
        : measurements_(measurements), phase_(phase) {}

    // Tells a short pass what the full one chose. False if it is not worth running.
    bool prepare(Pass& pass);
    void add(const Pass& pass, const std::vector<Measurement>& results);
    void finish(double precision);

private:
    struct Headline {
        std::optional<std::size_t> place;  // Of the full pass's result.
        bool is_repeated = false;
        std::vector<double> values;  // Of each pass, in the order in which they ran.
        std::vector<Measurement> disturbed;
    };
    void finish(Headline& headline, double precision);

    std::vector<Measurement>& measurements_;
    Phase phase_;
    std::map<std::tuple<std::size_t, std::string, std::string>, Headline>
        headlines_;  // By step, subject and metric.
    std::set<std::size_t> given_up_;
};

}  // namespace assay::suite
