#pragma once

#include "report/load/find.h"
#include "report/record/report.h"
#include "report/sign/folder.h"

// Finds reports, verifies them, and recomputes their verdicts. A signature vouches for the measurements, not
// for the verdict that was drawn from them.
namespace assay::report {

struct LoadOptions {
    std::vector<Key> keys;  // If there are any, a report that none of them signed is incomplete.
    std::optional<Order> order;
    std::vector<Baseline> baselines;
    // For a host that measured only its network links, apply only the order's floors for those links.
    bool links_by_floors = false;
    bool keep_files = false;
};

struct LoadedReport {
    std::string place;
    Report report;
    std::vector<Report> hosts;  // Of a group: one for each member that has a folder.
    Trust trust = Trust::broken;
    std::vector<Signer> signers;
    MaybeText tampering;  // Why its signature is invalid. The verdict is then incomplete.
    std::size_t hash = 0;
    // With `keep_files`: the bytes that were verified, and their SHA-256.
    Files files;
    std::map<std::string, std::string> digests;
};

// One at a time, so that a large fleet fits in memory. Throws InputError only if `top` cannot be searched.
void load_reports(const fs::path& top, const LoadOptions& options,
                  const std::function<void(LoadedReport)>& loaded, const OnSkipped& skipped);

// Throws InputError unless there is exactly one. A group's verdict gets its hosts' findings too.
LoadedReport load_one_report(const fs::path& top, const LoadOptions& options, const OnSkipped& skipped);

}  // namespace assay::report
