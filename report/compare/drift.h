#pragma once

#include "report/compare/compare.h"

// How results vary from run to run, and whether a difference exceeds that. Every spread here is the standard
// deviation of a logarithm.
namespace assay::report {

// What one run's result is taken to vary by, until an offer's own runs show more.
double drift_of_one_run(const Measurement& result, const Report& report);
// Blends that with what the runs varied by.
double drift_among(const std::vector<double>& values, double of_one_run);

bool within_noise(const RankingEntry& one, const RankingEntry& other, const std::string& unit);
// Of each of two that tie. Nothing if they are too close for any number of runs to part them.
std::optional<int> runs_to_settle(const RankingEntry& one, const RankingEntry& other, const std::string& unit);

}  // namespace assay::report
