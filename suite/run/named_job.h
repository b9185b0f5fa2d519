#pragma once

#include "report/record/output_file.h"
#include "suite/run/measure_loop.h"

namespace assay::suite {

struct NamedJobResults {
    std::vector<Measurement> measurements;
    std::vector<OutputFile> files;
};

// Runs a step that has a recipe: writes its inputs, has `run` time its command, and reads what it wrote.
NamedJobResults run_named_job(const Step& step, const RunStep& run);

// "melt", or in a group "melt on 2 hosts".
std::string job_title(const Step& step);
// The programs and files that such a step needs, and this machine lacks.
std::vector<std::string> missing_for_job(const Step& step);

}  // namespace assay::suite
