#include "suite/group/errand.h"

#include "report/record/json.h"
#include "suite/group/group.h"
#include "suite/inventory/counters.h"
#include "suite/inventory/gpus.h"

namespace assay {

std::map<std::string, Account> Errands::send(const std::map<std::string, Errand>& errands, Stakes stakes) {
    // Each port that resets may take half a minute to come back.
    constexpr double tuning_seconds = 900;
    std::vector<Job> jobs;
    for (const auto& [host, errand] : errands) {
        Job& job = jobs.emplace_back(Job{.probe = "group.settings", .subject = host, .metrics = {"seconds"}});
        job.deadline = patience_ + (stakes == Stakes::settings ? tuning_seconds : 0) +
                       (errand.gpus.empty() ? 0 : nvml_patience);
        job.group = hosts_;
        job.group.hosts = {host};
        job.errand = errand;
    }
    for (const Measurement& m : supervisor_.run(jobs)) {
        if (m.measured()) continue;
        trouble_.emplace(m.subject, m.reason.value_or(""));
        if (stakes == Stakes::settings) group_.measurements.push_back(m);
    }
    std::map<std::string, Account> accounts;
    for (const auto& [host, text] : supervisor_.take_reports()) {
        try {
            accounts[host] = from_json<Account>(text, host);
        } catch (const InputError& error) {
            group_.measurements.push_back(missing_figure({.probe = "group.settings", .subject = host},
                                                         "seconds", Outcome::failed, Cause::protocol,
                                                         error.what()));
        }
    }
    return accounts;
}

HostChanges Errands::with_settings(const HostSettings& settings,
                                   const std::function<void(const HostChanges&)>& work) {
    const std::string owner = fmt::format("{}.{}", group_.run.id, ++sent_);
    std::map<std::string, Errand> errands;
    for (const auto& [host, list] : settings) {
        for (const Setting& setting : list) errands[host].settings[setting.knob] = setting.value;
    }
    for (auto& [host, errand] : errands) errand.owner = owner;
    HostChanges changes;
    for (auto& [host, account] : send(errands, Stakes::settings)) changes[host] = std::move(account.changes);

    work(changes);

    // Hosts that gave no account too: they may have made their changes all the same.
    for (auto& [host, errand] : errands) errand.settings.clear();
    for (const auto& [host, account] : send(errands, Stakes::settings)) {
        for (Change& change : changes[host]) {
            const auto found = std::ranges::find(account.restored, change.file, &Restored::file);
            if (change.took_effect() && found != account.restored.end()) change.restored = found->after;
        }
    }
    return changes;
}

std::set<std::string> Errands::roll_call(const std::vector<std::string>& hosts) {
    std::map<std::string, Errand> errands;
    for (const std::string& host : hosts) errands[host] = {};
    std::set<std::string> alive;
    for (const auto& [host, account] : send(errands, Stakes::none)) alive.insert(host);
    return alive;
}

void Errands::open_counters(const std::map<std::string, Report>& reports) {
    std::map<std::string, Errand> errands;
    for (const auto& [host, report] : reports) errands[host] = {.inspect = true};
    opening_ = send(errands, Stakes::none);
}

void Errands::close_counters(std::map<std::string, Report>& reports) {
    // A daemon started on a host that is cut off would wait there for a long time. Only a campaign names it.
    const bool any_lost = std::ranges::any_of(group_.measurements, [](const Measurement& m) {
        return m.cause == Cause::peer_lost && m.probe != member_probe;
    });
    std::map<std::string, Errand> errands;
    for (const auto& [host, report] : reports) {
        const bool lost =
            report.fabric && std::ranges::count(report.fabric->faults, FaultKind::lost, &FabricFault::kind) > 0;
        if (!lost && !any_lost) errands[host] = {.inspect = true, .gpus = gpus_used_by(report)};
    }
    std::map<std::string, Account> closing = send(errands, Stakes::none);
    for (auto& [host, report] : reports) {
        if (closing.contains(host)) assay::close_counters(report.counters, closing.at(host).counters);
        add_health_between(opening_[host], closing[host], report, trouble_[host]);
    }
}

}  // namespace assay
