#include "suite/health/health_watch.h"

#include <fmt/core.h>

#include <set>

#include "suite/health/detached.h"

namespace assay::suite {
namespace {

struct SourceReader {
    const char* name;
    HealthReading (*read)(const Root&, const Machine&);
    int seconds = 20;
};

constexpr std::array source_readers{SourceReader{"pcie", read_device_presence},
                                    SourceReader{"aer", read_aer},
                                    SourceReader{"edac", read_edac},
                                    SourceReader{"machine-checks", read_machine_checks},
                                    SourceReader{"throttling", read_throttling},
                                    SourceReader{"nvme", read_nvme_health},
                                    SourceReader{"rdma", read_rdma_health},
                                    SourceReader{"amdgpu", read_amd_gpus},
                                    SourceReader{"bmc", read_bmc, 200}};

// A large node has thousands of counters at 0, and of devices that stayed where they were.
bool is_worth_recording(const Counter& gauge) {
    const bool is_state = gauge.name == "present" || gauge.name == "attached" ||
                          gauge.name.starts_with("pcie.") || gauge.name == "rdma.linked" ||
                          gauge.name == "rdma.megabits";
    return is_state ? gauge.before != gauge.after
                    : gauge.before.value_or(0) != 0 || gauge.after.value_or(0) != 0;
}

void add_gauges(const HealthReading& before, const HealthReading& after, std::vector<Counter>& gauges) {
    std::map<std::pair<std::string, std::string>, Counter> joined;
    for (const auto& [key, value] : before.values) joined[key] = {key.first, key.second, value};
    for (const auto& [key, value] : after.values)
        joined.try_emplace(key, Counter{key.first, key.second}).first->second.after = value;
    for (const auto& [key, gauge] : joined) {
        if (is_worth_recording(gauge)) gauges.push_back(gauge);
    }
}

}  // namespace

HealthWatch::HealthWatch(Root root, const Machine& machine)
    : root_(std::move(root)),
      node_{.node = machine.node, .inventory = machine.inventory},
      before_(read_all_sources()),
      kernel_log_(root_),
      amd_temperatures_(root_, machine.inventory.gpus) {
    add_records(kernel_log_.earlier_records(), false);
    start_.sources.push_back(read_memory_map(root_, machine, start_));
    if (is_metal(machine)) start_.hops = read_hops(root_, machine.inventory);
}

std::map<std::string, HealthReading> HealthWatch::read_all_sources() const {
    const auto start = std::chrono::steady_clock::now();
    std::map<std::string, std::future<HealthReading>> pending;
    for (const SourceReader& reader : source_readers) {
        pending[reader.name] =
            detached([read = reader.read, root = root_, machine = Machine{node_.node, node_.inventory}] {
                return read(root, machine);
            });
    }
    std::map<std::string, HealthReading> readings;
    for (const SourceReader& reader : source_readers) {
        std::future<HealthReading>& answer = pending.at(reader.name);
        try {
            if (answer.wait_until(start + std::chrono::seconds(reader.seconds)) != std::future_status::ready)
                throw std::runtime_error(fmt::format("no answer in {} s", reader.seconds));
            readings[reader.name] = answer.get();
        } catch (const std::runtime_error& error) {
            readings[reader.name].fail(error.what());
        }
    }
    return readings;
}

// A storm of one error is one event, so that the record stays small however long the run.
void HealthWatch::add_event(Events& events, LogOrigin origin, const std::string& line, bool during) const {
    const std::string text = shorten(line, 300);
    if (const auto topic = topic_of(node_, origin, text))
        ++events.try_emplace({*topic, during}, LoggedEvent{origin, text, 0, during}).first->second.count;
}

void HealthWatch::add_records(const std::vector<std::string>& records, bool during) {
    for (const std::string& record : records)
        add_event(kernel_events_, LogOrigin::kernel, message_in(record), during);
}

void HealthWatch::tick() {
    add_records(kernel_log_.new_records(), true);
    for (PcieHop& hop : start_.hops) sample_hop(root_, hop);
    amd_temperatures_.sample();
}

Health HealthWatch::read() {
    const std::map<std::string, HealthReading> now = read_all_sources();
    add_records(kernel_log_.new_records(), true);
    Health health = start_;
    health.sources.insert(health.sources.begin(), kernel_log_.source());
    Events events = kernel_events_;
    for (const SourceReader& reader : source_readers) {
        const HealthReading& before = before_.at(reader.name);
        const HealthReading& after = now.at(reader.name);
        health.sources.push_back(
            {reader.name, before.state, after.state, after.reason ? after.reason : before.reason});
        add_gauges(before, after, health.gauges);
        const std::set old(before.lines.begin(), before.lines.end());
        for (const auto& [origin, line] : after.lines) {
            // Without the first reading, a new event cannot be distinguished from an old one.
            const bool is_new = before.state == ReadStatus::read && !old.contains({origin, line});
            add_event(events, origin, line, is_new || origin == LogOrigin::bmc_sensor);
        }
    }
    std::ranges::move(amd_temperatures_.gauges(), back_inserter(health.gauges));
    for (const auto& [key, event] : events) health.events.push_back(event);
    return health;
}

}  // namespace assay::suite
