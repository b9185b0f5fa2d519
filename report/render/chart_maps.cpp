// Heat maps and trees.
#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/render/svg.h"

namespace assay::report {
namespace {

constexpr double branch_height = 24;

// Returns the y of the next free row.
double draw_branch(const Branch& branch, double x, double y, std::string& svg) {
    svg += fmt::format(R"(<rect class=box x="{}" y="{}" width="{}" height="20" rx="3"/>)", x, y,
                       chart_width - 1 - x);
    svg += svg_text(x + 6, y + 14, branch.label, "start", static_cast<std::size_t>((chart_width - x) / 6.9));
    double next = y + branch_height;
    for (const Branch& child : branch.branches) {
        svg += fmt::format(R"(<path class=rule d="M{} {}V{}h8"/>)", x + 8, y + 20, next + 10);
        next = draw_branch(child, x + 16, next, svg);
    }
    return next;
}

}  // namespace

Chart heat_map(const std::string& kind, const std::string& title, const Axis& axis,
               const std::vector<std::string>& names, const std::vector<HeatCell>& cells) {
    if (cells.empty() || names.empty()) return {};
    const auto [least, most] = std::ranges::minmax(cells, {}, &HeatCell::value);
    if (most.value <= 0) return {};
    constexpr double left = 70;
    constexpr double top = 62;
    const double width = std::min(80.0, (chart_width - left - 42) / static_cast<double>(names.size()));
    const double height = std::min(width, 30.0);
    // Every cell is in the unit of the largest.
    const std::vector<std::string> largest = split(axis.label(most.value), " ");
    const double scale = std::pow(
        10, std::round(std::log10(most.value / parse_number<double>(largest[0]).value_or(most.value))));

    std::string svg;
    std::map<std::string, double> places;
    const auto label_every = static_cast<std::size_t>(std::ceil(13 / height));
    for (std::size_t i = 0; i < names.size(); ++i) {
        const double place = places[names[i]] = static_cast<double>(i);
        if (i % label_every != 0) continue;
        const double x = left + (place + 0.5) * width;
        // Hosts' names differ at their ends.
        const std::string name = names[i].size() > 9 ? ".." + names[i].substr(names[i].size() - 7) : names[i];
        svg += svg_text(left - 4, top + (place + 0.5) * height + 4, name, "end", 10);
        svg += fmt::format(R"svg(<g transform="translate({:.1f} {}) rotate(-45)">{}</g>)svg", x, top - 4,
                           svg_text(0, 0, name, "start", 9));
    }
    // Shades span at least a fifth of the largest value, so that noise does not look like a fault.
    const double span = std::max(most.value - least.value, 0.2 * most.value);
    const bool numbered = width >= 24;
    for (const HeatCell& cell : cells) {
        const double shade = 1 - (most.value - cell.value) / span;
        const double size = numbered ? 0.96 : 0.3 + 0.66 * shade;
        const double x = left + (places[cell.column] + 0.5) * width;
        const double y = top + (places[cell.row] + 0.5) * height;
        svg += fmt::format(
            R"(<rect class="c0 ink" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill-opacity="{:.2f}"><title>{}</title></rect>)",
            x - size * width / 2, y - size * height / 2, size * width, size * height,
            (numbered ? 0.08 : 0.4) + 0.55 * shade,
            html_escaped(fmt::format("{} to {}: {}", cell.row, cell.column, axis.label(cell.value))));
        if (numbered) svg += svg_text(x, y + 4, significant(cell.value / scale, width >= 34 ? 3 : 2), "middle");
    }
    const double bottom = top + height * static_cast<double>(names.size());
    svg += "<g class=axis>" +
           svg_text(chart_width / 2, bottom + 18,
                    fmt::format("{}, from row to column ({})", axis.title, largest.back()), "middle") +
           "</g>";
    return svg_figure(
        kind, title, bottom + 24, svg,
        html_escaped(fmt::format("{} means a higher value. The lowest is {} ({} to {}), and the highest {}.",
                                 numbered ? "A stronger colour" : "A larger cell", axis.label(least.value),
                                 least.row, least.column, axis.label(most.value))));
}

Chart tree_chart(const std::string& kind, const std::string& title, const Branch& root) {
    std::string svg;
    const double height = draw_branch(root, 1, 1, svg);
    return svg_figure(kind, title, height, svg);
}

}  // namespace assay::report
