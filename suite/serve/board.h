#pragma once

#include <set>

#include "suite/serve/collector.h"

namespace assay::suite {

std::string board_html(const std::vector<NodeStatus>& nodes);

// Shows every node's state on standard error. A terminal gets a table that is redrawn; anything else gets a
// line for each change.
class Board {
public:
    void show(const std::vector<NodeStatus>& nodes);
    // Takes the table off a terminal, so that a message can be printed above the next one.
    void erase();

private:
    std::map<std::string, std::string> shown_;
    std::set<std::pair<std::string, std::string>> problems_;
    std::size_t lines_ = 0;
};

}  // namespace assay::suite
