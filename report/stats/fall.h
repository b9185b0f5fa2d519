#pragma once

#include <optional>
#include <span>

// Rates over time, which a drive's cache or a volume's burst credit raises for a while.
namespace assay::report {

// Where the rate drops below `share` of what it was, and stays there for the last quarter of the series or
// more.
std::optional<std::size_t> find_fall(std::span<const double> rates, double share);

// The steady-state test of SNIA's Performance Test Specification, over five equal parts of the series: their
// range is within 20% of their mean, and their least-squares line changes by at most 10% of it.
bool is_steady(std::span<const double> rates);

}  // namespace assay::report
