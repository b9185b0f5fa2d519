#pragma once

#include <cstdint>
#include <string>

#include "report/base/fields.h"

namespace assay::report {

inline constexpr std::int64_t kib = 1024;
inline constexpr std::int64_t mib = 1024 * kib;
inline constexpr std::int64_t gib = 1024 * mib;

enum class Unit { seconds, bytes_per_second, flops, ops_per_second, hertz, ratio };
constexpr auto names(Unit) { return std::array{"s", "B/s", "FLOP/s", "op/s", "Hz", "ratio"}; }

enum class Better { higher, lower };
constexpr auto names(Better) { return std::array{"higher", "lower"}; }

// For people: "41.2 GB/s", with decimal prefixes.
std::string scaled(double value, Unit unit);
// For people: "1.5 GiB".
std::string scaled_bytes(std::int64_t bytes);
// At least `digits` significant digits, and never an exponent.
std::string significant(double value, int digits);

}  // namespace assay::report
