#pragma once

#include "suite/boot/console.h"
#include "suite/boot/results.h"
#include "suite/boot/watchdog.h"
#include "suite/config/boot_plan.h"

namespace assay::suite {

// Machines without a serial number or UUID cannot be told apart, so they count as one node.
bool is_interim_of_node(const std::string& folder, const std::string& own_report);

// Supervises a burn-in in the image: arms a watchdog, saves and uploads interim reports, and reports a burn-in
// that crashed.
class BurnInMonitor {
public:
    // `report` is the folder that the run is to write, named assay-NODE-DATE-TIME-RANDOM.
    BurnInMonitor(const Console& console, std::optional<Partition> results, fs::path report);

    // If this node's last burn-in never ended, writes `report` to say so and returns true. The caller must then
    // measure nothing: a second attempt that passed would hide the first.
    bool report_crash(BootPlan& plan);
    // Call it when the run has written an interim report. `upload` sends that report.
    void save_interim(const std::function<void()>& upload);
    // Call it after the final report has been saved.
    void forget_interims() const;

private:
    void keep_interim();
    std::vector<fs::path> interims_in(const fs::path& partition) const;

    const Console& console_;
    std::optional<Partition> results_;
    fs::path report_;
    std::optional<Watchdog> watchdog_;
    int interims_ = 0;
};

}  // namespace assay::suite
