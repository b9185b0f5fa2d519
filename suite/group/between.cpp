#include "suite/group/between.h"

#include <fmt/core.h>

#include "suite/group/errand.h"
#include "suite/group/rounds.h"
#include "suite/run/loan.h"
#include "tuning/knobs/nic.h"

namespace assay {
namespace {

constexpr int most_ranks_per_host = 256;

// The steps depend on who answered, and on what they have.
std::vector<Step> steps_between(const Settings& settings, const Agenda& agenda, const HostReports& reports,
                                const std::set<std::string>& hosts) {
    Selection selection = group_selection(settings, agenda.profile);
    std::erase_if(selection.group.hosts, [&](const std::string& host) { return !hosts.contains(host); });
    selection.group.ranks_per_host = most_ranks_per_host;
    for (const auto& [host, report] : reports) {
        note_fabric(report.inventory, selection);
        selection.group.ranks_per_host = std::clamp(report.run.cores_used, 1, selection.group.ranks_per_host);
    }
    return schedule(agenda.plan, selection, {.emulated = any_emulated(reports)}, {});
}

// Like ports should be alike: one that is down here and up on another host was meant to be up.
void compare_ports(const HostReports& reports, Report& group) {
    std::set<std::string> linked;
    for (const auto& [host, report] : reports) {
        for (const RdmaPort& port : report.inventory.rdma_ports) {
            if (port.state != "DOWN") linked.insert(port.name());
        }
    }
    for (const auto& [host, report] : reports) {
        for (const RdmaPort& port : report.inventory.rdma_ports) {
            if (port.state != "DOWN" || !linked.contains(port.name())) continue;
            group.measurements.push_back(missing_figure(
                {.probe = "rdma.verbs", .subject = host + "/" + port.name()}, "link", Outcome::skipped,
                Cause::device_absent, "this port has no link, and that of another host has"));
        }
    }
}

// The profile's settings, and the trials that won on this host.
std::vector<Setting> settings_kept(const Profile& profile, const Report& host, const Group& group) {
    std::vector<Setting> settings = profile.settings;
    for (const Trial& trial : host.trials) {
        if (!trial.kept) continue;
        for (const auto& [knob, value] : trial.settings) settings.push_back({knob, value});
    }
    for (Setting& setting : settings) {
        if (setting.knob == "mtu") setting.value += "@" + group.interface;
    }
    return settings;
}

class Between {
public:
    Between(const Settings& settings, const Agenda& agenda, Supervisor& supervisor, Progress& progress,
            HostReports& reports, Report& group)
        : supervisor_(supervisor),
          progress_(progress),
          reports_(reports),
          group_(group),
          errands_(supervisor, group, settings.group, agenda.plan.grace * (any_emulated(reports) ? 8 : 1)),
          tuning_(!agenda.profile.empty()) {}

    void measure(const std::vector<Step>& steps, Phase phase) {
        for (const Step& step : steps) {
            progress_.begin(step.probe + (tuning_ ? fmt::format(" ({})", name_of(phase)) : ""),
                            step.predicted_seconds());
            for (const auto& batch :
                 {borrows_nics(step) ? run_on_loans(step.jobs.front()) : supervisor_.run(step.jobs),
                  step.skipped}) {
                for (const Measurement& m : batch) group_.measurements.emplace_back(m).phase = phase;
            }
        }
    }

    void measure_tuned(const std::vector<Step>& steps, const HostSettings& settings) {
        const HostChanges made =
            errands_.with_settings(settings, [&](const auto&) { measure(steps, Phase::tuned); });
        for (const auto& [host, changes] : made) {
            std::vector<Change>& known = reports_.at(host).tuning;
            // Most are those of the host's own run over again.
            for (const Change& change : changes) {
                const auto is_same = [&](const Change& old) {
                    return std::tie(old.knob, old.file, old.outcome, old.after, old.restored) ==
                           std::tie(change.knob, change.file, change.outcome, change.after, change.restored);
                };
                if (std::ranges::none_of(known, is_same)) known.push_back(change);
            }
        }
    }

    // Pairs, then groups. The hosts that are at fault leave `sound`.
    void run_campaign(const Settings& settings, const Agenda& agenda, std::set<std::string>& sound) {
        Fabric& fabric = group_.fabric.emplace(
            run_rounds(settings, agenda.plan, reports_, supervisor_, errands_, progress_));
        for (const FabricFault& fault : fabric.faults) {
            if (!fault.host) continue;
            sound.erase(*fault.host);
            std::optional<Fabric>& own = reports_.at(*fault.host).fabric;
            if (!own) own = {.transport = fabric.transport};
            own->faults.push_back(fault);
        }
        for (const Step& step : steps_between(settings, agenda, reports_, sound)) {
            if (step.probe != "mpi.allreduce" || step.jobs.empty()) continue;
            progress_.begin("campaign groups", 0);
            compare_groups(
                step.jobs.front(), [&](const std::vector<Job>& jobs) { return supervisor_.run(jobs); }, fabric);
        }
    }

    void open_counters() { errands_.open_counters(reports_); }
    void close_counters() { errands_.close_counters(reports_); }

private:
    std::vector<Measurement> run_on_loans(Job job) {
        HostSettings loans;
        for (auto& [host, nics] : job.lent_nics) {
            const Report& report = reports_.at(host);
            nics = pci_addresses(nics, report.inventory);
            loans[host] = loan_settings(nics, tuning_, report.run.image.has_value());
        }
        std::vector<Measurement> results;
        const HostChanges made = errands_.with_settings(loans, [&](HostChanges changes) {
            for (const auto& [host, loan] : loans) {
                for (const Measurement& m : refused_loan(job, changes[host], host)) results.push_back(m);
            }
            if (results.empty()) results = supervisor_.run({job});
        });
        for (const auto& [host, changes] : made) {
            for (const Change& change : changes) reports_.at(host).tuning.emplace_back(change).kept = false;
        }
        return results;
    }

    Supervisor& supervisor_;
    Progress& progress_;
    HostReports& reports_;
    Report& group_;
    Errands errands_;
    bool tuning_;
};

}  // namespace

Selection group_selection(const Settings& settings, const Profile& profile) {
    return {.only = settings.only,
            .tuning = !profile.empty(),
            .stage = Stage::group,
            .group = settings.group,
            .fabric_provider = settings.fabric_provider,
            .dpdk = settings.dpdk,
            .nccl_plugin = settings.nccl_plugin};
}

bool any_emulated(const HostReports& reports) {
    return std::ranges::any_of(
        reports, [](const auto& host) { return host.second.node.platform.kind == PlatformKind::emulated; });
}

void measure_between(const Settings& settings, const Agenda& agenda, Supervisor& supervisor, Progress& progress,
                     HostReports& reports, Report& group) {
    Between between(settings, agenda, supervisor, progress, reports, group);
    std::set<std::string> sound;
    for (const auto& [host, report] : reports) sound.insert(host);
    between.open_counters();
    if (!settings.campaign.empty()) between.run_campaign(settings, agenda, sound);
    const std::vector<Step> steps = steps_between(settings, agenda, reports, sound);
    for (const Step& step : steps) {
        group.run.required.push_back(step.probe);
        if (step.probe == "rdma.verbs") compare_ports(reports, group);
    }
    between.measure(steps, Phase::delivered);
    if (!agenda.profile.empty() && !steps.empty()) {
        HostSettings kept;
        for (const std::string& host : sound)
            kept[host] = settings_kept(agenda.profile, reports.at(host), settings.group);
        between.measure_tuned(steps, kept);
    }
    between.close_counters();
}

}  // namespace assay
