// PCIe links, their error counters, and whether each device is still there.
#include <cmath>
#include <set>

#include "suite/health/sources.h"
#include "tuning/host/pci_config.h"

namespace assay::suite {
namespace {

fs::path device_folder(const std::string& address) { return "sys/bus/pci/devices/" + address; }

// "16.0 GT/s PCIe"; 0 for "Unknown".
double speed_in(const Root& root, const std::string& address, const char* file) {
    return parse_number<double>(split(root.text(device_folder(address) / file).value_or("0"), " ").at(0))
        .value_or(0);
}

// A device that does not answer reads as all ones.
int width_in(const Root& root, const std::string& address, const char* file) {
    const int lanes = root.number<int>(device_folder(address) / file).value_or(0);
    return lanes <= 32 ? lanes : 0;
}

std::optional<bool> redirects_peers(const Root& root, const std::string& port) {
    const auto acs = read_acs(root, port);
    return acs ? std::optional((acs->control & acs_redirects) != 0) : std::nullopt;
}

bool is_virtual_function(const Root& root, const std::string& address) {
    return root.link_name(device_folder(address) / "physfn").has_value();
}

// The file has a line for each kind of error, then their total.
std::optional<std::int64_t> aer_total(const Root& root, const fs::path& file, const char* total,
                                      const char* harmless) {
    const auto count = [&](const char* key) {
        return parse_number<std::int64_t>(root.field(file, key).value_or(""));
    };
    const auto all = count(total);
    return all ? std::optional(std::max<std::int64_t>(*all - count(harmless).value_or(0), 0)) : std::nullopt;
}

void read_link_state(const Root& root, const Machine& machine, const PcieHop& hop, HealthReading& reading) {
    // A GPU changes its own link to save power.
    const auto is_served = [&](const Gpu& gpu) { return std::ranges::count(hop.serves, gpu.address) > 0; };
    if (std::ranges::any_of(machine.inventory.gpus, is_served)) return;
    reading.note("pcie.width", hop.address, hop.width);
    reading.note("pcie.megatransfers", hop.address,
                 std::lround(speed_in(root, hop.address, "current_link_speed") * 1000));
}

}  // namespace

void sample_hop(const Root& root, PcieHop& hop) {
    if (hop.speed >= std::min(hop.device_speed, hop.port_speed) &&
        hop.width >= std::min(hop.device_width, hop.port_width) && hop.width > 0) {
        return;
    }
    hop.speed = std::max(hop.speed, speed_in(root, hop.address, "current_link_speed"));
    hop.width = std::max(hop.width, width_in(root, hop.address, "current_link_width"));
}

std::vector<PcieHop> read_hops(const Root& root, const Inventory& inventory) {
    std::map<std::string, PcieHop> by_port;
    for (const PciDevice& device : inventory.pci) {
        const bool matters = device.class_id.starts_with("01") || device.class_id.starts_with("02") ||
                             std::ranges::count(inventory.gpus, device.address, &Gpu::address) > 0;
        if (!matters || is_virtual_function(root, device.address)) continue;
        // The route alternates between a port and the device at the other end of its link. There is no link
        // between a switch's upstream port and its downstream ports.
        const std::vector<std::string> route = route_to(root, device.address);
        for (std::size_t i = 1; i < route.size(); i += 2) {
            PcieHop& hop = by_port.try_emplace(route[i - 1], PcieHop{route[i], route[i - 1]}).first->second;
            hop.serves.push_back(device.address);
        }
    }
    std::vector<PcieHop> hops;
    for (auto& [port, hop] : by_port) {
        hop.device_speed = speed_in(root, hop.address, "max_link_speed");
        hop.port_speed = speed_in(root, port, "max_link_speed");
        hop.device_width = width_in(root, hop.address, "max_link_width");
        hop.port_width = width_in(root, port, "max_link_width");
        hop.acs_redirect = redirects_peers(root, port);
        sample_hop(root, hop);
        if (std::min({hop.device_speed, hop.port_speed, hop.speed}) > 0 &&
            std::min({hop.device_width, hop.port_width, hop.width}) > 0)
            hops.push_back(hop);
    }
    return hops;
}

HealthReading read_device_presence(const Root& root, const Machine& machine) {
    HealthReading reading;
    const Inventory& inventory = machine.inventory;
    for (const PciDevice& device : inventory.pci) {
        // A cloud unplugs volumes and adapters from a running VM, and a host creates and removes virtual
        // functions.
        const bool is_gpu = std::ranges::count(inventory.gpus, device.address, &Gpu::address) > 0;
        const bool is_there = root.exists(device_folder(device.address));
        if (is_there && is_virtual_function(root, device.address)) continue;
        const bool answers = is_there && config_word(root, device.address, 0) != 0xffffffffU;
        reading.note(is_metal(machine) || is_gpu ? "present" : "attached", device.address, answers ? 1 : 0);
    }
    for (const Disk& disk : inventory.disks) {
        if (disk.removable.value_or(false)) continue;
        reading.note(is_metal(machine) && disk.address ? "present" : "attached", disk_subject(disk, inventory),
                     root.exists("sys/block/" + disk.name) ? 1 : 0);
    }
    if (!is_metal(machine)) return reading;
    for (const PcieHop& hop : read_hops(root, inventory)) {
        read_link_state(root, machine, hop, reading);
        if (!hop.acs_redirect && !inventory.gpus.empty() && !inventory.rdma_ports.empty())
            reading.fail("only root can read the ports' ACS settings");
    }
    return reading;
}

HealthReading read_aer(const Root& root, const Machine& machine) {
    HealthReading reading;
    for (const PciDevice& device : machine.inventory.pci) {
        const fs::path folder = device_folder(device.address);
        // Probing for a function that is not there is an unsupported request, and is then logged as advisory.
        reading.note("aer.corrected", device.address,
                     aer_total(root, folder / "aer_dev_correctable", "TOTAL_ERR_COR", "NonFatalErr"));
        reading.note("aer.non-fatal", device.address,
                     aer_total(root, folder / "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL", "UnsupReq"));
        reading.note("aer.fatal", device.address,
                     aer_total(root, folder / "aer_dev_fatal", "TOTAL_ERR_FATAL", "none"));
    }
    if (reading.state == ReadStatus::absent && is_metal(machine) && !machine.inventory.pci.empty())
        reading.fail("the kernel has no PCIe error counters");
    return reading;
}

}  // namespace assay::suite
