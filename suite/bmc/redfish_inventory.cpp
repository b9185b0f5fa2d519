#include "suite/bmc/redfish_inventory.h"

#include <numeric>

#include "report/sign/encoding.h"
#include "suite/bmc/secrets.h"

namespace assay::suite {
namespace {

bool is_critical(const Json& json) { return text_at(json, {"Status", "Health"}) == "Critical"; }

// The name of the first object inside `json` whose health is Critical.
std::optional<std::string> critical_part_of(const Json& json, const std::string& name) {
    if (!json.is_structured()) return std::nullopt;
    if (is_critical(json)) return text_at(json, {"Name"}).value_or(name);
    for (auto item = json.begin(); item != json.end(); ++item) {
        if (auto part = critical_part_of(item.value(), json.is_object() ? item.key() : name)) return part;
    }
    return std::nullopt;
}

std::string last_segment(const std::string& path) { return path.substr(path.find_last_of('/') + 1); }

std::string id_of(const Json& resource) {
    return text_at(resource, {"Id"}).value_or(last_segment(link_at(resource, {})));
}

// The others are about the BMC's own software and its users, and can have 100,000 entries.
bool is_hardware_log(const std::string& id) {
    return !contains(
        " auditlog crashdump debugtokenservice diagnosticlog dump fdr hostlogger iel journal lclog "
        "postcodes sl ",
        " " + lower(id) + " ");
}

std::optional<std::int64_t> entry_number(const Json& entry) { return parse_number<std::int64_t>(id_of(entry)); }

std::string log_message_of(const Json& entry) {
    std::string message = text_at(entry, {"Message"}).value_or(text_at(entry, {"MessageId"}).value_or(""));
    // OpenBMC's SEL has only a registry's name as its message.
    const auto sensor = text_at(entry, {"SensorType"});
    if (sensor && !contains(message, " "))
        message = fmt::format("{} sensor {}: {}", *sensor, text_at(entry, {"SensorNumber"}).value_or("?"),
                              text_at(entry, {"EntryCode"}).value_or(message));
    return message;
}

}  // namespace

std::optional<double> watts_in(const Json& resource) {
    const Json& controls = list_at(resource, {"PowerControl"});
    for (const auto watts :
         {controls.empty() ? std::nullopt : number_at(controls[0], {"PowerConsumedWatts"}),
          number_at(resource, {"PowerWatts", "Reading"}), number_at(resource, {"Reading"})}) {
        if (watts > 0) return watts;
    }
    return std::nullopt;
}

RedfishReader::RedfishReader(RedfishClient& client, const std::string& wanted, BmcInventory& inventory)
    : client_(client), inventory_(inventory) {
    // This comes first because it needs the login. The service root does not, and so would hide a refusal.
    for (const Json& listed : client_.list("/redfish/v1/Systems", inventory_)) {
        inventory_.systems.push_back(link_at(listed, {}));
        visit(inventory_.systems.back(), [&](const Json& one) { systems_.push_back(one); });
    }
    // A GPU baseboard is a system too, but it does not boot.
    std::vector<std::string> hosts;
    for (const Json& one : systems_) {
        const std::string path = link_at(one, {});
        const bool boots = one.contains("Boot") || inventory_.systems.size() == 1;
        hosts_ += boots ? 1 : 0;
        if (wanted.empty() ? !boots : lower(path) != lower(wanted)) continue;
        hosts.push_back(path);
        system_ = one;
    }
    if (hosts.size() > 1)
        throw BmcError(fmt::format("The BMC manages {} nodes. Add one's path to the address, such as {}.",
                                   hosts.size(), hosts[0]));
    if (hosts.empty())
        throw BmcError(
            fmt::format("The BMC has no system {}. {}", wanted.empty() ? "that boots" : wanted,
                        inventory_.problems.empty() ? "Check the address." : inventory_.problems[0]));
    inventory_.system = {
        .path = hosts[0],
        .manufacturer = text_at(system_, {"Manufacturer"}),
        .model = text_at(system_, {"Model"}),
        .serial = text_at(system_, {"SerialNumber"}),
        .power_state = text_at(system_, {"PowerState"}),
        .bios_version = text_at(system_, {"BiosVersion"}),
        .health = text_at(system_, {"Status", "Health"}),
        .boot_targets = texts_at(system_, {"Boot", "BootSourceOverrideTarget@Redfish.AllowableValues"})};
}

// A BMC need not have every resource, so an empty link is no problem.
void RedfishReader::visit(const std::string& link, const Visit& action) {
    if (link.empty()) return;
    read_part(inventory_, [&] {
        const Json resource = client_.get(link);
        note_health(resource);
        action(resource);
    });
}

void RedfishReader::visit_members(const std::string& link, const Visit& action) {
    if (link.empty()) return;
    read_part(inventory_, [&] {
        for (const Json& listed : client_.list(link, inventory_)) {
            read_part(inventory_, [&] {
                const Json resource = client_.member(listed);
                note_health(resource);
                action(resource);
            });
        }
    });
}

void RedfishReader::note_health(const Json& resource) {
    const auto part = critical_part_of(resource, "");
    if (part && noted_.insert(link_at(resource, {})).second)
        inventory_.critical.push_back({link_at(resource, {}), is_critical(resource) ? std::nullopt : part});
}

std::string RedfishReader::service_link(const char* name) {
    if (root_.is_null()) {
        root_ = Json::object();
        visit("/redfish/v1/", [&](const Json& root) { root_ = root; });
    }
    return link_at(root_, {name});
}

void RedfishReader::read_reset_types() {
    const Json& action = json_at(system_, {"Actions", "#ComputerSystem.Reset"});
    std::vector<std::string>& types = inventory_.system.reset_types;
    types = texts_at(action, {"ResetType@Redfish.AllowableValues"});
    if (!types.empty()) return;
    visit(text_at(action, {"@Redfish.ActionInfo"}).value_or(""), [&](const Json& info) {
        for (const Json& parameter : list_at(info, {"Parameters"})) {
            if (text_at(parameter, {"Name"}) == "ResetType") types = texts_at(parameter, {"AllowableValues"});
        }
    });
}

// Add-in cards are often missing from the interfaces, and some BMCs list none. UEFI's boot options name them.
void RedfishReader::read_macs() {
    std::vector<std::string>& macs = inventory_.system.macs;
    const auto add = [&](const std::optional<std::string>& text) {
        const std::string digits = join(split(lower(text.value_or("")), ":-."), "");
        if (digits.size() != 12 || from_hex(digits).size() != 6 || digits == "000000000000" ||
            digits == "ffffffffffff")
            return;
        std::string mac = digits;
        for (std::size_t at = 10; at > 0; at -= 2) mac.insert(at, ":");
        if (std::ranges::count(macs, mac) == 0) macs.push_back(mac);
    };
    visit_members(link_at(system_, {"EthernetInterfaces"}), [&](const Json& port) {
        add(text_at(port, {"MACAddress"}));
        add(text_at(port, {"PermanentMACAddress"}));
    });
    visit_members(link_at(system_, {"Boot", "BootOptions"}), [&](const Json& option) {
        const std::string path = text_at(option, {"UefiDevicePath"}).value_or("");
        if (const std::size_t at = path.find("MAC("); at != std::string::npos) add(path.substr(at + 4, 12));
    });
}

void RedfishReader::read_firmware() {
    visit(service_link("UpdateService"), [&](const Json& service) {
        visit_members(link_at(service, {"FirmwareInventory"}), [&](const Json& entry) {
            inventory_.firmware.push_back(
                {id_of(entry), text_at(entry, {"Name"}).value_or(""), text_at(entry, {"Version"})});
        });
    });
}

void RedfishReader::read_bios_settings() {
    visit(link_at(system_, {"Bios"}), [&](const Json& bios) {
        const Json& settings = json_at(bios, {"Attributes"});
        if (!settings.is_object()) throw BmcError(link_at(bios, {}) + ": has no settings.");
        for (auto item = settings.begin(); item != settings.end(); ++item) {
            if (item->is_null() || item->is_structured()) continue;
            const std::string value = text_at(*item, {}).value_or("");
            inventory_.bios_settings[item.key()] = is_secret_setting(item.key(), value) ? hidden_text : value;
        }
    });
}

void RedfishReader::read_log(const Json& service) {
    const std::string entries_link = link_at(service, {"Entries"});
    if (entries_link.empty() || !is_hardware_log(id_of(service))) return;
    // Dell gives the newest entries first, most others give them last, and OpenBMC sorts their ids as text.
    std::vector<Json> entries = client_.list(entries_link, inventory_, [](const std::vector<Json>& some) {
        return some.size() >= most_log_entries && entry_number(some.front()) > entry_number(some.back());
    });
    std::vector<std::size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return entry_number(entries[i]); });
    const std::string name =
        replace_all(replace_all(link_at(service, {}), "/redfish/v1/", ""), "/LogServices", "");
    for (std::size_t i = order.size() - std::min(order.size(), most_log_entries); i < order.size(); ++i) {
        read_part(inventory_, [&] {
            const Json entry = client_.member(entries[order[i]]);
            inventory_.log.push_back({name, id_of(entry), text_at(entry, {"Created"}),
                                      text_at(entry, {"Severity"}), log_message_of(entry)});
        });
    }
}

void RedfishReader::read_logs() {
    const auto read_those_of = [&](const Json& owner) {
        visit_members(link_at(owner, {"LogServices"}), [&](const Json& service) { read_log(service); });
    };
    for (const Json& one : systems_) {
        if (one == system_ || !one.contains("Boot")) read_those_of(one);
    }
    visit_members(service_link("Managers"), read_those_of);
}

void RedfishReader::add_sensor(const Json& sensor, const char* reading, std::string unit) {
    if (!sensor.is_object() || text_at(sensor, {"Status", "State"}) == "Absent") return;
    const std::string name =
        text_at(sensor, {"Name"}).value_or(text_at(sensor, {"FanName"}).value_or(id_of(sensor)));
    inventory_.sensors.push_back({name, number_at(sensor, {reading}),
                                  text_at(sensor, {"ReadingUnits"}).value_or(std::move(unit)),
                                  text_at(sensor, {"Status", "Health"})});
}

// The older resources, which hold many readings each.
void RedfishReader::read_summaries(const Json& chassis) {
    visit(link_at(chassis, {"Thermal"}), [&](const Json& thermal) {
        for (const Json& one : list_at(thermal, {"Temperatures"})) add_sensor(one, "ReadingCelsius", "Cel");
        for (const Json& one : list_at(thermal, {"Fans"})) add_sensor(one, "Reading", "");
    });
    visit(link_at(chassis, {"Power"}), [&](const Json& power) {
        for (const Json& one : list_at(power, {"PowerControl"})) add_sensor(one, "PowerConsumedWatts", "W");
        for (const Json& one : list_at(power, {"PowerSupplies"})) add_sensor(one, "LastPowerOutputWatts", "W");
        for (const Json& one : list_at(power, {"Voltages"})) add_sensor(one, "ReadingVolts", "V");
    });
}

void RedfishReader::read_leak_detectors(const Json& chassis) {
    visit(link_at(chassis, {"ThermalSubsystem"}), [&](const Json& cooling) {
        visit(link_at(cooling, {"LeakDetection"}), [&](const Json& detection) {
            visit_members(link_at(detection, {"LeakDetectors"}),
                          [&](const Json& detector) { add_sensor(detector, "Reading", ""); });
        });
    });
}

// Single sensors cost a request each, and a GPU server has hundreds, so they come last.
void RedfishReader::read_sensors() {
    std::vector<std::pair<Json, std::set<std::string>>> all;
    visit_members(service_link("Chassis"), [&](const Json& chassis) {
        const std::size_t first = inventory_.sensors.size();
        read_summaries(chassis);
        std::set<std::string> known;
        for (std::size_t i = first; i < inventory_.sensors.size(); ++i)
            known.insert(inventory_.sensors[i].name);
        all.emplace_back(chassis, std::move(known));
    });
    for (const auto& one : all) {
        read_leak_detectors(one.first);
        visit_members(link_at(one.first, {"Sensors"}), [&](const Json& sensor) {
            if (one.second.contains(text_at(sensor, {"Name"}).value_or(""))) return;
            // AMI states no unit.
            const std::map<std::string, std::string> units{{"Temperature", "Cel"},
                                                           {"Power", "W"},
                                                           {"Voltage", "V"},
                                                           {"Current", "A"},
                                                           {"Rotational", "RPM"}};
            const auto unit = units.find(text_at(sensor, {"ReadingType"}).value_or(""));
            add_sensor(sensor, "Reading", unit == units.end() ? "" : unit->second);
        });
    }
}

std::string RedfishReader::power_source_of(const Json& chassis) {
    // These hold only a part of the node, such as its GPUs, or other nodes too.
    const std::string type = text_at(chassis, {"ChassisType"}).value_or("");
    if (contains(" Card Component Drawer Expansion Module StorageEnclosure Zone ", " " + type + " ") ||
        (hosts_ > 1 && list_at(chassis, {"Links", "ComputerSystems"}).size() != 1))
        return "";
    std::string source;
    const auto try_source = [&](const std::string& link) {
        if (!source.empty()) return;
        visit(link, [&](const Json& resource) {
            inventory_.watts = watts_in(resource);
            if (inventory_.watts) source = link;
        });
    };
    try_source(link_at(chassis, {"Power"}));
    try_source(link_at(chassis, {"EnvironmentMetrics"}));
    if (!source.empty() || link_at(chassis, {"Sensors"}).empty()) return source;
    read_part(inventory_, [&] {
        for (const Json& listed : client_.list(link_at(chassis, {"Sensors"}), inventory_)) {
            // The names of AMI and of OpenBMC.
            const std::string id = lower(id_of(listed));
            if (id == "pwr_system" || id == "total_power" || id == "power_total_power")
                try_source(link_at(listed, {}));
        }
    });
    return source;
}

std::string RedfishReader::find_power() {
    std::string source;
    for (const Json& listed : list_at(system_, {"Links", "Chassis"})) {
        if (source.empty())
            visit(link_at(listed, {}), [&](const Json& chassis) { source = power_source_of(chassis); });
    }
    if (!source.empty()) return source;
    // A GB200's system links only to its BMC's board, but its tray links to the system.
    visit_members(service_link("Chassis"), [&](const Json& chassis) {
        const Json& held = list_at(chassis, {"Links", "ComputerSystems"});
        if (source.empty() && held.size() == 1 && link_at(held[0], {}) == inventory_.system.path)
            source = power_source_of(chassis);
    });
    return source;
}

}  // namespace assay::suite
