// The devices and firmware strings of an hwloc XML file, which has no sysfs behind it.
#include <fmt/core.h>

#include "suite/inventory/parts.h"
#include "suite/inventory/topology.h"

namespace assay::suite {
namespace {

std::string bus_address(hwloc_obj_t device) {
    const auto& pci = device->attr->pcidev;
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

void add_rdma_ports(hwloc_obj_t device, const MaybeText& address, Inventory& inventory) {
    constexpr std::array states{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};
    for (int port = 1; const auto state = info_of(device, fmt::format("Port{}State", port)); ++port) {
        const auto index = parse_number<std::size_t>(*state).value_or(states.size());
        inventory.rdma_ports.push_back({.device = device->name,
                                        .port = port,
                                        .address = address,
                                        .state = index < states.size() ? states.at(index) : *state});
    }
}

void add_system_device(const Topology& topology, hwloc_obj_t device, Inventory& inventory) {
    if (device->name == nullptr) return;
    const MaybeText address =
        device->parent->type == HWLOC_OBJ_PCI_DEVICE ? bus_address(device->parent) : MaybeText();
    const auto numa = topology.numa_node_of(device);
    const auto type = device->attr->osdev.type;
    if (type == HWLOC_OBJ_OSDEV_NETWORK) {
        inventory.nics.push_back(
            {.name = device->name, .address = address, .mac = info_of(device, "Address"), .numa_node = numa});
    } else if (type == HWLOC_OBJ_OSDEV_OPENFABRICS) {
        add_rdma_ports(device, address, inventory);
    } else if (type == HWLOC_OBJ_OSDEV_BLOCK && !std::string_view(device->name).starts_with("dax")) {
        const auto size = parse_number<std::int64_t>(info_of(device, "Size").value_or(""));
        inventory.disks.push_back({.name = device->name,
                                   .serial = info_of(device, "SerialNumber"),
                                   .model = info_of(device, "Model"),
                                   .firmware = info_of(device, "Revision"),
                                   .address = address,
                                   .bytes = size ? std::optional(*size * kib) : std::nullopt,
                                   .numa_node = numa});
    }
}

}  // namespace

void describe_from_xml(const Topology& topology, Machine& machine) {
    const std::map<std::string, std::string> hwloc_names{{"sys_vendor", "DMISysVendor"},
                                                         {"product_name", "DMIProductName"},
                                                         {"product_serial", "DMIProductSerial"},
                                                         {"product_uuid", "DMIProductUUID"},
                                                         {"chassis_asset_tag", "DMIChassisAssetTag"},
                                                         {"bios_vendor", "DMIBIOSVendor"},
                                                         {"bios_version", "DMIBIOSVersion"},
                                                         {"bios_date", "DMIBIOSDate"}};
    describe_from_dmi([&](const std::string& file) { return topology.fact(hwloc_names.at(file)); }, machine);
    machine.node.name = topology.fact("HostName").value_or("unknown");
    if (machine.node.id.empty()) machine.node.id = machine.node.name;

    Inventory& inventory = machine.inventory;
    inventory.kernel.release = topology.fact("OSRelease");
    for (hwloc_obj_t device : topology.objects(HWLOC_OBJ_PCI_DEVICE)) {
        const auto& pci = device->attr->pcidev;
        inventory.pci.push_back({.address = bus_address(device),
                                 .vendor_id = fmt::format("{:04x}", pci.vendor_id),
                                 .device_id = fmt::format("{:04x}", pci.device_id),
                                 .class_id = fmt::format("{:04x}", pci.class_id),
                                 .numa_node = topology.numa_node_of(device)});
    }
    for (hwloc_obj_t device : topology.objects(HWLOC_OBJ_OS_DEVICE))
        add_system_device(topology, device, inventory);
}

}  // namespace assay::suite
