#include "report/verdict/fleet/serials.h"

#include <fmt/core.h>

#include "report/verdict/node/rules.h"

namespace assay::report {

void Serials::add(const std::string& node, const Report& report) {
    std::vector<Part>& parts = parts_[node];
    // A hypervisor invents serials, and may give many VMs the same one. A GPU's UUID is always real.
    const bool on_metal = report.node.platform.kind == PlatformKind::bare_metal;
    if (on_metal && report.node.platform.serial)
        parts.push_back({"node", *report.node.platform.serial, {whole_node}});
    for (const Gpu& gpu : report.inventory.gpus) {
        if (gpu.uuid) parts.push_back({"gpu", *gpu.uuid, {*gpu.uuid, gpu.address}});
    }
    for (const Disk& disk : report.inventory.disks) {
        if (on_metal && disk.serial && disk.removable != true)
            parts.push_back(
                {"disk",
                 *disk.serial,
                 {disk_subject(disk, report.inventory), disk.name, disk.address.value_or(disk.name)}});
    }
}

void Serials::find(const std::vector<RejectedPart>& earlier, FindingsByNode& findings) const {
    std::map<std::pair<std::string, std::string>, std::map<std::string, const Part*>> holders;
    for (const auto& [node, parts] : parts_) {
        for (const Part& part : parts) holders[{part.kind, part.serial}][node] = &part;
    }
    for (const auto& [part, nodes] : holders) {
        if (nodes.size() < 2) continue;
        std::vector<std::string> names;
        for (const auto& [node, own_part] : nodes) names.push_back(node);
        // The sleds of one chassis share its serial, and a SAN's disk is in many nodes.
        const Severity severity =
            part.first == "gpu" || nodes.size() == 2 ? Severity::incomplete : Severity::warning;
        const std::string message =
            fmt::format("The {} serial {} appears in {}", part.first, part.second, some_of(names));
        for (const auto& [node, own_part] : nodes) {
            findings[node].push_back(
                {"duplicate-serial", severity, own_part->subjects.front(), message,
                 "Check that one machine, or one part, was not measured under several names.",
                 FindingSource::siblings});
        }
    }
    for (const RejectedPart& part : earlier) {
        const auto found = holders.find({part.kind, part.serial});
        if (found == holders.end()) continue;
        // A node comes back once it is repaired; a part should have been replaced.
        const bool is_node = part.kind == "node";
        for (const auto& [node, own_part] : found->second) {
            findings[node].push_back(
                {"rejected-before", is_node ? Severity::warning : Severity::reject, own_part->subjects.front(),
                 fmt::format("The {} {} was rejected before, in {}: {}", part.kind, part.serial, part.node,
                             part.reason),
                 is_node ? "Ask what was repaired." : "Ask for a replacement part.", FindingSource::siblings});
        }
    }
}

std::vector<RejectedPart> Serials::rejected_in(const FleetNode& node) const {
    std::vector<RejectedPart> rejected;
    if (!parts_.contains(node.name)) return rejected;
    const std::vector<Part>& parts = parts_.at(node.name);
    for (const Finding& finding : node.findings) {
        if (finding.severity != Severity::reject) continue;
        const auto is_about = [&](const Part& part) {
            return std::ranges::count(part.subjects, finding.subject) > 0;
        };
        // Several disks share one controller's address.
        const auto part = std::ranges::count_if(parts, is_about) == 1
                              ? std::ranges::find_if(parts, is_about)
                              : std::ranges::find(parts, "node", &Part::kind);
        if (part != parts.end() && std::ranges::count(rejected, part->serial, &RejectedPart::serial) == 0)
            rejected.push_back({part->kind, part->serial, node.name, finding.message});
    }
    return rejected;
}

}  // namespace assay::report
