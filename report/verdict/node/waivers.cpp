// What a verdict leaves out: accelerators that no probe can test, and parts cut from a console report.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/rules.h"

namespace assay::report {

void check_left_out(const Report& report, Findings& findings) {
    const Run& run = report.run;
    for (const Untestable& device : report.inventory.untestable) {
        const bool waived = device.is_among(run.waived);
        const std::string message =
            fmt::format(waived ? fmt::runtime("This accelerator ({}, PCI id {}) was waived, and not tested")
                               : fmt::runtime("Assay cannot test this accelerator ({}, PCI id {})"),
                        device.kind, device.pci_id);
        // With --only, the probes selected are the required ones.
        if (waived || !run.only.empty()) {
            findings.push_back({"untestable-accelerator", Severity::warning, device.address, message,
                                "Test it with its vendor's tools."});
        } else {
            findings.push_back({"untestable-accelerator", Severity::incomplete, device.address, message,
                                "For a verdict on the rest of the machine, add --waive " + device.kind + "."});
        }
    }
    // The verdict in such a report was reached before anything was cut; a new one could miss a fault.
    if (!run.omitted.empty()) {
        findings.push_back(
            {"abridged", Severity::incomplete, whole_node,
             "This copy of the report was shortened to fit a console, and lacks " + join(run.omitted, ", "),
             "Rely on the verdict that it was signed with, or judge the full report."});
    }
}

}  // namespace assay::report
