#pragma once

#include "report/record/report.h"
#include "report/render/table.h"

// A report as tables, which the terminal and the web page share.
namespace assay::report {

// One result, with its measurement in each phase.
struct ResultRow {
    const Measurement* delivered = nullptr;
    const Measurement* tuned = nullptr;
    const Measurement& latest() const { return tuned != nullptr ? *tuned : *delivered; }
};
std::vector<ResultRow> result_rows(const Report& report);

// "41.2 GB/s", or the outcome where there is no value.
std::string shown_value(const Measurement* m);
// "+-1.2%"
std::string shown_interval(const Measurement& m);
// The margin over the pass mark: "+31% (pass mark)".
std::string shown_expectation(const Report& report, const Measurement& m, Phase final_phase);
std::vector<std::string> mark_names(const std::vector<Mark>& marks);
// "GPU 3" or "disk nvme0n1", where a UUID or a serial number is too long. The topology chart gives the PCI
// address of each GPU number.
std::string short_subject(const std::string& subject, const Report& report);
// What a finding is about, by model and serial number where those are known.
std::string finding_subject(const Finding& finding);
// Its message, after its subject unless that is the whole node.
std::string finding_text(const Finding& finding);
std::string describe_platform(const Platform& platform);
// "2 packages, 64 cores, 128 threads"
std::string describe_cpus(const Processor& cpu);

Table pass_mark_table(const Report& report);
Table change_table(const std::vector<Change>& changes);
std::vector<Table> machine_tables(const Machine& machine);
// What a reader wants first: findings, costs, assessment, tuning, and the run.
std::vector<Table> overview_tables(const Report& report);
// One table for each probe.
std::vector<Table> result_tables(const Report& report);

}  // namespace assay::report
