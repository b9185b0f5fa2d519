#include "report/render/svg.h"

#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"

namespace assay::report {
namespace {

constexpr double most_spans = 4;

// "20.0 GB/s" as "20 GB/s"
std::string without_zeros(std::string text) {
    const auto end = std::min(text.find(' '), text.size());
    if (text.find('.') > end) return text;
    auto kept = text.find_last_not_of('0', end - 1);
    if (text[kept] != '.') ++kept;
    return text.erase(kept, end - kept);
}

double round_step(double span) {
    const double power = std::pow(10, std::floor(std::log10(span / most_spans)));
    for (const double factor : {1.0, 2.0, 2.5, 5.0}) {
        if (factor * power * most_spans >= span * (1 - 1e-9)) return factor * power;
    }
    return 10 * power;
}

}  // namespace

Axis axis_in(const std::string& title, const std::string& unit) {
    return {title, [unit, known = enum_named<Unit>(unit)](double value) {
                if (value == 0) return std::string("0");
                return without_zeros(known ? scaled(value, *known) : trim(significant(value, 3) + " " + unit));
            }};
}

Axis count_axis(const std::string& title) {
    return {title, [](double value) {
                constexpr std::array prefixes{"", "k", "M", "G", "T"};
                std::size_t prefix = 0;
                for (; std::abs(value) >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
                return without_zeros(significant(value, 3)) + prefixes.at(prefix);
            }};
}

Axis size_axis(const std::string& title) {
    return {title, [](double bytes) { return scaled_bytes(std::llround(bytes)); }, Scale::octaves};
}

Ruler::Ruler(Scale scale, double least, double most, double from, double to)
    : logarithmic_(scale != Scale::linear), least_(least), most_(most), from_(from), to_(to) {
    if (!logarithmic_) {
        if (most <= least) most = least + std::max(1.0, std::abs(least));
        const double step = round_step(most - least);
        const double first = std::floor(least / step + 1e-9);
        const double last = std::ceil(most / step - 1e-9);
        for (int i = 0; i <= 8 && first + i <= last; ++i) ticks_.push_back((first + i) * step);
        least_ = first * step;
        most_ = last * step;
        return;
    }
    const double base = scale == Scale::decades ? 10 : 2;
    const int first = static_cast<int>(std::floor(std::log(least) / std::log(base) + 1e-9));
    const int last = std::max(first + 1, static_cast<int>(std::ceil(std::log(most) / std::log(base) - 1e-9)));
    const int stride = (last - first + 4) / 5;
    for (int power = first; power <= last; power += stride) ticks_.push_back(std::pow(base, power));
    least_ = first * std::log(base);
    most_ = last * std::log(base);
}

double Ruler::operator()(double value) const {
    return from_ + (to_ - from_) * ((logarithmic_ ? std::log(value) : value) - least_) / (most_ - least_);
}

std::string svg_text(double x, double y, const std::string& text, const char* anchor, std::size_t letters) {
    const std::string whole = printable(text);
    const std::string hover = whole.size() > letters ? "<title>" + html_escaped(whole) + "</title>" : "";
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}{}</text>)", x, y, anchor,
                       html_escaped(shorten(whole, letters)), hover);
}

std::string svg_rule(double x1, double y1, double x2, double y2, const char* style) {
    return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2, y2);
}

std::string svg_x_axis(const Axis& axis, const Ruler& ruler, double top, double bottom) {
    std::string svg;
    for (const double tick : ruler.ticks()) {
        const double x = ruler(tick);
        svg += svg_rule(x, top, x, bottom + 3, "grid");
        const std::string label = axis.label(tick);
        const double rightmost = chart_width - 3.5 * static_cast<double>(label.size());
        svg += svg_text(std::min(x, rightmost), bottom + 16, label, x < 20 ? "start" : "middle");
    }
    return svg + "<g class=axis>" + svg_text(chart_width / 2, bottom + 34, axis.title, "middle") + "</g>";
}

Chart svg_figure(const std::string& kind, const std::string& title, double height, const std::string& svg,
                 const std::string& key) {
    return {fmt::format(
        "<figure data-chart=\"{0}\"><figcaption>{1}</figcaption>\n<svg role=\"img\" aria-label=\"{1}\" "
        "viewBox=\"0 0 {2:.0f} {3:.0f}\">{4}</svg>\n<div class=key>{5}</div></figure>\n",
        html_escaped(kind), html_escaped(title), chart_width, height, svg, key)};
}

}  // namespace assay::report
