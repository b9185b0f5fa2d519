#include <fmt/core.h>

#include <ctime>

#include "report/base/text.h"
#include "report/export/export.h"

namespace assay::report {
namespace {

using LabelList = std::vector<std::pair<const char*, std::string>>;

// A scrape fails if a family is split, or a series appears twice.
class Exposition {
public:
    explicit Exposition(const Report& report) : node_(report.node.name) {}

    double& at(const std::string& family, const std::string& help, LabelList labels) {
        labels.insert(labels.begin(), {"node", node_});
        std::vector<std::string> pairs;
        for (const auto& [name, value] : labels) {
            if (!value.empty()) pairs.push_back(fmt::format("{}=\"{}\"", name, label_value(value)));
        }
        return families_[{"assay_" + family, help}][join(pairs, ",")];
    }

    std::string text() const {
        std::string text;
        for (const auto& [family, series] : families_) {
            text += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", family.first, family.second);
            for (const auto& [labels, value] : series)
                text += fmt::format("{}{{{}}} {}\n", family.first, labels, value);
        }
        return text;
    }

private:
    static std::string label_value(const std::string& raw) {
        std::string value;
        for (const char letter : printable(raw)) {
            if (letter == '"' || letter == '\\') value += '\\';
            value += letter;
        }
        return value;
    }

    std::string node_;
    std::map<std::pair<std::string, std::string>, std::map<std::string, double>> families_;
};

const char* family_suffix(Unit unit) {
    switch (unit) {
        case Unit::seconds: return "seconds";
        case Unit::bytes_per_second: return "bytes_per_second";
        case Unit::flops: return "flops";
        case Unit::ops_per_second: return "operations_per_second";
        case Unit::hertz: return "hertz";
        case Unit::ratio: break;
    }
    return "ratio";
}

}  // namespace

std::string export_prometheus(const Report& report) {
    Exposition out(report);
    for (const Result result : {Result::accept, Result::reject, Result::incomplete}) {
        out.at("verdict", "1 for the verdict's result.", {{"result", std::string(name_of(result))}}) =
            report.verdict.result == result ? 1 : 0;
        for (const Member& member : report.members) {
            out.at("host_verdict", "1 for the result of a host in a group or a fleet.",
                   {{"host", member.host}, {"result", std::string(name_of(result))}}) =
                member.result == result ? 1 : 0;
        }
    }
    out.at("run_duration_seconds", "How long the run took.", {{"plan", report.run.plan}}) = report.run.seconds;
    if (std::tm start{}; strptime(report.run.started.c_str(), "%Y-%m-%dT%H:%M:%SZ", &start) != nullptr)
        out.at("run_start_timestamp_seconds", "When the run started.", {}) =
            static_cast<double>(timegm(&start));
    for (const Finding& f : report.verdict.findings) {
        out.at("findings", "Findings of the verdict.",
               {{"severity", std::string(name_of(f.severity))}, {"rule", f.rule}, {"subject", f.subject}}) += 1;
    }
    for (const Measurement& m : report.measurements) {
        if (!m.measured()) continue;
        std::vector<std::string> marks;
        marks.reserve(m.marks.size());
        for (const Mark mark : m.marks) marks.emplace_back(name_of(mark));
        out.at(fmt::format("measurement_{}", family_suffix(m.unit)), "The median of a result's samples.",
               {{"probe", m.probe},
                {"metric", m.metric},
                {"subject", m.subject},
                {"params", to_text(m.params)},
                {"phase", std::string(name_of(m.phase))},
                {"marks", join(marks, " ")}}) = m.value.value_or(0);
    }
    for (const Expectation& e : report.expectations) {
        if (!e.percent) continue;
        out.at("expected_ratio", "A result relative to its expected value. Above 1 is better, for times too.",
               {{"probe", e.probe},
                {"metric", e.metric},
                {"subject", e.subject},
                {"params", to_text(e.params)},
                {"source", std::string(name_of(e.source))}}) = *e.percent / 100;
    }
    return out.text();
}

}  // namespace assay::report
