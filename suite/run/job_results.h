#pragma once

#include "suite/plan/job_recipe.h"

// Gives a named job's results the form that `report/record/application.h` describes.
namespace assay::suite {

// Replaces the rate that the worker took from the wall time by what the output of each run says. No line of
// that output reaches the results: what is wrong with it goes to standard error.
void read_rates(std::vector<Measurement>& results, const JobRecipe& recipe, const Job& job,
                const std::vector<std::string>& outputs);

// Says in each result, failed ones included, which job it belongs to and how many hosts that ran on.
void name_job_results(std::vector<Measurement>& results, const JobRecipe& recipe, const Job& job);

// For each job that ran on several numbers of hosts in that phase: its rate for each host, as a share of that
// on the fewest hosts.
std::vector<Measurement> scaling_efficiencies(const std::vector<Measurement>& results, Phase phase,
                                              double precision);

}  // namespace assay::suite
