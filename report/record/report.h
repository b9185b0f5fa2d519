#pragma once

#include "report/record/burn_in.h"
#include "report/record/cabling.h"
#include "report/record/counters.h"
#include "report/record/fabric.h"
#include "report/record/health.h"
#include "report/record/order.h"
#include "report/record/output_file.h"
#include "report/record/soak.h"
#include "report/record/tuning.h"

namespace assay::report {

inline constexpr const char* report_schema = "assay.report/1";

struct ImageIdentity {
    std::string id;
    MaybeText version;
    ASSAY_FIELDS(id, version)
};

// Another tool's output, which a report was made from.
struct ImportedFile {
    std::string file;
    std::string tool;
    std::string sha256;
    ASSAY_FIELDS(file, tool, sha256)
};

struct Run {
    std::string id;
    MaybeText nonce;
    std::string started;
    double seconds = 0;
    double predicted_seconds = 0;
    double overhead_seconds = 0;      // Wall time during which no worker ran.
    std::int64_t overhead_bytes = 0;  // The supervisor's peak resident memory while it measured.
    std::string plan;
    std::string tune = "none";
    std::vector<std::string> only;
    std::vector<std::string> required;  // Probes.
    int cores_used = 0;
    int threads_used = 0;
    int threads_online = 0;
    std::optional<double> cpu_quota;
    bool interrupted = false;
    bool tuned_before = false;         // A journal showed earlier changes still in force.
    std::optional<std::string> fault;  // What ended the run early, unless it was a signal.
    std::vector<std::string> ignored_settings;
    std::map<std::string, std::string> labels;
    std::optional<ImageIdentity> image;
    std::map<std::string, std::string> versions;
    std::vector<PlannedResults> owed;
    bool between_only = false;  // A group run in which the hosts did not measure themselves.
    std::vector<ImportedFile> imported;
    std::vector<std::string> waived;   // Accelerators that need no test.
    std::vector<std::string> omitted;  // What was cut from this copy, to fit a console.
    bool interim = false;              // Part of a group's report that was written while its run went on.
    bool watched = false;              // Other processes and steal time were watched during every probe.
    ASSAY_FIELDS(id, nonce, started, seconds, predicted_seconds, overhead_seconds, overhead_bytes, plan, tune,
                 only, required, cores_used, threads_used, threads_online, cpu_quota, interrupted, tuned_before,
                 fault, ignored_settings, labels, image, versions, imported, owed, waived, omitted,
                 between_only, interim, watched)
};

// Worst first.
enum class Severity { reject, incomplete, warning };
constexpr auto names(Severity) { return std::array{"reject", "incomplete", "warning"}; }
constexpr Severity if_unknown(Severity) { return Severity::incomplete; }

enum class Result { incomplete, reject, accept };
constexpr auto names(Result) { return std::array{"incomplete", "reject", "accept"}; }

struct Finding {
    std::string rule;
    Severity severity = Severity::incomplete;
    std::string subject;
    std::string message;
    std::string remedy;
    FindingSource source = FindingSource::run;
    MaybeText part;  // The subject as a provider would look it up: model, serial, PCI address.
    ASSAY_FIELDS(rule, severity, subject, message, remedy, source, part)
};

struct Verdict {
    Result result = Result::incomplete;
    std::string scope;
    Phase phase = Phase::delivered;
    std::vector<Finding> findings;
    std::vector<std::string> caveats;  // The parts that were checked only coarsely, or for function alone.
    ASSAY_FIELDS(result, scope, phase, findings, caveats)
};

enum class Answer { cannot_tell, yes, no };
constexpr auto names(Answer) { return std::array{"cannot-tell", "yes", "no"}; }

// Whether the machine behaves as providers commonly claim.
struct Assessment {
    std::string claim;
    Answer answer = Answer::cannot_tell;
    std::string evidence;
    ASSAY_FIELDS(claim, answer, evidence)
};

struct Price {
    double per_hour = 0;
    std::string currency = "USD";
    MaybeText mode, source, date;  // From a price sheet.
    ASSAY_FIELDS(per_hour, currency, mode, source, date)
};

struct Cost {
    std::string metric;
    double value = 0;
    std::string unit;
    Price price;
    std::string basis;  // The result that the price was divided by.
    std::optional<Phase> phase;
    std::vector<Mark> marks;
    Scalars params;   // For a job's cost, those of its result: which work it is.
    Scalars latency;  // In seconds, by metric: what a job that served requests achieved at this cost.
    ASSAY_FIELDS(metric, value, unit, price, basis, phase, marks, params, latency)
};

// A host of a group run.
struct Member {
    std::string host;
    MaybeText node_id;
    MaybeText folder;  // Its own report, within the group's. Nothing if it sent none.
    Result result = Result::incomplete;
    std::optional<Finding> between_hosts;  // A slow collective, which counts against the group and no host.
    ASSAY_FIELDS(host, node_id, folder, result, between_hosts)
};

struct Report {
    std::string schema;
    Run run;
    Node node;
    Inventory inventory;
    std::vector<Member> members;  // Only in a group's report.
    std::vector<Change> tuning;
    std::vector<Trial> trials;
    std::vector<Advice> advice;
    std::vector<Measurement> measurements;
    std::vector<GpuTelemetry> gpu_telemetry;
    std::vector<GpuCheck> gpus_after;
    std::vector<Counter> counters;
    std::vector<Assessment> assessment;
    Verdict verdict;
    std::vector<Cost> cost;
    std::optional<Order> order;
    std::vector<Expectation> expectations;
    std::vector<Measurement> retests;  // Slow or doubtful probes of the final phase, run again.
    Health health;
    std::optional<BurnIn> burn_in;
    std::vector<TimeSeries> series;
    std::optional<Fabric> fabric;     // In a host's report, only the faults that are its own.
    std::vector<Baseline> baselines;  // Only the user's own baselines, not the built-in ones.
    std::vector<OutputFile> output_files;
    std::optional<Cabling> cabling;  // Only in a group's report.
    std::optional<Soak> soak;
    ASSAY_FIELDS(schema, run, node, inventory, members, tuning, trials, advice, measurements, output_files,
                 counters, gpu_telemetry, gpus_after, assessment, verdict, cost, order, expectations, retests,
                 health, burn_in, series, fabric, baselines, cabling, soak)

    std::vector<std::string> unknown_names;  // Values in its file that only a later release knows.

    // The phase that verdicts and costs use: the tuned one, where there is one. It reads every
    // result, so call it outside loops over them.
    Phase final_phase() const;
    // The measured results of that probe and metric in the final phase.
    std::vector<const Measurement*> results(std::string_view probe, std::string_view metric) const;
};

// Throws InputError unless `text` is a report in a format that this release reads.
Report parse_report(std::string_view text, const std::string& source);
std::string report_json(const Report& report);

}  // namespace assay::report
