#pragma once

#include "report/record/measurement.h"

namespace assay::report {

// The detail that names the hosts or the disk of a run. Where runs of one result differ in it, it becomes their
// subject.
inline constexpr const char* ran_on = "ran_on";

// Gathers the runs of each result into its samples, as they are read.
class ImportedRuns {
public:
    // `run` has one sample, or none if it failed. Throws InputError past the limit on results.
    void add(Measurement run, const std::string& file);
    std::vector<Measurement> finish();

private:
    std::vector<Measurement> results_;
    std::map<std::string, std::size_t> places_;
    std::vector<double> slowest_;  // Each result's slowest run, as a rate.
};

}  // namespace assay::report
