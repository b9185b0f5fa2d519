#include "suite/health/ports.h"

#include <fmt/core.h>

#include "report/base/clock.h"
#include "suite/health/detached.h"
#include "tuning/host/admin_tools.h"

namespace assay::suite {
namespace {

constexpr double port_tool_timeout = 20;

struct PortReading {
    PortHealth port;
    MaybeText problem;
};

// Empty if the driver has no such thing, or the cage no module.
std::string ask_port_tool(std::vector<std::string> command, PortReading& reading) {
    const std::string tool = command.front();
    const auto program = find_admin_tool(tool);
    if (!program) {
        reading.problem = tool + " is not installed";
        return "";
    }
    command.front() = *program;
    const Finished done =
        run_command({.arguments = command, .variables = {{"LC_ALL", "C"}}}, port_tool_timeout);
    if (!done.exit) reading.problem = fmt::format("{} hung on {}", tool, reading.port.name);
    if (contains(done.output, "not permitted")) reading.problem = tool + " needs root";
    return done.ok() ? done.output : "";
}

// Most modules keep a flag up until it is read, and every link that comes up raises some. So only the flags
// that are raised again count.
void read_transceiver(PortReading& reading) {
    const auto read = [&] {
        return parse_transceiver(ask_port_tool({"ethtool", "-m", reading.port.name}, reading));
    };
    reading.port.transceiver = read();
    if (!reading.port.transceiver || reading.port.transceiver->alarms.empty()) return;
    sleep_seconds(1);
    if (const auto again = read()) reading.port.transceiver = again;
}

// InfiniBand's driver does not show its modules to ethtool, so NVIDIA's tool asks the adapter's firmware.
PortReading read_infiniband_port(const RdmaPort& port) {
    PortReading reading{{.name = port.name(), .linked = port.has_link()}};
    const std::string output = ask_port_tool({"mstlink", "-d", port.address.value(), "-m"}, reading);
    reading.port.transceiver = parse_mstlink(output);
    if (output.empty() && !reading.problem)
        reading.problem = "mstlink cannot open the adapter without root, or under Secure Boot";
    return reading;
}

// "prio-pfc 0:off 1:off 2:off 3:on" gives its entries.
std::vector<std::string> dcb_entries(const std::string& output) {
    std::vector<std::string> entries = split(output, " \n");
    std::erase_if(entries, [](const std::string& word) { return !contains(word, ":"); });
    return entries;
}

void read_flow_control(const Root& root, PortReading& reading) {
    const std::string& nic = reading.port.name;
    std::map<std::string, std::string>& settings = reading.port.flow_control;
    std::vector<std::string> pause;
    for (const std::string& line : split(ask_port_tool({"ethtool", "-a", nic}, reading), "\n")) {
        if (line.starts_with("RX:") || line.starts_with("TX:"))
            pause.push_back(lower(join(split(line, ": \t"), " ")));
    }
    if (!pause.empty()) settings["pause"] = join(pause, ", ");

    std::vector<std::string> priorities =
        dcb_entries(ask_port_tool({"dcb", "pfc", "show", "dev", nic, "prio-pfc"}, reading));
    if (!priorities.empty()) {
        std::erase_if(priorities, [](const std::string& entry) { return !entry.ends_with(":on"); });
        settings["pfc"] =
            priorities.empty() ? "off" : "priority " + replace_all(join(priorities, ", "), ":on", "");
        // A NIC that trusts DSCP lists all 64 values. Most keep their usual priority, an eighth of the value.
        std::vector<std::string> classes =
            dcb_entries(ask_port_tool({"dcb", "-N", "app", "show", "dev", nic, "dscp-prio"}, reading));
        const bool is_used = !classes.empty();
        std::erase_if(classes, [](const std::string& entry) {
            return entry.ends_with(
                fmt::format(":{}", parse_number<int>(entry.substr(0, entry.find(':'))).value_or(0) / 8));
        });
        settings["dscp"] = is_used ? trim("on " + join(classes, " ")) : "off";
    }
    // Only NVIDIA's own driver shows these.
    for (const char* role : {"roce_np", "roce_rp"}) {
        const fs::path folder = fmt::format("sys/class/net/{}/ecn/{}/enable", nic, role);
        std::vector<std::string> enabled = root.list(folder);
        if (enabled.empty()) continue;
        std::erase_if(enabled,
                      [&](const std::string& priority) { return root.number(folder / priority) != 1; });
        settings[fmt::format("ecn {}", role)] = enabled.empty() ? "off" : "priority " + join(enabled, ", ");
    }
}

}  // namespace

void read_ports(const Root& root, const Machine& machine, Health& health) {
    std::vector<std::future<PortReading>> pending;
    for (const Nic& nic : machine.inventory.nics) {
        const bool is_roce = std::ranges::any_of(machine.inventory.rdma_ports, [&](const RdmaPort& port) {
            return port.interface == nic.name && port.link_layer == "Ethernet" && !port.iwarp;
        });
        if (!nic.address || nic.sriov_role == "virtual" || (!is_metal(machine) && !is_roce)) continue;
        pending.push_back(detached([root, name = nic.name, is_roce] {
            PortReading reading{
                {.name = name, .linked = root.text("sys/class/net/" + name + "/carrier") == "1"}};
            read_transceiver(reading);
            if (is_roce) read_flow_control(root, reading);
            return reading;
        }));
    }
    for (const RdmaPort& port : machine.inventory.rdma_ports) {
        if (is_metal(machine) && port.link_layer == "InfiniBand" && port.address && port.is_rail())
            pending.push_back(detached([port] { return read_infiniband_port(port); }));
    }
    HealthSource source{.name = "transceivers"};
    // Each tool has a deadline, so each of these ends.
    for (std::future<PortReading>& answer : pending) {
        PortReading reading;
        try {
            reading = answer.get();
        } catch (const std::runtime_error& error) {
            reading.problem = error.what();
        }
        if (reading.problem) source.reason = reading.problem;
        if (reading.port.transceiver) source.after = ReadStatus::read;
        if (reading.port.transceiver || !reading.port.flow_control.empty())
            health.ports.push_back(std::move(reading.port));
    }
    if (source.reason) source.after = ReadStatus::unread;
    source.before = source.after;
    health.sources.push_back(source);
}

}  // namespace assay::suite
