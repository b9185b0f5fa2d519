// One step for each probe, with its results; then the step "verdict", with a diagnosis for each finding.
#include <fmt/chrono.h>

#include <ctime>
#include <set>

#include "report/base/json.h"
#include "report/export/export.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// A report keeps no time for each result, so every line but the last has the run's start.
std::string ocp_time(const Run& run, double seconds_later) {
    std::tm start{};
    const bool known = strptime(run.started.c_str(), "%Y-%m-%dT%H:%M:%SZ", &start) != nullptr;
    const auto later = static_cast<std::time_t>(std::clamp(seconds_later, 0.0, 1e9));
    return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(known ? timegm(&start) + later : 0));
}

Json ocp_hardware(const Report& report, const std::string& subject) {
    Json part{{"hardwareInfoId", subject}, {"name", describe_part(report, subject).value_or(subject)}};
    MaybeText serial = subject == whole_node ? report.node.platform.serial : std::nullopt;
    if (const Gpu* gpu = find_gpu(report, subject)) serial = gpu->serial;
    if (const Disk* disk = find_disk(report, subject)) serial = disk->serial;
    if (serial) part["serialNumber"] = *serial;
    if (const MaybeText address = pci_address_of(report, subject)) part["location"] = *address;
    return part;
}

Json ocp_run_start(const Report& report) {
    std::set<std::string> subjects{whole_node};
    for (const Measurement& m : report.measurements) subjects.insert(m.subject);
    for (const Finding& finding : report.verdict.findings) subjects.insert(finding.subject);
    Json hardware = Json::array();
    for (const std::string& subject : subjects) hardware.push_back(ocp_hardware(report, subject));
    const Run& run = report.run;
    return {
        {"name", "assay"},
        {"version", run.versions.contains("assay") ? run.versions.at("assay") : "unknown"},
        {"commandLine", "assay run --plan " + run.plan},
        {"parameters", {{"plan", run.plan}, {"tune", run.tune}, {"only", encode(run.only)}}},
        {"dutInfo", {{"dutInfoId", report.node.id}, {"name", report.node.name}, {"hardwareInfos", hardware}}},
        {"metadata", {{"run", run.id}, {"labels", encode(run.labels)}}}};
}

Json ocp_measurement(const Report& report, const Measurement& m) {
    Json measurement{
        {"name", m.metric},
        {"value", m.value.value_or(0)},
        {"unit", encode(m.unit)},
        {"hardwareInfoId", m.subject},
        {"metadata", {{"params", encode(m.params)}, {"phase", encode(m.phase)}, {"marks", encode(m.marks)}}}};
    for (const Expectation& expectation : report.expectations) {
        if (expectation.source != FindingSource::order || !expectation.is_about(m) ||
            m.phase != report.verdict.phase)
            continue;
        measurement["validators"].push_back(
            {{"type", m.better == Better::higher ? "GREATER_THAN_OR_EQUAL" : "LESS_THAN_OR_EQUAL"},
             {"value", expectation.expected.value_or(0)}});
    }
    return measurement;
}

class OcpStream {
public:
    explicit OcpStream(const Report& report) : report_(report) {}

    std::string write() {
        line("schemaVersion", {{"major", 2}, {"minor", 0}});
        line("testRunArtifact", {{"testRunStart", ocp_run_start(report_)}});
        std::set<std::string> done;
        for (const Measurement& m : report_.measurements) {
            if (done.insert(m.probe).second) probe_step(m.probe);
        }
        verdict_step();
        const Result result = report_.verdict.result;
        const bool decided = result != Result::incomplete;
        const Json end{{"status", decided ? "COMPLETE" : "ERROR"},
                       {"result", !decided                   ? "NOT_APPLICABLE"
                                  : result == Result::accept ? "PASS"
                                                             : "FAIL"}};
        line("testRunArtifact", {{"testRunEnd", end}}, report_.run.seconds);
        return text_;
    }

private:
    void line(const char* kind, const Json& artifact, double seconds = 0) {
        text_ += json_text({{"sequenceNumber", lines_++},
                            {"timestamp", ocp_time(report_.run, seconds)},
                            {kind, artifact}}) +
                 "\n";
    }
    void in_step(const std::string& step, const char* kind, const Json& artifact) {
        line("testStepArtifact", {{"testStepId", step}, {kind, artifact}});
    }

    void probe_step(const std::string& probe) {
        in_step(probe, "testStepStart", {{"name", probe}});
        std::string status = "SKIP";
        for (const Measurement& m : report_.measurements) {
            if (m.probe != probe || m.cause == Cause::not_applicable) continue;
            if (m.measured()) {
                in_step(probe, "measurement", ocp_measurement(report_, m));
                if (status == "SKIP") status = "COMPLETE";
                continue;
            }
            status = "ERROR";
            in_step(probe, "error",
                    {{"symptom", encode(m.cause.value_or(Cause::internal))},
                     {"message", fmt::format("{} of {}: {}", m.metric, m.subject, m.reason.value_or(""))}});
        }
        in_step(probe, "testStepEnd", {{"status", status}});
    }

    void verdict_step() {
        const std::string step = "verdict";
        const Verdict& verdict = report_.verdict;
        in_step(step, "testStepStart", {{"name", step}});
        for (const Finding& f : verdict.findings) {
            const std::string message = fmt::format("{}. {}", f.message, f.remedy);
            if (f.severity == Severity::warning) {
                in_step(step, "log",
                        {{"severity", "WARNING"},
                         {"message", fmt::format("{}: {}: {}", f.rule, f.subject, message)}});
                continue;
            }
            in_step(step, "diagnosis",
                    {{"verdict", f.rule},
                     {"type", f.severity == Severity::reject ? "FAIL" : "UNKNOWN"},
                     {"message", message},
                     {"hardwareInfoId", f.subject}});
        }
        if (verdict.result == Result::accept)
            in_step(step, "diagnosis", {{"verdict", "accept"}, {"type", "PASS"}, {"message", verdict.scope}});
        in_step(step, "testStepEnd", {{"status", "COMPLETE"}});
    }

    const Report& report_;
    std::string text_;
    int lines_ = 0;
};

}  // namespace

std::string export_ocp(const Report& report) { return OcpStream(report).write(); }

}  // namespace assay::report
