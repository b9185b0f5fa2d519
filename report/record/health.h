#pragma once

#include <map>

#include "report/record/counters.h"
#include "report/record/machine.h"

// What the machine reported about itself before and after a run. Nothing here is a judgement.
namespace assay::report {

enum class ReadStatus { read, absent, unread };
constexpr auto names(ReadStatus) { return std::array{"read", "absent", "unread"}; }

inline constexpr std::array health_sources{"kernel-log", "pcie", "aer",  "edac", "machine-checks", "throttling",
                                           "memory-map", "nvme", "rdma", "bmc",  "transceivers",   "amdgpu"};

struct HealthSource {
    std::string name;
    ReadStatus before = ReadStatus::absent;
    ReadStatus after = ReadStatus::absent;
    MaybeText reason;
    ASSAY_FIELDS(name, before, after, reason)
};

// One PCIe link, named by the device at its lower end. Speeds are in GT/s.
struct PcieHop {
    std::string address;
    std::string port;
    double device_speed = 0, port_speed = 0;
    int device_width = 0, port_width = 0;
    double speed = 0;  // This and `width` are the best that were seen while the probes ran.
    int width = 0;
    std::optional<bool> acs_redirect;  // Of the port.
    std::vector<std::string> serves;   // The devices at or below its lower end.
    ASSAY_FIELDS(address, port, device_speed, port_speed, device_width, port_width, speed, width, acs_redirect,
                 serves)
};

struct MemoryModule {
    std::string slot;
    MaybeText bank, serial, part_number;
    std::int64_t bytes = 0;
    std::optional<int> megatransfers;  // As configured.
    std::optional<int> rated_megatransfers;
    MaybeText type;  // DDR4, DDR5, LPDDR5
    ASSAY_FIELDS(slot, bank, serial, part_number, bytes, megatransfers, rated_megatransfers, type)

    // Such memory is listed as a few large modules, which say nothing about its channels.
    bool is_soldered() const { return type.value_or("").starts_with("LP"); }
};

struct MemoryChannel {
    std::string name;
    std::int64_t bytes = 0;
    ASSAY_FIELDS(name, bytes)
};

enum class LogOrigin { kernel, bmc_event, bmc_sensor };
constexpr auto names(LogOrigin) { return std::array{"kernel", "bmc-event", "bmc-sensor"}; }

// The first of `count` lines that report the same event on the same part.
struct LoggedEvent {
    LogOrigin origin = LogOrigin::kernel;
    std::string text;
    std::int64_t count = 1;
    bool during = false;  // False if it was logged before the run.
    ASSAY_FIELDS(origin, text, count, during)
};

// An alarm or a warning that a transceiver raises against its own thresholds.
struct TransceiverAlarm {
    std::string name;  // "Laser rx power low alarm"
    int lane = 0;      // From 1. 0 if it is about the whole module.
    ASSAY_FIELDS(name, lane)
};

struct Transceiver {
    MaybeText type, vendor, part_number, serial;
    std::optional<double> celsius;
    std::vector<double> tx_watts, rx_watts;  // The light on each lane. A copper cable has none.
    std::vector<TransceiverAlarm> alarms;
    ASSAY_FIELDS(type, vendor, part_number, serial, celsius, tx_watts, rx_watts, alarms)
};

// The switch port at the other end of a cable, as it announces itself.
struct LldpNeighbour {
    std::string chassis, name, port;
    ASSAY_FIELDS(chassis, name, port)
};

// A network port, as it was at the end of the run.
struct PortHealth {
    std::string name;  // Its network interface, or its RDMA port if it has none.
    bool linked = false;
    std::optional<Transceiver> transceiver;
    std::map<std::string, std::string> flow_control;  // Only for a RoCE port.
    std::optional<LldpNeighbour> neighbour;
    ASSAY_FIELDS(name, linked, transceiver, flow_control, neighbour)
};

struct Health {
    std::vector<HealthSource> sources;
    // Counts and states. Uninformative ones, such as 0 before and 0 after, are left out.
    std::vector<Counter> gauges;
    std::vector<PcieHop> hops;
    std::vector<MemoryModule> memory_modules;
    std::vector<MemoryChannel> memory_channels;
    std::vector<LoggedEvent> events;
    std::optional<double> base_hertz;  // The CPU's nominal clock.
    std::vector<PortHealth> ports;
    ASSAY_FIELDS(sources, gauges, hops, memory_modules, memory_channels, events, base_hertz, ports)
};

}  // namespace assay::report
