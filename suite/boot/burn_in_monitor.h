#pragma once

#include "report/base/lines.h"
#include "suite/boot/console.h"
#include "suite/boot/results.h"
#include "suite/boot/watchdog.h"
#include "suite/config/boot_plan.h"

namespace assay::suite {

// Machines that have no name of their own cannot be told apart, and count as one.
bool is_interim_of_node(const std::string& folder, const std::string& own_report);

// The image's care of a burn-in: a watchdog, interim reports off the machine, and a report of one that died.
class BurnInMonitor {
public:
    // `report` is the folder that the run is to write, named assay-NODE-DATE-TIME-RANDOM.
    BurnInMonitor(const Console& console, std::optional<Partition> results, fs::path report);

    // If this node's last burn-in never ended, writes `report` to say so and returns true. Then nothing is to
    // be measured: a second attempt that passed would hide the first.
    bool report_death(BootPlan& plan);
    // Call it when the run has written an interim report. `upload` sends the report as it stands.
    void save_interim(const std::function<void()>& upload);
    // Once the final report is safe.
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
