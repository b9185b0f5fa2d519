#pragma once

#include "report/record/bmc.h"
#include "suite/bmc/protocol/address.h"

// The messages between assay and assay-bmc. The login is in neither: it goes through the environment.
namespace assay::suite {

// Only `start` and `restore` write to the BMC.
enum class BmcTask {
    inventory,  // Everything.
    identity,   // The system, its firmware and its BIOS settings.
    macs,
    power,
    snapshot,  // The power state, the logs and the sensors.
    start,     // Sets a one-time boot, and powers the node on.
    restore    // Takes back what the journal lists.
};
constexpr auto names(BmcTask) {
    return std::array{"inventory", "identity", "macs", "power", "snapshot", "start", "restore"};
}

// How to reach and trust any BMC.
struct BmcAccess {
    std::string authorities;  // A PEM file. Without one, each BMC's key is pinned at first use.
    std::string pins;         // The folder of the pinned keys.
    double timeout = 30;      // For one answer.
    ASSAY_FIELDS(authorities, pins, timeout)

    // After this long, a task stops and gives what it has.
    double task_seconds() const { return 20 * timeout; }
};

struct BmcRequest {
    BmcTask task = BmcTask::inventory;
    BmcAddress address;
    BmcAccess access;
    std::string journal;   // A file that exists as long as some change has not been taken back.
    std::string image;     // The URL of an ISO to boot, in place of the network.
    bool restart = false;  // Whether `start` may switch a running node off.
    bool keep_media = false;
    std::string power_source;  // From an earlier response, which saves the search for it.
    ASSAY_FIELDS(task, address, access, journal, image, restart, keep_media, power_source)
};

struct BmcResponse {
    std::optional<std::string> error;  // Why the task ended early.
    bool refused = false;              // The login was refused, and must not be tried again.
    bool started = false;
    std::vector<std::string> actions;
    BmcInventory inventory;
    std::string power_source;
    ASSAY_FIELDS(error, refused, started, actions, inventory, power_source)
};

}  // namespace assay::suite
