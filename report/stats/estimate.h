#pragma once

#include <span>

#include "report/record/measurement.h"

namespace assay::report {

// Fewer samples cannot bound a median at 95%.
inline constexpr std::size_t fewest_samples = 6;

// Interpolates between ranks. `samples` must not be empty.
double quantile(std::span<const double> samples, double fraction);
double median(std::span<const double> samples);
// Estimates the standard deviation from the median absolute deviation (MAD), so outliers do not affect it.
double robust_deviation(std::span<const double> samples);

// The median's 95% interval, from order statistics: it assumes no distribution, as timings are skewed.
std::optional<Interval> median_interval(std::span<const double> samples);
// Whether both ends of that interval lie within `precision`, a fraction, of the median.
bool is_precise(std::span<const double> samples, double precision);

// Sets a measurement's value, interval and noise flag from its samples.
void summarize(Measurement& measurement, double precision);

struct Ratio {
    double value = 0;
    Interval interval;
};
// The geometric mean of two or more paired ratios, with Student's 95% interval.
Ratio paired_ratio(std::span<const double> ratios);

}  // namespace assay::report
