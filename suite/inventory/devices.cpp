// PCI devices, NICs, RDMA ports and disks, from sysfs. Any file may be absent.
#include <linux/ethtool.h>
#include <linux/sockios.h>

#include <algorithm>
#include <map>

#include "report/catalog/accelerators.h"
#include "suite/inventory/parts.h"
#include "tuning/host/block.h"
#include "tuning/host/network.h"

namespace assay::suite {
namespace {

// The PCI addresses on the way to a device, from its root port down.
std::vector<std::string> pci_path(const Root& root, const fs::path& folder) {
    std::vector<std::string> addresses;
    for (const fs::path& part : root.resolve(folder)) {
        const std::string name = part;
        const bool is_address = name.size() >= 12 && name[name.size() - 2] == '.' &&
                                std::ranges::count(name, ':') == 2 &&
                                name.find_first_not_of("0123456789abcdef:.") == std::string::npos;
        if (is_address) addresses.push_back(name);
    }
    return addresses;
}

MaybeText pci_address(const Root& root, const fs::path& folder) {
    const auto path = pci_path(root, root.exists(folder / "device") ? folder / "device" : folder);
    return path.empty() ? MaybeText() : path.back();
}

std::optional<int> numa_node_at(const Root& root, const MaybeText& address) {
    const auto node =
        address ? root.number<int>("sys/bus/pci/devices/" + *address + "/numa_node") : std::nullopt;
    return node >= 0 ? node : std::nullopt;
}

MaybeText nic_firmware(const std::string& name) {
    ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
    ifreq request{};
    request.ifr_data = reinterpret_cast<char*>(&info);
    if (!interface_ioctl(name, SIOCETHTOOL, request)) return std::nullopt;
    const std::string version = trim(info.fw_version);
    return version.empty() || version == "N/A" ? MaybeText() : version;
}

std::vector<Nic> read_nics(const Root& root) {
    std::vector<Nic> nics;
    for (const std::string& name : root.list("sys/class/net")) {
        const fs::path folder = "sys/class/net/" + name;
        // A busy container host has hundreds of veth pairs, and none is hardware.
        if (name == "lo" || name.starts_with("veth") || root.list(folder).empty()) continue;
        Nic nic{.name = name,
                .address = pci_address(root, folder),
                .mac = root.text(folder / "address"),
                .driver = root.link_name(folder / "device/driver"),
                .state = root.text(folder / "operstate"),
                .mtu = root.number<int>(folder / "mtu")};
        nic.numa_node = numa_node_at(root, nic.address);
        if (root.is_live()) nic.firmware = nic_firmware(name);
        if (const auto megabits = root.number(folder / "speed").value_or(0); megabits > 0)
            nic.bits_per_second = megabits * 1000000;
        if (root.number(folder / "device/sriov_totalvfs") > 0) nic.sriov_role = "physical";
        if (root.link_name(folder / "device/physfn")) nic.sriov_role = "virtual";
        nics.push_back(nic);
    }
    return nics;
}

std::vector<RdmaPort> read_rdma_ports(const Root& root) {
    // "4: ACTIVE"
    const auto state = [&](const fs::path& file) -> MaybeText {
        const MaybeText text = root.text(file);
        return text ? trim(text->substr(text->find(':') + 1)) : text;
    };
    std::vector<RdmaPort> ports;
    for (const std::string& device : root.list("sys/class/infiniband")) {
        const fs::path folder = "sys/class/infiniband/" + device;
        for (const std::string& number : root.numbered(folder / "ports", "")) {
            const fs::path here = folder / "ports" / number;
            RdmaPort port{.device = device,
                          .port = parse_number<int>(number).value_or(0),
                          .address = pci_address(root, folder),
                          .firmware = root.text(folder / "fw_ver"),
                          .state = state(here / "state"),
                          .physical_state = state(here / "phys_state"),
                          .link_layer = root.text(here / "link_layer"),
                          .iwarp = state(folder / "node_type") == "RNIC"};
            port.interface = rdma_interface(root, device, port.port);
            // The second half of a port's first GID is its GUID.
            const auto groups = split(root.text(here / "gids/0").value_or(""), ":");
            if (port.link_layer == "InfiniBand" && groups.size() == 8)
                port.guid = "0x" + join({groups.begin() + 4, groups.end()}, "");
            // "2.5 Gb/sec (1X SDR)"
            const auto gigabits =
                parse_number<double>(split(root.text(here / "rate").value_or("?"), " ").at(0));
            if (gigabits) port.bits_per_second = static_cast<std::int64_t>(*gigabits * 1e9);
            ports.push_back(port);
        }
    }
    return ports;
}

Disk read_disk(const Root& root, const fs::path& folder, const fs::path& controller) {
    const auto flag = [&](const char* file) {
        const auto value = root.number(folder / file);
        return value ? std::optional(*value != 0) : std::nullopt;
    };
    Disk disk{.name = folder.filename(),
              .serial = disk_serial(root, folder),
              .model = root.text(controller / "model"),
              .firmware = root.text(controller / "firmware_rev"),
              .address = pci_address(root, folder),
              .scheduler = root.choice(folder / "queue/scheduler"),
              .rotational = flag("queue/rotational"),
              .removable = flag("removable")};
    if (!disk.serial) disk.serial = root.text(controller / "serial");
    if (!disk.firmware) disk.firmware = root.text(controller / "rev");
    // A multipath NVMe namespace hangs off its subsystem, which links to the controllers.
    for (const std::string& path : root.numbered(controller, "nvme")) {
        if (!disk.address) disk.address = pci_address(root, controller / path);
    }
    disk.numa_node = numa_node_at(root, disk.address);
    if (const auto sectors = root.number(folder / "size")) disk.bytes = *sectors * 512;
    return disk;
}

bool is_software_disk(const std::string& name) {
    return std::ranges::any_of(std::array{"loop", "ram", "zram", "dm-", "md", "nbd", "sr", "fd"},
                               [&](const char* prefix) { return name.starts_with(prefix); });
}

std::vector<Disk> read_disks(const Root& root) {
    std::vector<Disk> disks;
    for (const std::string& name : root.list("sys/block")) {
        const fs::path folder = "sys/block/" + name;
        const Disk disk = read_disk(root, folder, folder / "device");
        const bool hardware = !is_software_disk(name) || (disk.serial && !name.starts_with("sr"));
        if (hardware && root.text(folder / "hidden") != "1") disks.push_back(disk);
    }
    // Some captures list a namespace only under its controller.
    for (const std::string& controller : root.list("sys/class/nvme")) {
        const fs::path folder = "sys/class/nvme/" + controller;
        for (const std::string& name : root.numbered(folder, controller + "n")) {
            if (std::ranges::count(disks, name, &Disk::name) == 0)
                disks.push_back(read_disk(root, folder / name, folder));
        }
    }
    return disks;
}

}  // namespace

std::vector<PciDevice> read_pci(const Root& root) {
    std::vector<PciDevice> devices;
    for (const std::string& address : root.list("sys/bus/pci/devices")) {
        const fs::path folder = "sys/bus/pci/devices/" + address;
        const auto id = [&](const char* file) {
            const std::string text = root.text(folder / file).value_or("");
            return text.starts_with("0x") ? text.substr(2, 4) : text;
        };
        const auto path = pci_path(root, folder);
        devices.push_back({.address = address,
                           .vendor_id = id("vendor"),
                           .device_id = id("device"),
                           .class_id = id("class"),
                           .driver = root.link_name(folder / "driver"),
                           .root_port = path.size() > 1 ? path.front() : MaybeText(),
                           .link_speed = root.text(folder / "current_link_speed"),
                           .max_link_speed = root.text(folder / "max_link_speed"),
                           .link_width = root.number<int>(folder / "current_link_width"),
                           .max_link_width = root.number<int>(folder / "max_link_width"),
                           .numa_node = numa_node_at(root, address)});
    }
    return devices;
}

std::vector<Gpu> gpus_among(const std::vector<PciDevice>& devices) {
    const std::map<std::string, std::string> vendors{
        {"10de", "NVIDIA"}, {"1002", "AMD"}, {"8086", "Intel"}, {"1da3", "Intel"}};
    std::vector<Gpu> gpus;
    for (const PciDevice& device : devices) {
        // Intel's VGA devices are built into the CPU, and AMD's 515e is a management controller's display.
        const bool draws_only = (device.vendor_id == "8086" && device.class_id != "0380") ||
                                (device.vendor_id == "1002" && device.device_id == "515e");
        const bool computes = device.class_id.starts_with("03") || device.class_id == "1200";
        if (const XlaModel* model = xla_model(device.vendor_id + ":" + device.device_id)) {
            gpus.push_back({.address = device.address,
                            .vendor = model->vendor,
                            .device_id = device.device_id,
                            .driver = device.driver,
                            .numa_node = device.numa_node,
                            .model = model->name,
                            .xla_platform = model->platform});
        } else if (computes && !draws_only && vendors.contains(device.vendor_id)) {
            gpus.push_back({device.address, vendors.at(device.vendor_id), device.device_id, device.driver,
                            device.numa_node});
        }
    }
    return gpus;
}

void describe_devices(const Root& root, Inventory& inventory) {
    inventory.pci = read_pci(root);
    inventory.nics = read_nics(root);
    inventory.rdma_ports = read_rdma_ports(root);
    inventory.disks = read_disks(root);
    // A kernel may have no PCI or RDMA, and then lacks the folder. It always has one for disks.
    for (const std::string folder : {"/sys/block", "/sys/bus/pci/devices", "/sys/class/infiniband"}) {
        std::error_code error;
        const fs::directory_iterator listing(root / folder, error);
        if (error && (error != std::errc::no_such_file_or_directory || folder == "/sys/block"))
            inventory.unread.push_back(folder);
    }
}

}  // namespace assay::suite
