#pragma once

#include <optional>
#include <string_view>

namespace assay::report {

inline constexpr double minute_seconds = 60;
inline constexpr double hour_seconds = 60 * minute_seconds;
inline constexpr double year_hours = 8760;
inline constexpr double month_hours = year_hours / 12;

// What a number without a unit means. Each flag and setting has its own default.
enum class DefaultUnit { none, seconds, hours, years };

// "90s", "10m", "1 h 30 min", "2d", "6w", "3mo" or "4y", in seconds. "m" is minutes, but is refused where the
// default is years: someone who writes a term as "36m" means months. Throws InputError, without a place.
double parse_duration(std::string_view text, DefaultUnit default_unit = DefaultUnit::none);
// The same, in hours.
double parse_hours(std::string_view text, DefaultUnit default_unit = DefaultUnit::hours);

// The length of a unit such as "us", "min" or "months". Nothing for "m", which alone could be many things.
std::optional<double> seconds_in(std::string_view unit);
// For the periods of prices, where "us" is a country: units from a millisecond up.
std::optional<double> hours_in(std::string_view unit);

}  // namespace assay::report
