#include "suite/run/dpdk_nics.h"

#include "report/base/error.h"
#include "suite/run/planned_run.h"
#include "tuning/knobs/nic.h"

namespace assay::suite {
namespace {

std::vector<Measurement> all_skipped(const Job& job, const std::string& subject, Cause cause,
                                     const std::string& why) {
    std::vector<Measurement> skipped;
    for (const std::string& metric : job.metrics)
        skipped.emplace_back(missing_result(job, metric, Outcome::skipped, cause, why)).subject = subject;
    return skipped;
}

}  // namespace

bool binds_nics(const Step& step) { return !step.jobs.empty() && !step.jobs.front().dpdk_nics.empty(); }

std::vector<std::string> pci_addresses(const std::vector<std::string>& nics, const Inventory& inventory) {
    std::vector<std::string> addresses;
    for (const std::string& name : nics) {
        const auto nic = std::ranges::find(inventory.nics, name, &Nic::name);
        addresses.push_back(nic != inventory.nics.end() ? nic->address.value_or(name) : name);
    }
    return addresses;
}

std::vector<Measurement> skipped_unless_bound(const Job& job, const std::vector<Change>& changes,
                                              const std::string& host) {
    if (std::ranges::count(changes, dpdk_nic_knob, &Change::knob) == 0)
        return all_skipped(job, host.empty() ? whole_node : host, Cause::peer_lost,
                           "its NICs could not be bound to DPDK");
    for (const Change& change : changes) {
        const bool is_bound =
            change.outcome == ChangeOutcome::applied || change.outcome == ChangeOutcome::unchanged;
        if (change.knob != dpdk_nic_knob || is_bound) continue;
        return all_skipped(
            job, host.empty() ? change.target : host + "/" + change.target,
            change.outcome == ChangeOutcome::denied ? Cause::permission : Cause::misconfigured,
            "this NIC cannot be bound to DPDK: " + change.reason.value_or("its driver could not be changed"));
    }
    return {};
}

std::vector<Measurement> run_with_bound_nics(Job job, const Inventory& inventory, Tuner* held,
                                             std::vector<Change>& changes,
                                             const std::function<std::vector<Measurement>(const Job&)>& run) {
    std::vector<std::string>& nics = job.dpdk_nics.begin()->second;
    nics = pci_addresses(nics, inventory);
    std::optional<Tuner> own;
    try {
        if (held == nullptr) own.emplace(Root());
    } catch (const InputError& error) {
        return all_skipped(job, whole_node, Cause::misconfigured, error.what());
    }
    Tuner& tuner = held != nullptr ? *held : *own;
    std::vector<Change> made;
    std::vector<Measurement> results;
    {
        const TuningScope scope(tuner);
        made = tuner.apply(dpdk_binding_settings(nics, held != nullptr, image_identity().has_value()));
        results = skipped_unless_bound(job, made, "");
        if (results.empty()) results = run(job);
    }
    read_back(Root(), made);
    for (Change& change : made) changes.emplace_back(std::move(change)).kept = false;
    return results;
}

}  // namespace assay::suite
