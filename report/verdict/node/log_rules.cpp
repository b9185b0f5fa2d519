#include "report/verdict/node/log_rules.h"

#include <fmt/core.h>
#include <regex.h>

#include <list>

#include "report/base/text.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

// What a pattern's first group names.
enum class Named { nothing, text, pci, xid, disk, nvme, cpu };

struct LogRule {
    LogOrigin origin;
    const char* pattern;  // A POSIX extended expression.
    Named named;
    const char* rule;
    const char* what;
    std::optional<Severity> during, earlier;
    const char* remedy;
};

// The first that matches decides.
const std::vector<LogRule>& log_rules() {
    using enum LogOrigin;
    using enum Severity;
    constexpr std::nullopt_t ignored = std::nullopt;
    constexpr const char* reseat = "Reseat or replace this device, its riser and its cable.";
    constexpr const char* service_cpu =
        "Decode the machine-check record, and replace the CPU or memory module that it names.";
    constexpr const char* service_memory = "Replace this memory module.";
    constexpr const char* service_disk = "Replace this disk, or its cable or backplane.";
    constexpr const char* watch = "If it happens again, run a burn-in.";
    constexpr const char* ask_bmc = "Service the part that the BMC names.";
    // clang-format off
    static const std::vector<LogRule> rules{
        {kernel, R"(NVRM: Xid \(P?C?I?:?([0-9a-f:.]+)[^)]*\): ([0-9]+))", Named::xid, "", "", ignored, ignored, ""},
        {kernel, "NVRM: GPU ([0-9a-f:.]+): GPU has fallen off the bus", Named::pci, "gpu-lost",
         "The GPU fell off the bus", reject, incomplete, reseat},
        {kernel, "NVRM: The NVIDIA GPU ([0-9a-f:.]+).* fallen off the bus", Named::pci, "gpu-lost",
         "The GPU fell off the bus", reject, incomplete, reseat},
        {kernel, "amdgpu ([0-9a-f:.]+): .*(uncorrectable hardware error\\(| [1-9][0-9]* (new )?uncorrectable hardware errors)", Named::pci,
         "gpu-ecc", "An uncorrected error on this GPU", reject, incomplete, "Have the GPU replaced."},
        {kernel, "amdgpu ([0-9a-f:.]+): .*(GPU over temperature range|GPU Critical Temperature Fault)", Named::pci, "gpu-hot",
         "This GPU passed the temperature at which it shuts down", reject, incomplete,
         "Check the fans, the airflow and the heat sink."},
        {kernel, "amdgpu ([0-9a-f:.]+): .*(GPU Recovery Failed|GPU reset(\\([0-9]+\\))? failed|ASIC reset failed)", Named::pci,
         "gpu-lost", "The driver could not reset this GPU", reject, incomplete, reseat},
        {kernel, "amdgpu ([0-9a-f:.]+): .*GPU reset begin", Named::pci, "gpu-reset", "The driver reset this GPU",
         incomplete, warning, "Run again. If it happens again with a current driver, replace the GPU."},
        {kernel, "NVRM: GPU ([0-9a-f:.]+): RmInitAdapter failed", Named::pci, "xid-driver",
         "The driver could not start this GPU", incomplete, warning, "Reboot. If it happens again, replace the GPU."},
        {kernel, R"(SXid \(PCI:([0-9a-f:.]+)\): [0-9]+, Fatal)", Named::pci, "sxid-fatal",
         "A fatal NVSwitch error, a hardware fault", reject, incomplete, "Service the GPU baseboard."},
        {kernel, R"(SXid \(PCI:([0-9a-f:.]+)\): [0-9]+, Non-fatal)", Named::pci, "sxid-non-fatal",
         "A non-fatal NVSwitch error", warning, ignored, watch},
        {kernel, R"(([0-9a-f:.]{12,}): (AER: )?PCIe Bus Error: severity=Uncorrect[a-z]+ \(Fatal\))", Named::pci,
         "pcie-error", "A fatal PCIe error", reject, incomplete, reseat},
        {kernel, R"(([0-9a-f:.]{12,}): (AER: )?PCIe Bus Error: severity=Uncorrect[a-z]+ \(Non-Fatal\))", Named::pci,
         "pcie-error", "An uncorrected PCIe error", incomplete, ignored, reseat},
        {kernel, "([0-9a-f:.]{12,}): DPC: containment event", Named::pci, "pcie-error",
         "The PCIe port disabled its link after an error", reject, incomplete, reseat},
        // The status word's first digit holds its valid and uncorrected bits.
        {kernel, "CPU ([0-9]+): Machine Check.* Bank [0-9]+: [abef][0-9a-f]{15}", Named::cpu, "machine-check",
         "An uncorrected machine check", reject, incomplete, service_cpu},
        {kernel, R"(\[Hardware Error\]: (Uncorrected|System Fatal|Deferred error|event severity: fatal))",
         Named::nothing, "machine-check", "An uncorrected hardware error", reject, incomplete, service_cpu},
        {kernel, R"(\[Hardware Error\]: event severity: recoverable)", Named::nothing, "machine-check",
         "The firmware reported an uncorrected error", incomplete, warning, service_cpu},
        {kernel, R"(\[Hardware Error\]: (Machine check events logged|Corrected error|event severity: corrected))",
         Named::nothing, "corrected-error", "A hardware error was logged", warning, ignored, watch},
        {kernel, R"(EDAC MC[0-9]+: [0-9]+ UE .*on ([^(]+) \()", Named::text, "memory-error",
         "An uncorrected memory error", reject, incomplete, service_memory},
        {kernel, "Memory failure: 0x[0-9a-f]+: ", Named::nothing, "memory-error",
         "The kernel took a faulty memory page out of use", reject, incomplete, "Find the memory module in the BMC's log, and replace it."},
        // Reads, writes and flushes: a discard that a disk lacks is logged as an error too.
        {kernel, "(I/O|medium|target|timeout|protection) error, dev ([a-z0-9]+), sector [0-9]+( op 0x[012]:|$)",
         Named::disk, "disk-error", "The disk failed a request", reject, incomplete, service_disk},
        {kernel, "nvme (nvme[0-9]+): (controller is down|Removing after probe failure|Disabling device after|"
                 "Device not ready; aborting|Identify Controller failed|I/O .* timeout, disable controller)",
         Named::nvme, "disk-error", "The NVMe controller failed", reject, incomplete, service_disk},
        {kernel, "nvme ([0-9a-f:.]{12,}): probe with driver nvme failed", Named::pci, "disk-error",
         "The NVMe controller failed", reject, incomplete, service_disk},
        {kernel, "nvme (nvme[0-9]+): I/O .* timeout, (aborting|reset controller)", Named::nvme, "disk-timeout",
         "A request timed out", incomplete, ignored, "Run again. If it happens again, replace the disk."},
        {kernel, "mlx5_core ([0-9a-f:.]+): .*(Fatal error [0-9]+ detected|health recovery (flow aborted|failed)|PCI slot is unavailable)",
         Named::pci, "nic-fault", "The adapter failed", reject, incomplete, reseat},
        {kernel, "mlx5_core ([0-9a-f:.]+): .*(health compromised|Cable error|High [Tt]emperature|Health issue observed.*severity.[0-3])", Named::pci,
         "nic-fault", "The adapter reported a fault", incomplete, warning,
         "Check its cable, cooling and firmware, and run again."},
        {kernel, "hard LOCKUP on cpu ([0-9]+)", Named::cpu, "lock-up", "A CPU stopped responding", incomplete, incomplete,
         "Run a burn-in. If it happens again, service the machine."},
        {kernel, "soft lockup - CPU#([0-9]+)", Named::cpu, "lock-up", "A CPU was stuck in the kernel", warning, ignored,
         watch},
        // FreeIPMI's lines: ID,Date,Time,Name,Type,State,Event and ID,Name,Type,State,Reading,Units,Event.
        {bmc_event, ",([^,]+),(Memory|Processor|Critical Interrupt),Critical,.*([Uu]ncorrectable|IERR|Machine Check|Bus Fatal)",
         Named::text, "bmc-event", "The BMC logged an uncorrected error", reject, incomplete,
         "Service the part that the BMC names. If that has been done, clear its log."},
        {bmc_event, ",([^,]+),(Memory|Processor|Critical Interrupt|Temperature|Voltage|Fan|Drive Slot),Critical,",
         Named::text, "bmc-event", "The BMC logged a critical event", reject, ignored, ask_bmc},
        {bmc_event, ",([^,]+),[^,]+,Critical,", Named::text, "bmc-event", "The BMC logged a critical event",
         incomplete, ignored, ask_bmc},
        {bmc_event, ",([^,]+),[^,]+,Warning,", Named::text, "bmc-warning", "The BMC logged a warning", warning,
         ignored, ask_bmc},
        // FreeIPMI calls an empty bay critical.
        {bmc_sensor, ",([^,]+),[^,]+,Critical,.*'(Device Removed/Device Absent|Entity Absent)'$", Named::text, "bmc-warning",
         "The BMC reports this part as absent", warning, warning, "No action is needed if the bay is meant to be empty."},
        {bmc_sensor, ",([^,]+),(Temperature|Voltage|Fan),Critical,", Named::text, "bmc-sensor",
         "The BMC reads this sensor as critical", reject, reject, ask_bmc},
        {bmc_sensor, ",([^,]+),(Power Supply|Power Unit|Memory|Processor),Critical,", Named::text, "bmc-sensor",
         "The BMC reads this sensor as critical", incomplete, incomplete, ask_bmc},
        {bmc_sensor, ",([^,]+),[^,]+,(Critical|Warning),", Named::text, "bmc-warning",
         "The BMC reads this sensor as abnormal", warning, warning, ask_bmc},
    };
    // clang-format on
    return rules;
}

class LinePattern {
public:
    explicit LinePattern(const char* pattern) {
        if (regcomp(&compiled_, pattern, REG_EXTENDED) != 0) throw std::invalid_argument(pattern);
    }
    LinePattern(const LinePattern&) = delete;
    LinePattern& operator=(const LinePattern&) = delete;
    ~LinePattern() { regfree(&compiled_); }

    // The first two groups, if it matches.
    std::optional<std::pair<std::string, std::string>> search(const std::string& line) const {
        std::array<regmatch_t, 3> spans{};
        // Asking for no groups is far quicker, and nearly every line is a miss.
        if (regexec(&compiled_, line.c_str(), 0, nullptr, 0) != 0) return std::nullopt;
        if (regexec(&compiled_, line.c_str(), spans.size(), spans.data(), 0) != 0) return std::nullopt;
        const auto text = [&](const regmatch_t& span) {
            return span.rm_so < 0 ? "" : line.substr(span.rm_so, span.rm_eo - span.rm_so);
        };
        return std::pair(text(spans[1]), text(spans[2]));
    }

private:
    regex_t compiled_{};
};

// Nothing for a loop device, a CD drive or any other device that is not a disk in the inventory.
MaybeText logged_disk(const Report& report, const std::string& name) {
    // With multipath, nvme0c1n1 is one path to nvme0n1.
    const bool is_path = name.starts_with("nvme") && contains(name, "c");
    std::string whole = is_path ? name.substr(0, name.find('c')) + name.substr(name.rfind('n')) : name;
    for (const Disk& disk : report.inventory.disks) {
        if (disk.name == whole && !disk.removable.value_or(false)) return disk_subject(disk, report.inventory);
    }
    // Imported evidence lists no disks.
    if (!report.run.imported.empty() && (name.starts_with("nvme") || name.starts_with("sd"))) return whole;
    return std::nullopt;
}

MaybeText logged_subject(const Report& report, Named named, const std::string& first,
                         const std::string& second) {
    switch (named) {
        case Named::nothing: return whole_node;
        case Named::text: return trim(first);
        case Named::xid:
        case Named::pci: return subject_at(report, contains(first, ".") ? first : first + ".0");
        case Named::disk: return logged_disk(report, second);
        case Named::nvme: return logged_disk(report, first + "n1").value_or(first);
        case Named::cpu: break;
    }
    return Subject::of(SubjectKind::cpu, first);
}

}  // namespace

std::optional<LogMeaning> meaning_of(const Report& report, LogOrigin origin, const std::string& line) {
    static const std::list<LinePattern> patterns = [] {
        std::list<LinePattern> compiled;
        for (const LogRule& rule : log_rules()) compiled.emplace_back(rule.pattern);
        return compiled;
    }();
    for (auto pattern = patterns.begin(); const LogRule& rule : log_rules()) {
        const LinePattern& current = *pattern++;
        const auto groups = rule.origin == origin ? current.search(line) : std::nullopt;
        if (!groups) continue;
        const MaybeText subject = logged_subject(report, rule.named, groups->first, groups->second);
        if (!subject) return std::nullopt;
        LogMeaning meaning{rule.rule, "", rule.what, rule.during, rule.earlier, rule.remedy};
        if (rule.named == Named::xid)
            meaning = meaning_of_xid(parse_number<int>(groups->second).value_or(0), line);
        meaning.subject = *subject;
        return meaning;
    }
    return std::nullopt;
}

MaybeText topic_of(const Report& node, LogOrigin origin, const std::string& line) {
    const auto meaning = meaning_of(node, origin, line);
    if (!meaning) return std::nullopt;
    return fmt::format("{} {} {} {}", name_of(origin), meaning->subject, meaning->what,
                       name_of(meaning->during.value_or(Severity::warning)));
}

// A record starts with "priority,sequence,time,flags;", and has its line feeds escaped.
std::string message_in(const std::string& record) {
    const auto semicolon = record.find(';');
    const bool has_header = semicolon != std::string::npos && record.find(' ') > semicolon;
    std::string message = shorten(has_header ? record.substr(semicolon + 1) : record, 300);
    for (auto at = message.find("\\x0a"); at != std::string::npos; at = message.find("\\x0a", at))
        message.replace(at, 4, " ");
    return message;
}

void check_logged_events(const Report& report, Findings& findings) {
    for (const LoggedEvent& event : report.health.events) {
        const auto meaning = meaning_of(report, event.origin, event.text);
        const auto severity = !meaning ? std::nullopt : event.during ? meaning->during : meaning->earlier;
        if (!severity) continue;
        const bool is_old = !event.during && event.origin == LogOrigin::kernel;
        findings.push_back({meaning->rule, *severity, meaning->subject,
                            fmt::format("{}, {} ({}): {}", meaning->what,
                                        !report.run.imported.empty() ? "in the log"
                                        : event.during               ? "during the run"
                                                                     : "before the run",
                                        counted(static_cast<std::size_t>(event.count), "line"), event.text),
                            (is_old ? "Reboot, and run again. If it happens again: " : "") + meaning->remedy,
                            FindingSource::counters});
    }
}

}  // namespace assay::report
