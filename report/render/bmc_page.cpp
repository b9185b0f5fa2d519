#include "report/render/bmc_page.h"

#include <fmt/core.h>

#include "report/base/files.h"
#include "report/base/text.h"
#include "report/record/bmc_power.h"
#include "report/render/fleet_page.h"

namespace assay::report {
namespace {

bool is_amiss(const MaybeText& health) { return health && health != "OK"; }

Table bmc_log_table(const std::string& title, const std::vector<BmcLogEntry>& entries) {
    Table table{title, {"time", "severity", "log", "message"}, {}};
    for (const BmcLogEntry& entry : entries)
        table.rows.push_back({entry.time.value_or(""), entry.severity.value_or(""), entry.log, entry.message});
    return table;
}

Table bmc_sensor_table(const std::string& title, const std::vector<BmcSensor>& sensors) {
    Table table{title, {"sensor", "reading", "health"}, {}};
    for (const BmcSensor& sensor : sensors) {
        const std::string unit = sensor.unit == "Cel" ? "C" : sensor.unit;
        table.rows.push_back({sensor.name, sensor.value ? fmt::format("{:g} {}", *sensor.value, unit) : "",
                              sensor.health.value_or("")});
    }
    return table;
}

Table bmc_list(const std::string& title, const std::vector<std::string>& items) {
    Table table{title, {"what"}, {}};
    for (const std::string& item : items) table.rows.push_back({item});
    return table;
}

}  // namespace

Page bmc_page(const std::string& address, const BmcInventory& inventory) {
    constexpr std::ptrdiff_t shown_entries = 10;
    const BmcSystem& system = inventory.system;
    Page page{.title = "Assay BMC inventory",
              .headline = fmt::format("{} at {}", system.model.value_or("A system"), address)};
    const auto add = [&](const char* name, const MaybeText& value) {
        if (value && !value->empty()) page.reasons.push_back(fmt::format("{}: {}", name, *value));
    };
    add("System", system.path);
    add("Manufacturer", system.manufacturer);
    add("Serial number", system.serial);
    add("Power", system.power_state.value_or("unknown") +
                     (inventory.watts ? fmt::format(", {:.0f} W", *inventory.watts) : ""));
    add("Health", system.health);
    add("BIOS", system.bios_version);
    add("MAC addresses", join(system.macs, " "));
    page.reasons.push_back(fmt::format(
        "--json also gives all of its {}, {} and {}.", counted(inventory.bios_settings.size(), "BIOS setting"),
        counted(inventory.sensors.size(), "sensor"), counted(inventory.log.size(), "event")));

    Table firmware{"Versions", {"firmware", "version"}, {}};
    for (const BmcFirmware& one : inventory.firmware) {
        const bool name_tells = !one.name.empty() && one.name != "Software Inventory";
        const std::string state = one.id.starts_with("Previous") ? " (previous)" : "";
        if (!one.id.starts_with("Current-"))  // Dell lists these as Installed too.
            firmware.rows.push_back({(name_tells ? one.name : one.id) + state, one.version.value_or("")});
    }
    if (!firmware.rows.empty()) page.sections.push_back({.title = "Firmware", .tables = {firmware}});

    std::vector<BmcSensor> sensors = inventory.sensors;
    std::erase_if(sensors, [](const BmcSensor& sensor) { return !is_amiss(sensor.health); });
    std::vector<BmcLogEntry> events = inventory.log;
    std::erase_if(events, [](const BmcLogEntry& entry) { return !is_amiss(entry.severity); });
    std::ranges::stable_sort(events, {}, &BmcLogEntry::time);
    events.erase(events.begin(), events.end() - std::min(std::ssize(events), shown_entries));
    std::vector<std::string> critical;
    critical.reserve(inventory.critical.size());
    for (const BmcCritical& one : inventory.critical)
        critical.push_back(fs::path(one.path).parent_path().filename().string() + "/" +
                           fs::path(one.path).filename().string() + (one.part ? ": " + *one.part : ""));
    Section amiss{.title = "Not OK",
                  .tables = {bmc_list("Critical resources", critical), bmc_sensor_table("Sensors", sensors),
                             bmc_log_table("Latest events", events), bmc_list("Not read", inventory.problems)}};
    std::erase_if(amiss.tables, [](const Table& table) { return table.rows.empty(); });
    if (!amiss.tables.empty()) page.sections.push_back(amiss);
    return page;
}

void add_bmc_section(Page& page, const FleetReport& fleet) {
    Table drift{
        "Drift in firmware and BIOS settings", {"what", "nodes", "have", "most identical nodes have"}, {}};
    for (const BmcDifference& one : fleet.bmc_differences)
        drift.rows.push_back({one.what, slurm_host_list(one.nodes), one.value,
                              fmt::format("{} ({})", one.usual, counted(one.usual_nodes, "node"))});
    Table power{"Power of the whole node", {"node", "heaviest stage", "mean", "readings"}, {}};
    Table actions{"What Assay did", {"node", "BMC", "what"}, {}};
    std::vector<Table> silences;
    for (const FleetNode& node : fleet.nodes) {
        if (!node.bmc) continue;
        if (const StagePower* stage = heaviest_stage(*node.bmc))
            power.rows.push_back({node.name, stage->stage, fmt::format("{:.0f} W", stage->mean_watts),
                                  std::to_string(stage->samples)});
        for (const std::string& action : node.bmc->actions)
            actions.rows.push_back({node.name, node.bmc->address, action});
        for (const std::string& problem : node.bmc->problems)
            actions.rows.push_back({node.name, node.bmc->address, problem});
        if (node.bmc->silences.empty()) continue;
        const BmcSnapshot& last = node.bmc->silences.back();
        const std::string when = fmt::format("{} at {}, with its power {}", node.name, last.time,
                                             last.power_state.value_or("unknown"));
        silences.push_back(bmc_log_table("Event log of " + when, last.log));
        silences.push_back(bmc_sensor_table("Sensors of " + when, last.sensors));
    }
    Section section{.title = "BMCs", .tables = {drift, power, actions}, .folded = true};
    section.tables.insert(section.tables.end(), silences.begin(), silences.end());
    std::erase_if(section.tables, [](const Table& table) { return table.rows.empty(); });
    if (!section.tables.empty()) page.sections.push_back(std::move(section));
}

}  // namespace assay::report
