#include "report/verdict/fleet/test_scope.h"

#include <set>

#include "report/catalog/probes.h"
#include "report/verdict/node/gpus.h"

namespace assay::report {
namespace {

// The same plan takes twice as long with tuning, and a little longer on a node with more parts.
constexpr const char* plan_length = "a plan of about the same length";
constexpr double shortest_plan_share = 0.4;

}  // namespace

TestScope::TestScope(const Report& report) {
    for (const std::string& probe : report.run.required) amounts_[probe] = 1;
    if (report.order)
        amounts_[fmt::format("the check against the order '{}' {:.12}", report.order->name,
                             report.order->sha256)] = 1;
    if (!report.members.empty()) {
        if (report.fabric) amounts_["the pair tests"] = 1;
        if (report.cabling && !report.cabling->links.empty()) amounts_["a check of the cabling"] = 1;
        if (report.cabling && !report.cabling->plan.empty()) amounts_["the cabling plan"] = 1;
        if (report.cabling && report.cabling->watched_seconds > 0) amounts_["the switches' error counters"] = 1;
        if (report.soak) amounts_["a soak of the same length"] = report.soak->planned_seconds;
        return;
    }
    amounts_[plan_length] = report.run.predicted_seconds;
    if (report.burn_in) amounts_["a burn-in of the same length"] = report.burn_in->planned_seconds;
    if (!gpu_scope(report)) amounts_["a test of all its GPUs"] = 1;
    if (report.run.threads_used >= report.run.threads_online) amounts_["a test of all its CPUs"] = 1;
    std::map<std::string, std::set<std::string>> disks;
    for (const Measurement& m : report.measurements) {
        if (family_of(m.probe) == Family::disk && m.outcome != Outcome::skipped)
            disks[m.probe + " " + m.metric].insert(m.subject);
    }
    for (const auto& [result, subjects] : disks)
        amounts_[result + " on as many disks"] = static_cast<double>(subjects.size());
}

std::vector<std::string> TestScope::lacks(const TestScope& earlier) const {
    std::vector<std::string> lacking;
    for (const auto& [what, amount] : earlier.amounts_) {
        const auto own = amounts_.find(what);
        const double needed = amount * (what == plan_length ? shortest_plan_share : 1);
        if ((own == amounts_.end() ? 0 : own->second) < needed) lacking.push_back(what);
    }
    return lacking;
}

void TestScope::widen(const TestScope& other) {
    for (const auto& [what, amount] : other.amounts_) amounts_[what] = std::max(amounts_[what], amount);
}

}  // namespace assay::report
