#pragma once

#include "report/record/measurement.h"

namespace assay::report {

// Durations in 64 bins to each power of two, so a percentile is within 0.8% of the true one.
// Adding allocates nothing, so it is safe inside a timed loop.
class Histogram {
public:
    void add(double seconds, std::int64_t times = 1);
    void merge(const Histogram& other);
    std::int64_t count() const { return count_; }
    double percentile(double fraction) const;
    Percentiles percentiles() const;

private:
    static constexpr int bins_per_octave = 64;
    static constexpr int least_exponent = -36;  // 15 ps
    static constexpr int octaves = 46;          // to 17 minutes

    std::vector<std::int64_t> bins_ = std::vector<std::int64_t>(std::size_t{bins_per_octave} * octaves);
    std::int64_t count_ = 0;
    double max_ = 0;
};

}  // namespace assay::report
