#pragma once

#include "suite/health/kernel_log.h"
#include "suite/worker/protocol/job.h"
#include "suite/worker/protocol/messages.h"
#include "tuning/journal/tuner.h"

// What a group's leader asks of its hosts, and what they answer.
namespace assay::suite {

struct NamedValue {
    std::string name, value;
    ASSAY_FIELDS(name, value)
};

// Measure yourself with these settings. The hosts share no file system with the leader, so the files that the
// settings name come with them.
struct RunRequest {
    static constexpr const char* tag = "run";
    std::vector<NamedValue> settings;
    std::map<std::string, std::string> files;
    ASSAY_FIELDS(settings, files)
};

// Set these knobs, and journal the changes under this owner.
struct ApplyRequest {
    static constexpr const char* tag = "apply";
    std::string owner;
    std::map<std::string, std::string> knobs;
    ASSAY_FIELDS(owner, knobs)
};

// Undo this owner's changes, and any that were made after them.
struct RestoreRequest {
    static constexpr const char* tag = "restore";
    std::string owner;
    ASSAY_FIELDS(owner)
};

// Read your counters and kernel log, and the health of these GPUs.
struct InspectRequest {
    static constexpr const char* tag = "inspect";
    std::vector<Gpu> gpus;
    ASSAY_FIELDS(gpus)
};

struct PingRequest {
    static constexpr const char* tag = "ping";
};

// Watch the links of a soak's rails until you are asked to stop.
struct WatchRequest {
    static constexpr const char* tag = "watch";
    std::vector<std::string> rails;  // RDMA ports, or networks as --interface names them.
    bool rdma = false;
    std::string peer;  // The route to this host stands for a network without a name.
    ASSAY_FIELDS(rails, rdma, peer)
};

using HostAction =
    std::variant<PingRequest, RunRequest, ApplyRequest, RestoreRequest, InspectRequest, WatchRequest>;

// A request that `assay rank` carries out itself on one host, without a worker.
struct HostRequest {
    static constexpr const char* tag = "host";
    std::string probe;  // The name under which its time, or its failure, is recorded.
    std::string host;
    double deadline = 0;
    std::vector<std::string> run_peers;  // Other hosts of the run. Tuning must not reset the links to them.
    HostAction action;
    ASSAY_FIELDS(probe, host, deadline, run_peers, action)

    // It puts settings back or reads health, so it is still sent after the run was told to stop.
    bool is_sent_after_stop() const {
        return !runs_until_stopped() && !std::holds_alternative<ApplyRequest>(action);
    }
    // It is asked to stop on its standard input: signalled, mpirun would kill it within a second.
    bool runs_until_stopped() const {
        return std::holds_alternative<RunRequest>(action) || std::holds_alternative<WatchRequest>(action);
    }
};

// What mpirun brings to each rank.
using RankRequest = std::variant<Job, HostRequest>;

// A host's whole report so far, as report.json holds it.
struct ReportSnapshot {
    static constexpr const char* tag = "report";
    std::string json;
    ASSAY_FIELDS(json)
};

// What a host's run has added to its report since its last message.
struct ReportUpdate {
    static constexpr const char* tag = "update";
    std::vector<Measurement> measurements;
    std::vector<Change> tuning;
    std::vector<Trial> trials;
    std::optional<BurnIn> burn_in;
    double seconds = 0;
    ASSAY_FIELDS(measurements, tuning, trials, burn_in, seconds)
};

// A run has begun its next step.
struct StageEvent {
    static constexpr const char* tag = "stage";
    std::string label;
    bool needs_quiet = false;  // It measures the system's own noise, so a listener should stay idle.
    bool burns_in = false;     // It is a round of the burn-in.
    ASSAY_FIELDS(label, needs_quiet, burns_in)
};

// A host's response to any request but a run. All but the first two members come from an InspectRequest.
struct HostState {
    static constexpr const char* tag = "state";
    std::vector<Change> changes;
    std::vector<Restored> restored;
    std::vector<Counter> counters;
    std::vector<Counter> gauges;                // The errors of its ports and PCIe links so far, as `before`.
    std::map<std::string, std::string> logged;  // The kernel's last record on each topic, with its number.
    LogSpan log_span;
    std::vector<std::string> read;  // The sources of health that those came from.
    std::vector<GpuCheck> gpus;
    ASSAY_FIELDS(changes, restored, counters, gauges, logged, log_span, read, gpus)
};

// The state of one link. The counts are those since the watch began.
struct LinkState {
    std::string port;  // Empty if the host has no link on this rail.
    bool up = false;
    std::int64_t downs = 0;
    std::map<std::string, std::int64_t> errors;
    bool operator==(const LinkState&) const = default;
    ASSAY_FIELDS(port, up, downs, errors)
};

// A host's response to a WatchRequest, every two seconds and whenever a link changes.
struct LinkReading {
    static constexpr const char* tag = "links";
    double time = 0;               // On the host's monotonic clock.
    std::vector<LinkState> links;  // One for each rail, or none if nothing has changed.
    ASSAY_FIELDS(time, links)
};

// One line of JSON from a host. The last two lines give the time that the request took, and say that it is
// done.
using HostMessage =
    std::variant<Measurement, Done, ReportSnapshot, ReportUpdate, StageEvent, HostState, LinkReading>;

}  // namespace assay::suite
