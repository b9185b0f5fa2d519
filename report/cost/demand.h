#pragma once

#include "report/base/fields.h"
#include "report/input/sheet.h"

namespace assay::report {

// A time during which the same number of GPUs was needed.
struct Stretch {
    double start = 0;  // In hours from the first.
    double hours = 0;
    double gpus = 0;
};

// What to assume of hours that an hourly file lacks.
enum class Gaps { skip, zero, hold };
constexpr auto names(Gaps) { return std::array{"skip", "zero", "hold"}; }

struct DemandOptions {
    SheetOptions sheet;
    std::string timezone;              // The zone of times that have no UTC offset.
    std::optional<double> unit_hours;  // The unit of times that are plain numbers.
    Gaps gaps = Gaps::skip;
    std::string gpu_type;
    std::string from, to;  // Written as the file writes its times.
};

struct Demand {
    std::vector<Stretch> stretches;  // In order of time.
    std::vector<std::string> notes;  // Everything that was left out, corrected or assumed.
};

// An hourly table, a table of jobs, or sacct's output: parsable, JSON, or as key=value cells. Throws
// InputError.
Demand read_demand(const fs::path& file, const DemandOptions& options);

}  // namespace assay::report
