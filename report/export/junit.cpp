// A test case for the verdict, one for each member and finding, and one for each probe. A reject is a failure
// and an incomplete an error, never a skip: CI systems pass a build whose tests were skipped.
#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/export/export.h"

namespace assay::report {
namespace {

std::string xml_text(std::string_view raw) {
    std::string text;
    for (const char letter : printable(raw)) {
        text += contains("&<>\"'", {&letter, 1}) ? fmt::format("&#{};", static_cast<int>(letter))
                                                 : std::string(1, letter);
        // XML cannot represent U+FFFE and U+FFFF.
        if (text.ends_with("\xef\xbf\xbe") || text.ends_with("\xef\xbf\xbf")) text.back() = '\xbd';
    }
    return text;
}

struct JunitSuite {
    std::string cases;
    std::map<std::string, int> counts;

    // `outcome` is failure, error, skipped, or empty for a pass.
    void add(const std::string& group, const std::string& name, const std::string& outcome,
             const std::string& message, const std::vector<std::string>& lines) {
        ++counts["tests"];
        ++counts[outcome];
        cases += fmt::format("    <testcase classname=\"assay.{}\" name=\"{}\">\n", group, xml_text(name));
        if (!outcome.empty()) cases += fmt::format("      <{} message=\"{}\"/>\n", outcome, xml_text(message));
        cases += "      <system-out>";
        for (const std::string& line : lines) cases += xml_text(line) + "\n";
        cases += "</system-out>\n    </testcase>\n";
    }
};

void add_probe_case(const Report& report, const std::string& probe, JunitSuite& suite) {
    std::vector<std::string> lines;
    const Measurement* trouble = nullptr;
    for (const Measurement& m : report.measurements) {
        if (m.probe != probe) continue;
        if (!m.measured() && m.cause != Cause::not_applicable && trouble == nullptr) trouble = &m;
        if (!m.measured()) continue;
        std::vector<std::string> words{m.metric, m.subject, to_text(m.params), std::string(name_of(m.phase)),
                                       scaled(m.value.value_or(0), m.unit)};
        for (const Mark mark : m.marks) words.push_back(fmt::format("({})", name_of(mark)));
        std::erase(words, "");
        lines.push_back(join(words, " "));
    }
    if (trouble == nullptr)
        return suite.add("probes", probe, lines.empty() ? "skipped" : "", "It does not apply here", lines);
    const bool nodes_fault = trouble->cause == Cause::wrong_result || trouble->cause == Cause::device_error;
    suite.add("probes", probe, nodes_fault ? "failure" : "error", trouble->reason.value_or(""), lines);
}

}  // namespace

std::string export_junit(const Report& report) {
    const Verdict& verdict = report.verdict;
    JunitSuite suite;
    suite.add("verdict", "verdict",
              verdict.result == Result::accept   ? ""
              : verdict.result == Result::reject ? "failure"
                                                 : "error",
              std::string(name_of(verdict.result)), {verdict.scope});
    for (const Member& member : report.members) {
        const char* outcome = member.result == Result::reject ? "failure" : "error";
        suite.add("nodes", member.host, member.result == Result::accept ? "" : outcome,
                  std::string(name_of(member.result)), {});
    }
    std::map<std::string, int> seen;
    for (const Finding& f : verdict.findings) {
        // CI systems merge cases that have the same name.
        std::string name = f.rule + " " + f.subject;
        if (const int number = ++seen[name]; number > 1) name += fmt::format(" ({})", number);
        suite.add("findings", name,
                  f.severity == Severity::warning  ? ""
                  : f.severity == Severity::reject ? "failure"
                                                   : "error",
                  f.message, {f.part.value_or(f.subject), f.message, f.remedy});
    }
    std::set<std::string> done;
    for (const Measurement& m : report.measurements) {
        if (done.insert(m.probe).second) add_probe_case(report, m.probe, suite);
    }
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"assay\" hostname=\"{}\" timestamp=\"{}\" time=\"{:.3f}\" tests=\"{}\" "
        "failures=\"{}\" "
        "errors=\"{}\" skipped=\"{}\">\n{}  </testsuite>\n</testsuites>\n",
        xml_text(report.node.name), xml_text(report.run.started.substr(0, report.run.started.find('Z'))),
        report.run.seconds, suite.counts["tests"], suite.counts["failure"], suite.counts["error"],
        suite.counts["skipped"], suite.cases);
}

}  // namespace assay::report
