#pragma once

#include "report/record/job.h"
#include "report/record/report.h"
#include "suite/health/kernel_log.h"
#include "tuning/journal/tuner.h"

namespace assay {

// What a host says of an errand. All but the first two are from an inspection.
struct Account {
    std::vector<Change> changes;
    std::vector<Restored> restored;
    std::vector<Counter> counters;
    std::vector<Counter> gauges;                // The errors of its ports and PCIe links so far, as `before`.
    std::map<std::string, std::string> logged;  // The kernel's last record on each topic, with its number.
    LogSpan log_span;
    std::vector<std::string> read;  // The sources of health that those came from.
    std::vector<GpuCheck> gpus;
    ASSAY_FIELDS(changes, restored, counters, gauges, logged, log_span, read, gpus)
};

// The host's side.
Account run_errand(const Errand& errand);

// Adds what went wrong between the two accounts. An account that the host did not give is empty, and
// `trouble` may say why.
void add_health_between(const Account& opening, const Account& closing, Report& report,
                        const std::string& trouble = {});

}  // namespace assay
