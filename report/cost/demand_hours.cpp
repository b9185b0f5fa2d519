// Demand as a series: a row for each hour.
#include <algorithm>

#include "report/base/text.h"
#include "report/cost/demand_parts.h"

namespace assay::report {
namespace {

constexpr std::int64_t one_hour = 3600;
constexpr const char* time_columns = "timestamp datetime time hour hours hourindex date day";

// Rows that differ in one of these are parts of one demand.
constexpr const char* team_columns =
    "team group user project account department tenant namespace partition queue cluster site region node host "
    "hostname workload gputype gpumodel";

struct HourRow {
    std::int64_t time = 0;
    std::optional<double> gpus;
    bool floating = false;
    std::size_t line = 0;
    std::size_t others = 0;  // A hash of the cells that are not understood.
};

struct Series {
    std::vector<HourRow> rows;
    std::set<std::int64_t> repeated_hours;
};

// Keyed by the cells that name the team, the partition and so on.
using Teams = std::map<std::string, Series>;

std::string team_in(const Cells& cells, const std::vector<std::size_t>& team_cells) {
    std::string team;
    for (const std::size_t i : team_cells) {
        if (find_column({cells[i]}, "total all sum"))
            throw InputError(
                "'{}' could be the sum of the other rows, which is ambiguous. Remove such rows, or the others.",
                cells[i]);
        team += cells[i] + "\n";
    }
    return team;
}

// When the clocks go back, the second row for an hour is the later of the two.
void place_in_time(HourRow& hour, const Timeline::Moment& moment, Series& series) {
    const bool second = moment.later != moment.seconds && !series.repeated_hours.insert(moment.seconds).second;
    hour.time = second ? moment.later : moment.seconds;
    hour.floating = moment.floating;
}

Teams read_hour_rows(Sheet& sheet, Timeline& timeline, std::vector<std::string>& notes) {
    const Cells& header = sheet.header();
    const std::size_t gpus = find_column(header, gpu_columns).value_or(0);
    const auto time = find_column(header, time_columns);
    // The date and the hour may be in separate columns.
    const std::size_t date = find_column(header, "date day").value_or(time.value_or(0));
    if (!time) notes.emplace_back("No column gives the time, so each row counts as one hour.");
    if (time) timeline.order = sheet.order_in({date});
    if (time && !timeline.unit_hours && squeezed(header[*time]).starts_with("hour")) timeline.unit_hours = 1;
    const Decimal decimal = sheet.decimal_in({gpus});
    std::vector<std::size_t> team_cells;
    std::vector<std::size_t> other_cells;
    for (std::size_t i = 0; i < header.size(); ++i) {
        if (i == gpus || i == time || i == date || header[i].empty() || is_ignored(header[i])) continue;
        if (squeezed(header[i]) == squeezed(header[gpus]))
            throw InputError("two columns are called '{}', which is ambiguous. Add them up, or rename one.",
                             header[i]);
        (find_column({header[i]}, team_columns) ? team_cells : other_cells).push_back(i);
    }

    Teams teams;
    std::int64_t count = 0;
    for (Row row; sheet.next(row); ++count) {
        HourRow hour{.time = count * one_hour, .line = row.line};
        at_place(sheet.place(row), [&] {
            for (const std::size_t i : other_cells)
                hour.others = 31 * hour.others + std::hash<std::string>()(row.cells[i]);
            Series& series = teams[team_in(row.cells, team_cells)];
            if (!is_blank(row.cells[gpus])) hour.gpus = read_number(row.cells[gpus], decimal);
            if (time) {
                const std::string& cell = row.cells[*time];
                const bool dated = date != time && cell.size() <= 11;
                place_in_time(hour, timeline.read(dated ? row.cells[date] + " " + cell : cell, decimal),
                              series);
            }
            series.rows.push_back(hour);
        });
    }
    for (auto& [team, series] : teams) std::ranges::stable_sort(series.rows, {}, &HourRow::time);
    return teams;
}

// The most common interval between rows.
std::int64_t step_of(const Teams& teams) {
    std::map<std::int64_t, std::size_t> counts;
    for (const auto& [team, series] : teams) {
        const std::vector<HourRow>& rows = series.rows;
        for (std::size_t i = 1; i < rows.size(); ++i) {
            if (rows[i].time > rows[i - 1].time) ++counts[rows[i].time - rows[i - 1].time];
        }
    }
    if (counts.empty()) return one_hour;
    const std::int64_t step =
        std::ranges::max_element(counts, {}, [](const auto& c) { return c.second; })->first;
    // Rows that are mostly further apart, but sometimes an hour, are hourly ones with gaps.
    return step > one_hour && counts.contains(one_hour) ? one_hour : step;
}

// A clock of unknown zone repeats an hour in autumn and skips one in spring. Later rows move to undo that.
void undo_clock_changes(std::vector<HourRow>& rows, std::vector<std::string>& notes) {
    const std::vector<HourRow> written = rows;
    std::int64_t shift = 0;
    for (std::size_t i = 1; i < rows.size(); ++i) {
        const std::int64_t distance = written[i].time - written[i - 1].time;
        const std::int64_t hour = written[i - 1].time + (distance == 0 ? 0 : one_hour);
        // If the hours around it appear twice as well, rows were copied.
        const bool alone = (i < 2 || written[i - 2].time != hour) &&
                           (i + 2 >= rows.size() || written[i + 1].time != written[i + 2].time) &&
                           (i < 3 || written[i - 3].time != written[i - 2].time);
        if (written[i].floating && alone && (distance == 0 || distance == 2 * one_hour) &&
            clocks_may_change(hour)) {
            shift += one_hour - distance;
            notes.push_back(
                fmt::format("{} {}: assumed to be a daylight-saving change. Add --timezone to be sure.",
                            shown_time(hour), distance == 0 ? "appears twice" : "is missing"));
        }
        rows[i].time += shift;
    }
}

void drop_repeats(std::vector<HourRow>& rows, const Sheet& sheet, std::vector<std::string>& notes) {
    for (std::size_t i = 1; i < rows.size(); ++i) {
        if (rows[i].time != rows[i - 1].time ||
            (rows[i].gpus == rows[i - 1].gpus && rows[i].others == rows[i - 1].others))
            continue;
        throw InputError(
            "{}: line {} gives different {} for the same time, which is ambiguous. Keep one row for each hour. "
            "To add the rows up, name the column that tells them apart with --column team=NAME; if the clocks "
            "went back, add --timezone.",
            sheet.place({{}, rows[i].line}), rows[i - 1].line,
            rows[i].gpus == rows[i - 1].gpus ? "values" : "GPUs");
    }
    const std::size_t before = rows.size();
    const auto same_time = [](const HourRow& one, const HourRow& other) { return one.time == other.time; };
    rows.erase(std::unique(rows.begin(), rows.end(), same_time), rows.end());
    if (rows.size() < before)
        notes.push_back(fmt::format("Counted once: {}.", counted(before - rows.size(), "repeated row")));
}

double in_hours(std::int64_t seconds) { return static_cast<double>(seconds) / one_hour; }

// A team without a row for an hour needs nothing in it. If any team's cell is empty, the hour's demand is not
// known.
std::vector<HourRow> added_up(Teams teams, std::int64_t step, const Sheet& sheet) {
    if (teams.size() == 1) return std::move(teams.begin()->second.rows);
    std::map<std::int64_t, HourRow> sums;
    for (const auto& [team, series] : teams) {
        for (const HourRow& row : series.rows) {
            const auto [sum, is_new] = sums.try_emplace(row.time, row);
            std::optional<double>& gpus = sum->second.gpus;
            if (!is_new) gpus = gpus && row.gpus ? std::optional(*gpus + *row.gpus) : std::nullopt;
        }
    }
    std::vector<HourRow> rows;
    for (const auto& [time, row] : sums) {
        if (!rows.empty() && time - rows.back().time < step)
            throw InputError(
                "{}: its time and that of line {} are less than a step apart, so the teams cannot be added up. "
                "Give them the same times.",
                sheet.place({{}, row.line}), rows.back().line);
        rows.push_back(row);
    }
    return rows;
}

}  // namespace

bool is_hourly_header(const Cells& header) {
    const auto filled = std::ranges::count_if(header, [](const std::string& cell) { return !cell.empty(); });
    // A table of jobs must not be read as hours, so a table with several columns needs a time column and no job
    // column.
    return find_column(header, gpu_columns) &&
           (header.size() == 1 || (filled > 1 && find_column(header, time_columns))) &&
           !find_column(header, "id jobid job duration runtime elapsed end endtime");
}

Demand read_hourly_table(Sheet& sheet, const DemandOptions& options) {
    Demand demand;
    Timeline timeline(options);
    if (!options.gpu_type.empty())
        throw InputError("an hourly table names no types of GPU. Leave --gpu-type out.");
    Teams teams = read_hour_rows(sheet, timeline, demand.notes);
    const bool counts_hours = !options.unit_hours && timeline.is_counted();
    const std::int64_t step = counts_hours ? std::min(step_of(teams), one_hour) : step_of(teams);
    if (step != one_hour)
        demand.notes.push_back(fmt::format(
            "The rows are {:g} hours apart, and each is assumed to last that long.", in_hours(step)));
    for (auto& [team, series] : teams) {
        if (step == one_hour) undo_clock_changes(series.rows, demand.notes);
        drop_repeats(series.rows, sheet, demand.notes);
    }
    if (teams.size() > 1)
        demand.notes.push_back(fmt::format("The rows of {} teams or parts are added up.", teams.size()));
    const std::vector<HourRow> rows = added_up(std::move(teams), step, sheet);
    if (rows.empty()) return demand;

    const std::int64_t origin = rows.front().time;
    std::vector<std::int64_t> gap_starts;
    std::int64_t missing = 0;
    double last_known = 0;
    const auto add_gap = [&](std::int64_t start, std::int64_t seconds) {
        gap_starts.push_back(start);
        missing += seconds;
        if (options.gaps != Gaps::skip)
            demand.stretches.push_back(
                {in_hours(start - origin), in_hours(seconds), options.gaps == Gaps::hold ? last_known : 0});
    };
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::int64_t distance = i + 1 < rows.size() ? rows[i + 1].time - rows[i].time : step;
        // A sample that came a little late leaves no gap.
        const std::int64_t lasts = !rows[i].gpus ? 0 : 2 * distance < 3 * step ? distance : step;
        last_known = rows[i].gpus.value_or(last_known);
        if (lasts > 0)
            demand.stretches.push_back({in_hours(rows[i].time - origin), in_hours(lasts), last_known});
        if (lasts < distance) add_gap(rows[i].time + lasts, distance - lasts);
    }
    if (missing > 0) {
        const std::array treatments{"They are left out; --gaps zero or --gaps hold would fill them",
                                    "They count as no demand", "They count as the hour before"};
        demand.notes.push_back(fmt::format("Hours missing: {:g}, in {}, the first at {}. {}.",
                                           in_hours(missing), counted(gap_starts.size(), "gap"),
                                           timeline.shown(gap_starts.front()),
                                           treatments.at(static_cast<std::size_t>(options.gaps))));
    }
    timeline.add_notes(demand.notes);
    timeline.keep_window(demand.stretches, origin);
    return demand;
}

}  // namespace assay::report
