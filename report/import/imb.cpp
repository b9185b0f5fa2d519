// The Intel MPI Benchmarks, IMB-MPI1.
#include <cmath>

#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

struct ImbTable {
    std::string test;
    std::int64_t ranks = 0;
    std::int64_t groups = 1;
    Words columns;
};

Measurement imb_measurement(const ToolOutput& output, std::size_t line, const ImbTable& table) {
    static const std::map<std::string, const char*> collectives{
        {"allreduce", "all-reduce"},
        {"allgather", "all-gather"},
        {"allgatherv", "all-gather-v"},
        {"alltoall", "all-to-all"},
        {"alltoallv", "all-to-all-v"},
        {"bcast", "broadcast"},
        {"reduce", "reduce"},
        {"reduce_scatter", "reduce-scatter"},
        {"reduce_scatter_block", "reduce-scatter-block"},
        {"reduce_local", "reduce-local"},
        {"gather", "gather"},
        {"gatherv", "gather-v"},
        {"scatter", "scatter"},
        {"scatterv", "scatter-v"},
        {"barrier", "barrier"},
        {"sendrecv", "send-receive"},
        {"exchange", "exchange"},
        {"pingping", "ping-ping"}};
    Measurement result;
    if (table.test == "pingpong") {
        result = {.probe = probes::mpi_latency.name, .metric = "half-round-trip"};
    } else if (table.test == "uniband" || table.test == "biband") {
        result = {.probe = probes::mpi_bandwidth.name,
                  .metric = table.test == "biband" ? "two-way" : "one-way",
                  .unit = Unit::bytes_per_second};
        if (table.ranks > 2) result.params["pairs"] = table.ranks / 2;
    } else if (collectives.contains(table.test)) {
        name_collective(result, "mpi", collectives.at(table.test));
    } else {
        output.refuse(line, fmt::format("the benchmark '{}' has an unknown layout", table.test));
    }
    result.details["ranks"] = table.ranks;
    if (table.groups > 1) result.params["groups"] = table.groups;
    return result;
}

// A "Mbyte" is 2^20 bytes in old releases and a million in new ones. The row's own time or rate tells which.
void add_imb_bandwidth(ToolOutput& output, std::size_t line, const Measurement& result, double printed,
                       double implied, bool checked) {
    if (implied == 0) return;
    const auto error_with = [&](double megabyte) { return std::abs(printed * megabyte - implied); };
    const double megabyte = error_with(1e6) <= error_with(0x1p20) ? 1e6 : 0x1p20;
    if (printed < 1) return output.add(result, implied, checked);  // Too few digits were printed.
    if (error_with(megabyte) > 0.1 * implied)
        output.refuse(line, "Mbytes/sec does not match the rest of the row");
    output.add(result, printed * megabyte, checked);
}

void read_imb_row(ToolOutput& output, std::size_t line, const ImbTable& table) {
    Measurement result = imb_measurement(output, line, table);
    const std::string& text = output.lines()[line];
    const std::int64_t bytes = table.columns[0] == "#bytes" ? output.whole(line, words_of(text)[0]) : 0;
    result.params["bytes"] = bytes;
    if (contains(text, "time-out") || contains(text, "out-of-mem") || contains(text, "int-overflow"))
        return output.add_missing(result, Outcome::skipped, Cause::resources, join(words_of(text), " "));
    auto cells = output.row(line, table.columns);
    const auto number = [&](const char* column) { return output.number(line, cells[column]); };
    const bool checked = cells.contains("defects");
    if (checked && number("defects") != 0)
        return output.add_missing(result, Outcome::failed, Cause::wrong_result,
                                  "it counted defects: " + cells["defects"]);

    result.headline = bytes == (result.unit == Unit::seconds ? 8 : mib);
    if (result.unit == Unit::bytes_per_second) {
        add_imb_bandwidth(output, line, result, number("Mbytes/sec"),
                          static_cast<double>(bytes) * number("Msg/sec"), checked);
        output.add({.probe = result.probe,
                    .metric = result.metric == "two-way" ? "two-way-message-rate" : "message-rate",
                    .params = result.params,
                    .unit = Unit::ops_per_second,
                    .details = result.details},
                   number("Msg/sec"), checked);
        return;
    }
    const bool spread = cells.contains("t_avg[usec]");
    if (spread)
        result.details.insert({{"least", number("t_min[usec]") / 1e6}, {"most", number("t_max[usec]") / 1e6}});
    output.add(result, number(spread ? "t_avg[usec]" : "t[usec]") / 1e6, checked);
    if (table.test != "pingpong") return;
    add_imb_bandwidth(output, line,
                      {.probe = probes::mpi_bandwidth.name,
                       .metric = "ping-pong",
                       .params = result.params,
                       .unit = Unit::bytes_per_second},
                      number("Mbytes/sec"),
                      static_cast<double>(bytes) * 1e6 / number(spread ? "t_max[usec]" : "t[usec]"), checked);
}

}  // namespace

void import_imb(ToolOutput& output) {
    const Words known{"#bytes",      "#repetitions", "t[usec]", "t_min[usec]", "t_max[usec]",
                      "t_avg[usec]", "Mbytes/sec",   "Msg/sec", "defects"};
    ImbTable table;
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        if (line.starts_with("# Benchmarking ")) {
            table = {.test = lower(word_after(line, "Benchmarking"))};
            if (table.test.starts_with("multi-")) table.test.erase(0, 6);
        } else if (table.test.empty()) {
            continue;
        } else if (line.starts_with("# #processes")) {
            table.ranks = output.whole(i, word_after(line, "#processes"));
        } else if (line.starts_with("# (") && contains(line, "groups of")) {
            table.groups = output.whole(i, word_after(line, "("));
            table.ranks = output.whole(i, word_after(line, "groups of"));
        } else if (contains(line, "#repetitions")) {
            table.columns = output.columns(i, line, known);
        } else if (starts_with_count(line) && !table.columns.empty()) {
            read_imb_row(output, i, table);
        } else if ((line.empty() || line.starts_with('#')) && !table.columns.empty()) {
            table = {};
        }
    }
}

}  // namespace assay::report
