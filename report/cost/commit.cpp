#include "report/cost/commit.h"

#include <algorithm>
#include <cmath>

namespace assay::report {
namespace {

// The cost of committing to `gpus` GPUs at this rate, with the rest bought on demand. Their work need not equal
// a whole number of on-demand GPUs.
CommitMode commit_to(double gpus, const Rate& rate, const DurationCurve& curve, double on_demand) {
    const double work = gpus * rate.speed;
    const auto level = static_cast<int>(work + 1e-9);
    const double unmet = std::lerp(curve.above(level), curve.above(level + 1), std::max(0.0, work - level));
    const double cost = rate.per_hour * gpus * curve.hours() + on_demand * unmet;
    CommitMode mode{.name = rate.name,
                    .level = level,
                    .cost = cost,
                    .rate = rate.per_hour,
                    .speed = rate.speed,
                    .gpus = static_cast<int>(std::ceil(gpus - 1e-9)),
                    .break_even_utilization = rate.for_equal_work() / on_demand,
                    .utilization = gpus == 0 ? 0 : (curve.above(0) - unmet) / (work * curve.hours()),
                    .saving = on_demand * curve.above(0) - cost,
                    .term_hours = rate.term_hours,
                    .outlasts_demand = curve.hours() < 0.99 * rate.term_hours.value_or(0)};
    if (rate.node_gpus) mode.nodes = static_cast<int>(std::lround(gpus / *rate.node_gpus));
    if (rate.term_hours) mode.contract_value = mode.gpus * rate.per_hour * *rate.term_hours;
    return mode;
}

CommitMode best_commitment(const Rate& rate, const DurationCurve& curve, double on_demand) {
    const double gpus = curve.best_level(rate.for_equal_work(), on_demand) / rate.speed;
    if (!rate.node_gpus) return commit_to(gpus, rate, curve, on_demand);
    // The cost falls up to the best level and rises after it, so the best whole number is on one side or the
    // other.
    const double fewer = std::floor(gpus / *rate.node_gpus + 1e-9) * *rate.node_gpus;
    return std::ranges::min(commit_to(fewer, rate, curve, on_demand),
                            commit_to(fewer + *rate.node_gpus, rate, curve, on_demand), {}, &CommitMode::cost);
}

}  // namespace

DurationCurve::DurationCurve(std::span<const Stretch> stretches, double from, double to) {
    // First the hours in which each GPU is the last one in use, whole or in part; then sums from the top.
    std::vector<double> last_in_use;
    const auto is_over = [&](const Stretch& stretch) { return stretch.start + stretch.hours <= from; };
    for (auto s = std::ranges::partition_point(stretches, is_over); s != stretches.end() && s->start < to;
         ++s) {
        const double hours =
            s->hours - std::max(0.0, from - s->start) - std::max(0.0, s->start + s->hours - to);
        hours_ += hours;
        const auto top = static_cast<std::size_t>(std::ceil(s->gpus));
        if (top == 0) continue;
        if (top > needed_.size()) {
            needed_.resize(top);
            last_in_use.resize(top);
        }
        last_in_use[top - 1] += hours;
        needed_[top - 1] += hours * (s->gpus - static_cast<double>(top - 1));
    }
    above_.resize(needed_.size());
    double higher_in_use = 0;
    double unmet = 0;
    for (std::size_t i = needed_.size(); i-- > 0;) {
        needed_[i] += higher_in_use;
        higher_in_use += last_in_use[i];
        unmet += needed_[i];
        above_[i] = unmet;
    }
}

int DurationCurve::best_level(double rate, double saving) const {
    // A GPU that exactly breaks even is taken, and rounding must not decide otherwise.
    const auto pays = [&](double needed) { return needed * saving >= rate * hours_ * (1 - 1e-12); };
    return static_cast<int>(std::ranges::partition_point(needed_, pays) - needed_.begin());
}

Commitment plan_commitment(std::span<const Stretch> demand, double on_demand, const std::vector<Rate>& rates) {
    const DurationCurve curve(demand);
    const auto [least, peak] = std::ranges::minmax(demand, {}, &Stretch::gpus);
    Commitment plan{.gpu_hours = curve.above(0),
                    .hours = curve.hours(),
                    .mean_gpus = curve.above(0) / curve.hours(),
                    .least_gpus = least.gpus,
                    .peak_gpus = peak.gpus,
                    .on_demand_rate = on_demand,
                    .on_demand_cost = on_demand * curve.above(0)};
    double best_saving = 0;
    for (const Rate& rate : rates) {
        const CommitMode& mode = plan.modes.emplace_back(best_commitment(rate, curve, on_demand));
        if (mode.outlasts_demand || mode.saving <= best_saving) continue;
        best_saving = mode.saving;
        plan.best = mode.name;
    }
    const std::int64_t points = std::min(curve.top(), 500);
    for (std::int64_t point = 1; point <= points; ++point) {
        const auto gpu = static_cast<int>(point * curve.top() / points);
        plan.curve.push_back({gpu, curve.hours_needed(gpu) / curve.hours()});
    }
    return plan;
}

}  // namespace assay::report
