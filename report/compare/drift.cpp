#include "report/compare/drift.h"

#include <cmath>

#include "report/catalog/probes.h"

namespace assay::report {
namespace {

// Differences this small are ties, whatever the runs.
constexpr double least_difference = 0.02;
constexpr double least_without_interval = 0.05;
constexpr double least_share = 0.002;
constexpr double normal_95 = 1.96;

struct UsualDrift {
    Family family;
    double shared;
    double bare_metal;
};

// docs/performance.md gives their source. The last entry is for every other family.
constexpr std::array drifts{UsualDrift{Family::gpu, 0.03, 0.02},  UsualDrift{Family::cpu, 0.10, 0.02},
                            UsualDrift{Family::job, 0.10, 0.03},  UsualDrift{Family::memory, 0.16, 0.03},
                            UsualDrift{Family::disk, 0.16, 0.06}, UsualDrift{Family::fs, 0.25, 0.15},
                            UsualDrift{Family::nccl, 0.06, 0.03}, UsualDrift{Family::rdma, 0.10, 0.03},
                            UsualDrift{Family::xla, 0.06, 0.03},  UsualDrift{Family::other, 0.35, 0.06}};

bool is_too_close(const RankingEntry& one, const RankingEntry& other, const std::string& unit) {
    const double distance = std::abs(one.value - other.value);
    const double least = one.interval && other.interval ? least_difference : least_without_interval;
    return distance <= least * std::max(one.value, other.value) || (unit == "ratio" && distance <= least_share);
}

bool can_be_told_apart(const RankingEntry& one, const RankingEntry& other, int more_runs) {
    const auto variance = [&](const RankingEntry& e) { return e.drift * e.drift / (e.runs + more_runs); };
    return std::abs(std::log(one.value / other.value)) > normal_95 * std::sqrt(variance(one) + variance(other));
}

}  // namespace

double drift_of_one_run(const Measurement& result, const Report& report) {
    const UsualDrift& drift =
        *std::ranges::find(drifts.begin(), drifts.end() - 1, family_of(result.probe), &UsualDrift::family);
    // Several passes average out the placement of a process's memory, and brief activity on the host.
    const double left_by_passes = number_in(result.details, "passes") >= 6 ? 2.0 / 3 : 1;
    const double usual = report.node.platform.kind == PlatformKind::bare_metal ? drift.bare_metal
                                                                               : drift.shared * left_by_passes;
    if (!result.interval || result.interval->low <= 0) return usual;
    // The range of six passes is about 2.5 standard deviations, and their median varies by half a deviation.
    constexpr double widths = 5;
    return std::max(usual, std::log(result.interval->high / result.interval->low) / widths);
}

double drift_among(const std::vector<double>& values, double of_one_run) {
    // A few runs can agree by chance, so the assumed drift has the weight of three more runs.
    constexpr double weight = 3;
    if (std::ranges::min(values) <= 0) return of_one_run;
    const auto count = static_cast<double>(values.size());
    double mean = 0;
    for (const double value : values) mean += std::log(value) / count;
    double squares = weight * of_one_run * of_one_run;
    for (const double value : values) squares += std::pow(std::log(value) - mean, 2);
    return std::sqrt(squares / (weight + count - 1));
}

bool within_noise(const RankingEntry& one, const RankingEntry& other, const std::string& unit) {
    if (is_too_close(one, other, unit)) return true;
    if (unit != "ratio") return !can_be_told_apart(one, other, 0);
    // A share may be zero, and has no logarithm.
    const Interval ours = one.interval.value_or(Interval{one.value, one.value});
    const Interval theirs = other.interval.value_or(Interval{other.value, other.value});
    return ours.low <= theirs.high && theirs.low <= ours.high;
}

std::optional<int> runs_to_break_tie(const RankingEntry& one, const RankingEntry& other,
                                     const std::string& unit) {
    if (unit == "ratio" || is_too_close(one, other, unit)) return std::nullopt;
    int runs = 1;
    while (!can_be_told_apart(one, other, runs)) runs += std::max(1, runs / 10);
    return runs;
}

}  // namespace assay::report
