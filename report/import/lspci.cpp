// lspci -vvv, with or without -nn and -D: the devices, their links and their error flags.
#include <regex>

#include "report/import/evidence.h"

namespace assay::report {
namespace {

struct ListedDevice {
    PciDevice device;
    std::string title;
    std::string secondary_bus;  // Of a port that leads down a link: "0000:3b".
    bool is_upstream_port = false;
    double max_speed = 0, speed = 0;
    int max_width = 0, width = 0;
    std::optional<bool> acs_redirect;
    std::int64_t flagged_errors = 0;
};

template <std::size_t Count>
std::string id_named_in(const std::string& text,
                        const std::array<std::pair<const char*, const char*>, Count>& names) {
    for (const auto& [name, id] : names) {
        if (contains(text, name)) return id;
    }
    return {};
}

// "0001:00:00.0 3D controller [0302]: NVIDIA Corporation GA100 [A100 SXM4 40GB] [10de:20b0] (rev a1)"
std::optional<ListedDevice> device_in(const std::string& line) {
    using Name = std::pair<const char*, const char*>;
    constexpr std::array classes{Name{"3D controller", "0302"},
                                 Name{"VGA compatible", "0300"},
                                 Name{"Infiniband controller", "0207"},
                                 Name{"Ethernet controller", "0200"},
                                 Name{"Non-Volatile memory", "0108"},
                                 Name{"PCI bridge", "0604"},
                                 Name{"Bridge", "0680"},
                                 Name{"RAID bus", "0104"},
                                 Name{"Serial Attached SCSI", "0107"},
                                 Name{"SATA controller", "0106"},
                                 Name{"Processing accelerators", "1200"}};
    constexpr std::array vendors{Name{"NVIDIA", "10de"},    Name{"Mellanox", "15b3"}, Name{"Intel", "8086"},
                                 Name{"[AMD/ATI]", "1002"}, Name{"[AMD]", "1022"},    Name{"Amazon", "1d0f"},
                                 Name{"Microsoft", "1414"}, Name{"Google", "1ae0"},   Name{"Red Hat", "1af4"},
                                 Name{"VMware", "15ad"}};
    static const std::regex head(
        R"(([0-9a-f]{4,5}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) ([^:\[]+)(?:\[([0-9a-f]{4})\])?: (.*))");
    static const std::regex ids(R"(\[([0-9a-f]{4}):([0-9a-f]{4})\]|Device ([0-9a-f]{4})\b)");
    std::smatch parts, id;
    if (line.size() > 400 || line.find('.') > 12 || !std::regex_match(line, parts, head)) return std::nullopt;
    ListedDevice listed{.title = parts[5]};
    std::regex_search(listed.title, id, ids);
    listed.device = {(parts[1].matched ? parts[1].str() : "0000:") + parts[2].str(),
                     id[1].matched ? id[1].str() : id_named_in(listed.title, vendors),
                     id[2].matched ? id[2].str() : id[3].str(),
                     parts[4].matched ? parts[4].str() : id_named_in(parts[3], classes)};
    return listed;
}

// "LnkSta: Speed 16GT/s (ok), Width x16 (ok)". Zeros for "Speed unknown, Width x0".
std::pair<double, int> link_in(const std::string& line) {
    const std::string speed = word_after(line, "Speed"), width = word_after(line, "Width");
    const double gigatransfers = parse_number<double>(speed.substr(0, speed.find('G'))).value_or(0);
    const int lanes = width.empty() ? 0 : parse_number<int>(width.substr(1)).value_or(0);
    return {gigatransfers > 0 && gigatransfers <= 128 ? gigatransfers : 0,
            lanes > 0 && lanes <= 32 ? lanes : 0};
}

void read_device_line(const std::string& line, ListedDevice& listed) {
    PciDevice& device = listed.device;
    const auto spelled = [](double speed) {
        return speed > 0 ? MaybeText(fmt::format("{:.1f} GT/s PCIe", speed)) : std::nullopt;
    };
    if (line.starts_with("LnkCap:")) {
        std::tie(listed.max_speed, listed.max_width) = link_in(line);
        device.max_link_speed = spelled(listed.max_speed);
        device.max_link_width = listed.max_width;
    } else if (line.starts_with("LnkSta:")) {
        std::tie(listed.speed, listed.width) = link_in(line);
        device.link_speed = spelled(listed.speed);
        device.link_width = listed.width;
    } else if (line.starts_with("UESta:")) {
        // Probing for a function that is not there is an unsupported request.
        listed.flagged_errors = std::ranges::count(line, '+') - (contains(line, "UnsupReq+") ? 1 : 0);
    }
    if (line.starts_with("Bus: primary"))
        listed.secondary_bus =
            device.address.substr(0, device.address.find(':') + 1) + word_after(line, "secondary");
    if (line.starts_with("Capabilities:") && contains(line, "Upstream Port")) listed.is_upstream_port = true;
    if (line.starts_with("ACSCtl:"))
        listed.acs_redirect = contains(line, "ReqRedir+") || contains(line, "CmpltRedir+");
    if (line.starts_with("NUMA node:")) device.numa_node = parse_number<int>(word_after(line, "node"));
    if (line.starts_with("Kernel driver in use:")) device.driver = word_after(line, "use");
}

std::string bus_of(const PciDevice& device) { return device.address.substr(0, device.address.rfind(':')); }

// The links above each GPU, NIC and storage controller.
std::vector<PcieHop> hops_among(const std::vector<ListedDevice>& devices) {
    std::map<std::string, const ListedDevice*> port_above;
    for (const ListedDevice& listed : devices) port_above[listed.secondary_bus] = &listed;
    std::map<std::string, PcieHop> by_port;
    for (const ListedDevice& end : devices) {
        const std::string& kind = end.device.class_id;
        if (!kind.starts_with("01") && !kind.starts_with("02") && kind != "0302") continue;
        const ListedDevice* lower = &end;
        for (int depth = 0; depth < 16 && port_above.contains(bus_of(lower->device)); ++depth) {
            const ListedDevice* port = port_above.at(bus_of(lower->device));
            if (!port->is_upstream_port && std::min({lower->speed, lower->max_speed, port->max_speed}) > 0 &&
                std::min({lower->width, lower->max_width, port->max_width}) > 0) {
                const PcieHop hop{lower->device.address, port->device.address, lower->max_speed,
                                  port->max_speed,       lower->max_width,     port->max_width,
                                  lower->speed,          lower->width,         port->acs_redirect};
                by_port.try_emplace(hop.port, hop).first->second.serves.push_back(end.device.address);
            }
            lower = port;
        }
    }
    std::vector<PcieHop> hops;
    hops.reserve(by_port.size());
    for (const auto& [port, hop] : by_port) hops.push_back(hop);
    return hops;
}

}  // namespace

bool import_lspci(const ToolOutput& output, Imported& imported) {
    if (!output.mentions("Control: I/O")) return false;
    std::vector<ListedDevice> devices;
    for (const std::string& line : output.lines().all()) {
        if (auto listed = device_in(line)) {
            devices.push_back(std::move(*listed));
        } else if (!devices.empty()) {
            read_device_line(line, devices.back());
        }
    }
    if (devices.empty()) return false;
    if (output.mentions("<access denied>"))
        throw InputError(
            "{}: has no links, as lspci did not run as root. Ask for the output of 'sudo lspci -vvv'.",
            output.name());
    add_source(output, "pcie", imported);
    imported.health.hops = hops_among(devices);
    bool has_virtual_device = false;
    for (const ListedDevice& listed : devices) {
        imported.inventory.pci.push_back(listed.device);
        if (listed.flagged_errors > 0)
            imported.health.gauges.push_back(
                {"aer.status", listed.device.address, listed.flagged_errors, listed.flagged_errors});
        has_virtual_device =
            has_virtual_device || contains(" 1414 1af4 1b36 15ad ", " " + listed.device.vendor_id + " ");
    }
    if (has_virtual_device || !imported.health.hops.empty()) note_platform(imported, has_virtual_device);
    return true;
}

}  // namespace assay::report
