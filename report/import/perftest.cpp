// perftest's ib_write_bw, ib_send_lat and the rest.
#include <cmath>
#include <set>
#include <unordered_set>

#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

struct PerftestRun {
    Measurement result{.probe = probes::rdma_verbs.name};
    Words columns;
    std::set<std::string> ends;  // The addresses of the queue pairs, which client and server both print.
};

std::optional<PerftestRun> perftest_run(const ToolOutput& output, std::size_t line) {
    const std::string& title = output.lines()[line];
    const bool is_time = title.ends_with(" Latency Test");
    if ((!is_time && !title.ends_with(" BW Test")) || title.starts_with('#')) return std::nullopt;
    std::string operation = lower(words_of(title)[0]);
    if (operation.starts_with("rdma_")) operation.erase(0, 5);
    if (operation != "write" && operation != "read" && operation != "send")
        output.refuse(line, "this perftest has an unknown layout");
    PerftestRun run;
    run.result.metric = operation + (is_time ? "-latency" : "-bandwidth");
    run.result.unit = is_time ? Unit::seconds : Unit::bytes_per_second;
    if (contains(title, "Bidirectional")) run.result.params["direction"] = "both";
    if (contains(title, "Multicast")) run.result.params["direction"] = "multicast";
    return run;
}

bool mentions_gpu_buffers(const std::string& line) {
    return line.starts_with("initializing CUDA") || line.starts_with("cuMemAlloc") ||
           line.starts_with("Using ROCm Device") ||
           (line.starts_with("allocated ") && contains(line, "GPU buffer")) ||
           word_after(line, "Use ROCm memory") == "ON";
}

void read_perftest_setting(const std::string& line, PerftestRun& run) {
    if (line.starts_with("Dual-port") && contains(line, "Device"))
        run.result.subject = word_after(line, "Device");
    if (const auto pairs = parse_number<int>(word_after(line, "Number of qps")); pairs > 1)
        run.result.params["queue_pairs"] = *pairs;
    if (const std::string type = word_after(line, "Connection type"); !type.empty() && type != "RC")
        run.result.params["connection"] = type;
    if (word_after(line, "Dual-port") == "ON") run.result.params["ports"] = 2;
    if (const auto list = parse_number<int>(word_after(line, "Post List")); list > 1)
        run.result.params["post_list"] = *list;
    if (line.starts_with("Mtu")) run.result.details["variant"] = "mtu-" + word_after(line, "Mtu");
    if (line.starts_with("Link type")) run.result.details["link"] = word_after(line, "Link type");
    if (contains(line, "address: LID")) run.ends.insert(line.substr(line.find("LID")));
}

void read_perftest_row(ToolOutput& output, std::size_t line, const PerftestRun& run) {
    auto cells = output.row(line, run.columns);
    const auto number = [&](const std::string& column) { return output.number(line, cells[column]); };
    Measurement result = run.result;
    const std::int64_t bytes = output.whole(line, cells["#bytes"]);
    result.params["bytes"] = bytes;
    if (result.unit == Unit::seconds) {
        const double usual =
            number(cells.contains("t_typical[usec]") ? "t_typical[usec]" : "t_avg[usec]") / 1e6;
        if (cells.contains("99.9% percentile[usec]")) {
            result.histogram = {output.whole(line, cells["#iterations"]), usual,
                                number("99% percentile[usec]") / 1e6, number("99.9% percentile[usec]") / 1e6,
                                number("t_max[usec]") / 1e6};
        }
        result.headline = bytes <= 8;
        return output.add(result, usual);
    }
    // Its "MB/sec" is MiB/s. The row is refused unless the message rate confirms that.
    const bool in_bits = cells.contains("BW average[Gb/sec]");
    const double unit = in_bits ? 1e9 / 8 : 0x1p20;
    const double printed = number(in_bits                                ? "BW average[Gb/sec]"
                                  : cells.contains("BW average[MB/sec]") ? "BW average[MB/sec]"
                                                                         : "BW average[MiB/sec]");
    const double rate = number("MsgRate[Mpps]") * 1e6;
    const double implied = rate * static_cast<double>(bytes);
    if (std::abs(printed * unit - implied) > 0.02 * implied + 0.01 * unit + static_cast<double>(bytes))
        output.refuse(line, "the bandwidth does not match the message rate, so its unit is not known");
    result.details["messages_per_second"] = rate;
    result.headline = bytes == 65536;
    output.add(result, printed >= 0.1 ? printed * unit : implied);
    if (bytes == 8 && result.metric == "write-bandwidth")
        output.add({.probe = result.probe,
                    .metric = "message-rate",
                    .subject = result.subject,
                    .params = result.params,
                    .unit = Unit::ops_per_second},
                   rate);
}

}  // namespace

void import_perftest(ToolOutput& output) {
    if (!output.mentions(" Test")) return;
    const Words known{"#bytes",
                      "#iterations",
                      "BW peak[MB/sec]",
                      "BW average[MB/sec]",
                      "BW peak[MiB/sec]",
                      "BW average[MiB/sec]",
                      "BW peak[Gb/sec]",
                      "BW average[Gb/sec]",
                      "MsgRate[Mpps]",
                      "CPU_Util[%]",
                      "t_min[usec]",
                      "t_max[usec]",
                      "t_typical[usec]",
                      "t_avg[usec]",
                      "t_stdev[usec]",
                      "99% percentile[usec]",
                      "99.9% percentile[usec]",
                      "tps average"};
    std::optional<PerftestRun> run;
    std::unordered_set<std::size_t> seen;  // Rows, by a hash.
    const auto is_new = [&](const std::string& row) {
        const std::string ends = join({run->ends.begin(), run->ends.end()}, " ");
        return seen.insert(std::hash<std::string>()(ends + join(words_of(row), " "))).second;
    };
    bool on_gpu = false;  // Releases say so before the title, or after it.
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        if (auto next = perftest_run(output, i)) run = std::move(next);
        on_gpu = on_gpu || mentions_gpu_buffers(line);
        if (!run) continue;
        if (line.starts_with("#bytes")) {
            if (std::exchange(on_gpu, false)) run->result.params["buffers"] = "device";
            run->columns = output.columns(i, line, known);
        } else if (contains(line, "Completion with error") || contains(line, "Failed to ") ||
                   contains(line, "Unable to ")) {
            output.add_missing(run->result, Outcome::failed, Cause::internal, line);
            run.reset();
            on_gpu = false;
        } else if (run->columns.empty()) {
            read_perftest_setting(line, *run);
        } else if (starts_with_count(line) && is_new(line)) {
            read_perftest_row(output, i, *run);
        } else if (line.starts_with("---")) {
            run.reset();
        }
    }
}

}  // namespace assay::report
