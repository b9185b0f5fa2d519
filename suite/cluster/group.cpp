#include "suite/cluster/group.h"

#include "report/base/clock.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/order_scope.h"
#include "suite/cluster/group_report.h"
#include "suite/cluster/group_tests.h"
#include "suite/cluster/host_requests.h"
#include "suite/cluster/host_runs.h"
#include "suite/cluster/soak_runner.h"

namespace assay::suite {
namespace {

class Leader {
public:
    Leader(const Settings& settings, const PlannedRun& planned, Interrupts& interrupts, const Key& key,
           const std::function<void(Files)>& interim, const ProgressSink& progress)
        : settings_(settings),
          planned_(planned),
          interrupts_(interrupts),
          key_(key),
          interim_(interim),
          group_{.schema = report_schema, .run = describe_run(settings, planned), .node = planned.machine.node},
          progress_(planned.predicted_seconds(), progress),
          supervisor_(interrupts, [this] { tick(); }) {
        group_.node.id = group_.run.id;
        group_.run.threads_used = group_.run.cores_used = 0;
        group_.run.required = {probes::group_host.name};
        if (settings.order) group_.order = order_for_group(*settings.order);
    }

    Report run(Files& files) {
        if (burns_in()) publish_interim();
        run_hosts();
        finish_soak();
        if (!interrupts_.requested() && !settings_.soak_only) {
            if (burns_in()) publish_interim();
            measure_between(settings_, planned_, {supervisor_, progress_, hosts_.reports(), group_},
                            hosts_.finished());
        }
        note_time(group_);
        finish_group_report(group_, std::move(hosts_.reports()), settings_, key_, files);
        return std::move(group_);
    }

private:
    bool burns_in() const { return planned_.plan.burn_seconds > 0; }

    void run_hosts() {
        const Step& step = planned_.steps.front();
        progress_.begin(probes::group_host.name, step.predicted_seconds());
        hosts_are_running_ = true;
        const RunRequest common = host_run_request(settings_);
        std::vector<HostRequest> requests;
        for (const Job& job : step.jobs) {
            RunRequest run = common;
            run.settings.push_back({"name", job.subject});
            requests.push_back(
                request_to(job.subject, settings_.group, probes::group_host, job.deadline, std::move(run)));
        }
        const auto take_message = [this](const std::string& host, HostMessage message) {
            try {
                const bool is_first = !hosts_.reports().contains(host);
                has_news_ = (hosts_.hear(host, std::move(message)) && !is_first) || has_news_;
                if (burns_in()) follow_burn_in(host);
            } catch (const InputError& error) {
                group_.measurements.push_back(
                    missing_result({.probe = probes::group_host.name, .subject = host}, "report",
                                   Outcome::failed, Cause::protocol, error.what()));
            }
        };
        const std::vector<Measurement> results = supervisor_.ask(requests, settings_.group, take_message);
        hosts_are_running_ = false;
        hosts_.close(results, interrupts_.requested());
        group_.measurements.insert(group_.measurements.end(), results.begin(), results.end());
    }

    void stop_run(const std::string& why) {
        if (interrupts_.requested()) return;
        group_.run.fault = why;
        interrupts_.request();
    }

    void follow_burn_in(const std::string& host) {
        const auto report = hosts_.reports().find(host);
        if (report != hosts_.reports().end()) {
            if (const MaybeText problem = unapplied_setting(report->second.run))
                stop_run(fmt::format("on {}, a setting could not be applied: {}", host, *problem));
        }
        // The soak would disturb a host that is still being measured, so it waits for the last one's burn-in.
        if (!soak_ && hosts_.count_past_probes() == settings_.group.hosts.size()) begin_soak(hosts_.burning());
        if (soak_ && hosts_.has_stopped_burn_in(host) && !interrupts_.requested())
            soak_->drop(host, "its own run ended early");
    }

    void begin_soak(const std::set<std::string>& hosts) {
        if (hosts.size() >= 2 && wants_soak(settings_, planned_.plan) && !interrupts_.requested())
            soak_.emplace(settings_, planned_, hosts_.reports(), hosts, interrupts_);
    }

    void finish_soak() {
        if (!soak_) begin_soak(hosts_.finished());
        if (!soak_) return;
        progress_.begin("soak", settings_.between_only ? planned_.plan.burn_seconds : 0);
        for (; !soak_->is_over(); sleep_seconds(0.2)) tick();
        group_.soak = soak_->record();
        if (const MaybeText fault = soak_->fault()) group_.run.fault = fault;
        soak_.reset();
    }

    void follow_soak() {
        has_news_ = soak_->take_news() || has_news_;
        if (!soak_->is_over() || std::exchange(knows_of_soaks_end_, true)) return;
        if (const Soak soak = soak_->record(); !soak.finished && soak.loaded_seconds == 0)
            stop_run("the soak could not send anything between the hosts");
    }

    void tick() {
        if (soak_) follow_soak();
        const std::string stage = hosts_are_running_ ? hosts_.slowest_stage() : "";
        stage.empty() ? progress_.redraw() : progress_.relabel("hosts: " + stage);
        // A scheduler sends SIGKILL soon after SIGTERM, perhaps before the hosts have stopped.
        const bool was_told_to_stop = interrupts_.requested() && !std::exchange(knows_of_stop_, true);
        if (was_told_to_stop || (burns_in() && has_news_ && !knows_of_stop_ && now() >= next_interim_))
            publish_interim();
    }

    void note_time(Report& report) const {
        report.run.interrupted = interrupts_.requested();
        report.run.seconds = now() - start_;
        report.run.overhead_seconds = report.run.seconds - supervisor_.seconds_with_workers();
    }

    void publish_interim() {
        const double start = now();
        Report so_far = group_;
        so_far.run.interim = true;
        if (soak_) so_far.soak = soak_->record();
        note_time(so_far);
        Files files;
        finish_group_report(so_far, hosts_.reports(), settings_, key_, files);
        files.merge(report_files(so_far));
        interim_(std::move(files));
        has_news_ = false;
        // The leader may be one of the hosts, and a large group's report takes a while.
        next_interim_ = now() + std::max(seconds_between_interims(planned_.plan), 20 * (now() - start));
    }

    const Settings& settings_;
    const PlannedRun& planned_;
    Interrupts& interrupts_;
    const Key& key_;
    const std::function<void(Files)>& interim_;
    double start_ = now();
    Report group_;
    HostRuns hosts_;
    Progress progress_;
    Supervisor supervisor_;
    std::optional<SoakRunner> soak_;
    double next_interim_ = 0;
    bool hosts_are_running_ = false, has_news_ = false, knows_of_stop_ = false, knows_of_soaks_end_ = false;
};

}  // namespace

Report run_group(const Settings& settings, const PlannedRun& planned, Interrupts& interrupts, const Key& key,
                 Files& files, const std::function<void(Files)>& interim, const ProgressSink& progress) {
    return Leader(settings, planned, interrupts, key, interim, progress).run(files);
}

}  // namespace assay::suite
