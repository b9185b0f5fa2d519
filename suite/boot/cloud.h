#pragma once

#include <functional>

#include "report/sign/folder.h"
#include "suite/boot/cloud_settings.h"
#include "suite/boot/console.h"
#include "suite/config/boot_plan.h"

namespace assay::suite {

// What the image does on a cloud instance: reads its metadata, sets a time limit, and prints the report on the
// serial console.
class Cloud {
public:
    explicit Cloud(const Console& console) : console_(console) {}

    // Takes the cloud settings out of `sources`, and inserts the settings from the user data before the last
    // source.
    void add_settings(Sources& sources, std::vector<std::string>& problems);
    void limit_time(const BootPlan& plan) const;

    bool wants_console_report(bool uploaded, bool delivered) const;
    void print_report(const fs::path& folder, const std::function<void(Files&)>& reseal) const;
    // Waits so that somebody can read the console. Returns false if it did not wait.
    bool await_reader(const BootPlan& plan) const;

private:
    Metadata ask(const Endpoints& endpoints) const;

    const Console& console_;
    CloudSettings settings_;
    bool on_cloud_ = false;
};

}  // namespace assay::suite
