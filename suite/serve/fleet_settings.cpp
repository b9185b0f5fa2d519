#include "suite/serve/fleet_settings.h"

#include "report/base/error.h"
#include "report/catalog/probes.h"
#include "report/cost/price_sheet.h"
#include "report/input/workbook.h"
#include "report/verdict/fleet/soak_parts.h"
#include "report/verdict/node/order_scope.h"
#include "suite/cabling/cabling_settings.h"
#include "suite/config/boot_plan.h"
#include "suite/config/order_file.h"
#include "suite/config/travelling_files.h"
#include "suite/config/unmet_order.h"
#include "suite/plan/plan.h"

namespace assay::suite {
namespace {

bool names_a_file(const std::string& name, const fs::path& value) {
    std::error_code ignored;
    return setting_named(name).sends_file(value) && (fs::is_regular_file(value, ignored) || is_workbook(value));
}

// Fails early, so that two days of burn-in do not end in an `incomplete` verdict that could have been
// predicted.
void check_can_be_met(const Settings& settings, const std::string& place, bool fabric) {
    if (const auto why = why_order_is_unmet(settings)) throw InputError("{}: {}", place, *why);
    if (fabric) return;
    std::vector<Order> shares = settings.order.value().kinds;
    shares.push_back(settings.order.value());
    for (const Order& order : shares) {
        const auto floor = std::ranges::find_if(order.floors, needs_other_hosts);
        const auto probe = std::ranges::find(order.probes, Reach::group,
                                             [](const std::string& name) { return probe_named(name).reach; });
        if (floor == order.floors.end() && probe == order.probes.end()) continue;
        throw InputError(
            "{}: the order needs {} between hosts. List two nodes or more, and leave out --no-fabric.", place,
            floor != order.floors.end() ? floor->probe : *probe);
    }
}

void check_fits_a_fleet(const Assignment& assignment) {
    const auto& [name, value, place] = assignment;
    const SettingInfo& setting = setting_for(assignment, Program::image);
    if (setting.in_fleet == InFleet::set_by_collector)
        throw InputError("{}: the collector sets {} itself. Remove it.", place, name);
    if (setting.in_fleet == InFleet::per_node)
        throw InputError("{}: {} differs from node to node. Give it a column in the node list.", place, name);
    if (setting.in_fleet == InFleet::refused)
        throw InputError("{}: {} cannot be used: {}.", place, name, setting.why_refused);
}

}  // namespace

FleetSettings::FleetSettings(const fs::path& config, bool fabric) : fabric_(fabric) {
    if (config.empty()) return;
    std::vector<Assignment> assignments =
        assignments_in(parse_document(read_file(config, written_limit), config));
    for (auto& [name, value, place] : assignments) {
        check_fits_a_fleet({name, value, place});
        if (setting_named(name).sends_file(value) && names_a_file(name, config.parent_path() / value))
            value = config.parent_path() / value;
    }
    const BootPlan plan = plan_boot({assignments}, {});
    if (!plan.problems.empty()) throw InputError("{}", plan.problems.front());
    Settings settings;
    for (const Assignment& assignment : assignments) {
        if (setting_named(assignment.name).used_by == UsedBy::run) apply_setting(settings, assignment);
    }
    if (settings.order) check_can_be_met(settings, config, fabric);
    if (!settings.prices.empty()) read_price_sheet(settings.prices, settings.sheet, settings.currency);
    given_cabling(settings);
    if (!settings.cabling_plan.empty() && !fabric)
        throw InputError(
            "{}: cabling-plan is checked during the pair tests. Remove it, or leave out --no-fabric.",
            config.string());
    burns_in_ = plan_of(settings).burn_seconds > 0;
    if (fabric && wants_soak(settings, plan_of(settings))) soak_seconds_ = plan_of(settings).burn_seconds;
    if (settings.soak.value_or(false) && !soaks())
        throw InputError("{}: a soak needs a duration and two nodes or more, and cannot go with --no-fabric.",
                         config.string());
    for (auto& [name, value, place] : assignments) {
        if (names_a_file(name, value)) {
            // The image cannot read workbooks.
            const std::string copy = travelling_name(name, is_workbook(value) ? value + ".csv" : value);
            TextFile text(value, table_limit);
            files_[copy] = std::string(std::istreambuf_iterator<char>(&text), {});
            value = copy;
        }
        settings_.emplace_back(name, value);
    }
}

NodeSettings FleetSettings::for_node(const ListedNode& node, const std::string& campaign) const {
    NodeSettings result{.files = files_};
    for (const auto& [name, value] : settings_) {
        const InFleet reader = setting_named(name).in_fleet;
        if (reader != InFleet::pair_tests && (reader != InFleet::pair_tests_or_nodes || !fabric_))
            result.settings.push_back(fmt::format("{}={}", name, value));
    }
    result.settings.insert(result.settings.end(), node.settings.begin(), node.settings.end());
    result.settings.push_back("name=" + node.name);
    result.settings.push_back(fmt::format("label={}={}", campaign_label, campaign));
    return result;
}

std::vector<std::string> FleetSettings::for_leader(const std::vector<const ListedNode*>& members,
                                                   const std::string& campaign) const {
    std::vector<std::string> settings{"campaign=rounds", "stages=between"};
    for (const auto& [name, value] : settings_) {
        // The nodes have had their burn-in, so the pair tests that follow it use the standard plan.
        if (setting_named(name).in_fleet != InFleet::nodes && (name != "plan" || !burns_in_))
            settings.push_back(fmt::format("{}={}", name, value));
    }
    for (const ListedNode* node : members) {
        settings.push_back("hosts=" + node->name);
        if (!node->leaf.empty()) settings.push_back("switch=" + node->leaf + "=" + node->name);
    }
    settings.push_back(fmt::format("label={}={}", campaign_label, campaign));
    return settings;
}

std::vector<std::string> FleetSettings::for_soak_leader(const std::vector<const ListedNode*>& members,
                                                        const std::string& campaign, double offset,
                                                        const std::vector<std::string>& lost_leaders) const {
    // Even a leader that takes over at the very end must deliver a final report.
    constexpr double least_seconds = 15;
    const double seconds = offset > 0 ? std::max(soak_seconds_ - offset, least_seconds) : soak_seconds_;
    std::vector<std::string> settings{"stages=soak", fmt::format("duration={:.0f}s", seconds),
                                      fmt::format("label={}={:.0f}", soak_offset_label, offset)};
    if (!lost_leaders.empty())
        settings.push_back(fmt::format("label={}={}", lost_leaders_label, join(lost_leaders, " ")));
    // The nodes' own runs have the rest, such as the tuning and the GPUs.
    constexpr std::array<std::string_view, 8> for_the_network{
        "hosts", "switch", "label", "interface", "ports", "traffic-class", "service-level", "soak-rate"};
    for (const std::string& setting : for_leader(members, campaign)) {
        if (std::ranges::count(for_the_network, setting.substr(0, setting.find('='))) > 0)
            settings.push_back(setting);
    }
    return settings;
}

}  // namespace assay::suite
