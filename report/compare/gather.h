#pragma once

#include <memory>

#include "report/base/error.h"
#include "report/compare/result_table.h"
#include "report/record/report.h"
#include "report/sign/folder.h"

namespace assay::report {

// A report whose signature is valid. Of its measurements it keeps only those that costs come from.
struct VerifiedReport {
    std::string folder;
    fs::path source;  // The path that the user gave: its folder, or a folder or a tar file that holds it.
    bool baseline = false;
    Report report;
    std::vector<Report> hosts;              // For a group: each host's report, without the group's probes.
    std::vector<ResultTable::Row> results;  // All results, including those of the hosts.

    // The report that describes one of its machines.
    const Report& node() const { return hosts.empty() ? report : hosts.front(); }
};

struct LeftOut {
    std::string folder;
    Trust trust = Trust::broken;
    std::string reason;
    ASSAY_FIELDS(folder, trust, reason)
};

struct Gathered {
    std::vector<Key> keys;      // If there are any, one of them must have signed.
    bool as_delivered = false;  // Whether to drop the tuned phase.
    std::vector<VerifiedReport> reports;
    std::vector<LeftOut> left_out;
    std::vector<std::string> notes;
    std::map<std::size_t, std::string> seen;  // Folders, by a hash of their report.

    std::unique_ptr<ResultTable> results = std::make_unique<ResultTable>();

    // Adds a report folder, or every report folder within a folder. Throws InputError if there is none.
    void add(const fs::path& folder, bool baseline = false);
    // The same for exactly one, which must be intact.
    void add_one(const fs::path& folder, bool baseline = false);
    ExitCode status() const;
};

// One report. Throws InputError unless it is intact.
VerifiedReport verified_report_in(const fs::path& folder);

}  // namespace assay::report
