// Pass marks for RDMA ports, NICs and drives.
#include "report/catalog/probes.h"
#include "report/verdict/baselines/baselines.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/pass_marks.h"

namespace assay::report {
namespace {

const Nic* physical_nic_of(const Report& report, const Measurement& m) {
    const std::string name = m.details.contains("interface") ? to_text(m.details.at("interface")) : "";
    const auto nic = std::ranges::find(report.inventory.nics, name, &Nic::name);
    const bool is_physical =
        nic != report.inventory.nics.end() && is_bare_metal(report) && nic->address && nic->bits_per_second > 0;
    return is_physical ? &*nic : nullptr;
}

constexpr const char* either_end = "the cause may be the other host or the path to it";

}  // namespace

std::optional<PcieRate> port_rate(const Report& report, const RdmaPort& port) {
    if (port.bits_per_second.value_or(0) <= 0) return std::nullopt;
    const auto bits = static_cast<double>(port.bits_per_second.value_or(0));
    if (auto bus = pcie_rate(report, port.name()); bus && bus->bytes_per_second < bits / 8) return bus;
    return PcieRate{bits / 8, "a line rate of " + spelled_bit_rate(bits)};
}

// Soft-RoCE has a rate, and no hardware.
PartNames port_names(const Report& report, const Measurement& m) {
    const RdmaPort* port = find_port(report, m.subject);
    if (port == nullptr) return m.probe == probes::rdma_verbs ? PartNames(std::in_place) : std::nullopt;
    if (!port->address) return std::nullopt;
    const PciDevice* device = find_pci(report, port->address);
    return std::vector{fmt::format("port {} at {}",
                                   device != nullptr ? device->vendor_id + ":" + device->device_id : "unknown",
                                   spelled_bit_rate(static_cast<double>(port->bits_per_second.value_or(0))))};
}

PassMark port_mark(const PassMarkInput& q) {
    const auto rate = port_rate(q.report, *find_port(q.report, q.m.subject));
    if (!rate) return no_mark("the port's rate is unknown");
    PassMark mark{rate->bytes_per_second, limits::other_traffic, rate->link, true};
    if (q.m.metric == "write-bandwidth" || q.m.probe == probes::fabric_messages) {
        mark.share = q.m.probe == probes::rdma_verbs ? limits::rdma_write : limits::efa_messages;
        mark.coarse = false;
    }
    if (Subject(q.m.subject).is(SubjectKind::pair)) {
        mark.excuse = either_end;
    } else if (!is_bare_metal(q.report)) {
        mark.excuse = "a VM cannot see its adapter's PCIe link, or whether that link is shared";
    }
    return mark;
}

PartNames nic_names(const Report& report, const Measurement& m) {
    const Nic* nic = physical_nic_of(report, m);
    return nic != nullptr ? PartNames(std::vector{"nic " + nic->name}) : std::nullopt;
}

PassMark nic_mark(const PassMarkInput& q) {
    const auto bits = static_cast<double>(physical_nic_of(q.report, q.m)->bits_per_second.value_or(0));
    return {bits / 8, limits::other_traffic, "a line rate of " + spelled_bit_rate(bits), true, either_end};
}

PartNames drive_names(const Report& report, const Measurement& m) {
    const Disk* disk = find_disk(report, m.subject);
    if (disk == nullptr || !disk->is_local_nvme()) return std::nullopt;
    return std::vector{fmt::format("drive {} of {} GB", disk->model.value_or("unknown"),
                                   disk->bytes.value_or(0) / 1000000000)};
}

PassMark drive_mark(const PassMarkInput& q) {
    const Baseline* any =
        find_baseline(built_in_baselines(), is_bare_metal(q.report) ? "drive on bare metal" : "drive in a VM",
                      q.m.probe, q.m.metric);
    if (any == nullptr) return no_mark("the built-in baselines lack this result");
    PassMark mark = mark_of(*any);
    if (const auto bay = pcie_rate(q.report, q.m.subject)) {
        const double most = bay->bytes_per_second / (q.m.unit == Unit::ops_per_second ? 4096 : 1);
        if (most * limits::drive_bay < any->mark) mark = {most, limits::drive_bay, bay->link, true};
    }
    return mark;
}

}  // namespace assay::report
