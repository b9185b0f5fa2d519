// A part is accepted only if one of its results met a pass mark. Matching its peers is not enough.
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/pass_marks.h"

namespace assay::report {
namespace {

// A part's subject, and the aspect of it that must be checked, such as "GPU's memory".
using Aspect = std::pair<std::string, std::string>;

Aspect aspect_of(const Report& report, const Measurement& m, const PartCheck& check) {
    const RdmaPort* port = find_port(report, m.subject);
    return {port != nullptr ? port->name() : Subject(m.subject).from(), check.aspect};
}

// The aspects that a run of the whole plan must measure, each with its probe.
std::map<Aspect, std::string> aspects_in_scope(const Report& report) {
    const Run& run = report.run;
    if (!run.only.empty() || run.between_only || !run.imported.empty() || run.interrupted || run.interim)
        return {};
    std::map<Aspect, std::string> probes{{{whole_node, "CPU"}, probes::cpu_flops.name},
                                         {{whole_node, "memory"}, probes::memory_bandwidth.name}};
    const std::vector<const Gpu*> gpus = usable_gpus(report);
    for (const Gpu* gpu : gpus) {
        probes[{gpu->subject(), "GPU"}] = probes::gpu_gemm.name;
        probes[{gpu->subject(), "GPU's memory"}] = probes::gpu_memory_bandwidth.name;
        probes[{gpu->subject(), "GPU's host link"}] = probes::gpu_transfer.name;
        const auto is_linked = [&](const Gpu* other) {
            return nvlinks_between(report, Subject::pair(gpu->subject(), other->subject())).has_value();
        };
        if (std::ranges::any_of(gpus, is_linked))
            probes[{gpu->subject(), "GPU's NVLink"}] = probes::gpu_peer.name;
    }
    if (gpus.size() > 1) probes[{whole_node, "collective"}] = probes::nccl_allreduce.name;
    const std::vector<const Gpu*> through_xla = xla_devices(report);
    for (const Gpu* gpu : through_xla) {
        probes[{gpu->subject(), "accelerator"}] = probes::xla_gemm.name;
        probes[{gpu->subject(), "accelerator's memory"}] = probes::xla_memory_bandwidth.name;
    }
    if (through_xla.size() > 1) probes[{whole_node, "accelerators' all-reduce"}] = probes::xla_allreduce.name;
    for (const RdmaPort& port : report.inventory.rdma_ports) {
        if (port.has_link() && port.is_rail() && port.address)
            probes[{port.name(), "RDMA port"}] =
                port.is_efa() ? probes::fabric_messages.name : probes::rdma_verbs.name;
    }
    for (const Disk& disk : report.inventory.disks) {
        if (disk.is_local_nvme())
            probes[{disk_subject(disk, report.inventory), "drive"}] = probes::disk_iops.name;
    }
    return probes;
}

// For each aspect, the result that must have a pass mark.
std::map<Aspect, const Measurement*> deciding_results(const Report& report) {
    std::map<Aspect, const Measurement*> deciding;
    for (const auto& [identity, m] : checked_results(report, results_of_phase(report, report.final_phase()))) {
        const PartCheck& check = *check_for(*m);
        if (check.evidence == Evidence::extra) continue;
        const Measurement*& held = deciding[aspect_of(report, *m, check)];
        if (held == nullptr || check.evidence < check_for(*held)->evidence) held = m;
    }
    return deciding;
}

Finding unchecked_part(const Report& report, const Aspect& aspect, const Measurement& m,
                       const Comparisons& comparisons) {
    const auto& [subject, what] = aspect;
    const auto comparison = std::ranges::find(comparisons, &m, &Comparison::measurement);
    if (m.doubtful() && comparison == comparisons.end()) {
        return {
            "not-checked",
            Severity::incomplete,
            subject,
            fmt::format("The {} was not checked: {} is marked {}", what, m.probe, name_of(m.doubts().front())),
            marks_are_explained,
            FindingSource::hardware};
    }
    const std::vector<std::string> names = check_for(m)->names(report, m).value_or(std::vector<std::string>());
    std::string remedy = fmt::format("Add a floor for {} {} to your order", m.probe, m.metric);
    if (!names.empty())
        remedy += fmt::format(
            ", or a pass mark under [\"{}\"] in a --baselines file. 'assay fleet --write-baselines' writes "
            "such a file",
            names.front());
    const std::string why =
        comparison != comparisons.end() && !comparison->expected ? " (" + comparison->basis + ")" : "";
    return {"no-baseline", Severity::incomplete,
            subject,       fmt::format("The {} was not checked, because it has no pass mark{}", what, why),
            remedy + ".",  FindingSource::hardware};
}

// A failed probe has a finding of its own.
bool has_failed(const Report& report, const std::string& probe, const std::string& subject) {
    return std::ranges::any_of(report.measurements, [&](const Measurement& m) {
        return m.probe == probe && !m.measured() && m.cause != Cause::not_applicable &&
               (m.subject == whole_node || contains(m.subject, subject));
    });
}

bool has_pass_mark(const Comparison& c) {
    return c.source != FindingSource::siblings && c.expected && c.tolerance.fail_below > 0;
}

}  // namespace

void check_evidence(const Report& report, const Comparisons& comparisons, Findings& findings) {
    if (!report.members.empty() || report.node.platform.kind == PlatformKind::emulated) return;
    std::set<std::pair<Aspect, std::string>> checked;
    for (const Comparison& c : comparisons) {
        const PartCheck* check = has_pass_mark(c) ? check_for(*c.measurement) : nullptr;
        if (check != nullptr && check->evidence != Evidence::extra)
            checked.emplace(aspect_of(report, *c.measurement, *check), c.measurement->probe);
    }
    const std::size_t before = findings.size();
    const std::map<Aspect, const Measurement*> deciding = deciding_results(report);
    for (const auto& [aspect, m] : deciding) {
        if (!checked.contains({aspect, m->probe}) && !m->has(Mark::disturbed))
            findings.push_back(unchecked_part(report, aspect, *m, comparisons));
    }
    for (const auto& [aspect, probe] : aspects_in_scope(report)) {
        if (deciding.contains(aspect) || has_failed(report, probe, aspect.first)) continue;
        findings.push_back({"not-measured", Severity::incomplete, aspect.first,
                            fmt::format("The {} has no result from {}", aspect.second, probe),
                            aspect.second == "drive"
                                ? "Run as root with --disk all, or narrow the scope with --only."
                                : "Run the whole plan again."});
    }
    const bool has_results = std::ranges::any_of(report.measurements, &Measurement::measured);
    if (!report.run.imported.empty() && has_results && findings.size() == before &&
        std::ranges::none_of(comparisons, has_pass_mark)) {
        findings.push_back({"no-baseline", Severity::incomplete, whole_node,
                            "These results were not checked, because they have no pass marks",
                            "Run 'assay judge' with --expect and an order that has floors for them.",
                            FindingSource::hardware});
    }
}

std::vector<std::string> caveats_of(const Report& report, const Comparisons& comparisons) {
    if (report.node.platform.kind == PlatformKind::emulated)
        return {"This machine is emulated, so its speed is not checked."};
    std::set<std::string> unmarked, coarse;
    std::set<const Measurement*> has_mark;
    for (const Comparison& c : comparisons) {
        if (!has_pass_mark(c)) continue;
        has_mark.insert(c.measurement);
        const PartCheck* check = check_for(*c.measurement);
        if (c.coarse && check != nullptr && check->evidence != Evidence::extra) coarse.insert(check->aspect);
    }
    for (const Measurement* m : results_of_phase(report, report.final_phase())) {
        const PartCheck* check = check_for(*m);
        if (check == nullptr || has_mark.contains(m) || !report.members.empty() || check->names(report, *m))
            continue;
        const bool is_metal = is_bare_metal(report);
        if (family_of(m->probe) == Family::disk && m->subject != whole_node)
            unmarked.insert(is_metal ? "disk that is not local NVMe" : "virtual disk");
        if (check->names == nic_names || check->names == port_names || m->subject == "group")
            unmarked.insert("virtual NIC");
    }
    std::vector<std::string> caveats;
    if (const MaybeText gpus = gpu_scope(report))
        caveats.push_back(fmt::format("This verdict covers only {}.", *gpus));
    if (!unmarked.empty())
        caveats.push_back(
            fmt::format("A {} has no baseline.", join({unmarked.begin(), unmarked.end()}, " or ")));
    if (!coarse.empty())
        caveats.push_back(
            fmt::format("These have only coarse pass marks, which catch only large shortfalls: {}.",
                        join({coarse.begin(), coarse.end()}, ", ")));
    return caveats;
}

}  // namespace assay::report
