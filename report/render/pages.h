#pragma once

#include "report/compare/compare.h"
#include "report/cost/breakeven.h"
#include "report/cost/job_cost.h"
#include "report/cost/own.h"
#include "report/render/page.h"

// The results of `assay compare` and `assay cost`, for people.
namespace assay::report {

// Without `all`, the tables hold only the headline results.
Page comparison_page(const OfferComparison& comparison, bool all);

using TextSink = std::function<void(const std::string&)>;
void write_comparison_csv(const OfferComparison& comparison, const TextSink& write);
void write_comparison_json(const OfferComparison& comparison, const TextSink& write);
// Indented, and only ASCII, because a terminal acts on some control characters that JSON does not escape.
std::string terminal_json(const Json& json);

Page cost_page(const JobCosts& costs, const std::string& currency);
Page cost_page(const BreakEven& result, const std::string& currency);
Page cost_page(const Commitment& plan, const std::string& currency);
Page cost_page(const Ownership& result, const std::string& currency);

// What the pages share.
std::string ranked_result_name(const std::string& probe, const std::string& metric, const Scalars& params);
std::string percent_of(double share);
// To the cent, or to three digits if that is more precise.
std::string money_text(double value);
// A number for a CSV file, with every digit.
std::string exact(const std::optional<double>& number);

}  // namespace assay::report
