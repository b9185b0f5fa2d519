#include "report/record/report.h"

#include "report/base/json.h"
#include "report/record/fleet.h"

namespace assay::report {
namespace {

// A value would be misread if an unknown unit, direction or phase were silently replaced by the fallback.
void mark_unknown_results(const Json& json, Report& report) {
    for (const auto& [list, results] :
         {std::pair{"measurements", &report.measurements}, {"retests", &report.retests}}) {
        for (std::size_t i = 0; i < results->size(); ++i) {
            Measurement& m = results->at(i);
            const Json& written = json.at(list).at(i);
            for (const auto& [field, name] : {std::pair{"unit", name_of(m.unit)},
                                              {"better", name_of(m.better)},
                                              {"phase", name_of(m.phase)}}) {
                if (written.value(field, std::string(name)) == name) continue;
                m.mark(Mark::unknown);
                m.details[field] = written.value(field, "");
            }
        }
    }
}

}  // namespace

Phase Report::final_phase() const {
    const bool tuned = std::ranges::any_of(measurements, [](const auto& m) { return m.phase == Phase::tuned; });
    return tuned ? Phase::tuned : Phase::delivered;
}

std::vector<const Measurement*> Report::results(std::string_view probe, std::string_view metric) const {
    const Phase phase = final_phase();
    std::vector<const Measurement*> found;
    for (const Measurement& m : measurements) {
        if (m.measured() && m.phase == phase && m.probe == probe && m.metric == metric) found.push_back(&m);
    }
    return found;
}

Report parse_report(std::string_view text, const std::string& source) {
    const Json json = parse_json(text, source);
    const bool named = json.is_object() && json.contains("schema") && json["schema"].is_string();
    if (!named)
        throw InputError("{}: has no \"schema\", so it is not a report. Name a folder that assay wrote.",
                         source);
    if (is_fleet_report(text))
        throw InputError("{}: is a fleet's report. Open its report.html, or name a node's folder.", source);
    if (json["schema"] != report_schema) {
        throw InputError("{}: the schema is {}, and this release reads {}. Use a newer Assay.", source,
                         json_text(json["schema"]), report_schema);
    }
    Report report;
    const std::string start = source + ": ";
    decode(json, report, JsonPlace(start, &report.unknown_names));
    if (!report.unknown_names.empty()) mark_unknown_results(json, report);
    return report;
}

// One measurement a line: the file stays small on a large node, and grep and diff work on it.
std::string report_json(const Report& report) {
    std::string text = "{";
    for_each_field(report, [&]<class T>(const std::string& name, const T& field) {
        text += fmt::format("{}\n\"{}\": ", text.size() > 1 ? "," : "", name);
        if constexpr (std::is_same_v<T, std::vector<Measurement>> || std::is_same_v<T, std::vector<Counter>> ||
                      std::is_same_v<T, std::vector<Expectation>> ||
                      std::is_same_v<T, std::vector<TimeSeries>>) {
            text += "[";
            for (const auto& m : field) text += (&m == field.data() ? "\n  " : ",\n  ") + to_json(m);
            text += "\n]";
        } else {
            text += to_json(field, 2);
        }
    });
    return text + "\n}\n";
}

}  // namespace assay::report
