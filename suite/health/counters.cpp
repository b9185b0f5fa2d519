// Error counters of the CPUs, the memory and the RDMA ports.
#include <fmt/core.h>

#include "report/record/measurement.h"
#include "suite/health/sources.h"

namespace assay::suite {
namespace {

// Older drivers count for whole controllers only.
void read_memory_controller(const Root& root, const fs::path& folder, HealthReading& reading) {
    const std::string controller = folder.filename();
    std::vector<std::string> modules = root.numbered(folder, "dimm");
    for (const std::string& rank : root.numbered(folder, "rank")) modules.push_back(rank);
    for (const auto& [name, prefix] : {std::pair{"edac.corrected", "ce"}, {"edac.uncorrected", "ue"}}) {
        auto unplaced = root.number(folder / fmt::format("{}_count", prefix));
        if (!unplaced) return reading.fail(controller + " has no error counters");
        for (const std::string& module : modules) {
            const auto count = root.number(folder / module / fmt::format("dimm_{}_count", prefix)).value_or(0);
            const std::string label =
                root.text(folder / module / "dimm_label").value_or(fmt::format("{}/{}", controller, module));
            reading.values[{name, label}] += count;
            *unplaced -= count;
        }
        const auto nowhere = root.number(folder / fmt::format("{}_noinfo_count", prefix)).value_or(0);
        reading.note(name, controller,
                     modules.empty() ? *unplaced : std::max<std::int64_t>(nowhere, *unplaced));
    }
}

}  // namespace

void HealthReading::note(const std::string& name, const std::string& subject,
                         const std::optional<std::int64_t>& value) {
    if (!value) return;
    values[{name, subject}] = *value;
    if (state == ReadStatus::absent) state = ReadStatus::read;
}

void HealthReading::fail(const std::string& why) {
    state = ReadStatus::unread;
    if (!reason) reason = why;
}

HealthReading read_edac(const Root& root, const Machine& machine) {
    HealthReading reading;
    const fs::path top = "sys/devices/system/edac/mc";
    for (const std::string& controller : root.numbered(top, "mc"))
        read_memory_controller(root, top / controller, reading);
    if (reading.state == ReadStatus::absent && is_metal(machine)) reading.fail("no EDAC driver is loaded");
    return reading;
}

HealthReading read_machine_checks(const Root& root, const Machine& /*machine*/) {
    HealthReading reading;
    // One column for each CPU. An exception goes to all of them, so the largest column is the count.
    std::optional<std::int64_t> most;
    for (const std::string& column : split(root.field("proc/interrupts", "MCE").value_or(""), " "))
        most = std::max(most, parse_number<std::int64_t>(column));
    reading.note("cpu.machine-checks", whole_node, most);
    reading.note("memory.poisoned-bytes", whole_node, root.kilobyte_field("proc/meminfo", "HardwareCorrupted"));
    return reading;
}

HealthReading read_throttling(const Root& root, const Machine& machine) {
    HealthReading reading;
    if (!is_metal(machine)) return reading;
    const fs::path cpus = "sys/devices/system/cpu";
    for (const std::string& cpu : root.numbered(cpus, "cpu")) {
        const std::string package = Subject::of(
            SubjectKind::package, root.text(cpus / cpu / "topology/physical_package_id").value_or("0"));
        for (const auto& [name, file] : {std::pair{"cpu.thermal-throttles", "package_throttle_count"},
                                         {"cpu.power-limits", "package_power_limit_count"}}) {
            // Each CPU of a package counts the same events, but only while it is online. Tuning keeps the first
            // CPU online.
            if (!reading.values.contains({name, package}))
                reading.note(name, package, root.number(cpus / cpu / "thermal_throttle" / file));
        }
    }
    if (reading.state == ReadStatus::absent) reading.fail("this CPU's driver has no throttling counters");
    return reading;
}

HealthReading read_rdma_health(const Root& root, const Machine& machine) {
    HealthReading reading;
    for (const RdmaPort& port : machine.inventory.rdma_ports) {
        const fs::path folder = fmt::format("sys/class/infiniband/{}/ports/{}", port.device, port.port);
        const bool linked = !root.text(folder / "state").value_or("DOWN").ends_with("DOWN");
        reading.note("rdma.linked", port.name(), linked ? 1 : 0);
        const auto gigabits = parse_number<double>(split(root.text(folder / "rate").value_or("?"), " ").at(0));
        if (linked && gigabits)
            reading.note("rdma.megabits", port.name(), static_cast<std::int64_t>(*gigabits * 1000));
        // EFA and Soft-RoCE keep none of these.
        if (!root.exists(folder / "counters")) continue;
        for (const char* counter : {"link_downed", "link_error_recovery", "local_link_integrity_errors",
                                    "symbol_error", "port_rcv_errors", "excessive_buffer_overrun_errors"}) {
            reading.note(fmt::format("rdma.{}", counter), port.name(),
                         root.number(folder / "counters" / counter));
        }
        if (!reading.values.contains({"rdma.link_downed", port.name()}))
            reading.fail("the counters of " + port.name() + " cannot be read");
    }
    return reading;
}

}  // namespace assay::suite
