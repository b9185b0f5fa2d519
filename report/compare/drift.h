#pragma once

#include "report/compare/compare.h"

// How results vary from run to run, and whether a difference exceeds that. Every spread here is the standard
// deviation of a logarithm.
namespace assay::report {

// The assumed variation of one run's result, before the offer's own runs are taken into account.
double drift_of_one_run(const Measurement& result, const Report& report);
// Combines that assumption with the variation observed between the runs.
double drift_among(const std::vector<double>& values, double of_one_run);

bool within_noise(const RankingEntry& one, const RankingEntry& other, const std::string& unit);
// The extra runs of each of two tied offers that would separate them. Nothing if they are too close for that.
std::optional<int> runs_to_break_tie(const RankingEntry& one, const RankingEntry& other,
                                     const std::string& unit);

}  // namespace assay::report
