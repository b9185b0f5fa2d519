#pragma once

#include <vector>

#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

enum class Terminals { all, serial };

// The screen and the first two serial ports together; /dev/console is only one of them.
class Console {
public:
    explicit Console(const Root& root, Terminals which = Terminals::all);

    // Text that is already safe for a terminal.
    void write(std::string_view text) const;
    // Writes one line that starts with "assay: ".
    void say(std::string_view message) const;

private:
    struct Terminal {
        Descriptor device;
        mutable bool stalled = false;
    };
    std::vector<Terminal> terminals_;
};

}  // namespace assay::suite
