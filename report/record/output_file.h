#pragma once

#include "report/record/measurement.h"

namespace assay::report {

// Two values agree if they differ by no more than `absolute`, or by no more than that share of the larger.
struct Tolerance {
    double relative = 0;
    double absolute = 0;
    ASSAY_FIELDS(relative, absolute)
};

// What a report keeps of a file that a job wrote, to show whether two platforms computed the same thing.
struct OutputFile {
    std::string job;
    std::string digest;  // Of the job's commands and inputs.
    std::string file;    // Without its folder.
    int hosts = 1;
    Phase phase = Phase::delivered;
    std::string sha256;
    std::optional<Tolerance> tolerance;  // Without one, the bytes must be the same.
    std::vector<double> values;          // The file's numbers, where there is a tolerance.
    ASSAY_FIELDS(job, digest, file, hosts, phase, sha256, tolerance, values)
};

}  // namespace assay::report
