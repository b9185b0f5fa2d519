// nvbandwidth's matrices, in text and JSON. Its GB is a billion bytes.
#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

Measurement matrix_measurement(const ToolOutput& output, std::size_t line, const std::string& caption,
                               const std::string& test) {
    const bool is_time = caption.ends_with("(ns)");
    Measurement result{.probe = probes::gpu_peer.name,
                       .metric = is_time ? "latency" : "bandwidth",
                       .unit = is_time ? Unit::seconds : Unit::bytes_per_second};
    if (contains(test, "host")) {
        result.probe = probes::gpu_transfer.name;
        if (!is_time) result.metric = test.starts_with("host_to") ? "to-device" : "to-host";
    } else if (test == "device_local_copy") {
        result = {.probe = probes::gpu_memory_bandwidth.name, .metric = "copy", .unit = result.unit};
    } else if (!contains(test, "device_to_") && !contains(test, "all_to_") && !contains(test, "_to_all")) {
        output.refuse(line, fmt::format("the test '{}' has an unknown layout", test));
    }
    // Three tests do what our own probes do. The rest keep their names, so that they are compared only with the
    // same test.
    if (test == "host_to_device_memcpy_ce" || test == "device_to_host_memcpy_ce") {
        result.params["memory"] = "local";
    } else if (test != "device_to_device_memcpy_write_ce") {
        result.params["test"] = test;
    }
    for (const char* part : {"Read1", "Read2", "Write1", "Write2", "Total"}) {
        if (contains(caption, part)) result.params["part"] = lower(part);
    }
    result.headline = !result.params.contains("part") && !is_time;
    return result;
}

// The GPU of the row does the copying: it writes to the column's, or reads from it. The caption's arrow points
// the other way.
std::string matrix_subject(const std::string& test, const std::string& row, const std::string& column) {
    if (!contains(test, "device_to_device")) return "gpu:" + column;
    return contains(test, "_read") ? fmt::format("gpu:{}>gpu:{}", column, row)
                                   : fmt::format("gpu:{}>gpu:{}", row, column);
}

void add_cell(ToolOutput& output, std::size_t line, Measurement result, const std::string& subject,
              const std::string& cell) {
    result.subject = subject;
    if (cell == "N/A")
        return output.add_missing(result, Outcome::skipped, Cause::device_absent, "nvbandwidth printed N/A");
    output.add(result, output.number(line, cell) * (result.unit == Unit::seconds ? 1e-9 : 1e9));
}

void add_failure(ToolOutput& output, const std::string& test, const std::string& said) {
    output.add_missing(
        {.probe = contains(test, "device_to_device") || contains(test, "one") ? probes::gpu_peer.name
                                                                              : probes::gpu_transfer.name,
         .metric = "bandwidth",
         .params = {{"test", test}},
         .unit = Unit::bytes_per_second},
        Outcome::failed, contains(said, "pattern") ? Cause::wrong_result : Cause::internal, said);
}

// A test in both directions between GPUs gives three matrices in one: each direction, and then their total.
void read_json_test(ToolOutput& output, const Json& json) {
    const std::string test = json.at("name");
    const std::string status = json.at("status");
    if (status == "Waived") return;
    if (status != "Passed") return add_failure(output, test, json.value("error", "its status is " + status));
    const Json& matrix = json.at("bandwidth_matrix");
    const bool between_gpus = contains(test, "device_to_device");
    const std::size_t gpus = matrix.at(0).size();
    Measurement result =
        matrix_measurement(output, 0, trim(json.at("bandwidth_description").get<std::string>()), test);
    if (between_gpus && matrix.size() != gpus && matrix.size() != 3 * gpus)
        output.refuse(0, test + " has a matrix of an unknown layout");
    for (std::size_t row = 0; row < matrix.size(); ++row) {
        if (between_gpus && matrix.size() > gpus)
            result.params["part"] =
                row >= 2 * gpus
                    ? "total"
                    : fmt::format("{}{}", contains(test, "_read") ? "read" : "write", row / gpus + 1);
        if (!between_gpus && row > 0) result.params["row"] = static_cast<std::int64_t>(row);
        for (std::size_t column = 0; column < gpus; ++column) {
            if (!between_gpus || column != row % gpus)
                add_cell(output, 0, result,
                         matrix_subject(test, std::to_string(row % gpus), std::to_string(column)),
                         matrix.at(row).at(column));
        }
    }
}

void read_nvbandwidth_json(ToolOutput& output, const Json& json) {
    if (!json.contains("nvbandwidth")) return;
    const Json& run = json.at("nvbandwidth");
    for (const Json& test : run.value("testcases", Json::array())) read_json_test(output, test);
    if (run.contains("error")) add_failure(output, "all", trim(run.at("error").get<std::string>()));
}

void read_matrix(ToolOutput& output, std::size_t caption, const std::string& test) {
    const Lines& lines = output.lines();
    Measurement result = matrix_measurement(output, caption, lines[caption], test);
    const Words header = caption + 2 < lines.size() ? words_of(lines[caption + 1]) : Words();
    if (header.empty() || !std::ranges::all_of(header, starts_with_count) ||
        !starts_with_count(lines[caption + 2]))
        output.refuse(caption, "no matrix follows the caption");
    Words columns = header;
    columns.insert(columns.begin(), "row");
    const bool between_gpus = contains(test, "device_to_device");
    std::size_t rows = 0;
    for (std::size_t i = caption + 2; i < lines.size() && starts_with_count(lines[i]); ++i, ++rows) {
        auto cells = output.row(i, columns);
        if (!between_gpus && rows > 0) result.params["row"] = output.whole(i, cells["row"]);
        for (const std::string& column : header) {
            if (between_gpus && column == cells["row"]) continue;  // N/A or 0.00, by release.
            add_cell(output, i, result, matrix_subject(test, cells["row"], column), cells[column]);
        }
    }
    if (between_gpus && rows != header.size()) output.refuse(caption, "the matrix is cut short");
}

}  // namespace

void import_nvbandwidth(ToolOutput& output) {
    if (output.mentions("\"nvbandwidth\""))
        output.for_each_json_object({}, [&](const Json& json) { read_nvbandwidth_json(output, json); });
    std::string test;
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        if (line.starts_with("Running ") && line.ends_with('.') && contains(line, "_")) {
            test = words_of(line).back();
            test.pop_back();
        } else if (!test.empty() && (line.ends_with("bandwidth (GB/s)") || line.ends_with("(ns)"))) {
            read_matrix(output, i, test);
        } else if (contains(test, "memcpy") && (contains(line, "Invalid value when checking the pattern") ||
                                                contains(line, "CUDA_ERROR") || line.starts_with("ERROR"))) {
            add_failure(output, test, line);
        }
    }
}

}  // namespace assay::report
