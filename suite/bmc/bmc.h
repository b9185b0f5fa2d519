#pragma once

#include <memory>
#include <stdexcept>

#include "suite/bmc/protocol/journal.h"
#include "suite/bmc/protocol/logins.h"
#include "suite/bmc/protocol/messages.h"

namespace assay::suite {

// One resource could not be read or changed. Others may still be.
class BmcError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Nothing more may be asked of this BMC in this task.
class BmcLost : public std::runtime_error {
public:
    explicit BmcLost(const std::string& why, bool login_refused = false)
        : std::runtime_error(why), refused(login_refused) {}
    bool refused;
};

inline BmcLost refused_login() {
    return BmcLost(
        "The BMC refused the login, which is not tried again, because BMCs lock accounts. Check "
        "ASSAY_BMC_USER and ASSAY_BMC_PASSWORD, or --bmc-credentials.",
        true);
}

// What Redfish and IPMI have in common. Any method may throw either error.
class Bmc {
public:
    Bmc() = default;
    Bmc(const Bmc&) = delete;
    Bmc& operator=(const Bmc&) = delete;
    virtual ~Bmc() = default;

    // Fills in what the task asks for, as it goes, so that a BmcLost keeps what was read before it.
    virtual void read(BmcTask task, BmcResponse& response) = 0;

    // "On", "Off", or a state between them.
    virtual std::string power_state() = 0;
    virtual void switch_power(bool on) = 0;
    // Changes nothing. Throws if the BMC says that it cannot boot this image, or the network if it is empty.
    virtual void check_boot(const std::string& image) = 0;
    // These write to the journal first, and read the change back.
    virtual void insert_media(const std::string& image, BmcJournal& journal) = 0;
    // Returns false if the BMC holds the override for every boot, and not only for the next.
    virtual bool override_boot(bool from_media, BmcJournal& journal) = 0;
    // These return whether there was anything to take back.
    virtual bool restore_boot(const BootChange& change) = 0;
    virtual bool eject_media(const MediaChange& change) = 0;
};

std::unique_ptr<Bmc> redfish_bmc(const BmcRequest& request, const BmcLogin& login);
std::unique_ptr<Bmc> ipmi_bmc(const BmcRequest& request, const BmcLogin& login);

// Runs one part of a reading. A BmcError costs only that part.
template <class Read>
void read_part(BmcInventory& inventory, const Read& read) {
    constexpr std::size_t most_problems = 50;
    try {
        read();
    } catch (const BmcError& error) {
        if (inventory.problems.size() < most_problems) inventory.problems.emplace_back(error.what());
    }
}

inline constexpr std::size_t most_log_entries = 1000;  // The newest of each log.

}  // namespace assay::suite
