#pragma once

#include <cstdint>
#include <string>

#include "report/base/fields.h"

namespace assay::report {

// A count that the kernel keeps, at the start and the end of a run. Nothing where it could not be read.
struct Counter {
    std::string name;
    std::string subject;
    std::optional<std::int64_t> before, after;
    ASSAY_FIELDS(name, subject, before, after)
};

}  // namespace assay::report
