#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Dates as people write them. The readers throw InputError, without a place: the caller knows it.
namespace assay::report {

// Decides how to read a date such as 03/04/2026.
enum class DateOrder { unknown, day_first, month_first };

struct ClockTime {
    std::int64_t seconds = 0;   // Since 1970, on the writer's clock.
    std::optional<int> offset;  // That clock's seconds east of UTC, if it was written.
};

// "2026-04-03T14:00:00+02:00", "3.4.2026 14:00", "4/3/26 2:00 PM", "3 Apr 2026", "April 3, 2026"
ClockTime read_time(std::string_view text, DateOrder order = DateOrder::unknown);
// The same, and "2026-04", "April 2026" or "20260403". Gives "2026-04-03" or "2026-04".
std::string read_date(std::string_view text, DateOrder order = DateOrder::unknown);
// The date order of `text`, if only one order is possible.
std::optional<DateOrder> order_shown(std::string_view text);
// "2026-04-03 14:00"
std::string shown_time(std::int64_t seconds);
// Whether this is an hour at which clocks commonly change: early on a Sunday in spring or autumn.
bool clocks_may_change(std::int64_t clock_seconds);

// A zone of the system's time zone database.
class Zone {
public:
    explicit Zone(std::string name);
    // The instants at which its clocks showed this: none in a skipped hour, and two in a repeated one.
    std::vector<std::int64_t> instants(std::int64_t clock_seconds) const;
    const std::string& name() const { return name_; }

private:
    std::string name_;
    cctz::time_zone zone_;
};

}  // namespace assay::report
