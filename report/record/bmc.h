#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/base/fields.h"

// What a node's BMC says, asked from outside the node. States and severities are in Redfish's words.
namespace assay::report {

struct BmcSystem {
    std::string path;  // Empty under IPMI.
    std::optional<std::string> manufacturer, model, serial, power_state, bios_version, health;
    std::vector<std::string> boot_targets, reset_types;  // Empty if the BMC does not state them.
    std::vector<std::string> macs;
    ASSAY_FIELDS(path, manufacturer, model, serial, power_state, bios_version, health, boot_targets,
                 reset_types, macs)
};

struct BmcFirmware {
    std::string id, name;
    std::optional<std::string> version;
    ASSAY_FIELDS(id, name, version)
};

struct BmcLogEntry {
    std::string log, id;
    std::optional<std::string> time, severity;
    std::string message;
    ASSAY_FIELDS(log, id, time, severity, message)
};

struct BmcSensor {
    std::string name;
    std::optional<double> value;
    std::string unit;
    std::optional<std::string> health;
    ASSAY_FIELDS(name, value, unit, health)
};

// A resource whose health is Critical. `part` is set if that is said only of something inside it.
struct BmcCritical {
    std::string path;
    std::optional<std::string> part;
    ASSAY_FIELDS(path, part)
};

struct BmcInventory {
    BmcSystem system;
    std::vector<std::string> systems;  // A GPU baseboard is a system too.
    std::vector<BmcFirmware> firmware;
    std::map<std::string, std::string> bios_settings;
    std::vector<BmcLogEntry> log;  // Each log's oldest entry comes first.
    std::vector<BmcSensor> sensors;
    std::optional<double> watts;  // Of the whole node.
    std::vector<BmcCritical> critical;
    std::vector<std::string> problems;  // What could not be read.
    ASSAY_FIELDS(system, systems, firmware, bios_settings, log, sensors, watts, critical, problems)
};

// The readings of a node's power during one stage of its run.
struct StagePower {
    std::string stage;
    int samples = 0;
    double mean_watts = 0;
    ASSAY_FIELDS(stage, samples, mean_watts)
};

// What the BMC said after its node fell silent.
struct BmcSnapshot {
    std::string time;
    std::optional<std::string> power_state;
    std::vector<BmcLogEntry> log;
    std::vector<BmcSensor> sensors;
    ASSAY_FIELDS(time, power_state, log, sensors)
};

// One node's BMC during a campaign.
struct NodeBmc {
    std::string address;
    std::vector<std::string> actions;   // What Assay did or noticed, in order.
    std::vector<std::string> problems;  // What it could not do or read.
    bool left_changed = false;          // A boot override or virtual media could not be taken back.
    std::vector<StagePower> power;
    std::vector<BmcSnapshot> silences;
    ASSAY_FIELDS(address, actions, problems, left_changed, power, silences)
};

// The collector signs one for each node that has a BMC.
struct BmcRecord {
    std::string campaign, node;
    NodeBmc bmc;
    std::optional<BmcInventory> inventory;  // Only the system, the firmware and the BIOS settings.
    ASSAY_FIELDS(campaign, node, bmc, inventory)
};

// A firmware version or BIOS setting in which some nodes differ from most identical nodes.
struct BmcDifference {
    std::string what, value, usual;
    int usual_nodes = 0;
    std::vector<std::string> nodes;
    ASSAY_FIELDS(what, value, usual, usual_nodes, nodes)
};

}  // namespace assay::report
