#pragma once

#include <string>

#include "report/base/units.h"
#include "report/input/durations.h"

// Quantities as people write them, in base units. Each throws InputError, without a place, for a number that
// has no unit or could mean two things.
namespace assay::report {

struct Quantity {
    double value = 0;
    Unit unit = Unit::seconds;
};

// "380 Gb/s", "2 us", "1.5 TFLOP/s", "900k IOPS", "3 GHz", "95 %"
Quantity parse_quantity(const std::string& text);

// Memory is sold in GB that are GiB, and disks are not.
enum class Gigabyte { decimal, binary };
// "3.84 TB", "512 MiB"
double parse_size(const std::string& text, Gigabyte gigabyte);
// "4800 MT/s"
double parse_transfers(const std::string& text);
// "700 W", "1.2 kW"
double parse_watts(const std::string& text);
// "95", "95 C"
double parse_celsius(const std::string& text);

}  // namespace assay::report
