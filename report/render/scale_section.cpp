#include "report/render/scale_section.h"

#include "report/base/text.h"
#include "report/render/chart.h"

namespace assay::report {
namespace {

Chart scale_chart(const ScaleCurve& curve) {
    Line worst{"slowest set of hosts"}, best{"fastest set"}, floors{"the order's floor"};
    for (const ScalePoint& point : curve.points) {
        const double hosts = point.hosts;
        worst.points.push_back({hosts, point.worst});
        best.points.push_back({hosts, point.best});
        if (point.floor) floors.points.push_back({hosts, *point.floor});
    }
    const bool has_sets =
        std::ranges::any_of(curve.points, [](const ScalePoint& point) { return point.sets > 1; });
    if (!has_sets) worst.name = "measured";
    std::vector<Line> lines{worst};
    if (!floors.points.empty()) lines.push_back(floors);
    if (has_sets) lines.push_back(best);
    Axis across = count_axis("Hosts");
    across.scale = Scale::octaves;
    const std::vector<std::string> words = split(curve.result, " ");
    return line_chart("scale", curve.result, across,
                      axis_in(words.size() > 1 ? words[1] : "", std::string(name_of(curve.unit))), lines);
}

}  // namespace

Section scale_section(const std::vector<ScaleCurve>& curves) {
    Section section{.title = "Collectives by scale"};
    if (curves.empty()) return section;
    Table table{"", {"Result", "Hosts", "Sets of hosts", "Slowest set", "Fastest set", "Floor"}, {}};
    for (const ScaleCurve& curve : curves) {
        section.charts.push_back(scale_chart(curve));
        for (const ScalePoint& point : curve.points) {
            table.rows.push_back({curve.result, std::to_string(point.hosts), std::to_string(point.sets),
                                  scaled(point.worst, curve.unit), scaled(point.best, curve.unit),
                                  point.floor ? scaled(*point.floor, curve.unit) : ""});
        }
    }
    section.tables.push_back(table);
    return section;
}

}  // namespace assay::report
