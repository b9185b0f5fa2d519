#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/rules.h"

namespace assay::report {

const char* remedy_for(const Measurement& m) {
    if (m.outcome == Outcome::timed_out)
        return "Look in the kernel log for a stuck device, then run the probe again.";
    switch (m.cause.value_or(Cause::internal)) {
        case Cause::wrong_result: return "Do not use this machine. Return it with this report.";
        case Cause::device_error: return "Check the device and its cabling, or return it with this report.";
        case Cause::not_built: return "Install the Assay package that 'assay plan' names.";
        case Cause::library_missing: return "Install the missing library. 'assay plan' says how.";
        case Cause::driver_missing: return "Load the driver, and run again.";
        case Cause::permission: return "Run as root, or grant the permission.";
        case Cause::resources: return "Free some memory or disk space, or choose another --scratch folder.";
        case Cause::refused: return "Name a blank disk, or measure this one read-only with --disk.";
        case Cause::device_absent:
            return "Check that the device is present and working, or leave its probes out with --only.";
        case Cause::not_applicable: return "Give the probe what it needs, or leave it out with --only.";
        case Cause::misconfigured: return "Correct the configuration, and run again.";
        case Cause::peer_lost:
            return "Check that host, its link and its MTU, and that it has the same Assay version at the same "
                   "path.";
        case Cause::interrupted: return "Run again, and let the run finish.";
        case Cause::protocol:
        case Cause::internal: break;
    }
    return "Run the probe again with --only. If it fails on healthy machines too, report a bug.";
}

namespace {

Finding finding_for(const Measurement& m) {
    const bool nodes_fault = m.cause == Cause::wrong_result || m.cause == Cause::device_error;
    return {nodes_fault ? std::string(name_of(m.cause.value_or(Cause::wrong_result))) : "not-measured",
            nodes_fault ? Severity::reject : Severity::incomplete, m.subject,
            fmt::format("{} {}: {}", m.probe, name_of(m.outcome), m.reason.value_or("no reason was given")),
            remedy_for(m)};
}

// A failure counts in any phase: a wrong result before tuning is not cured by a right one after it.
void check_outcomes(const Report& report, Findings& findings) {
    std::set<std::string> said;
    for (const Measurement& m : report.measurements) {
        const bool excused =
            m.cause == Cause::not_applicable || (m.cause == Cause::interrupted && report.run.interrupted);
        if (m.measured() || excused || is_of_unusable_gpu(report, m)) continue;
        const Finding finding = finding_for(m);
        if (said.insert(finding.subject + finding.message).second) findings.push_back(finding);
    }
}

void check_required(const Report& report, Findings& findings) {
    const Phase phase = report.final_phase();
    for (const std::string& probe : report.run.required) {
        const Measurement* excuse = nullptr;
        bool accounted_for = false;
        for (const Measurement& m : report.measurements) {
            if (m.probe != probe || m.phase != phase) continue;
            if (m.cause == Cause::not_applicable) {
                excuse = &m;
            } else {
                accounted_for = true;
            }
        }
        if (accounted_for) continue;
        if (excuse == nullptr) {
            findings.push_back({"not-measured", Severity::incomplete, whole_node, probe + " did not run",
                                "Run again, and let the run finish."});
            continue;
        }
        // A probe may not apply, such as one that needs two CPUs on a machine with one. That is only a warning,
        // unless the user selected the probe with --only.
        Finding finding = finding_for(*excuse);
        if (report.run.only.empty())
            finding = {"not-applicable", Severity::warning, whole_node, finding.message,
                       "No action is needed if this is the machine that you ordered."};
        findings.push_back(finding);
    }
    if (report.members.empty() && !report.soak &&
        std::ranges::none_of(report.measurements, &Measurement::measured)) {
        findings.push_back({"nothing-measured", Severity::incomplete, whole_node, "Nothing was measured",
                            "See the other findings, and 'assay plan'."});
    }
}

void check_run(const Report& report, Findings& findings) {
    const Run& run = report.run;
    if (run.interrupted) {
        findings.push_back({"interrupted", Severity::incomplete, whole_node,
                            "The run was stopped before it finished", "Run again, and let the run finish."});
    }
    if (run.interim && (!report.burn_in || report.burn_in->state != BurnState::running)) {
        findings.push_back(
            {"interim", Severity::incomplete, whole_node, "This is an interim report",
             "Wait for the final report. If none comes, the group's leader failed after it wrote this one."});
    }
    if (!report.unknown_names.empty()) {
        findings.push_back({"later-release", Severity::incomplete, whole_node,
                            "A newer Assay release wrote this report. This release does not recognise: " +
                                some_of(report.unknown_names),
                            "Judge it with that release, or a newer one."});
    }
    if (run.fault) {
        findings.push_back({"fault", Severity::incomplete, whole_node, "The run was cut short: " + *run.fault,
                            "Run again, or report a bug."});
    }
    for (const std::string& problem : run.ignored_settings) {
        findings.push_back({"ignored-setting", Severity::incomplete, whole_node, problem,
                            "Correct the setting, and run again."});
    }
    for (const std::string& folder : report.inventory.unread) {
        findings.push_back({"unread", Severity::incomplete, whole_node,
                            folder + " could not be read, so devices may have been missed",
                            "Run where all of /sys is mounted and readable."});
    }
    if (run.threads_used < run.threads_online || run.cpu_quota) {
        const std::string quota =
            run.cpu_quota ? fmt::format(", under a quota of {:.3g} CPUs", *run.cpu_quota) : "";
        findings.push_back({"restricted", Severity::warning, whole_node,
                            fmt::format("Results and costs cover only {} of {} CPUs{}", run.threads_used,
                                        run.threads_online, quota),
                            "To measure the whole machine, run outside any affinity mask or CPU quota."});
    }
    if (report.node.platform.kind == PlatformKind::emulated) {
        findings.push_back({"emulated", Severity::warning, whole_node,
                            "The machine is emulated, so its results say nothing about the hardware",
                            "Run on real hardware, or under a hardware hypervisor."});
    }
}

// A drive that dies while its driver probes it leaves a controller on the bus, and no disk.
void check_disks(const Report& report, Findings& findings) {
    const auto is_disk_probe = [](const std::string& probe) { return family_of(probe) == Family::disk; };
    if (std::ranges::none_of(report.run.required, is_disk_probe)) return;
    for (const PciDevice& device : report.inventory.pci) {
        const bool stores = device.class_id == "0108" || device.class_id == "0107" || device.class_id == "0104";
        if (stores && !device.driver) {
            findings.push_back({"storage-without-driver", Severity::incomplete, device.address,
                                "This storage controller has no working driver, so its disks were not seen",
                                "Look in the kernel log for why its driver failed."});
        } else if (device.class_id == "0108" &&
                   std::ranges::count(report.inventory.disks, device.address, &Disk::address) == 0) {
            findings.push_back({"no-namespace",
                                report.run.only.empty() && report.run.imported.empty() ? Severity::incomplete
                                                                                       : Severity::warning,
                                device.address, "This NVMe controller has no namespace, so it shows no disk",
                                "Create a namespace on it, unless it is a second path to another disk."});
        }
    }
    if (const auto left = unmeasured_disks(report); !left.empty()) {
        findings.push_back(
            {"disks-left-out", Severity::warning, whole_node, "Disks not measured: " + some_of(left),
             "To measure them, add --disk all, --write-disk SERIAL, or --scratch with a folder on each disk."});
    }
}

}  // namespace

std::vector<std::string> unmeasured_disks(const Report& report) {
    std::set<std::string> measured;
    for (const Measurement& m : report.measurements) {
        if (m.measured() && family_of(m.probe) == Family::disk) measured.insert(m.subject);
    }
    std::vector<std::string> left;
    for (const Disk& disk : report.inventory.disks) {
        if (!measured.contains(disk_subject(disk, report.inventory))) left.push_back(disk.name);
    }
    return left;
}

void check_coverage(const Report& report, Findings& findings) {
    check_run(report, findings);
    check_outcomes(report, findings);
    check_required(report, findings);
    check_gpus(report, findings);
    check_xla_devices(report, findings);
    check_disks(report, findings);
    check_left_out(report, findings);
}

}  // namespace assay::report
