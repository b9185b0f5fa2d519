#pragma once

#include "report/base/text.h"
#include "report/base/units.h"

namespace assay::report {

// Gathers whole lines from a stream that arrives in pieces. A line that never ends is cut, to bound the memory.
class LineBuffer {
public:
    // The lines that `bytes` complete, without the empty ones.
    std::vector<std::string> add(std::string_view bytes) {
        unfinished_ += bytes;
        const std::size_t whole = unfinished_.size() > mib && !contains(unfinished_, "\n")
                                      ? unfinished_.size()
                                      : unfinished_.rfind('\n') + 1;
        std::vector<std::string> lines = split(std::string_view(unfinished_).substr(0, whole), "\r\n");
        unfinished_.erase(0, whole);
        return lines;
    }

private:
    std::string unfinished_;
};

}  // namespace assay::report
