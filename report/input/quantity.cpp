#include "report/input/quantity.h"

#include <cmath>
#include <map>

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::report {
namespace {

struct Written {
    double number = 0;
    std::string unit;  // Without spaces.
};

// Replaces the special characters that word processors and web pages put in place of plain ones.
std::string plain_characters(std::string text) {
    for (const std::string_view micro : {"\u00b5", "\u03bc"}) text = replace_all(std::move(text), micro, "u");
    text = with_plain_spaces(replace_all(std::move(text), "\u00b0", ""));
    return trim(text);
}

Written number_and_unit(const std::string& raw, const char* example) {
    const std::string text = plain_characters(raw);
    if (contains(text, ","))
        throw InputError("'{}' has a comma, which could mean two things. Write 1500 or 1.5.", raw);
    Written written;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, written.number);
    if (error != std::errc() || !std::isfinite(written.number) || written.number <= 0)
        throw InputError("'{}' does not start with a number above 0. Write, for example, \"{}\".", raw,
                         example);
    written.unit = join(split(std::string(rest, end), " \t"), "");
    return written;
}

[[noreturn]] void refuse_unit(const std::string& raw, const Written& written, const char* examples) {
    throw InputError("'{}' has {}. Write, for example, {}.", raw,
                     written.unit.empty() ? "no unit" : "a unit that does not fit here", examples);
}

// Only time is measured in thousandths here, so m means mega too.
std::optional<double> prefix_factor(const std::string& prefix, double kilo = 1000) {
    const std::string letters = lower(prefix);
    if (letters.empty()) return 1;
    const auto power = std::string_view("kmgtp").find(letters[0]);
    const bool binary = letters.substr(1) == "i";
    if (power == std::string_view::npos || (letters.size() > 1 && !binary)) return std::nullopt;
    return std::pow(binary ? 1024 : kilo, static_cast<double>(power + 1));
}

// Only the case of the b tells bits from bytes, and someone who wrote the prefix in lower case may have meant
// either.
std::optional<double> bytes_per_second_in(const std::string& raw, const std::string& unit) {
    for (const std::string_view per_second : {"/s", "/sec", "ps"}) {
        if (!lower(unit).ends_with(per_second)) continue;
        const std::string amount = unit.substr(0, unit.size() - per_second.size());
        for (const std::string_view noun : {"bit", "bits", "byte", "bytes", "b"}) {
            if (!lower(amount).ends_with(noun)) continue;
            const auto factor = prefix_factor(amount.substr(0, amount.size() - noun.size()));
            if (!factor) continue;
            const bool careless =
                (unit == lower(unit) && per_second != "ps") || unit.ends_with("BPS") || unit.ends_with("B/S");
            if (noun == "b" && careless)
                throw InputError("'{}' could be bits or bytes. Write Gb/s for bits, or GB/s for bytes.", raw);
            const bool bits = noun.starts_with("bit") || (noun == "b" && amount.back() == 'b');
            return *factor / (bits ? 8 : 1);
        }
    }
    return std::nullopt;
}

}  // namespace

Quantity parse_quantity(const std::string& text) {
    const Written written = number_and_unit(text, "380 Gb/s");
    const std::string unit = lower(written.unit);
    if (unit == "%") return {written.number / 100, Unit::ratio};
    if (const auto seconds = seconds_in(unit)) return {written.number * *seconds, Unit::seconds};
    for (const auto& [suffix, kind] : {std::pair<std::string_view, Unit>{"flop/s", Unit::flops},
                                       {"flops", Unit::flops},
                                       {"iops", Unit::ops_per_second},
                                       {"op/s", Unit::ops_per_second},
                                       {"ops/s", Unit::ops_per_second},
                                       {"ops", Unit::ops_per_second},
                                       {"msg/s", Unit::ops_per_second},
                                       {"pps", Unit::ops_per_second},
                                       {"hz", Unit::hertz}}) {
        const auto factor =
            unit.ends_with(suffix) ? prefix_factor(unit.substr(0, unit.size() - suffix.size())) : std::nullopt;
        if (factor) return {written.number * *factor, kind};
    }
    if (const auto factor = bytes_per_second_in(text, written.unit))
        return {written.number * *factor, Unit::bytes_per_second};
    refuse_unit(text, written, R"("380 Gb/s", "40 GB/s", "2 us", "5 TFLOP/s", "900k IOPS", "3 GHz" or "1 %")");
}

double parse_size(const std::string& text, Gigabyte gigabyte) {
    const Written written = number_and_unit(text, "512 GB");
    std::string prefix = lower(written.unit);
    if (prefix.ends_with('b')) prefix.pop_back();
    const auto factor = prefix_factor(prefix, gigabyte == Gigabyte::binary ? 1024 : 1000);
    if (written.unit.empty() || !factor || written.number * *factor > 1e18)
        refuse_unit(text, written, R"("512 GB")");
    return written.number * *factor;
}

double parse_transfers(const std::string& text) {
    const Written written = number_and_unit(text, "4800 MT/s");
    // Vendors write MHz for MT/s.
    if (lower(written.unit) != "mt/s" && lower(written.unit) != "mhz")
        refuse_unit(text, written, R"("4800 MT/s")");
    return written.number;
}

double parse_watts(const std::string& text) {
    const Written written = number_and_unit(text, "700 W");
    const std::string unit = lower(written.unit);
    if (unit != "w" && unit != "watts" && unit != "kw") refuse_unit(text, written, R"("700 W")");
    return written.number * (unit == "kw" ? 1000 : 1);
}

double parse_celsius(const std::string& text) {
    const Written written = number_and_unit(text, "95 C");
    if ((!written.unit.empty() && lower(written.unit) != "c") || written.number < 20 || written.number > 130)
        throw InputError("'{}' is not a temperature limit. Give degrees Celsius, from 20 to 130.", text);
    return written.number;
}

}  // namespace assay::report
