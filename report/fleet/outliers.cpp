#include "report/fleet/outliers.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/record/text.h"
#include "report/stats/estimate.h"
#include "report/verdict/comparison.h"

namespace assay {
namespace {

struct Limits {
    double shortfall;  // As a share of the median.
    double score;      // In robust standard deviations.
};

// Good processors and memory agree within a few percent. Disks, networks and latencies differ far more.
Limits limits_for(Severity severity, bool steady) {
    if (severity == Severity::reject) return {steady ? 0.07 : 0.25, 6};
    return {steady ? 0.035 : 0.125, 3.5};
}

// What a subject is, as far as its like goes. Nothing for one that is not compared.
MaybeText part_of(const Measurement& m, const Inventory& inventory) {
    if (contains(m.subject, ">")) return std::nullopt;
    for (const Gpu& gpu : inventory.gpus) {
        if (gpu.subject() == m.subject) return gpu.model.value_or(gpu.device_id);
    }
    for (const Disk& disk : inventory.disks) {
        if (m.probe.starts_with("disk.") && disk_subject(disk, inventory) == m.subject)
            return disk.model.value_or("disk");
    }
    if (!m.headline || m.probe.starts_with("disk.")) return std::nullopt;
    return m.subject == whole_node ? "" : m.subject;
}

// A figure that was slow once, and was measured again, counts as it then was.
const Measurement& last_try(const Measurement& first, const Report& report) {
    const Measurement* last = &first;
    for (const Measurement& again : report.retests) {
        if (again.measured() && std::tie(again.probe, again.metric, again.subject, again.params) ==
                                    std::tie(first.probe, first.metric, first.subject, first.params))
            last = &again;
    }
    return *last;
}

}  // namespace

std::uint32_t Outliers::number_of(const std::string& name) {
    const auto [place, is_new] = numbers_.emplace(name, names_.size());
    if (is_new) names_.push_back(name);
    return place->second;
}

void Outliers::add(const std::string& kind, const std::string& node, const Report& report) {
    const Phase phase = report.final_phase();
    const bool cpus_excused = cpu_excuse(report, Quiet::assumed).has_value();
    for (const Measurement& first : report.measurements) {
        const Measurement& m = last_try(first, report);
        // Jitter and shares have long tails on good machines. A sweep's small sizes are left to its headline.
        const bool comparable = m.measured() && first.phase == phase && !m.doubtful() &&
                                m.unit != Unit::ratio && *m.value > 0 && !m.probe.starts_with("system.") &&
                                (m.headline || !m.params.contains("bytes"));
        const MaybeText part = comparable ? part_of(m, report.inventory) : std::nullopt;
        if (!part) continue;
        std::string figure = m.probe + " " + m.metric;
        for (const std::string& detail : {to_text(m.params), *part})
            figure += detail.empty() ? "" : ", " + detail;
        Series& series =
            series_[fmt::format("{}\n{}\n{} {} {}", kind, figure, m.method, name_of(phase), report.run.tune)];
        if (series.points.empty()) {
            const bool computes =
                m.probe.starts_with("cpu.") || m.probe.starts_with("memory.") || m.probe.starts_with("gpu.");
            const bool on_metal =
                report.node.platform.kind == PlatformKind::bare_metal || m.probe.starts_with("gpu.");
            series = {kind,      figure, m.unit, m.better, computes && on_metal && m.better == Better::higher,
                      m.headline};
        }
        const Interval interval = interval_or_range(m);
        const bool excused = is_gpu_probe(m.probe) ? gpu_excuse(report, m.subject).has_value() : cpus_excused;
        series.points.push_back({static_cast<float>(*m.value), static_cast<float>(interval.low),
                                 static_cast<float>(interval.high), number_of(node), number_of(m.subject),
                                 excused});
    }
}

bool Outliers::Series::has_enough_nodes() const {
    std::set<std::uint32_t> nodes;
    return std::ranges::any_of(points, [&](const Point& point) {
        nodes.insert(point.node);
        return nodes.size() >= fewest_like_nodes;
    });
}

std::size_t Outliers::nodes_compared() const {
    std::vector<bool> compared(names_.size());
    for (const auto& [key, series] : series_) {
        if (!series.has_enough_nodes()) continue;
        for (const Point& point : series.points) compared[point.node] = true;
    }
    return std::ranges::count(compared, true);
}

void Outliers::judge(const Series& series, FindingsByNode& findings) const {
    if (!series.has_enough_nodes()) return;
    std::vector<double> values(series.points.size());
    std::ranges::transform(series.points, values.begin(), &Point::value);
    const double middle = median(values);
    // Few values can agree by luck, and then understate the spread.
    const double deviation = robust_deviation(values) / middle * (1 + 8 / static_cast<double>(values.size()));
    const bool higher = series.better == Better::higher;
    const auto shortfall = [&](double value) { return higher ? 1 - value / middle : value / middle - 1; };
    const auto exceeds = [&](double value, Severity severity) {
        const Limits limits = limits_for(severity, series.steady);
        return shortfall(value) >= std::max(limits.shortfall, limits.score * deviation);
    };
    // Where half the nodes are slow, the median and its deviation hide them.
    const double upper = quantile(values, 0.75);
    for (const Point& point : series.points) {
        if (series.steady && point.value < 0.86 * upper && !exceeds(point.value, Severity::reject)) {
            findings[names_[point.node]].push_back(
                {"outlier", Severity::incomplete, names_[point.subject],
                 fmt::format("{} is {}; a quarter of its like reach {}", series.figure,
                             scaled(point.value, series.unit), scaled(upper, series.unit)),
                 "Compare its firmware settings and cooling with the faster nodes'.", Yardstick::siblings});
            continue;
        }
        if (!exceeds(point.value, Severity::warning)) continue;
        Finding finding{"outlier",
                        Severity::warning,
                        names_[point.subject],
                        fmt::format("{} is {}: {:.1f}% worse than the median, {}, of {} like it", series.figure,
                                    scaled(point.value, series.unit), 100 * shortfall(point.value),
                                    scaled(middle, series.unit), values.size()),
                        "Measure this node again; compare its firmware settings and cooling with the others'.",
                        Yardstick::siblings};
        if (exceeds(point.value, Severity::reject)) {
            // Its own samples must rule out that it is merely unlucky.
            const bool certain = !point.excused && exceeds(higher ? point.high : point.low, Severity::warning);
            finding.severity = certain ? Severity::reject : Severity::incomplete;
            if (certain)
                finding.remedy =
                    "Compare its firmware settings and cooling with the others', or return it with this "
                    "report.";
        }
        findings[names_[point.node]].push_back(finding);
    }
}

void Outliers::find(FindingsByNode& findings) const {
    for (const auto& [key, series] : series_) judge(series, findings);
}

std::vector<Spread> Outliers::spreads() const {
    constexpr int bins = 24;
    std::vector<Spread> spreads;
    for (const auto& [key, series] : series_) {
        if (!series.headline || series.points.size() < 2) continue;
        std::vector<double> values(series.points.size());
        std::ranges::transform(series.points, values.begin(), &Point::value);
        const auto [low, high] = std::ranges::minmax(values);
        Spread spread{series.kind,
                      series.figure,
                      series.unit,
                      median(values),
                      robust_deviation(values) / median(values),
                      low,
                      high,
                      std::vector<int>(bins)};
        for (const double value : values)
            ++spread
                  .counts[high > low ? std::min(bins - 1, static_cast<int>((value - low) / (high - low) * bins))
                                     : 0];
        spreads.push_back(std::move(spread));
    }
    return spreads;
}

}  // namespace assay
