#pragma once

#include <optional>
#include <vector>

#include "report/base/files.h"
#include "suite/bmc/protocol/messages.h"

namespace assay::suite {

// Redfish's BootSourceOverride properties.
struct BootOverride {
    std::string enabled, target, mode;
    ASSAY_FIELDS(enabled, target, mode)

    bool is_active() const { return (enabled == "Once" || enabled == "Continuous") && target != "None"; }
    bool leads_to(const std::string& device) const { return is_active() && target == device; }
};

struct BootChange {
    std::string target;
    BootOverride before;
    std::vector<int> flags_before;  // Under IPMI.
    ASSAY_FIELDS(target, before, flags_before)
};

struct MediaChange {
    std::string drive, image;
    ASSAY_FIELDS(drive, image)
};

// What Assay may have changed in one BMC. It is saved before each change, so a later run can restore the BMC
// after a crash.
struct BmcJournal {
    std::string address;
    std::optional<BootChange> boot;
    std::optional<MediaChange> media;
    ASSAY_FIELDS(address, boot, media)
    fs::path file;

    static BmcJournal load(const BmcRequest& request);
    // Removes the file if nothing is left in it.
    void save() const;
};

}  // namespace assay::suite
