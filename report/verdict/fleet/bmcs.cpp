#include "report/verdict/fleet/bmcs.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

bool mentions_any(const std::string& name, std::string_view parts) {
    const std::string word = lower(name);
    return std::ranges::any_of(split(parts, " "),
                               [&](const std::string& part) { return contains(word, part); });
}

// The names of NICs and of boot entries hold MAC addresses, which differ from node to node.
std::string without_macs(std::string text) {
    constexpr std::size_t length = 17;
    const auto is_mac_at = [&](std::size_t start) {
        for (std::size_t i = 0; i < length; ++i) {
            const auto letter = static_cast<unsigned char>(text[start + i]);
            if (i % 3 == 2 ? letter != ':' && letter != '-' : std::isxdigit(letter) == 0) return false;
        }
        return true;
    };
    for (std::size_t at = 0; at + length <= text.size(); ++at) {
        if (is_mac_at(at)) text.replace(at, length, "MAC");
    }
    return text;
}

// Dell's ids hold the version, and then the slot. HPE's are a running number. NVIDIA's names are all alike.
std::string firmware_label(const BmcFirmware& firmware) {
    if (const std::size_t slot = firmware.id.find("__"); slot != std::string::npos)
        return firmware.id.substr(slot + 2);
    return parse_number<int>(firmware.id) && !firmware.name.empty() ? without_macs(firmware.name) : firmware.id;
}

std::map<std::string, std::string> bmc_traits(const BmcInventory& inventory) {
    std::map<std::string, std::set<std::string>> versions;
    for (const BmcFirmware& firmware : inventory.firmware) {
        // Images that are kept but not running are a node's history.
        if (!firmware.version || mentions_any(firmware.id + " " + firmware.name,
                                              "previous available backup golden staging capsule redundant"))
            continue;
        versions["firmware " + firmware_label(firmware)].insert(*firmware.version);
    }
    std::map<std::string, std::string> traits;
    for (const auto& [label, some] : versions) traits[label] = join({some.begin(), some.end()}, " and ");
    if (inventory.system.bios_version) traits["BIOS version"] = *inventory.system.bios_version;
    for (const auto& [name, value] : inventory.bios_settings) {
        // These name the node, or say how it last booted.
        if (!mentions_any(name,
                          "serialnum servicetag uuid servername hostname initiatorname ipv4address ipv6address "
                          "ipaddr macaddr onetime bootoption") &&
            !lower(name).ends_with("assettag"))
            traits["BIOS setting " + name] = value.empty() ? "(empty)" : without_macs(value);
    }
    return traits;
}

using NodesByValue = std::map<std::string, std::vector<std::string>>;

void add_differences(std::vector<BmcDifference>& differences, const std::string& what,
                     const NodesByValue& holders) {
    // A tie goes to the greater value, which is the newer version.
    const auto usual = std::max_element(holders.rbegin(), holders.rend(), [](const auto& a, const auto& b) {
        return a.second.size() < b.second.size();
    });
    // A setting in which no two of several nodes agree is some kind of serial number.
    if (what.starts_with("BIOS setting") && usual->second.size() == 1 && holders.size() > 2) return;
    for (const auto& [value, nodes] : holders) {
        if (value != usual->first)
            differences.push_back({what, value, usual->first, static_cast<int>(usual->second.size()), nodes});
    }
}

std::string describe_silence(const BmcSnapshot& snapshot) {
    std::string text = fmt::format("When it was silent or had crashed, its BMC gave its power as {}",
                                   snapshot.power_state.value_or("unknown"));
    std::vector<std::string> sensors;
    for (const BmcSensor& sensor : snapshot.sensors) {
        if (sensor.health == "Critical") sensors.push_back(sensor.name);
    }
    if (!sensors.empty()) text += ". Critical sensors: " + some_of(sensors);
    const BmcLogEntry* last = nullptr;
    for (const BmcLogEntry& entry : snapshot.log) {
        if (entry.severity == "Critical" &&
            (last == nullptr || entry.log == last->log || entry.time > last->time))
            last = &entry;
    }
    if (last != nullptr)
        text += fmt::format(". Its last critical event, at {}: {}", last->time.value_or("an unknown time"),
                            shorten(last->message, 200));
    return text;
}

void add_bmc_warnings(FleetNode& node, const std::vector<std::string>& differences) {
    const NodeBmc& bmc = *node.bmc;
    const auto add = [&](const char* rule, const std::string& message, const char* remedy) {
        node.findings.push_back({rule, Severity::warning, whole_node, message, remedy});
    };
    if (!bmc.silences.empty())
        add("bmc-evidence", describe_silence(bmc.silences.back()),
            "Read its log and sensors, under BMCs in the report.");
    if (bmc.left_changed)
        add("bmc-left-changed", "Its BMC may still hold Assay's boot override or media",
            "Run the same 'assay serve' command again, or clear them in the BMC.");
    if (!bmc.problems.empty())
        add("bmc-failed", "Its BMC did not do all that was asked: " + bmc.problems.front(),
            "Try the BMC with 'assay bmc inventory'.");
    if (!differences.empty())
        add("bmc-drift", "It differs from most identical nodes: " + some_of(differences),
            "Update or configure it like the other nodes.");
}

}  // namespace

void judge_bmcs(FleetReport& fleet, const std::map<std::string, BmcRecord>& records) {
    std::map<std::pair<std::string, std::string>, NodesByValue> holders;  // By kind of node, and trait.
    for (FleetNode& node : fleet.nodes) {
        const auto record = records.find(node.name);
        if (record == records.end()) continue;
        node.bmc = record->second.bmc;
        if (!node.kind || !record->second.inventory) continue;
        const BmcInventory& inventory = *record->second.inventory;
        // Two vendors' servers can have the same CPU and GPUs, and IPMI spells versions in its own way.
        const std::string kind = fmt::format("{}, {}, {}", *node.kind, inventory.system.model.value_or(""),
                                             inventory.system.path.empty());
        for (const auto& [what, value] : bmc_traits(inventory))
            holders[{kind, what}][value].push_back(node.name);
    }
    for (const auto& [trait, by_value] : holders)
        add_differences(fleet.bmc_differences, trait.second, by_value);

    std::map<std::string, std::vector<std::string>> differences;
    for (const BmcDifference& one : fleet.bmc_differences) {
        for (const std::string& node : one.nodes)
            differences[node].push_back(
                fmt::format("{} is {}, not {}", one.what, shorten(one.value, 60), shorten(one.usual, 60)));
    }
    for (FleetNode& node : fleet.nodes) {
        if (records.contains(node.name)) add_bmc_warnings(node, differences[node.name]);
    }
}

}  // namespace assay::report
