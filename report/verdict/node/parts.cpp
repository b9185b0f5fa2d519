#include "report/verdict/node/parts.h"

#include <fmt/core.h>

#include <cmath>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"
#include "report/verdict/baselines/baselines.h"

namespace assay::report {
namespace {

template <class Part, class Test>
const Part* first_that(const std::vector<Part>& parts, const Test& test) {
    const auto found = std::ranges::find_if(parts, test);
    return found == parts.end() ? nullptr : &*found;
}

MaybeText labelled(const std::vector<std::pair<const char*, MaybeText>>& facts) {
    std::vector<std::string> known;
    for (const auto& [label, fact] : facts) {
        if (fact) known.push_back(label + *fact);
    }
    return known.empty() ? MaybeText() : join(known, ", ");
}

const char* kind_of_pci_device(const PciDevice& device) {
    if (device.class_id == "0108") return "NVMe controller";
    if (device.class_id.starts_with("01")) return "storage controller";
    if (device.class_id.starts_with("02")) return "network adapter";
    if (device.class_id == "0604") return "PCIe port";
    return device.vendor_id == "10de" && device.class_id == "0680" ? "NVSwitch" : "device";
}

}  // namespace

const Gpu* find_gpu(const Report& report, const std::string& subject) {
    return first_that(report.inventory.gpus,
                      [&](const Gpu& gpu) { return gpu.uuid == subject || gpu.address == subject; });
}

const Disk* find_disk(const Report& report, const std::string& subject) {
    return first_that(report.inventory.disks,
                      [&](const Disk& disk) { return disk_subject(disk, report.inventory) == subject; });
}

const RdmaPort* find_port(const Report& report, const std::string& subject) {
    const std::string name = Subject(subject).port();
    return first_that(report.inventory.rdma_ports, [&](const RdmaPort& port) { return port.name() == name; });
}

const PciDevice* find_pci(const Report& report, const MaybeText& address) {
    return first_that(report.inventory.pci, [&](const PciDevice& device) { return device.address == address; });
}

MaybeText pci_address_of(const Report& report, const std::string& subject) {
    if (const Gpu* gpu = find_gpu(report, subject)) return gpu->address;
    if (const Disk* disk = find_disk(report, subject)) return disk->address;
    if (const RdmaPort* port = find_port(report, subject)) return port->address;
    if (const Nic* nic = first_that(report.inventory.nics, [&](const Nic& n) { return n.name == subject; }))
        return nic->address;
    return find_pci(report, subject) != nullptr ? MaybeText(subject) : std::nullopt;
}

std::string subject_at(const Report& report, const std::string& address) {
    const Gpu* gpu = find_gpu(report, address);
    return gpu != nullptr ? gpu->uuid.value_or(address) : address;
}

std::string gpu_model_name(const Gpu& gpu) {
    if (gpu.model) return *gpu.model;
    if (gpu.device_id.empty()) return gpu.vendor + " GPU";
    if (const XlaModel* model = xla_model(gpu.vendor, gpu.device_id)) return model->name;
    if (!gpu.is_nvidia()) return fmt::format("{} GPU with PCI device id {}", gpu.vendor, gpu.device_id);
    const std::string pci_id = "10de:" + gpu.device_id;
    return built_in_gpu_model(pci_id).value_or("NVIDIA GPU with PCI id " + pci_id);
}

MaybeText describe_part(const Report& report, const std::string& subject) {
    const Inventory& inventory = report.inventory;
    if (const Subject pair(subject); pair.is(SubjectKind::pair) && find_gpu(report, pair.from()) != nullptr &&
                                     find_gpu(report, pair.to()) != nullptr)
        return describe_part(report, pair.from()).value_or("") + " to " +
               describe_part(report, pair.to()).value_or("");
    const MaybeText address = pci_address_of(report, subject);
    if (const Gpu* gpu = find_gpu(report, subject)) {
        return labelled({{"", gpu_model_name(*gpu)},
                         {"serial ", gpu->serial},
                         {"PCI ", address},
                         {"firmware ", gpu->vbios}});
    }
    const Disk* disk = find_disk(report, subject);
    if (disk == nullptr && std::ranges::count(inventory.disks, subject, &Disk::address) == 1)
        disk = first_that(inventory.disks, [&](const Disk& d) { return d.address == subject; });
    if (disk != nullptr) {
        return labelled({{"disk ", disk->name},
                         {"", disk->model},
                         {"serial ", disk->serial},
                         {"PCI ", address},
                         {"firmware ", disk->firmware}});
    }
    if (const RdmaPort* port = find_port(report, subject))
        return labelled({{"RDMA port ", port->name()}, {"PCI ", address}, {"firmware ", port->firmware}});
    if (const PciDevice* device = find_pci(report, address)) {
        return labelled({{"", kind_of_pci_device(*device)},
                         {"PCI ", address},
                         {"PCI id ", device->vendor_id + ":" + device->device_id},
                         {"driver ", device->driver}});
    }
    // EDAC's label is often the bank and the slot together.
    const MemoryModule* module = first_that(report.health.memory_modules, [&](const MemoryModule& m) {
        return subject == m.slot || subject == m.bank.value_or("") + " " + m.slot;
    });
    if (module != nullptr)
        return labelled({{"memory in ", module->slot}, {"", module->part_number}, {"serial ", module->serial}});
    if (!report.members.empty()) return std::nullopt;  // A group's subjects name their hosts.
    const bool is_cpu = Subject(subject).is(SubjectKind::core) || Subject(subject).is(SubjectKind::package) ||
                        Subject(subject).is(SubjectKind::cpu);
    const Platform& platform = report.node.platform;
    return labelled({{"", is_cpu ? inventory.cpu.model : MaybeText()},
                     {subject == whole_node ? "node " : "in node ", report.node.name},
                     {"", platform.product},
                     {"serial ", platform.serial}});
}

bool is_bare_metal(const Report& report) { return report.node.platform.kind == PlatformKind::bare_metal; }

bool intends(const Report& report, std::string_view rule) {
    return report.order && report.order->intends(rule);
}

bool orders_count_of(const Report& report, std::string_view kind) {
    return report.order && std::ranges::any_of(report.order->parts, [&](const OrderedParts& table) {
               return table.kind == kind && table.count;
           });
}

std::string spelled_seconds(double seconds) {
    const long whole = std::lround(seconds);
    if (whole < 120) return fmt::format("{} s", whole);
    if (whole < 3600) return fmt::format("{} min", whole / 60);
    const long minutes = whole % 3600 / 60;
    return fmt::format("{} h", whole / 3600) + (minutes == 0 ? "" : fmt::format(" {} min", minutes));
}

std::string spelled_bit_rate(double bits_per_second) { return fmt::format("{:g} Gb/s", bits_per_second / 1e9); }

}  // namespace assay::report
