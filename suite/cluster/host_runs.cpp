#include "suite/cluster/host_runs.h"

namespace assay::suite {
namespace {

template <class Item>
void append_to(std::vector<Item>& items, std::vector<Item> more) {
    std::ranges::move(more, back_inserter(items));
}

template <class Item>
std::vector<Item> items_after(const std::vector<Item>& items, std::size_t& sent) {
    return {items.begin() + static_cast<std::ptrdiff_t>(std::exchange(sent, items.size())), items.end()};
}

void apply_update(Report& report, ReportUpdate update) {
    // A PCIe link that was seen only while idle must not be judged as if under the load of these results.
    if (std::ranges::any_of(update.measurements, &Measurement::measured)) report.health.hops.clear();
    append_to(report.measurements, std::move(update.measurements));
    append_to(report.tuning, std::move(update.tuning));
    append_to(report.trials, std::move(update.trials));
    report.burn_in = std::move(update.burn_in);
    report.run.seconds = update.seconds;
}

}  // namespace

bool HostRuns::hear(const std::string& host, HostMessage message) {
    if (const auto* stage = std::get_if<StageEvent>(&message)) {
        positions_[host] = {positions_[host].stages + 1, shorten(stage->label, 60)};
        if (stage->burns_in && reports_.contains(host)) began_burn_in_.insert(host);
    }
    if (std::holds_alternative<Done>(message)) ended_.insert(host);
    if (began_burn_in_.contains(host) || ended_.contains(host)) past_probes_.insert(host);
    if (auto* update = std::get_if<ReportUpdate>(&message); update != nullptr && reports_.contains(host))
        apply_update(reports_.at(host), std::move(*update));
    const auto* snapshot = std::get_if<ReportSnapshot>(&message);
    if (snapshot != nullptr) reports_[host] = parse_report(snapshot->json, host);
    return snapshot != nullptr;
}

void HostRuns::close(const std::vector<Measurement>& results, bool interrupted) {
    std::map<std::string, std::string> troubles;
    for (const Measurement& m : results) {
        if (m.measured() && reports_.contains(m.subject)) finished_.insert(m.subject);
        if (!m.measured()) troubles.emplace(m.subject, m.reason.value_or(""));
    }
    for (auto& [host, report] : reports_) {
        if (finished_.contains(host)) continue;
        if (!interrupted) report.run.fault = troubles[host];
        if (report.burn_in && report.burn_in->state == BurnState::running)
            report.burn_in->state = BurnState::stopped;
    }
}

bool HostRuns::has_stopped_burn_in(const std::string& host) const {
    if (!began_burn_in_.contains(host) || !ended_.contains(host)) return false;
    const std::optional<BurnIn>& burn_in = reports_.at(host).burn_in;
    return !burn_in || burn_in->state != BurnState::finished;
}

std::set<std::string> HostRuns::burning() const {
    std::set<std::string> hosts = began_burn_in_;
    std::erase_if(hosts, [&](const std::string& host) { return has_stopped_burn_in(host); });
    return hosts;
}

std::string HostRuns::slowest_stage() const {
    const auto slowest = std::ranges::min_element(positions_, {}, [&](const auto& host) {
        return std::pair(ended_.contains(host.first), host.second.stages);
    });
    return slowest == positions_.end() ? "" : slowest->second.label;
}

HostMessage UpdateWriter::whole(const Report& report) {
    started_ = true;
    measurements_ = report.measurements.size();
    changes_ = report.tuning.size();
    trials_ = report.trials.size();
    return ReportSnapshot{report_json(report)};
}

HostMessage UpdateWriter::update(const Report& report, double seconds) {
    if (!started_) return whole(report);
    return ReportUpdate{items_after(report.measurements, measurements_), items_after(report.tuning, changes_),
                        items_after(report.trials, trials_), report.burn_in, seconds};
}

}  // namespace assay::suite
