#include "report/verdict/fleet/outliers.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/comparison.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

struct Limits {
    double shortfall;  // As a fraction of the usual value.
    double score;      // In robust standard deviations.
};

// Healthy processors and memory agree within a few percent. Disks, networks and latencies differ far more.
Limits limits_for(Severity severity, bool steady) {
    if (severity == Severity::reject) return {steady ? 0.07 : 0.25, 6};
    return {steady ? 0.035 : 0.125, 3.5};
}

bool runs_on_a_device(const std::string& probe) {
    return family_of(probe) == Family::gpu || probe == probes::xla_gemm ||
           probe == probes::xla_memory_bandwidth;
}

// The name under which a subject is compared across nodes, such as a GPU's model. Nothing if it is not
// compared.
MaybeText part_of(const Measurement& m, const Inventory& inventory) {
    if (Subject(m.subject).is(SubjectKind::pair)) return std::nullopt;
    for (const Gpu& gpu : inventory.gpus) {
        if (gpu.subject() == m.subject) return gpu_model_name(gpu);
    }
    for (const Disk& disk : inventory.disks) {
        if (family_of(m.probe) == Family::disk && disk_subject(disk, inventory) == m.subject)
            return disk.model.value_or("disk");
    }
    if (!m.headline || family_of(m.probe) == Family::disk) return std::nullopt;
    return m.subject == whole_node ? "" : m.subject;
}

// The middle of three attempts, or the better of two, and whether the measurement was repeated.
std::pair<const Measurement*, bool> middle_attempt(const Measurement& first, const Report& report) {
    std::vector<const Measurement*> attempts{&first};
    for (const Measurement& again : report.retests) {
        if (again.measured() && !again.doubtful() &&
            std::tie(again.probe, again.metric, again.subject, again.params) ==
                std::tie(first.probe, first.metric, first.subject, first.params))
            attempts.push_back(&again);
    }
    std::ranges::sort(attempts, {}, [](const Measurement* m) {
        return m->value.value_or(0) * (m->better == Better::higher ? 1 : -1);
    });
    return {attempts[attempts.size() / 2], attempts.size() > 1};
}

// Estimates the standard deviation from the lower quartile of all pairwise distances (Rousseeuw and Croux's
// Qn). However many nodes are slow, a quarter of the pairs lie within one cluster.
double deviation_within_clusters(const std::vector<double>& sorted) {
    const std::size_t quartile = (sorted.size() * (sorted.size() - 1) / 2 + 3) / 4;
    double low = 0, high = sorted.back() - sorted.front();
    for (int step = 0; step < 30; ++step) {
        const double distance = (low + high) / 2;
        std::size_t pairs = 0;
        for (std::size_t first = 0, last = 0; last < sorted.size(); ++last) {
            while (sorted[last] - sorted[first] > distance) ++first;
            pairs += last - first;
        }
        (pairs >= quartile ? high : low) = distance;
    }
    return 2.22 * high;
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
        const auto [attempt, repeated] = middle_attempt(first, report);
        const Measurement& m = *attempt;
        // Jitter and ratios have long tails even on healthy machines. Of a sweep over sizes, only the headline
        // result is compared.
        const bool comparable = m.measured() && first.phase == phase && !m.doubtful() &&
                                m.unit != Unit::ratio && *m.value > 0 && family_of(m.probe) != Family::system &&
                                (m.headline || !m.params.contains("bytes"));
        const MaybeText part = comparable ? part_of(m, report.inventory) : std::nullopt;
        if (!part) continue;
        std::string title = m.probe + " " + m.metric;
        for (const std::string& detail : {to_text(m.params), *part})
            title += detail.empty() ? "" : ", " + detail;
        Series& series =
            series_[fmt::format("{}\n{}\n{} {} {}", kind, title, m.method, name_of(phase), report.run.tune)];
        if (series.probe.empty()) {
            const bool on_device = runs_on_a_device(m.probe);
            const bool computes =
                family_of(m.probe) == Family::cpu || family_of(m.probe) == Family::memory || on_device;
            const bool on_metal = report.node.platform.kind == PlatformKind::bare_metal || on_device;
            series = {kind,       title,     m.unit, m.better, computes && m.better == Better::higher,
                      m.headline, !on_metal, m.probe};
        }
        const Interval interval = interval_or_range(m);
        const bool excused = is_gpu_probe(m.probe) || uses_xla(m.probe)
                                 ? gpu_excuse(report, m.subject).has_value()
                                 : cpus_excused;
        series.points.push_back({static_cast<float>(*m.value), static_cast<float>(interval.low),
                                 static_cast<float>(interval.high), number_of(node), number_of(m.subject),
                                 excused, repeated});
    }
}

// The node's next results get a new number.
void Outliers::forget(const std::string& node) {
    if (const auto entry = numbers_.extract(node)) forgotten_.insert(entry.mapped());
}

void Outliers::end_round() {
    for (auto& [key, series] : series_) {
        std::erase_if(series.points, [&](const Point& point) { return forgotten_.contains(point.node); });
        if (series.has_enough_nodes()) series.most_points = std::max(series.most_points, series.points.size());
    }
    forgotten_.clear();
}

std::map<std::string, std::set<std::string>> Outliers::measured_apart() const {
    std::map<std::pair<std::string, std::string>, std::size_t> most;
    for (const auto& [key, series] : series_) {
        std::size_t& points = most[{series.kind, series.title}];
        points = std::max(points, series.most_points);
    }
    std::map<std::string, std::set<std::string>> apart;
    for (const auto& [key, series] : series_) {
        const std::size_t usual = most.at({series.kind, series.title});
        if (usual == series.most_points || (2 * series.points.size() > usual && series.has_enough_nodes()))
            continue;
        for (const Point& point : series.points) apart[names_[point.node]].insert(series.probe);
    }
    return apart;
}

bool Outliers::Series::has_enough_nodes() const {
    std::set<std::uint32_t> nodes;
    return std::ranges::any_of(points, [&](const Point& point) {
        nodes.insert(point.node);
        return nodes.size() >= fewest_identical_nodes;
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

void Outliers::judge(const Series& series, FindingsByNode& findings, std::vector<Suspect>& suspects) const {
    if (!series.has_enough_nodes()) return;
    std::vector<double> values(series.points.size());
    std::ranges::transform(series.points, values.begin(), &Point::value);
    std::ranges::sort(values);
    const bool higher = series.better == Better::higher;
    // If most nodes are slow, the median is slow too, so the best value also serves as a reference. The best 1
    // in 64 are ignored, as they may be flukes.
    const std::size_t flukes = values.size() / 64;
    const double best = values[higher ? values.size() - 1 - flukes : flukes];
    // Slow nodes still widen the spread up to twofold, so it is estimated again without them.
    double deviation = deviation_within_clusters(values);
    std::vector<double> near_best = values;
    std::erase_if(near_best, [&](double value) { return std::abs(value - best) > 5 * deviation; });
    if (near_best.size() >= fewest_identical_nodes) deviation = deviation_within_clusters(near_best);
    const double usual = higher ? std::max(median(values), best - 2 * deviation)
                                : std::min(median(values), best + 2 * deviation);
    // A small number of values can agree by chance, which understates the spread.
    const double spread = deviation * (1 + 8 / static_cast<double>(values.size()));
    const auto shortfall = [&](double value) { return higher ? 1 - value / usual : value / usual - 1; };
    const auto exceeds = [&](double value, Severity severity, bool steady) {
        const Limits limits = limits_for(severity, steady);
        return shortfall(value) >= std::max(limits.shortfall, limits.score * spread / usual);
    };
    for (const Point& point : series.points) {
        if (!exceeds(point.value, Severity::warning, series.steady)) continue;
        Finding finding{
            "outlier",
            exceeds(point.value, Severity::reject, series.steady) ? Severity::incomplete : Severity::warning,
            names_[point.subject],
            fmt::format("{} is {}: {:.1f}% worse than the {} of healthy peers ({} results compared)",
                        series.title, scaled(point.value, series.unit), 100 * shortfall(point.value),
                        scaled(usual, series.unit), values.size()),
            "Measure this node again; compare its firmware settings and cooling with the others'.",
            FindingSource::siblings};
        // Its own confidence interval must rule out chance.
        const bool is_clear = !point.excused &&
                              exceeds(point.value, Severity::reject, series.steady && !series.is_shared) &&
                              exceeds(higher ? point.high : point.low, Severity::warning, series.steady);
        if (is_clear && point.repeated) finding.severity = Severity::reject;
        if (is_clear) {
            suspects.push_back({point.node, point.subject, series.probe, finding});
        } else {
            findings[names_[point.node]].push_back(finding);
        }
    }
}

// If two probes find the same part slow, that confirms it as a retest would.
void Outliers::find(FindingsByNode& findings) const {
    std::vector<Suspect> suspects;
    for (const auto& [key, series] : series_) judge(series, findings, suspects);
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::set<std::string>> probes;
    for (const Suspect& suspect : suspects) probes[{suspect.node, suspect.subject}].insert(suspect.probe);
    for (Suspect& suspect : suspects) {
        Finding& finding = suspect.finding;
        if (probes[{suspect.node, suspect.subject}].size() > 1) finding.severity = Severity::reject;
        if (finding.severity == Severity::reject)
            finding.remedy =
                "Compare its firmware settings and cooling with the others', or return it with this report.";
        findings[names_[suspect.node]].push_back(std::move(finding));
    }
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
                      series.title,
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

}  // namespace assay::report
