#pragma once

#include "report/record/machine.h"
#include "suite/layer.h"

// A user's regular expression, whose one group finds a number in a job's output.
namespace assay::suite {

MaybeText problem_in_pattern(const std::string& pattern);

// The number of each line that matches. Throws InputError if the group holds anything else; that message quotes
// the output.
std::vector<double> numbers_matching(const std::string& pattern, const std::string& output);

}  // namespace assay::suite
