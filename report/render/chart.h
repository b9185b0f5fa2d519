#pragma once

#include <functional>

#include "report/record/measurement.h"
#include "report/render/page.h"

// Inline SVG that needs no script. Series differ in dash and marker, and bars and cells carry their values, so
// colour is never the only signal. `kind` becomes the figure's data-chart attribute.
namespace assay::report {

enum class Scale { linear, decades, octaves };

struct Axis {
    std::string title;
    std::function<std::string(double)> label;  // With the unit, unless the title has it.
    Scale scale = Scale::linear;
};

// Labelled as "41.2 GB/s". `unit` need not be one of a measurement's.
Axis axis_in(const std::string& title, const std::string& unit);
// Labelled as "8.4M".
Axis count_axis(const std::string& title);
Axis size_axis(const std::string& title);

struct Bar {
    std::string label;
    double value = 0;
    std::optional<Interval> interval;
    std::string remark;  // After the value.
    int colour = 0;
};

Chart bar_chart(const std::string& kind, const std::string& title, const Axis& axis,
                const std::vector<Bar>& bars, std::optional<double> guide = std::nullopt);

struct Point {
    double x = 0, y = 0;
};

struct Line {
    std::string name;
    std::vector<Point> points;        // One alone is a marker.
    std::optional<Interval> whisker;  // On the y of its first point.
};

// A dashed rule across the plot, at a value of x.
struct Guide {
    std::string label;
    double x = 0;
};

Chart line_chart(const std::string& kind, const std::string& title, const Axis& x, const Axis& y,
                 const std::vector<Line>& lines, const std::vector<Guide>& guides = {});

struct HeatCell {
    std::string row, column;
    double value = 0;
};

// Rows and columns come in the order of `names`.
Chart heat_map(const std::string& kind, const std::string& title, const Axis& axis,
               const std::vector<std::string>& names, const std::vector<HeatCell>& cells);

struct Branch {
    std::string label;
    std::vector<Branch> branches;
};

Chart tree_chart(const std::string& kind, const std::string& title, const Branch& root);

}  // namespace assay::report
