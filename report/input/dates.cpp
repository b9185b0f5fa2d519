#include "report/input/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"

namespace assay::report {
namespace {

constexpr std::int64_t day_seconds = 86400;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The position in `names`, from 1, of the name that `word` abbreviates; else 0.
template <std::size_t count>
int place_among(const std::array<std::string_view, count>& names, std::string_view word) {
    for (std::size_t i = 0; i < count; ++i) {
        if (word.size() >= 3 && names[i].starts_with(word)) return static_cast<int>(i) + 1;
    }
    return 0;
}

constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> day_names{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

// The pieces of a date and time, before it is known which number is the day.
class WrittenTime {
public:
    explicit WrittenTime(std::string_view text) : rest_(text) {
        while (valid && !rest_.empty()) take_piece();
    }

    bool valid = true;
    std::array<int, 3> numbers{};
    std::size_t count = 0;
    bool year_first = false;
    bool dotted = false;
    int month = 0;  // If it was named.
    std::optional<int> clock, offset;

private:
    int take_number() {
        int value = 0;
        for (width_ = 0; !rest_.empty() && is_digit(rest_[0]); ++width_, rest_.remove_prefix(1)) {
            if (width_ < 9) value = value * 10 + (rest_[0] - '0');
        }
        valid = valid && width_ > 0;
        return value;
    }

    bool take(char letter) {
        const bool there = rest_.starts_with(letter);
        if (there) rest_.remove_prefix(1);
        return there;
    }

    void take_clock(int hours) {
        // Finnish and Italian write 10.05 for 10:05. A fraction of an hour or a minute is refused.
        const char mark = rest_.starts_with('.') ? '.' : ':';
        const int minutes = take(mark) ? take_number() : 0;
        valid = valid && (mark == ':' || width_ == 2);
        const bool has_seconds = take(mark);
        const int seconds = has_seconds ? take_number() : 0;
        if (has_seconds && (take('.') || take(','))) take_number();
        const bool midnight = hours == 24 && minutes == 0 && seconds == 0;
        valid = valid && (hours < 24 || midnight) && minutes < 60 && seconds <= 60;
        if (valid) clock = hours * 3600 + minutes * 60 + seconds;
    }

    void take_offset(int sign) {
        int hours = take_number();
        int minutes = width_ > 2 ? hours % 100 : 0;
        if (width_ > 2) hours /= 100;
        if (take(':')) minutes = take_number();
        valid = valid && hours <= 14 && minutes < 60;
        if (valid) offset = sign * (hours * 3600 + minutes * 60);
    }

    void take_word() {
        const auto end = std::min(rest_.find_first_of("0123456789 ,./:+-"), rest_.size());
        const std::string word = lower(rest_.substr(0, end));
        rest_.remove_prefix(end);
        if (word == "z" || word == "utc" || word == "gmt") {
            offset = 0;
        } else if (clock && (word == "am" || word == "pm")) {
            valid = *clock < 13 * 3600;
            clock = *clock % (12 * 3600) + (word == "pm" ? 12 * 3600 : 0);
        } else if (month == 0 && place_among(month_names, word) > 0) {
            month = place_among(month_names, word);
        } else {
            valid = word == "t" || word == "st" || word == "nd" || word == "rd" || word == "th" ||
                    place_among(day_names, word) > 0;
        }
    }

    void take_piece() {
        if (is_digit(rest_[0])) {
            const int number = take_number();
            if (!clock && (rest_.starts_with(':') || count + (month > 0 ? 1 : 0) == 3))
                return take_clock(number);
            valid = count < 3 && width_ <= 4;
            if (count == 0) year_first = width_ == 4;
            if (count == 0) dotted = rest_.starts_with('.');
            if (valid) numbers.at(count++) = number;
        } else if (clock && (rest_[0] == '+' || rest_[0] == '-')) {
            const int sign = rest_[0] == '+' ? 1 : -1;
            rest_.remove_prefix(1);
            take_offset(sign);
        } else if (!take(' ') && !take('-') && !take('/') && !take('.') && !take(',')) {
            take_word();
        }
    }

    std::string_view rest_;
    int width_ = 0;
};

std::optional<DateOrder> order_of(const WrittenTime& written) {
    if (!written.valid || written.count != 3 || written.year_first) return std::nullopt;
    if (written.numbers[0] > 12) return DateOrder::day_first;
    if (written.numbers[1] > 12) return DateOrder::month_first;
    return std::nullopt;
}

std::array<int, 3> year_month_day_of(const WrittenTime& written, DateOrder order, std::string_view text) {
    const auto [first, second, third] = written.numbers;
    if (written.month > 0 && written.year_first) return {first, written.month, second};
    if (written.month > 0) return {second, written.month, first};
    if (written.year_first) return {first, second, third};
    if (order == DateOrder::unknown) order = order_of(written).value_or(order);
    // A date that is written with dots always has the day first.
    if (order == DateOrder::unknown && !written.dotted && first != second) {
        throw InputError("'{}' is ambiguous: either number could be the month. Write dates as 2026-04-03.",
                         text);
    }
    if (order == DateOrder::month_first) return {third, first, second};
    return {third, second, first};
}

std::tm calendar_of(std::int64_t seconds) {
    std::tm parts{};
    const std::time_t time = seconds;
    gmtime_r(&time, &parts);
    return parts;
}

}  // namespace

ClockTime read_time(std::string_view text, DateOrder order) {
    const WrittenTime written(text);
    if (written.valid && written.count == (written.month > 0 ? 2U : 3U)) {
        const auto [year, month, day] = year_month_day_of(written, order, text);
        const std::chrono::year_month_day date =
            std::chrono::year(year < 100 ? 2000 + year : year) / month / day;
        if (month <= 12 && day <= 31 && date.ok()) {
            const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
            return {days * day_seconds + written.clock.value_or(0), written.offset};
        }
    }
    throw InputError("'{}' is not a date. Write it as 2026-04-03, or 2026-04-03 14:00+02:00.",
                     shorten(text, 60));
}

std::string read_date(std::string_view text, DateOrder order) {
    std::string date(text);
    if (date.size() == 8 && std::ranges::all_of(date, is_digit)) date.insert(6, "-").insert(4, "-");
    const WrittenTime written(date);
    if (written.valid && written.year_first && written.count == (written.month > 0 ? 1U : 2U)) {
        const int month = written.month > 0 ? written.month : written.numbers[1];
        if (month >= 1 && month <= 12) return fmt::format("{}-{:02}", written.numbers[0], month);
    }
    return shown_time(read_time(date, order).seconds).substr(0, 10);
}

std::optional<DateOrder> order_shown(std::string_view text) { return order_of(WrittenTime(text)); }

std::string shown_time(std::int64_t seconds) {
    const std::tm t = calendar_of(seconds);
    return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}", t.tm_year + 1900, t.tm_mon + 1, t.tm_mday, t.tm_hour,
                       t.tm_min);
}

bool clocks_may_change(std::int64_t clock_seconds) {
    const std::tm t = calendar_of(clock_seconds);
    const int month = t.tm_mon + 1;
    return t.tm_wday == 0 && t.tm_hour <= 3 && (month == 3 || month == 4 || (month >= 9 && month <= 11));
}

Zone::Zone(std::string name) : name_(std::move(name)) {
    if (!cctz::load_time_zone(name_, &zone_))
        throw InputError("There is no time zone '{}'. Give a name such as Europe/Oslo, and install tzdata.",
                         name_);
}

std::vector<std::int64_t> Zone::instants(std::int64_t clock_seconds) const {
    using Lookup = cctz::time_zone::civil_lookup;
    const Lookup found = zone_.lookup(cctz::civil_second(1970, 1, 1) + clock_seconds);
    const std::int64_t earlier = found.pre.time_since_epoch().count();
    if (found.kind == Lookup::SKIPPED) return {};
    if (found.kind == Lookup::UNIQUE) return {earlier};
    return {earlier, found.post.time_since_epoch().count()};
}

}  // namespace assay::report
