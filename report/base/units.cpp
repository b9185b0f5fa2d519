#include "report/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace assay::report {

std::string significant(double value, int digits) {
    if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
    const double rounded_up = std::abs(value) * (1 + 0.5 * std::pow(10, -digits));
    const int magnitude = static_cast<int>(std::floor(std::log10(rounded_up)));
    return fmt::format("{:.{}f}", value, std::clamp(digits - 1 - magnitude, 0, 15));
}

std::string scaled(double value, Unit unit) {
    if (unit == Unit::ratio) return fmt::format("{:.2f} %", value * 100);
    constexpr std::array prefixes{"n", "u", "m", "", "k", "M", "G", "T", "P"};
    constexpr std::size_t plain = 3;
    std::size_t prefix = plain;
    if (unit == Unit::seconds) {
        for (; value != 0 && std::abs(value) < 0.9995 && prefix > 0; --prefix) value *= 1000;
    } else {
        for (; std::abs(value) >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
    }
    return fmt::format("{} {}{}", significant(value, 3), prefixes.at(prefix), name_of(unit));
}

std::string scaled_bytes(std::int64_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    auto value = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{:.{}f} {}", value, value == std::floor(value) ? 0 : 1, units.at(unit));
}

}  // namespace assay::report
