#include "report/stats/estimate.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace assay::report {
namespace {

std::vector<double> sorted_copy(std::span<const double> samples) {
    std::vector<double> sorted(samples.begin(), samples.end());
    std::sort(sorted.begin(), sorted.end());
    return sorted;
}

// The largest k for which P(Binomial(n, 1/2) < k) <= 2.5%.
std::size_t lower_rank(std::size_t n) {
    double log_term = -static_cast<double>(n) * std::numbers::ln2;
    double tail = std::exp(log_term);
    std::size_t k = 0;
    while (tail <= 0.025) {
        log_term += std::log(static_cast<double>(n - k) / static_cast<double>(k + 1));
        tail += std::exp(log_term);
        ++k;
    }
    return k;
}

double student_t(std::size_t freedom) {
    constexpr std::array table{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228};
    if (freedom <= table.size()) return table.at(freedom - 1);
    const auto n = static_cast<double>(freedom);
    return 1.96 + 2.372 / n + 2.823 / (n * n);  // Fisher's expansion.
}

}  // namespace

double quantile(std::span<const double> samples, double fraction) {
    if (samples.empty()) throw std::invalid_argument("a quantile of no samples");
    const std::vector<double> sorted = sorted_copy(samples);
    const double rank = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(rank);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], rank - std::floor(rank));
}

double median(std::span<const double> samples) { return quantile(samples, 0.5); }

double robust_deviation(std::span<const double> samples) {
    const double middle = median(samples);
    std::vector<double> distances(samples.size());
    std::ranges::transform(samples, distances.begin(), [&](double value) { return std::abs(value - middle); });
    return 1.4826 * median(distances);
}

std::optional<Interval> median_interval(std::span<const double> samples) {
    const std::size_t rank = lower_rank(samples.size());
    if (rank == 0) return std::nullopt;
    const std::vector<double> sorted = sorted_copy(samples);
    return Interval{sorted[rank - 1], sorted[sorted.size() - rank]};
}

bool is_precise(std::span<const double> samples, double precision) {
    const auto interval = median_interval(samples);
    if (!interval) return false;
    const double middle = median(samples);
    return std::max(middle - interval->low, interval->high - middle) <= precision * std::abs(middle);
}

void summarize(Measurement& measurement, double precision) {
    const double middle = median(measurement.samples);
    const auto interval = median_interval(measurement.samples);
    measurement.value = middle;
    measurement.interval = interval;
    if (measurement.unit == Unit::ratio && interval) {
        // A ratio is often near zero, where a relative target means nothing.
        measurement.noisy = std::max(middle - interval->low, interval->high - middle) > precision;
    } else {
        // A single sample is a count over the whole probe, which has no spread to judge.
        measurement.noisy = measurement.samples.size() > 1 && !is_precise(measurement.samples, precision);
    }
}

Ratio paired_ratio(std::span<const double> ratios) {
    if (ratios.size() < 2) throw std::invalid_argument("an interval needs two ratios");
    const auto n = static_cast<double>(ratios.size());
    double mean = 0;
    for (const double ratio : ratios) mean += std::log(ratio) / n;
    double variance = 0;
    for (const double ratio : ratios) variance += std::pow(std::log(ratio) - mean, 2) / (n - 1);
    const double margin = student_t(ratios.size() - 1) * std::sqrt(variance / n);
    return {std::exp(mean), {std::exp(mean - margin), std::exp(mean + margin)}};
}

}  // namespace assay::report
