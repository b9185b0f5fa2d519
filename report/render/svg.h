#pragma once

#include "report/render/chart.h"

// What the charts share. A chart is 400 units wide, so that its text can be read on a phone.
namespace assay::report {

inline constexpr double chart_width = 400;

// Maps the values of an axis to coordinates in the picture.
class Ruler {
public:
    Ruler(Scale scale, double least, double most, double from, double to);
    double operator()(double value) const;
    const std::vector<double>& ticks() const { return ticks_; }

private:
    bool logarithmic_;
    double least_, most_, from_, to_;
    std::vector<double> ticks_;
};

// `anchor` is start, middle or end. Text past `letters` is cut, and shown whole on hovering.
std::string svg_text(double x, double y, const std::string& text, const char* anchor = "start",
                     std::size_t letters = 60);
std::string svg_rule(double x1, double y1, double x2, double y2, const char* style);
// Grid lines from `top` to `bottom`, with their labels and the axis's title below. They take 40 units.
std::string svg_x_axis(const Axis& axis, const Ruler& ruler, double top, double bottom);
// `key` is HTML.
Chart svg_figure(const std::string& kind, const std::string& title, double height, const std::string& svg,
                 const std::string& key = "");

}  // namespace assay::report
