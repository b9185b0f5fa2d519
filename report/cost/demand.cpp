#include "report/cost/demand.h"

#include <algorithm>
#include <cmath>

#include "report/base/text.h"
#include "report/cost/demand_parts.h"

namespace assay::report {
namespace {

Demand read_any_layout(TextFile& file, const DemandOptions& options) {
    const std::string start = trim(file.ahead().substr(0, 4096));
    if (start.starts_with('{')) return read_json_jobs(file, options);
    if (contains(lower(start), "jobid=")) return read_keyed_jobs(file, options);
    if (contains(start, "JobID ") && contains(start, "\n------------ "))
        throw InputError("{}: sacct cuts its columns short in this layout. Export with --parsable2.",
                         file.name());
    const auto is_header = [](const Cells& cells) { return is_job_header(cells) || is_hourly_header(cells); };
    Sheet sheet(file, options.sheet, is_header, "the columns 'hour' and 'gpus', or 'start', 'end' and 'gpus'");
    return is_job_header(sheet.header()) ? read_job_table(sheet, options) : read_hourly_table(sheet, options);
}

}  // namespace

Timeline::Timeline(const DemandOptions& options)
    : order(options.sheet.dates), unit_hours(options.unit_hours), options_(options) {
    if (!options.timezone.empty()) zone_.emplace(options.timezone);
}

Timeline::Moment Timeline::read(const std::string& text, Decimal decimal) {
    const bool dotted_date = std::ranges::count(text, '.') == 2 && text.size() - text.rfind('.') != 4;
    if (text.empty()) throw InputError("the row has no time. Fix or remove it.");
    const bool is_number =
        text.find_first_not_of("0123456789., ") == std::string::npos || parse_number<double>(text);
    if (is_number && !dotted_date) {
        const double number = read_number(text, decimal);
        const bool is_epoch = !options_.unit_hours && number >= 9e8 && number < 2e9;
        if (!is_epoch && !unit_hours) {
            throw InputError("'{}' is ambiguous: it could count seconds, hours or days. Add --time-unit.",
                             text);
        }
        const double seconds = is_epoch ? number : number * 3600 * unit_hours.value_or(0);
        if (seconds > 1e11) throw InputError("'{}' would be thousands of years. Check --time-unit.", text);
        counted_ = counted_ || !is_epoch;
        return {std::llround(seconds), std::llround(seconds)};
    }
    const ClockTime time = read_time(text, order);
    if (time.offset) {
        offsets_.insert(*time.offset);
        return {time.seconds - *time.offset, time.seconds - *time.offset};
    }
    if (!zone_) {
        floating_ = true;
        return {time.seconds, time.seconds, true};
    }
    const std::vector<std::int64_t> instants = zone_->instants(time.seconds);
    if (instants.empty()) throw InputError("clocks in {} skipped '{}'. Check --timezone.", zone_->name(), text);
    offsets_.insert(time.seconds - instants.front());
    return {instants.front(), instants.back()};
}

std::string Timeline::shown(std::int64_t seconds) const {
    if (counted_) return fmt::format("hour {:g}", static_cast<double>(seconds) / 3600);
    return shown_time(seconds) + (floating_ ? "" : " UTC");
}

void Timeline::keep_window(std::vector<Stretch>& stretches, std::int64_t origin) {
    if (floating_ && !offsets_.empty())
        throw InputError(
            "some times name their offset from UTC and some do not, which is ambiguous. Add --timezone.");
    const auto hour_of = [&](const char* flag, const std::string& text, double otherwise) {
        if (text.empty()) return otherwise;
        return static_cast<double>(at_place(flag, [&] { return read(text).seconds; }) - origin) / 3600;
    };
    const double from = std::max(0.0, hour_of("--from", options_.from, 0));
    const double to = hour_of("--to", options_.to, HUGE_VAL);
    if (from == 0 && to == HUGE_VAL) return;
    for (Stretch& stretch : stretches) {
        const double start = std::max(stretch.start, from);
        stretch = {start - from, std::min(stretch.start + stretch.hours, to) - start, stretch.gpus};
    }
    std::erase_if(stretches, [](const Stretch& stretch) { return stretch.hours <= 0; });
}

void Timeline::add_notes(std::vector<std::string>& notes) const {
    if (offsets_.size() > 1)
        notes.emplace_back("The offset from UTC changes, as with daylight saving. Hours are counted in UTC.");
}

Demand read_demand(const fs::path& file, const DemandOptions& options) {
    TextFile text(file);
    Demand demand;
    try {
        demand = read_any_layout(text, options);
    } catch (const InputError& error) {
        if (std::string_view(error.what()).starts_with(text.name())) throw;
        throw InputError("{}: {}", text.name(), error.what());
    }
    if (demand.stretches.empty())
        throw InputError("{}: covers no time. Check its rows, and --from and --to.", text.name());
    for (const Stretch& stretch : demand.stretches) {
        if (stretch.gpus > most_gpus)
            throw InputError("{}: needs {} GPUs at once. Check which column counts them.", text.name(),
                             grouped(stretch.gpus, 0));
    }
    return demand;
}

}  // namespace assay::report
