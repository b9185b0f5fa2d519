// Bars and lines.
#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/render/svg.h"

namespace assay::report {
namespace {

constexpr std::array dashes{"none", "7 4", "2 3", "9 3 2 3", "13 4"};
constexpr std::array markers{"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
                             "m-4-4h8v8h-8z",
                             "m0-5l5 9h-10z",
                             "m0-5l5 5l-5 5l-5-5z",
                             "m0 5l5-9h-10z",
                             "m-5-2h3v-3h4v3h3v4h-3v3h-4v-3h-3z",
                             "m-5-2h10v4h-10z"};
constexpr std::size_t colours = 6;

std::string styled_line(std::size_t style, const std::vector<Point>& points, std::size_t marker_every) {
    std::string path;
    std::string marks;
    for (std::size_t i = 0; i < points.size(); ++i) {
        const std::string place = fmt::format("{:.1f} {:.1f}", points[i].x, points[i].y);
        path += (i == 0 ? "M" : "L") + place;
        if (i % marker_every == marker_every / 2) marks += "M" + place + markers.at(style % markers.size());
    }
    return fmt::format(
        R"(<g class="c{}"><path class=line stroke-dasharray="{}" d="{}"/><path class=ink d="{}"/></g>)",
        style % colours, dashes.at(style % dashes.size()), path, marks);
}

// A long line has a few markers, to tell it from the others; none if it is alone.
std::size_t marker_spacing(const Line& line) {
    const std::size_t count = line.points.size();
    if (count <= 12) return 1;
    return line.name.empty() ? 2 * count : count / 6;
}

std::string key_entry(const Line& line, std::size_t style) {
    if (line.name.empty()) return {};
    const std::string sample = line.points.size() == 1 ? styled_line(style, {{15, 6}}, 1)
                                                       : styled_line(style, {{0, 6}, {15, 6}, {30, 6}}, 3);
    return R"(<span><svg viewBox="0 0 30 12" aria-hidden="true">)" + sample + "</svg>" +
           html_escaped(line.name) + "</span>";
}

std::string guide_rules(const std::vector<Guide>& guides, const Ruler& across, double top, double bottom) {
    std::string svg;
    for (const Guide& guide : guides) svg += svg_rule(across(guide.x), top, across(guide.x), bottom, "guide");
    for (double row = 0; const Guide& guide : guides) {
        const double at = across(guide.x);
        const bool on_left = at + 7.0 * static_cast<double>(guide.label.size()) > chart_width;
        svg += "<g class=halo>" +
               svg_text(at + (on_left ? -4 : 4), top + 12 + 14 * row++, guide.label, on_left ? "end" : "start",
                        26) +
               "</g>";
    }
    return svg;
}

bool can_show(double value, Scale scale) {
    return std::abs(value) < 1e30 && (scale == Scale::linear || value > 1e-30);
}

}  // namespace

Chart bar_chart(const std::string& kind, const std::string& title, const Axis& axis,
                const std::vector<Bar>& bars, std::optional<double> guide) {
    constexpr double row_height = 32;
    double least = 0;
    double most = guide.value_or(0);
    for (const Bar& bar : bars) {
        const Interval reach = bar.interval.value_or(Interval{bar.value, bar.value});
        if (!can_show(bar.value, Scale::linear) || !can_show(reach.high - reach.low, Scale::linear)) return {};
        least = std::min({least, bar.value, reach.low});
        most = std::max({most, bar.value, reach.high});
    }
    if (bars.empty()) return {};
    const Ruler x(Scale::linear, least, most, least < 0 ? 30 : 2, chart_width - 36);
    const double bottom = row_height * static_cast<double>(bars.size()) + 2;
    std::string svg = svg_x_axis(axis, x, bottom - 2, bottom);
    for (double top = 0; const Bar& bar : bars) {
        const std::string value = axis.label(bar.value) + (bar.remark.empty() ? "" : " (" + bar.remark + ")");
        svg += svg_text(2, top + 13, bar.label, "start", 58 - std::min<std::size_t>(value.size(), 36));
        svg += "<g font-weight=600>" + svg_text(chart_width - 2, top + 13, value, "end", 36) + "</g>";
        svg +=
            fmt::format(R"(<rect class="c{} ink" x="{:.1f}" y="{}" width="{:.1f}" height="11"/>)", bar.colour,
                        std::min(x(0), x(bar.value)), top + 17, std::max(1.0, std::abs(x(bar.value) - x(0))));
        if (bar.interval) {
            svg += fmt::format(R"(<path class=rule d="M{0:.1f} {2}v7m0-3.5H{1:.1f}m0-3.5v7"/>)",
                               x(bar.interval->low), x(bar.interval->high), top + 19);
        }
        if (guide) svg += svg_rule(x(*guide), top + 16, x(*guide), top + 31, "guide");
        top += row_height;
    }
    return svg_figure(kind, title, bottom + 40, svg);
}

Chart line_chart(const std::string& kind, const std::string& title, const Axis& x, const Axis& y,
                 const std::vector<Line>& lines, const std::vector<Guide>& guides) {
    constexpr double top = 26;
    constexpr double bottom = 220;
    constexpr double left = 76;
    const auto is_shown = [&](const Point& point) {
        return can_show(point.x, x.scale) && can_show(point.y, y.scale);
    };
    std::vector<double> xs;
    std::vector<double> ys;
    for (const Line& line : lines) {
        for (const Point& point : line.points) {
            if (is_shown(point)) xs.push_back(point.x);
            if (is_shown(point)) ys.push_back(point.y);
        }
        if (line.whisker && can_show(line.whisker->high, y.scale)) ys.push_back(line.whisker->high);
    }
    if (xs.empty()) return {};
    // A linear axis starts at zero, so that a small difference looks small.
    if (x.scale == Scale::linear) xs.push_back(0);
    if (y.scale == Scale::linear) ys.push_back(0);
    const Ruler across(x.scale, std::ranges::min(xs), std::ranges::max(xs), left, chart_width - 26);
    const Ruler up(y.scale, std::ranges::min(ys), std::ranges::max(ys), bottom, top);

    std::string svg = svg_x_axis(x, across, top, bottom) + "<g class=axis>" + svg_text(2, 13, y.title) + "</g>";
    for (const double tick : up.ticks()) {
        svg += svg_rule(left - 3, up(tick), chart_width - 26, up(tick), "grid") +
               svg_text(left - 6, up(tick) + 4, y.label(tick), "end");
    }
    std::string key;
    for (std::size_t style = 0; const Line& line : lines) {
        std::vector<Point> points;
        for (const Point& point : line.points) {
            if (is_shown(point)) points.push_back({across(point.x), up(point.y)});
        }
        if (line.whisker && !points.empty())
            svg += svg_rule(points[0].x, up(line.whisker->low), points[0].x, up(line.whisker->high), "rule");
        svg += styled_line(style, points, marker_spacing(line));
        key += key_entry(line, style++);
    }
    return svg_figure(kind, title, bottom + 40, svg + guide_rules(guides, across, top, bottom), key);
}

}  // namespace assay::report
