#pragma once

#include "report/decide/decision.h"
#include "report/render/page.h"

// The result of `assay decide`, for whoever pays. `beside` is the folder that links start from.
namespace assay::report {

// Without `all`, the lists are cut so that it prints on two pages.
Page decision_page(const BuyingDecision& decision, const fs::path& beside, bool all);
// The bytes of an .xlsx file, whose totals are formulas.
std::string decision_workbook(const BuyingDecision& decision, const fs::path& beside);

// The recommendation, its cost and its runner-up, in a sentence each.
std::vector<std::string> decision_sentences(const BuyingDecision& decision);
std::string turning_point_text(const TurningPoint& point, const std::string& currency);
// "acme g8 and bolt c2"
std::string purchase_name(const Purchase& purchase);
// In whole units of currency, unless it is small.
std::string sum_text(double amount);
// To the cent, or to four digits where that says more.
std::string node_price_text(double price);
// "12%", or "0.4%" for a small share.
std::string share_text(double share);
// The page of the report in that folder, or else the file that holds the report.
std::string path_to_report(const std::string& folder, const fs::path& beside);

}  // namespace assay::report
