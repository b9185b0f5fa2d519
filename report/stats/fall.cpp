#include "report/stats/fall.h"

#include <cmath>
#include <numeric>

#include "report/stats/estimate.h"

namespace assay::report {
namespace {

double mean_of(std::span<const double> values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace

std::optional<std::size_t> find_fall(std::span<const double> rates, double share) {
    const std::size_t least_after = std::max<std::size_t>(3, rates.size() / 4);
    if (rates.size() <= least_after) return std::nullopt;
    // The split into two levels that leaves the least squared error.
    std::size_t split = 0;
    double best = 0;
    for (std::size_t at = 1; at + least_after <= rates.size(); ++at) {
        const double drop = mean_of(rates.first(at)) - mean_of(rates.subspan(at));
        const double gain = drop * std::abs(drop) * static_cast<double>(at * (rates.size() - at));
        if (gain <= best) continue;
        best = gain;
        split = at;
    }
    if (split == 0) return std::nullopt;
    const auto before = rates.first(split);
    const auto after = rates.subspan(split);
    // A disk that stalls from time to time keeps returning to its first rate, which is not a lasting drop.
    const bool stays_down = quantile(after, 0.9) < std::sqrt(share) * median(before);
    return stays_down && mean_of(after) < share * median(before) ? std::optional(split) : std::nullopt;
}

bool is_steady(std::span<const double> rates) {
    constexpr std::size_t rounds = 5;
    const std::size_t each = rates.size() / rounds;
    if (each == 0) return false;
    std::array<double, rounds> means{};
    double slope = 0;
    for (std::size_t i = 0; i < rounds; ++i) {
        means.at(i) = mean_of(rates.last(rounds * each).subspan(i * each, each));
        slope += (static_cast<double>(i) - 2) * means.at(i) / 10;
    }
    const auto [least, most] = std::ranges::minmax(means);
    return least > 0 && most - least <= 0.2 * mean_of(means) && std::abs(4 * slope) <= 0.1 * mean_of(means);
}

}  // namespace assay::report
