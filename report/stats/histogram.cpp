#include "report/stats/histogram.h"

#include <cmath>

namespace assay::report {

void Histogram::add(double seconds, std::int64_t times) {
    int exponent = 0;
    const double mantissa = std::frexp(std::max(seconds, std::ldexp(1.0, least_exponent)), &exponent);
    const int bin = (exponent - 1 - least_exponent) * bins_per_octave +
                    static_cast<int>((mantissa * 2 - 1) * bins_per_octave);
    bins_[std::min(static_cast<std::size_t>(bin), bins_.size() - 1)] += times;
    count_ += times;
    max_ = std::max(max_, seconds);
}

void Histogram::merge(const Histogram& other) {
    for (std::size_t bin = 0; bin < bins_.size(); ++bin) bins_[bin] += other.bins_[bin];
    count_ += other.count_;
    max_ = std::max(max_, other.max_);
}

double Histogram::percentile(double fraction) const {
    const double rank = std::max(1.0, std::ceil(fraction * static_cast<double>(count_)));
    std::int64_t seen = 0;
    for (int bin = 0; bin < bins_per_octave * octaves; ++bin) {
        seen += bins_[static_cast<std::size_t>(bin)];
        if (static_cast<double>(seen) < rank) continue;
        const double middle = 1 + (bin % bins_per_octave + 0.5) / bins_per_octave;
        return std::min(max_, std::ldexp(middle, bin / bins_per_octave + least_exponent));
    }
    return max_;
}

Percentiles Histogram::percentiles() const {
    return {count_, percentile(0.5), percentile(0.99), percentile(0.999), max_};
}

}  // namespace assay::report
