#include "report/input/durations.h"

#include <array>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/numbers.h"

namespace assay::report {
namespace {

using TimeUnit = std::pair<std::string_view, double>;
constexpr std::array time_units{TimeUnit{" ns nsec ", 1e-9},
                                TimeUnit{" us usec ", 1e-6},
                                TimeUnit{" ms msec millisecond milliseconds ", 1e-3},
                                TimeUnit{" s sec secs second seconds ", 1},
                                TimeUnit{" min mins minute minutes ", minute_seconds},
                                TimeUnit{" h hr hrs hour hours hourly ", hour_seconds},
                                TimeUnit{" d day days daily ", 24 * hour_seconds},
                                TimeUnit{" w week weeks weekly ", 168 * hour_seconds},
                                TimeUnit{" mo month months monthly ", month_hours* hour_seconds},
                                TimeUnit{" y yr year years yearly annual annually ", year_hours* hour_seconds}};

std::optional<double> default_seconds(DefaultUnit unit) {
    switch (unit) {
        case DefaultUnit::seconds: return 1;
        case DefaultUnit::hours: return hour_seconds;
        case DefaultUnit::years: return year_hours * hour_seconds;
        default: return std::nullopt;
    }
}

std::string take_front(std::string& text, std::size_t length) {
    std::string front = text.substr(0, length);
    text.erase(0, length);
    return front;
}

// No unit starts with an e, so that letter belongs to an exponent.
std::size_t number_length(const std::string& text) { return text.find_first_not_of("0123456789.,' e+-"); }

}  // namespace

std::optional<double> seconds_in(std::string_view unit) {
    if (contains(unit, " ")) return std::nullopt;
    const std::string word = " " + lower(unit) + " ";
    for (const auto& [spellings, seconds] : time_units) {
        if (contains(spellings, word)) return seconds;
    }
    return std::nullopt;
}

std::optional<double> hours_in(std::string_view unit) {
    const std::optional<double> seconds = seconds_in(unit);
    return seconds && *seconds >= 1e-3 ? std::optional(*seconds / hour_seconds) : std::nullopt;
}

double parse_duration(std::string_view text, DefaultUnit default_unit) {
    std::string rest = lower(trim(with_plain_spaces(std::string(text))));
    if (rest.starts_with('-')) throw InputError("'{}' is negative. Give a duration, such as 90min.", text);
    double seconds = 0;
    for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
        const std::string number = trim(take_front(rest, number_length(rest)));
        const std::string unit = trim(take_front(rest, rest.find_first_of("0123456789")));
        if (unit == "m" && default_unit == DefaultUnit::years)
            throw InputError("'{}' could be minutes or months. Write mo for months.", text);
        const auto each =
            unit.empty() ? default_seconds(is_first || default_unit == DefaultUnit::seconds ? default_unit
                                                                                            : DefaultUnit::none)
                         : seconds_in(unit == "m" ? "min" : unit);
        if (number.empty() || !each) {
            throw InputError("'{}' {}. Write it as 90s, 30min, 1h30min, 2d, 6w, 3mo or 4y.", text,
                             !number.empty() && unit.empty() ? "has no unit" : "is not a duration");
        }
        seconds += read_number(number) * *each;
    }
    return seconds;
}

double parse_hours(std::string_view text, DefaultUnit default_unit) {
    return parse_duration(text, default_unit) / hour_seconds;
}

}  // namespace assay::report
