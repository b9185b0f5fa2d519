#pragma once

#include "suite/cli/commands.h"
#include "suite/serve/bmc_control.h"
#include "suite/serve/board.h"
#include "suite/serve/netboot.h"

namespace assay::suite {

// The flags that `bmc inventory` and `serve` share.
struct BmcFlags {
    std::string credentials, authorities, pins, timeout = "30s";

    void add_to(CLI::App& command);
    // Throws InputError.
    BmcAccess access() const;
};

// Those of `serve` alone.
struct PowerFlags {
    bool power_on = false, reboot_running = false, cycle_silent = false, virtual_media = false;
    BmcFlags bmc;

    void add_to(CLI::App& command);
    // `stagger` is that of --stagger, if it was given. Throws InputError.
    BmcRules rules(const BootNetwork& network, Board& board, std::optional<double> stagger) const;
};

}  // namespace assay::suite
