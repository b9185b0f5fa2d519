// The OSU Micro-Benchmarks. Their MB is a million bytes.
#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

// From a title such as "# OSU MPI-CUDA Allreduce Latency Test v5.8".
Measurement osu_measurement(const ToolOutput& output, std::size_t line) {
    const Words title = words_of(output.lines()[line]);
    const auto end = std::ranges::find(title, "Test");
    const std::string test =
        end - title.begin() > 3 && end != title.end() ? lower(join({title.begin() + 3, end}, " ")) : "";
    static const std::map<std::string, std::pair<const char*, const char*>> pairs{
        {"latency", {probes::mpi_latency.name, "half-round-trip"}},
        {"bandwidth", {probes::mpi_bandwidth.name, "one-way"}},
        {"bi-directional bandwidth", {probes::mpi_bandwidth.name, "two-way"}},
        {"multiple bandwidth / message rate", {probes::mpi_bandwidth.name, "one-way"}}};
    static const std::map<std::string, const char*> collectives{
        {"allreduce latency", "all-reduce"}, {"allgather latency", "all-gather"},
        {"broadcast latency", "broadcast"},  {"all-to-all personalized exchange latency", "all-to-all"},
        {"reduce latency", "reduce"},        {"reduce_scatter latency", "reduce-scatter"},
        {"gather latency", "gather"},        {"scatter latency", "scatter"},
        {"barrier latency", "barrier"}};
    const std::string library = test.empty() ? "" : lower(title[2].substr(0, title[2].find('-')));
    if (library != "mpi" && library != "nccl") output.refuse(line, "this OSU test has an unknown layout");
    Measurement result;
    if (pairs.contains(test)) {
        if (library == "nccl") result.params["library"] = library;
        std::tie(result.probe, result.metric) = pairs.at(test);
        if (result.probe == probes::mpi_bandwidth) result.unit = Unit::bytes_per_second;
    } else if (collectives.contains(test)) {
        name_collective(result, "mpi", collectives.at(test));
        result.probe.replace(0, result.probe.find('.'), library);
        if (output.hints().ranks) result.details["ranks"] = *output.hints().ranks;
    } else {
        output.refuse(line, "this OSU test has an unknown layout");
    }
    if (title[2] != "MPI" && family_of(result.probe) == Family::mpi) result.params["buffers"] = "device";
    return result;
}

void read_osu_remark(const std::string& line, Measurement& result) {
    if (line.starts_with("# Send Buffer on")) {
        const std::string from = lower(word_after(line, "Send Buffer on"));
        const std::string to = lower(word_after(line, "Receive Buffer on"));
        result.params["buffers"] = from == to ? from : from + "-to-" + to;
        if (from == "host" && to == "host") result.params.erase("buffers");
    }
    if (const auto pairs = parse_number<int>(word_after(line, "pairs:")); pairs > 1)
        result.params["pairs"] = *pairs;
    if (const auto window = parse_number<int>(word_after(line, "window size:")); window && window != 64)
        result.params["window"] = *window;
    const std::string type = word_after(line, "# Datatype");
    if (!type.empty() && type != "MPI_CHAR.") result.details["variant"] = type.substr(0, type.find('.'));
}

void read_osu_row(ToolOutput& output, std::size_t line, const Words& columns, Measurement result) {
    auto cells = output.row(line, columns);
    const std::int64_t bytes = cells.contains("Size") ? output.whole(line, cells["Size"]) : 0;
    result.params["bytes"] = bytes;
    const bool checked = cells.contains("Validation");
    if (checked && cells["Validation"] != "Pass")
        return output.add_missing(result, Outcome::failed, Cause::wrong_result,
                                  "its validation says " + cells["Validation"]);
    const bool is_time = result.unit == Unit::seconds;
    const Words wanted = is_time ? Words{"Latency (us)", "Avg Latency(us)"} : Words{"Bandwidth (MB/s)", "MB/s"};
    const auto column = std::ranges::find_first_of(columns, wanted);
    if (column == columns.end()) output.refuse(line, "no column matches the test's title");
    for (const auto& [name, detail] :
         {std::pair{"Min Latency(us)", "least"}, {"Max Latency(us)", "most"}, {"P99 Tail Lat(us)", "p99"}}) {
        if (cells.contains(name)) result.details[detail] = output.number(line, cells[name]) / 1e6;
    }
    result.headline = bytes == (is_time ? 8 : mib);
    const std::string& last = cells[columns.back()];
    if (!contains(cells[*column], ".") || last.ends_with('.')) output.refuse(line, "the row is cut short");
    const double value = output.number(line, cells[*column]);
    // Two decimals cannot show the bandwidth of a few bytes on a slow link.
    if (is_time || value != 0 || bytes > 64) output.add(result, is_time ? value / 1e6 : value * 1e6, checked);
    if (cells.contains("Messages/s")) {
        output.add({.probe = result.probe,
                    .metric = "message-rate",
                    .params = result.params,
                    .unit = Unit::ops_per_second},
                   output.number(line, cells["Messages/s"]), checked);
    }
}

}  // namespace

void import_osu(ToolOutput& output) {
    if (!output.mentions("# OSU ")) return;
    const Words known{"Size",
                      "Latency (us)",
                      "Avg Latency(us)",
                      "Min Latency(us)",
                      "Max Latency(us)",
                      "Iterations",
                      "Bandwidth (MB/s)",
                      "MB/s",
                      "Messages/s",
                      "Validation",
                      "P50 Tail Lat(us)",
                      "P90 Tail Lat(us)",
                      "P95 Tail Lat(us)",
                      "P99 Tail Lat(us)",
                      "P50 Tail BW(MB/s)",
                      "P90 Tail BW(MB/s)",
                      "P95 Tail BW(MB/s)",
                      "P99 Tail BW(MB/s)"};
    std::optional<Measurement> result;
    Words columns;
    std::size_t before = 0;
    const auto end_test = [&] {
        if (result && output.added() == before)
            output.add_missing(*result, Outcome::crashed, Cause::internal,
                               "the test printed its title and no result");
        result.reset();
        columns.clear();
        before = output.added();
    };
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        const bool is_row = parse_number<double>(line.substr(0, line.find_first_of(" \t"))).has_value();
        if (line.starts_with("# OSU ")) {
            end_test();
            result = osu_measurement(output, i);
        } else if (result && (line.starts_with("# Size") || line.starts_with("# Avg Latency"))) {
            columns = output.columns(i, line.substr(1), known);
        } else if (result && is_row) {
            read_osu_row(output, i, columns, *result);
        } else if (result && !columns.empty() &&
                   (line.starts_with("#-") || line.starts_with("---") || line.starts_with("START OF") ||
                    line.starts_with("# nThread") || line.starts_with("Running "))) {
            end_test();  // Another tool's output starts.
        } else if (result) {
            read_osu_remark(line, *result);
        }
    }
    end_test();
    if (output.added() > 0 && output.mentions("DATA VALIDATION ERROR")) {
        output.add_missing(output.last(), Outcome::failed, Cause::wrong_result,
                           output.line_with({"DATA VALIDATION ERROR"}).value_or(""));
    }
}

}  // namespace assay::report
