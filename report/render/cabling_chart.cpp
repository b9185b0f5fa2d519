// A fabric is too wide for the common size of a chart. This one takes the page's width, and scrolls on a phone.
#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/render/cabling_page.h"
#include "report/render/svg.h"

namespace assay::report {
namespace {

constexpr double fabric_margin = 60, level_gap = 170, switch_height = 16, mark_pitch = 19;
constexpr std::size_t longest_switch_label = 26, most_marks = 99, most_marks_on_a_leaf = 4;
// Beyond this the healthy links would only be a grey area.
constexpr std::size_t most_drawn_links = 4096;

class FabricDrawing {
public:
    FabricDrawing(const CablingGraph& graph, const CablingFindings& findings)
        : graph_(graph), findings_(findings) {
        std::size_t widest = 1, letters = 1;
        for (const FabricSwitch& one : graph.cabling().switches) {
            widest = std::max(widest, ++levels_[level_of(one)]);
            letters = std::max(letters, std::min(one.name.size(), longest_switch_label));
        }
        for (const HostLink& one : graph.host_links()) ++hosts_[one.leaf];
        width_ = std::max(std::min(90 * static_cast<double>(widest), 1080.0), 20 * static_cast<double>(widest));
        label_room_ = 7.5 * static_cast<double>(letters) + 12;
        place_switches();
    }

    Chart chart() {
        const std::string links = healthy_links(), faults = fault_marks();
        std::string switches;
        for (const auto& [one, at] : places_) switches += switch_box(*one, at);
        const double width = width_ + fabric_margin;
        const std::string title = "The fabric's switches, with the number of host links under each";
        return {fmt::format(
            R"(<figure data-chart="cabling" style="grid-column:1/-1;max-width:none;min-width:0"><figcaption>{0}</figcaption>)"
            R"(<div class=table><svg role="img" aria-label="{0}" viewBox="0 0 {1:.0f} {2:.0f}" width="{1:.0f}" )"
            R"(style="display:block;font-size:12px;fill:currentColor">{3}{4}{5}{6}</svg></div>)"
            "<div class=key>{7}</div></figure>\n",
            html_escaped(title), width, leaf_y_ + leaf_label_offset() + label_room_, links, faults, switches,
            marks_,
            marks_.empty()
                ? ""
                : "Each numbered mark is a fault in the table below. A dashed line is a missing cable.")};
    }

private:
    static int level_of(const FabricSwitch& one) { return std::max(one.level, 1); }
    double leaf_label_offset() const { return 52 + mark_pitch * static_cast<double>(deepest_marks_); }

    void place_switches() {
        const double top = levels_.size() > 1 ? label_room_ + 10 : 20;
        leaf_y_ = top + level_gap * static_cast<double>(levels_.size() - 1);
        std::map<int, double> placed;
        for (const FabricSwitch& one : graph_.cabling().switches) {
            const auto level = levels_.find(level_of(one));
            const double pitch = width_ / static_cast<double>(level->second);
            places_[&one] = {fabric_margin + pitch * (placed[level->first]++ + 0.5),
                             leaf_y_ - level_gap * static_cast<double>(std::distance(levels_.begin(), level))};
        }
    }

    // A link within one level bows upwards.
    static std::string stroke_between(Point a, Point b) {
        if (a.y != b.y) return fmt::format("M{:.0f} {:.0f}L{:.0f} {:.0f}", a.x, a.y, b.x, b.y);
        return fmt::format("M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}", a.x, a.y, (a.x + b.x) / 2, a.y - 36,
                           b.x, b.y);
    }

    std::string healthy_links() const {
        std::set<std::pair<const FabricSwitch*, const FabricSwitch*>> pairs;
        for (const SwitchLink& one : graph_.switch_links()) pairs.emplace(one.lower, one.upper);
        const std::size_t stride = (pairs.size() / most_drawn_links) | 1U;
        std::string path;
        for (std::size_t i = 0; const auto& [lower, upper] : pairs) {
            if (i++ % stride == 0) path += stroke_between(places_.at(lower), places_.at(upper));
        }
        std::string svg = fmt::format(R"(<path d="{}" fill="none" stroke="#888" stroke-opacity=".35"/>)", path);
        for (std::size_t row = 0; row < levels_.size(); ++row) {
            constexpr std::array words{"Leaves", "Spines", "Core"};
            svg += svg_text(0, leaf_y_ - level_gap * static_cast<double>(row) + 4,
                            words.at(std::min<std::size_t>(row, 2)));
        }
        return svg + svg_text(0, leaf_y_ + 26, "Hosts");
    }

    void add_mark(Point at, std::size_t number, const CablingFinding& finding) {
        marks_ += fmt::format(
            R"(<g class=mark><title>{}</title><circle cx="{:.0f}" cy="{:.0f}" r="9" fill="{}"/><g fill="#fff" font-size="11">{}</g></g>)",
            html_escaped(finding.message), at.x, at.y, colour_of(finding),
            svg_text(at.x, at.y + 4, std::to_string(number), "middle"));
    }

    static const char* colour_of(const CablingFinding& finding) {
        return finding.severity == Severity::warning ? "#a66a00" : "#d22";
    }

    // A host's cable is marked under its leaf, and a cable between switches on its line.
    std::string fault_marks() {
        std::string lines;
        std::map<const FabricSwitch*, std::size_t> under;
        for (std::size_t i = 0; i < std::min(findings_.size(), most_marks); ++i) {
            const CablingFinding& finding = findings_[i];
            if (finding.ends.empty()) continue;
            const FabricSwitch* near = graph_.find_switch(finding.ends.front().guid);
            const FabricSwitch* far = graph_.find_switch(finding.ends.back().guid);
            faulty_.insert({near, far});
            if (near != nullptr && far != nullptr) {
                const Point a = places_.at(near), b = places_.at(far);
                const bool is_missing = contains(finding.rule, "missing");
                lines += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="2"{}/>)",
                                     stroke_between(a, b), colour_of(finding),
                                     is_missing ? R"( stroke-dasharray="5 4")" : "");
                add_mark(free_spot(a, b), i + 1, finding);
            } else if (const FabricSwitch* one = far != nullptr ? far : near;
                       one != nullptr && under[one] < most_marks_on_a_leaf) {
                const Point at = places_.at(one);
                add_mark({at.x, at.y + 42 + mark_pitch * static_cast<double>(under[one]++)}, i + 1, finding);
                deepest_marks_ = std::max(deepest_marks_, under[one]);
            }
        }
        return lines;
    }

    // The first place along the line that no earlier mark covers. A spine's name stands above it.
    Point free_spot(Point a, Point b) {
        Point at;
        for (int step = a.y == leaf_y_ ? 3 : 14; step < 18; ++step) {
            const double share = a.y == b.y ? 0.5 : step / 20.0;
            at = {a.x + share * (b.x - a.x), a.y + share * (b.y - a.y) - (a.y == b.y ? 10 : 0)};
            const auto covers = [&](Point other) {
                return std::sqrt(std::pow(other.x - at.x, 2) + std::pow(other.y - at.y, 2)) < mark_pitch;
            };
            if (std::ranges::none_of(spots_, covers)) break;
        }
        return spots_.emplace_back(at);
    }

    std::string switch_box(const FabricSwitch& one, Point at) {
        const double side = std::min(width_ / static_cast<double>(levels_.at(level_of(one))) - 4, 40.0);
        const bool is_leaf = at.y == leaf_y_, is_faulty = faulty_.contains(&one);
        std::string svg = fmt::format(
            R"(<rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="2" fill="{}"><title>{}</title></rect>)",
            at.x - side / 2, at.y - switch_height / 2, side, switch_height, is_faulty ? "#d22" : "#2a7fc1",
            html_escaped(describe_end({one.name, "", one.guid})));
        if (hosts_[&one] > 0) svg += svg_text(at.x, at.y + 26, std::to_string(hosts_[&one]), "middle");
        return svg +
               fmt::format(R"svg(<g class=halo transform="translate({:.0f} {:.0f}) rotate(-90)"{}>{}</g>)svg",
                           at.x + 4, is_leaf ? at.y + leaf_label_offset() - 14 : at.y - 14,
                           is_faulty ? R"( font-weight="700")" : "",
                           svg_text(0, 0, one.name, is_leaf ? "end" : "start", longest_switch_label));
    }

    const CablingGraph& graph_;
    const CablingFindings& findings_;
    std::map<int, std::size_t> levels_;  // How many switches each has.
    std::map<const FabricSwitch*, Point> places_;
    std::map<const FabricSwitch*, int> hosts_;
    std::set<const FabricSwitch*> faulty_;
    std::vector<Point> spots_;
    std::string marks_;
    std::size_t deepest_marks_ = 0;
    double width_ = 0, label_room_ = 0, leaf_y_ = 0;
};

}  // namespace

Chart cabling_chart(const CablingGraph& graph, const CablingFindings& findings) {
    return graph.cabling().switches.empty() ? Chart() : FabricDrawing(graph, findings).chart();
}

}  // namespace assay::report
