// The layouts in which jobs come: a table, key=value cells, and sacct's JSON.
#include <cmath>
#include <istream>

#include "report/base/json.h"
#include "report/cost/demand_parts.h"

namespace assay::report {
namespace {

using Column = std::optional<std::size_t>;

constexpr const char* clock_columns = "time time1 time2 timeofday hour clock";

struct JobColumns {
    explicit JobColumns(const Cells& header)
        : id(find_column(header, "id jobid jobidraw")),
          cluster(find_column(header, "cluster")),
          start(find_column(header, "start starttime started startedat startdate begin scheduledtime")),
          end(find_column(header,
                          "end endtime ended endedat enddate finish finished finishtime stop deletiontime")),
          elapsed(find_column(header, "elapsedraw elapsed")),
          suspended(find_column(header, "suspended")),
          gpus(find_column(header, gpu_columns)),
          thousandths(find_column(header, "gpumilli")),
          resources(find_column(header, "tres alloctres allocgres reqtres gres")),
          old_resources(find_column(header, "allocgres")),
          from_slurm(resources || (!gpus && find_column(header, "jobid jobidraw"))) {
        split_date_and_time_columns(header, start, start_clock, "startdate startday", "starttime");
        split_date_and_time_columns(header, end, end_clock, "enddate endday", "endtime");
        for (std::size_t i = 0; i < header.size(); ++i) {
            if (i != start_clock && i != end_clock && find_column({header[i]}, clock_columns)) stray_clock = i;
        }
    }

    // The time of day may have a column of its own: one named for it, or the next.
    static void split_date_and_time_columns(const Cells& header, Column& date, Column& clock, const char* dates,
                                            const char* clocks) {
        if (find_column(header, dates) && find_column(header, clocks)) {
            date = find_column(header, dates);
            clock = find_column(header, clocks);
        } else if (date && *date + 1 < header.size()) {
            const std::string next = squeezed(header[*date + 1]);
            if (next.empty() || find_column({next}, clock_columns) || next == squeezed(header[*date]) + "time")
                clock = *date + 1;
        }
    }

    Column start_clock, end_clock, stray_clock;
    Column id, cluster, start, end, elapsed, suspended, gpus, thousandths, resources, old_resources;
    bool from_slurm;
};

// Slurm's [DD-][HH:]MM:SS, or seconds.
std::int64_t slurm_seconds(const std::string& text) {
    if (!contains(text, ":")) return std::llround(std::min(read_number(text), 1e11));
    const std::vector<std::string> parts = split(text.substr(0, text.find('.')), "-:");
    constexpr std::array scales{1, 60, 3600, 86400};
    std::int64_t seconds = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const auto part = parse_number<unsigned>(parts[parts.size() - 1 - i]);
        if (!part || i >= scales.size())
            throw InputError("'{}' is not a duration. Write it as 1-02:30:00.", text);
        seconds += std::int64_t{*part} * scales.at(i);
    }
    return seconds;
}

std::string time_in(const Cells& cells, std::size_t date, const Column& clock, const Column& stray_clock) {
    if (contains(cells[date], ":") || parse_number<double>(cells[date])) return cells[date];
    if (stray_clock && contains(cells[*stray_clock], ":"))
        throw InputError(
            "'{}' could be the time of the start or of the end, which is ambiguous. Call the columns 'start "
            "date', 'start time', 'end date' and 'end time'.",
            cells[*stray_clock]);
    if (!clock || is_blank(cells[*clock])) return cells[date];
    const std::string& time = cells[*clock];
    // That cell may hold the date again.
    return time.size() > 11 && time.find(':') > 2 ? time : cells[date] + " " + time;
}

JobRecord job_in(const Cells& cells, const JobColumns& columns, Decimal decimal, Timeline& timeline,
                 JobLog& log) {
    const auto given = [&](const Column& column) { return column && !is_blank(cells[*column]); };
    JobRecord job{.uncounted = columns.gpus && !given(columns.gpus) && !columns.resources};
    if (given(columns.id)) {
        const std::string& id = cells[*columns.id];
        job.step =
            contains(id, ".") && (columns.from_slurm || id.ends_with(".batch") || id.ends_with(".extern"));
        job.id = (job.step ? id.substr(0, id.find('.')) : id) +
                 (columns.cluster ? "@" + cells[*columns.cluster] : "");
    }
    if (given(columns.start))
        job.start =
            timeline.read(time_in(cells, *columns.start, columns.start_clock, columns.stray_clock), decimal);
    if (given(columns.end))
        job.end = timeline.read(time_in(cells, *columns.end, columns.end_clock, columns.stray_clock), decimal);
    // Only Slurm's elapsed time is known to be in seconds. A suspended job keeps its GPUs.
    if (columns.from_slurm && given(columns.elapsed)) {
        job.seconds = slurm_seconds(cells[*columns.elapsed]) +
                      (given(columns.suspended) ? slurm_seconds(cells[*columns.suspended]) : 0);
    }
    if (given(columns.gpus)) {
        job.gpus = read_number(cells[*columns.gpus], decimal);
    } else {
        if (columns.resources) job.gpus = log.gpus_in(cells[*columns.resources]);
        if (columns.old_resources && job.gpus == 0) job.gpus = log.gpus_in(cells[*columns.old_resources]);
    }
    if (given(columns.thousandths)) job.gpus *= read_number(cells[*columns.thousandths], decimal) / 1000;
    return job;
}

// Newer releases wrap a number: {"set": true, "number": 7200}.
std::int64_t slurm_number(const Json& object, const char* key) {
    const Json& value = object.at(key);
    return (value.is_object() ? value.at("number") : value).get<std::int64_t>();
}

JobRecord job_in(const Json& json, JobLog& log) {
    const Json& time = json.at("time");
    const auto moment = [&](const char* key) -> std::optional<Timeline::Moment> {
        const std::int64_t seconds = slurm_number(time, key);
        if (seconds <= 0 || seconds >= 0xFFFFFFFE) return std::nullopt;  // Slurm's "not yet".
        return Timeline::Moment{seconds, seconds};
    };
    std::string resources;
    for (const Json& item : json.at("tres").at("allocated")) {
        if (item.at("type") == "gres")
            resources += fmt::format("{}={},", item.at("name").get<std::string>(), slurm_number(item, "count"));
    }
    JobRecord job{.id = fmt::format("{}@{}", slurm_number(json, "job_id"), json.value("cluster", "")),
                  .start = moment("start"),
                  .end = moment("end"),
                  .gpus = log.gpus_in(resources)};
    if (time.contains("elapsed"))
        job.seconds =
            slurm_number(time, "elapsed") + (time.contains("suspended") ? slurm_number(time, "suspended") : 0);
    if (!job.end && job.seconds == 0)
        job.start.reset();  // Pending: its start is only the scheduler's forecast.
    return job;
}

}  // namespace

bool is_job_header(const Cells& header) {
    const JobColumns columns(header);
    return columns.start && (columns.end || (columns.elapsed && columns.from_slurm)) &&
           (columns.gpus || columns.from_slurm);
}

Demand read_job_table(Sheet& sheet, const DemandOptions& options) {
    const JobColumns columns(sheet.header());
    if (!columns.gpus && !columns.resources && !sheet.is_piped())
        throw InputError("no column counts the GPUs. Name it with --column gpus=NAME.");
    Timeline timeline(options);
    timeline.order = sheet.order_in({*columns.start, columns.end.value_or(*columns.start)});
    // Alibaba's published traces, which have this column, count seconds.
    if (!timeline.unit_hours && columns.thousandths) timeline.unit_hours = hours_in("seconds");
    const Decimal decimal = columns.gpus ? sheet.decimal_in({*columns.gpus}) : Decimal::usual;
    JobLog log(options, timeline);
    for (Row row; sheet.next(row);) {
        at_place(sheet.place(row), [&] { log.add(job_in(row.cells, columns, decimal, timeline, log)); });
    }
    Demand demand = log.finish();
    if (!columns.gpus && !columns.resources) {
        demand.notes.emplace_back(
            "No column lists GPUs, so none is counted. Add AllocTRES to sacct's --format.");
    } else if (!columns.gpus && squeezed(sheet.header()[*columns.resources]) == "reqtres") {
        demand.notes.emplace_back(
            "These are the GPUs that jobs asked for. Add AllocTRES for those that they got.");
    }
    if (!columns.elapsed && timeline.is_floating())
        demand.notes.emplace_back(
            "The times name no zone, so a job across a daylight-saving change is an hour off. Add --timezone.");
    return demand;
}

Demand read_keyed_jobs(TextFile& file, const DemandOptions& options) {
    const Cells header{"jobid", "cluster", "start", "end", "elapsedraw", "suspended", "alloctres"};
    const JobColumns columns(header);
    Timeline timeline(options);
    JobLog log(options, timeline);
    Cells pairs;
    for (std::string line; file.next_line(line);) {
        if (!contains(lower(line), "jobid=")) continue;
        at_place(fmt::format("{}:{}", file.name(), file.lines_read()), [&] {
            const auto delimiter = line.find_first_of(",;\t");
            if (delimiter == std::string::npos || !split_cells(line, line.substr(delimiter, 1), pairs))
                throw InputError("the row is cut short. Fix or remove it.");
            Cells cells(header.size());
            for (const std::string& pair : pairs) {
                const auto equals = pair.find('=');
                const auto key = std::ranges::find(header, lower(pair.substr(0, equals)));
                if (key != header.end()) cells[key - header.begin()] = pair.substr(equals + 1);
                // Without its quotes, AllocTRES is split over several cells.
                if (pair.starts_with("gres/")) cells.back() += "," + pair;
            }
            log.add(job_in(cells, columns, Decimal::usual, timeline, log));
        });
    }
    return log.finish();
}

// Each job is dropped as soon as it has been read, and its steps are never kept.
Demand read_json_jobs(TextFile& file, const DemandOptions& options) {
    Timeline timeline(options);
    JobLog log(options, timeline);
    bool in_jobs = false;
    std::size_t count = 0;
    const auto take = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > 64) throw InputError("is nested too deeply to be the output of sacct --json.");
        if (event == Json::parse_event_t::key && depth == 1) in_jobs = parsed == "jobs";
        if (event == Json::parse_event_t::key && depth == 3) return parsed != "steps";
        if (event != Json::parse_event_t::object_end || depth != 2 || !in_jobs) return true;
        at_place(fmt::format("job {} of the list", ++count), [&] { log.add(job_in(parsed, log)); });
        return false;
    };
    try {
        std::istream stream(&file);
        if (!Json::parse(stream, take).contains("jobs"))
            throw InputError("has no list of jobs. Give the output of sacct --json.");
    } catch (const Json::exception& error) {
        throw InputError("{}, at job {}. Give the whole output of sacct --json.", shorten(error.what(), 200),
                         count);
    }
    return log.finish();
}

}  // namespace assay::report
