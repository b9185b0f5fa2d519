#include "suite/worker/harness/saturation.h"

#include <algorithm>

#include "report/stats/estimate.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {
namespace {

constexpr double plateau_margin = 1.03;
constexpr double clear_gain = 1.1;
constexpr std::size_t most_repeats = 3;

struct LoadLevel {
    std::size_t count;
    std::vector<double> rates;

    // Above the median, as a disturbance lowers a rate more often than it raises one.
    double rate() const { return rates.empty() ? 0 : quantile(rates, 0.75); }
};

// Chooses the next level to try, among those around the start of the plateau: the lowest untried level, or else
// the one with the fewest trials (the highest, on a tie).
LoadLevel& next_level(std::vector<LoadLevel>& levels) {
    const double best = std::ranges::max_element(levels, {}, &LoadLevel::rate)->rate();
    std::size_t knee = 0;
    while (levels[knee].rate() * plateau_margin < best) ++knee;
    LoadLevel* next = &levels[knee == 0 ? 0 : knee - 1];
    for (LoadLevel& level : std::span(next, &levels[std::min(knee + 2, levels.size() - 1)] + 1)) {
        if (level.rates.empty()) return level;
        if (level.rates.size() <= next->rates.size()) next = &level;
    }
    return *next;
}

}  // namespace

Saturation saturate(const LoadSearch& search, const std::function<double(std::size_t)>& rate) {
    if (search.first >= search.most || search.trials < 2) return {search.most};
    std::vector<LoadLevel> levels;
    for (std::size_t count = std::max<std::size_t>(search.first, 1); count < search.most; count *= 2)
        levels.push_back({count});
    levels.push_back({search.most});
    levels = spread(levels, search.trials);

    for (std::size_t trial = 0; trial < search.trials; ++trial) {
        LoadLevel& level = next_level(levels);
        if (level.rates.size() == most_repeats) break;
        level.rates.push_back(rate(level.count));
    }
    const auto best = std::ranges::max_element(levels, {}, &LoadLevel::rate);
    return {best->count, best->count == search.most && best != levels.begin() &&
                             best->rate() >= clear_gain * std::prev(best)->rate()};
}

}  // namespace assay::suite
