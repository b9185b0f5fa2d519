#include "report/render/node_charts.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/render/chart.h"
#include "report/render/sections.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

constexpr std::size_t most_lines = 6;
constexpr std::size_t bars_in_a_chart = 8;

std::string with_marks(const std::string& title, const Measurement& m) {
    return m.marks.empty() ? title : fmt::format("{} ({})", title, join(mark_names(m.marks), ", "));
}

std::vector<Chart> bar_charts(const char* kind, const std::string& title, const Axis& axis,
                              const std::vector<Bar>& bars) {
    std::vector<Chart> charts;
    for (std::size_t first = 0; first < bars.size(); first += bars_in_a_chart) {
        charts.push_back(bar_chart(
            kind, first == 0 ? title : "Continued", axis,
            {bars.begin() + first, bars.begin() + std::min(first + bars_in_a_chart, bars.size())}, 100));
    }
    return charts;
}

// "a>b", or "numa:0-numa:1"
std::optional<std::pair<std::string, std::string>> pair_in(const std::string& subject) {
    auto cut = subject.find('>');
    if (cut == std::string::npos && contains(subject, ":"))
        cut = subject.find("-" + subject.substr(0, subject.find(':') + 1));
    if (cut == std::string::npos) return std::nullopt;
    return std::pair(subject.substr(0, cut), subject.substr(cut + 1, subject.find('/', cut) - cut - 1));
}

Chart pair_chart(const std::vector<const Measurement*>& results, const Report& report) {
    const Measurement& first = *results.front();
    // Two hosts can have several links, one for each port. The worst is drawn.
    std::map<std::pair<std::string, std::string>, double> worst;
    for (const Measurement* m : results) {
        const auto [from, to] = pair_in(m->subject).value_or(std::pair("", ""));
        const double value = m->value.value_or(0);
        double& kept =
            worst.try_emplace({short_subject(from, report), short_subject(to, report)}, value).first->second;
        kept = m->better == Better::higher ? std::min(kept, value) : std::max(kept, value);
    }
    std::set<std::pair<std::size_t, std::string>> by_length;  // So that 2 comes before 10.
    std::vector<HeatCell> cells;
    for (const auto& [pair, value] : worst) {
        cells.push_back({pair.first, pair.second, value});
        by_length.insert({{pair.first.size(), pair.first}, {pair.second.size(), pair.second}});
    }
    if (cells.size() < 2) return {};
    std::vector<std::string> names;
    names.reserve(by_length.size());
    for (const auto& [length, name] : by_length) names.push_back(name);
    const std::string size = first.params.contains("from") ? "" : to_text(first.params);
    return heat_map("heat-map",
                    with_marks(trim(fmt::format("{} {} {}", first.probe, first.metric, size)), first),
                    axis_in(first.metric, std::string(name_of(first.unit))), names, cells);
}

// At most `count` points, each the worst of the points that it replaces, so that no dip is lost.
std::vector<Point> thinned(const std::vector<double>& seconds, const std::vector<double>& values,
                           bool highest) {
    constexpr std::size_t count = 150;
    const std::size_t size = std::min(seconds.size(), values.size());
    const std::size_t stride = (size + count - 1) / count;
    std::vector<Point> points;
    for (std::size_t i = 0; i < size; ++i) {
        if (i % stride == 0) points.push_back({seconds[i] / 60, values[i]});
        points.back().y = highest ? std::max(points.back().y, values[i]) : std::min(points.back().y, values[i]);
    }
    return points;
}

}  // namespace

std::vector<Chart> expectation_charts(const Report& report) {
    // A report from an older release has no margins, so its results are drawn against the expected values.
    const bool has_marks =
        std::ranges::any_of(report.expectations, [](const Expectation& e) { return e.margin.has_value(); });
    std::map<std::string, Bar> lowest;
    for (const Expectation& e : report.expectations) {
        if (has_marks ? !e.margin : !e.percent) continue;
        const std::string part = e.subject == whole_node ? "" : ", " + short_subject(e.subject, report);
        const Bar bar{e.probe + " " + e.metric + part,
                      has_marks ? 100 + e.margin.value_or(0) : e.percent.value_or(0),
                      {},
                      e.coarse ? "coarse" : fmt::format("by {}", name_of(e.source))};
        Bar& kept = lowest.try_emplace(fmt::format("{} {} {}", e.probe, e.metric, name_of(e.source)), bar)
                        .first->second;
        if (bar.value < kept.value) kept = bar;
    }
    std::vector<Bar> bars;
    bars.reserve(lowest.size());
    for (const auto& [name, bar] : lowest) bars.push_back(bar);
    std::ranges::stable_sort(bars, {}, &Bar::value);
    bars.resize(std::min(bars.size(), 3 * bars_in_a_chart));
    return bar_charts(
        "expected", "The worst part for each result",
        axis_in(fmt::format("Percent of {} (dashes at 100 %)", has_marks ? "the pass mark" : "expected"), "%"),
        bars);
}

std::vector<Chart> tuning_charts(const Report& report) {
    std::vector<Bar> bars;
    std::set<std::string> drawn;
    for (const ResultRow& row : result_rows(report)) {
        const Measurement& m = row.latest();
        if (row.delivered == nullptr || row.tuned == nullptr || !m.headline ||
            !(row.delivered->value > 0 && m.value > 0))
            continue;
        if (!drawn.insert(m.probe + m.metric).second) continue;
        const auto gain = [&](double value) {
            const double ratio = value / row.delivered->value.value_or(1);
            return 100 * (m.better == Better::higher ? ratio : 1 / ratio);
        };
        Bar& bar = bars.emplace_back(
            Bar{with_marks(m.probe + " " + m.metric, m), gain(m.value.value_or(1)), {}, shown_value(&m)});
        if (m.interval && m.interval->low > 0) {
            const auto [low, high] = std::minmax({gain(m.interval->low), gain(m.interval->high)});
            bar.interval = {low, high};
        }
    }
    return bar_charts("tuning", "Tuned speed compared with delivered speed",
                      axis_in("Percent of delivered speed (dashes at 100 %)", "%"), bars);
}

std::vector<Chart> sweep_charts(const Report& report) {
    struct Sweep {
        const Measurement* example = nullptr;
        std::map<std::string, std::map<double, std::vector<double>>> lines;
    };
    std::map<std::string, Sweep> sweeps;
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        const auto bytes = number_in(m.params, "bytes");
        if (!m.measured() || m.phase != phase || !(bytes > 0)) continue;
        Scalars rest = m.params;
        rest.erase("bytes");
        Sweep& sweep = sweeps[m.probe + " " + m.metric];
        sweep.example = &m;
        sweep.lines[to_text(rest)][*bytes].push_back(m.value.value_or(0));
    }
    std::vector<Chart> charts;
    for (const auto& [name, sweep] : sweeps) {
        std::vector<Line> lines;
        for (const auto& [rest, sizes] : sweep.lines) {
            if (sizes.size() < 3) continue;
            const std::size_t parts = sizes.begin()->second.size();
            lines.push_back({parts > 1 ? trim(fmt::format("{} median of {}", rest, parts)) : rest});
            if (lines.back().name.empty() && sweep.lines.size() > 1) lines.back().name = "plain";
            for (const auto& [bytes, values] : sizes) lines.back().points.push_back({bytes, median(values)});
        }
        Axis up = axis_in(sweep.example->metric, std::string(name_of(sweep.example->unit)));
        if (sweep.example->unit == Unit::seconds) up.scale = Scale::decades;
        for (std::size_t first = 0; first < lines.size(); first += most_lines) {
            charts.push_back(line_chart(
                "sweep", with_marks(name, *sweep.example), size_axis("Size"), up,
                {lines.begin() + first, lines.begin() + std::min(first + most_lines, lines.size())}));
        }
    }
    return charts;
}

std::vector<Chart> pair_charts(const Report& report) {
    std::map<std::string, std::map<Scalars, std::vector<const Measurement*>>> metrics;
    const Phase phase = report.final_phase();
    for (const Measurement& m : report.measurements) {
        if (!m.measured() || m.phase != phase || !pair_in(m.subject)) continue;
        Scalars rest = m.params;
        for (const char* end : {"from", "to"}) rest.erase(end);
        metrics[m.probe + " " + m.metric][rest].push_back(&m);
    }
    std::vector<Chart> charts;
    charts.reserve(metrics.size());
    for (const auto& [name, sizes] : metrics) {
        const auto shown =
            std::ranges::max_element(sizes, {}, [](const auto& size) { return size.second[0]->headline; });
        charts.push_back(pair_chart(shown->second, report));
    }
    return charts;
}

std::vector<Chart> series_charts(const Report& report) {
    std::map<std::string, std::vector<const TimeSeries*>> kinds;
    for (const TimeSeries& series : report.series) {
        if (!series.mean.empty())
            kinds[trim(fmt::format("{} {} {}", series.probe, series.metric, to_text(series.params)))].push_back(
                &series);
    }
    std::vector<Chart> charts;
    for (auto& [name, all] : kinds) {
        const std::string& unit = all[0]->unit;
        const bool high_is_bad = unit == "C" || unit == "W" || unit == "s";
        std::ranges::stable_sort(all, {}, [&](const TimeSeries* s) {
            return high_is_bad ? -std::ranges::max(s->mean) : std::ranges::min(s->mean);
        });
        std::vector<Line> lines;
        for (std::size_t i = 0; i < std::min(all.size(), most_lines - 1); ++i)
            lines.push_back(
                {short_subject(all[i]->subject, report), thinned(all[i]->seconds, all[i]->mean, high_is_bad)});
        lines.push_back({fmt::format("{} samples of {}", high_is_bad ? "highest" : "lowest", lines[0].name),
                         thinned(all[0]->seconds, high_is_bad ? all[0]->high : all[0]->low, high_is_bad)});
        const std::string some = all.size() >= most_lines
                                     ? fmt::format(" (the {} {} of {})", most_lines - 1,
                                                   high_is_bad ? "highest" : "lowest", all.size())
                                     : "";
        charts.push_back(line_chart("series", name + some, axis_in("Time under load", "min"),
                                    axis_in(all[0]->metric, unit == "C" ? "°C" : unit), lines));
    }
    return charts;
}

}  // namespace assay::report
