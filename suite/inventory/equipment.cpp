// Works out what kind each device really is. A provider's catalogue may say something else.
#include <set>

#include "report/base/json.h"
#include "report/catalog/accelerators.h"
#include "suite/inventory/parts.h"

namespace assay::suite {
namespace {

std::string pci_id_of(const PciDevice& device) { return device.vendor_id + ":" + device.device_id; }

// Each entry of `list` is a PCI id, or the start of one.
bool is_listed(const PciDevice* device, std::string_view list) {
    return device != nullptr && std::ranges::any_of(split(list, " "), [&](const std::string& start) {
               return pci_id_of(*device).starts_with(start);
           });
}

const PciDevice* device_at(const Inventory& inventory, const MaybeText& address) {
    const auto found = std::ranges::find(inventory.pci, address.value_or(""), &PciDevice::address);
    return found == inventory.pci.end() ? nullptr : &*found;
}

constexpr const char* efa_ids = "1d0f:efa";
constexpr const char* gvnic_ids = "1ae0:0042";
// A guest sees no physical function above its virtual one, so only the id tells.
constexpr const char* virtual_function_ids =
    "1d0f:ec2 1d0f:efa 1414:00ba 15b3:1004 15b3:1014 15b3:1016 15b3:1018 15b3:101a 15b3:101c 15b3:101e "
    "8086:10ed 8086:1515 8086:1565 8086:154c 8086:1889 8086:145c";

MaybeText nic_kind(const Nic& nic, const Machine& machine) {
    const PciDevice* device = device_at(machine.inventory, nic.address);
    const std::set<std::string> paravirtual{"virtio_net", "hv_netvsc", "vif", "vmxnet3", "gve"};
    if (paravirtual.contains(nic.driver.value_or("")) || is_listed(device, "1af4: 15ad:07b0") ||
        is_listed(device, gvnic_ids))
        return "paravirtual";
    if (nic.sriov_role == "virtual" || is_listed(device, virtual_function_ids)) return "sr-iov";
    if (device == nullptr) return std::nullopt;
    if (machine.node.platform.kind == PlatformKind::bare_metal) return "physical";
    return is_listed(device, "8086:100e 8086:100f 8086:10d3 10ec:8139") ? "emulated" : "passthrough";
}

// Local or network. Returns nothing if the guest cannot know: a virtio disk, or Azure's "Virtual Disk", may be
// either.
MaybeText disk_attachment(const Disk& disk, const Machine& machine) {
    const PciDevice* controller = device_at(machine.inventory, disk.address);
    const std::string model = disk.model.value_or("");
    const auto is_model = [&](std::initializer_list<const char*> starts) {
        return std::ranges::any_of(starts, [&](const char* start) { return model.starts_with(start); });
    };
    if (is_model({"Amazon Elastic Block Store", "PersistentDisk", "nvme_card-pd", "MSFT NVMe Accelerator"}) ||
        is_listed(controller, "1d0f:8061 1d0f:0061 1d0f:0065") || disk.name.starts_with("rbd"))
        return "network";
    if (is_model({"Amazon EC2 NVMe Instance", "EphemeralDisk", "nvme_card", "Microsoft NVMe Direct Disk"}) ||
        is_listed(controller, "1d0f:cd0"))
        return "local";
    if (controller == nullptr) return std::nullopt;
    if (controller->class_id == "0c04") return "network";  // Fibre Channel.
    const bool is_real =
        machine.node.platform.kind == PlatformKind::bare_metal && !is_listed(controller, "1af4:");
    return is_real && controller->class_id.starts_with("01") ? MaybeText("local") : std::nullopt;
}

std::vector<std::string> fabrics_of(const Inventory& inventory) {
    std::set<std::string> found;
    int gvnics = 0;
    for (const PciDevice& device : inventory.pci) {
        if (is_listed(&device, efa_ids)) found.insert("efa");
        gvnics += is_listed(&device, gvnic_ids) ? 1 : 0;
    }
    for (const RdmaPort& port : inventory.rdma_ports) {
        const PciDevice* device = device_at(inventory, port.address);
        if (!port.has_link() || port.left_out || is_listed(device, efa_ids)) continue;
        // hwloc's XML has no link layer, but a card in InfiniBand mode has a PCI class of its own.
        const bool has_class = !port.link_layer && device != nullptr && device->class_id == "0207";
        if (port.link_layer == "InfiniBand" || has_class) found.insert("infiniband");
        if (port.link_layer == "Ethernet") found.insert(port.iwarp ? "iwarp" : "roce");
    }
    // Google's TCPX machines have four or eight gVNICs for their GPUs, beside the host's own.
    if (found.empty() && gvnics >= 5 && !inventory.gpus.empty()) found.insert("tcpx");
    if (found.empty() && !inventory.nics.empty()) found.insert("tcp");
    return {found.begin(), found.end()};
}

MaybeText untestable_kind(const PciDevice& device, const Inventory& inventory) {
    if (xla_model(pci_id_of(device)) != nullptr) return std::nullopt;
    for (const auto& [kind, ids] :
         {std::pair{"tpu", "1ae0:0056"}, {"inferentia", "1d0f:706"}, {"gaudi", "1da3:"}}) {
        if (is_listed(&device, ids)) return kind;
    }
    if (device.vendor_id == "10de") return std::nullopt;
    const auto gpu = std::ranges::find(inventory.gpus, device.address, &Gpu::address);
    if (gpu != inventory.gpus.end()) return lower(gpu->vendor) + "-gpu";
    return device.class_id == "1200" ? MaybeText("other") : std::nullopt;
}

}  // namespace

void describe_equipment(Machine& machine) {
    Inventory& inventory = machine.inventory;
    for (Nic& nic : inventory.nics) nic.kind = nic_kind(nic, machine);
    for (Disk& disk : inventory.disks) disk.attachment = disk_attachment(disk, machine);
    inventory.fabrics = fabrics_of(inventory);
    for (const PciDevice& device : inventory.pci) {
        if (const MaybeText kind = untestable_kind(device, inventory))
            inventory.untestable.push_back({device.address, *kind, pci_id_of(device)});
    }
}

void describe_instance(const Root& root, Platform& platform) {
    const MaybeText text = root.text(instance_file);
    if (!text) return;
    platform.instance = from_json<Instance>(*text, instance_file);
    if (platform.instance->type) platform.instance_type = platform.instance->type;
}

}  // namespace assay::suite
