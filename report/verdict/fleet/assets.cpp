#include "report/verdict/fleet/assets.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/rules.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

void add_fitted_disks(const Report& report, FittedParts& parts) {
    for (const Disk& disk : report.inventory.disks) {
        if (disk.removable == true) continue;
        const Asset asset{.kind = "disk",
                          .serial = is_bare_metal(report) ? disk.serial.value_or("") : "",
                          .model = disk.model.value_or(""),
                          .slot = disk.name.starts_with("nvme") ? disk.address.value_or(disk.name) : disk.name};
        // The namespaces of one NVMe drive share its serial.
        auto drive =
            std::ranges::find_if(parts, [&](const FittedPart& p) { return is_same_part(p.asset, asset); });
        if (drive == parts.end()) drive = parts.insert(drive, {asset});
        drive->subjects.insert(drive->subjects.end(), {disk_subject(disk, report.inventory), disk.name,
                                                       disk.address.value_or(disk.name)});
    }
}

void add_fitted_nics(const Report& report, FittedParts& parts) {
    const auto nic_at = [&](const std::string& address) -> FittedPart& {
        const auto found = std::ranges::find_if(parts, [&](const FittedPart& part) {
            return part.asset.kind == "nic" && part.asset.slot == address;
        });
        if (found != parts.end()) return *found;
        return parts.emplace_back(FittedPart{{.kind = "nic", .slot = address}, {address}});
    };
    for (const Nic& nic : report.inventory.nics) {
        if (!nic.address || nic.kind.value_or("physical") != "physical") continue;
        FittedPart& part = nic_at(*nic.address);
        part.subjects.push_back(nic.name);
        part.asset.model = nic.driver.value_or("");
        // Only the last 8 bytes of an InfiniBand address, the port's GUID, stay the same from boot to boot.
        constexpr std::size_t guid_length = 23;
        const std::string mac = is_bare_metal(report) ? nic.mac.value_or("") : "";
        part.asset.serial = mac.substr(mac.size() - std::min(mac.size(), guid_length));
    }
    for (const RdmaPort& port : report.inventory.rdma_ports) {
        if (!port.address) continue;
        FittedPart& part = nic_at(*port.address);
        part.subjects.insert(part.subjects.end(), {port.name(), port.device});
        part.asset.model = port.device;
    }
    for (const PortHealth& port : report.health.ports) {
        if (!port.transceiver || !port.transceiver->serial) continue;
        parts.push_back({{.kind = "transceiver",
                          .serial = *port.transceiver->serial,
                          .model = port.transceiver->part_number.value_or(""),
                          .slot = port.name}});
    }
}

void add_fitted_memory(const Report& report, FittedParts& parts) {
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    for (const MemoryModule& module : modules) {
        if (module.bytes == 0 || !is_bare_metal(report)) continue;
        // Some firmware gives every module the same serial.
        const bool is_own = std::ranges::count(modules, module.serial, &MemoryModule::serial) == 1;
        const std::string in_bank = trim(module.bank.value_or("") + " " + module.slot);
        const bool is_ambiguous = std::ranges::count(modules, module.slot, &MemoryModule::slot) > 1;
        parts.push_back({{.kind = "memory",
                          .serial = is_own ? module.serial.value_or("") : "",
                          .model = module.part_number.value_or(""),
                          .slot = is_ambiguous ? in_bank : module.slot},
                         {module.slot, in_bank}});
    }
}

// A spreadsheet drops the zeros in front of a number.
std::string comparable_serial(std::string_view text) {
    std::string serial = lower(trim(text));
    if (serial.find_first_not_of("0123456789") == std::string::npos)
        serial.erase(0, serial.find_first_not_of('0'));
    return serial;
}

// Null if several parts have the subject, as disks have their controller's address.
const Asset* only_part_called(const FittedParts& parts, const std::string& subject) {
    const auto is_called = [&](const FittedPart& part) {
        return std::ranges::count(part.subjects, subject) > 0;
    };
    if (std::ranges::count_if(parts, is_called) != 1) return nullptr;
    return &std::ranges::find_if(parts, is_called)->asset;
}

bool may_follow_from_a_gpu(const Finding& finding) {
    const RuleInfo* rule = find_rule(finding.rule);
    return (rule != nullptr && rule->topic == Topic::gpus) || contains(finding.message, "nccl.") ||
           contains(finding.message, "gpu.") || contains(finding.message, "burn.gpu");
}

class FaultLocator {
public:
    FaultLocator(const std::string& node, const FittedParts& parts, const FittedParts& removed,
                 const std::vector<Finding>& findings)
        : node_(node), parts_(parts), removed_(removed) {
        std::map<std::string, std::set<std::string>> partners;
        for (const Finding& finding : findings) {
            if (finding.severity != Severity::reject) continue;
            const Subject subject(finding.subject);
            if (is_gpu(finding.subject)) faulty_gpus_.push_back(called(finding.subject));
            if (!is_gpu(subject.from()) || !is_gpu(subject.to())) continue;
            partners[subject.from()].insert(subject.to());
            partners[subject.to()].insert(subject.from());
        }
        // A GPU that is slow with several partners is at fault, unless they are as bad.
        std::size_t fewest = parts.size();
        for (const auto& [gpu, others] : partners) fewest = std::min(fewest, others.size());
        for (const auto& [gpu, others] : partners) {
            if (others.size() > fewest) faulty_gpus_.push_back(called(gpu));
        }
    }

    Asset part_of(const Finding& finding) const {
        const Subject subject(finding.subject);
        for (const std::string& name : {finding.subject, subject.port()}) {
            const Asset* part = called(name);
            if (part != nullptr && part->kind != "node") return *part;
        }
        for (const std::string& end : {subject.from(), subject.to()}) {
            if (std::ranges::count(faulty_gpus_, called(end)) > 0) return *called(end);
        }
        if (finding.subject == whole_node && !faulty_gpus_.empty() && may_follow_from_a_gpu(finding))
            return *faulty_gpus_.front();
        const std::string port = subject.port();
        if (port != node_ && !contains(port, "~") && Subject(port).is(SubjectKind::device))
            return {.kind = "device", .slot = port};
        return parts_.empty() ? Asset{.kind = "node"} : parts_.front().asset;
    }

private:
    const Asset* called(const std::string& subject) const {
        const Asset* part = only_part_called(parts_, subject);
        return part != nullptr ? part : only_part_called(removed_, subject);
    }
    bool is_gpu(const std::string& subject) const {
        const Asset* part = called(subject);
        return part != nullptr && part->kind == "gpu";
    }

    const std::string& node_;
    const FittedParts& parts_;
    const FittedParts& removed_;
    std::vector<const Asset*> faulty_gpus_;
};

}  // namespace

FittedParts fitted_parts(const Report& report) {
    const Platform& platform = report.node.platform;
    // A hypervisor invents serials, and may give many VMs the same one. A GPU's UUID is always real.
    const MaybeText instance = platform.instance ? platform.instance->id : std::nullopt;
    FittedParts parts{{{.kind = "node",
                        .serial = (is_bare_metal(report) ? platform.serial : instance).value_or(""),
                        .model = platform.product.value_or("")},
                       {whole_node}}};
    for (const Gpu& gpu : report.inventory.gpus) {
        parts.push_back(
            {{"gpu", gpu.serial.value_or(""), gpu.uuid.value_or(""), gpu_model_name(gpu), gpu.address},
             {gpu.subject(), gpu.address}});
    }
    add_fitted_disks(report, parts);
    add_fitted_nics(report, parts);
    add_fitted_memory(report, parts);
    return parts;
}

std::string identity_of(const Asset& part) {
    // The GPUs of one board share its serial. A memory module's serial is too short to be unique by itself.
    const std::string& number = part.uuid.empty() ? part.serial : part.uuid;
    if (number.empty()) return "";
    return part.kind + " " + number + (part.kind == "memory" ? " " + part.model : "");
}

bool is_same_part(const Asset& a, const Asset& b) {
    if (a.kind != b.kind) return false;
    if (!a.uuid.empty() || !b.uuid.empty()) return a.uuid == b.uuid;
    return a.serial == b.serial && (!a.serial.empty() || a.slot == b.slot);
}

const FittedPart* find_fitted(const FittedParts& parts, const Asset& part) {
    const auto found =
        std::ranges::find_if(parts, [&](const FittedPart& fitted) { return is_same_part(fitted.asset, part); });
    return found == parts.end() ? nullptr : &*found;
}

bool holds_its_fault(const Asset& part) {
    return (part.kind == "gpu" || part.kind == "disk" || part.kind == "memory") && !identity_of(part).empty();
}

bool is_serial_of(std::string_view text, const Asset& part) {
    const std::string written = comparable_serial(text);
    return !written.empty() && (written == comparable_serial(part.serial) || written == lower(part.uuid) ||
                                "gpu-" + written == lower(part.uuid));
}

std::string describe_asset(const Asset& part) {
    const std::string noun = part.kind == "gpu" ? "GPU" : part.kind == "nic" ? "NIC" : part.kind;
    if (part.kind == "device" || part.kind == "link") return noun + " " + part.slot;
    std::vector<std::string> facts{trim(noun + " " + part.model)};
    if (!part.serial.empty()) facts.push_back((part.kind == "nic" ? "address " : "serial ") + part.serial);
    if (part.serial.empty() && !part.uuid.empty()) facts.push_back(part.uuid);
    if (!part.slot.empty()) facts.push_back("in " + part.slot);
    return join(facts, ", ");
}

std::vector<Asset> parts_at_fault(const std::string& node, const FittedParts& parts, const FittedParts& removed,
                                  const std::vector<Finding>& findings) {
    const FaultLocator locator(node, parts, removed, findings);
    std::vector<Asset> found;
    found.reserve(findings.size());
    for (const Finding& finding : findings)
        found.push_back(node.empty() ? Asset{.kind = "link", .slot = finding.subject}
                                     : locator.part_of(finding));
    return found;
}

}  // namespace assay::report
