// nccl-tests, in the old layout with an `error` column and the new one with `#wrong`.
#include <cmath>
#include <set>

#include "report/catalog/probes.h"
#include "report/import/output.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

struct NcclRow {
    std::int64_t bytes = 0;
    std::string type, reduction;
    std::int64_t root = -1;
    double seconds = 0, algorithm = 0, bus = 0, in_place_seconds = 0, in_place_bus = 0;
    std::string wrong, in_place_wrong;
};

struct NcclRun {
    std::size_t header_line = 0;
    Words columns;
    std::string program;
    std::int64_t ranks = 0;
    std::set<std::string> hosts;
    std::vector<NcclRow> rows;
    std::string open_row;  // The start of a row that a log message interrupted.
    bool has_preamble = false, check_off = false;
    std::optional<std::string> footer, failure;

    bool has(const char* column) const { return std::ranges::count(columns, column) > 0; }
};

const Words& nccl_operations() {
    static const Words all{"all-reduce", "all-gather",   "reduce-scatter", "all-to-all", "broadcast",
                           "reduce",     "send-receive", "gather",         "scatter"};
    return all;
}

double bus_factor(const std::string& operation, std::int64_t ranks) {
    const double others = static_cast<double>(ranks - 1) / static_cast<double>(ranks);
    if (operation == "broadcast" || operation == "reduce" || operation == "send-receive") return 1;
    return operation == "all-reduce" ? 2 * others : others;
}

// Whether the row's two bandwidths, each rounded to 0.01 GB/s, can have this ratio.
bool fits_factor(const NcclRow& row, double factor) {
    return std::abs(row.algorithm * factor - row.bus) <= 0.0051e9 * (1 + factor);
}

std::string operation_named(const std::string& name) {
    const std::string plain = join(split(lower(name.substr(0, name.find("_perf"))), "-_ "), "");
    for (const std::string& operation : nccl_operations()) {
        if (join(split(operation, "-"), "") == plain) return operation;
    }
    if (plain == "sendrecv") return "send-receive";
    throw InputError("'{}' is not a collective that can be imported. {}", name,
                     suggest(name, nccl_operations()));
}

// The operations that print these columns. Only all-to-all and send-receive leave their in-place results
// unchecked.
Words candidate_operations(const NcclRun& run, const NcclRow& row) {
    const bool reduces = !row.reduction.empty() && row.reduction != "none";
    if (row.root >= 0) return reduces ? Words{"reduce"} : Words{"broadcast", "gather", "scatter"};
    if (row.wrong != "N/A" && row.in_place_wrong == "N/A") return {"all-to-all", "send-receive"};
    if (reduces) return {"all-reduce", "reduce-scatter", "send-receive"};
    if (!run.has("redop") || (row.wrong != "N/A" && run.has("#wrong"))) return {"all-gather"};
    return run.has("#wrong") ? Words{"all-gather", "all-to-all"} : Words{"all-to-all", "send-receive"};
}

// Most releases do not print which collective ran, but its columns and its bus factor identify it.
std::string infer_operation(ToolOutput& output, NcclRun& run) {
    const NcclRow& fastest = *std::ranges::max_element(run.rows, {}, &NcclRow::algorithm);
    if (run.ranks == 0) run.ranks = output.hints().ranks.value_or(0);
    const std::string& named = run.program.empty() ? output.hints().operation : run.program;
    const Words candidates = named.empty() ? candidate_operations(run, fastest) : Words{operation_named(named)};
    Words fitting;
    std::vector<std::int64_t> counts;
    for (const std::string& operation : candidates) {
        const std::size_t before = counts.size();
        for (std::int64_t n = run.ranks > 0 ? run.ranks : 2; n <= (run.ranks > 0 ? run.ranks : 65536); ++n) {
            if (fits_factor(fastest, bus_factor(operation, n))) counts.push_back(n);
        }
        if (counts.size() > before) fitting.push_back(operation);
    }
    if (fitting == Words{"all-reduce", "send-receive"} && run.ranks == 2) {
        fitting.pop_back();
        if (fastest.wrong == "N/A")
            output.note(
                "read as all-reduce. On two ranks sendrecv_perf prints the same; if that ran, add --operation "
                "sendrecv.");
    }
    if (fitting.size() != 1) {
        throw InputError("{}:{}: the collective is ambiguous: {}. Check --operation and --ranks, or give them.",
                         output.name(), run.header_line + 1,
                         fitting.empty() ? "busbw fits none of " + join(candidates, ", ")
                                         : "it could be " + join(fitting, " or "));
    }
    if (counts.size() == 1) run.ranks = counts[0];
    return fitting[0];
}

void add_nccl_row(ToolOutput& output, const NcclRun& run, const NcclRow& row, Measurement result,
                  double factor) {
    result.params["bytes"] = row.bytes;
    if (row.type != "float") result.params["type"] = row.type;
    if (!row.reduction.empty() && row.reduction != "sum" && row.reduction != "none")
        result.params["reduction"] = row.reduction;
    if (row.root > 0) result.params["root"] = row.root;
    // The old column is the largest rounding error, which only the footer judges.
    const auto counts_errors = [&](const std::string& cell) {
        return run.has("#wrong") && cell != "N/A" && parse_number<double>(cell) != 0;
    };
    if (counts_errors(row.wrong) || counts_errors(row.in_place_wrong)) {
        return output.add_missing(result, Outcome::failed, Cause::wrong_result,
                                  fmt::format("it counted {} wrong values out of place, and {} in place",
                                              row.wrong, row.in_place_wrong));
    }
    // With checking off, the footer still says "0 OK".
    const bool checked =
        !run.check_off && row.wrong != "N/A" && (run.has("#wrong") || contains(run.footer.value_or(""), "OK"));
    Measurement time = result;
    time.details["in_place"] = row.in_place_seconds;
    output.add(time, row.seconds, checked);

    // Two decimals of GB/s are too imprecise for small messages.
    const bool precise = row.algorithm >= 0.1e9;
    const double algorithm = precise ? row.algorithm : static_cast<double>(row.bytes) / row.seconds;
    result.unit = Unit::bytes_per_second;
    result.metric = "algorithm-bandwidth";
    output.add(result, algorithm, checked);
    if (run.ranks == 1) return;
    result.metric = "bus-bandwidth";
    result.headline = &row == &run.rows.back();
    if (precise) result.details["in_place"] = row.in_place_bus;
    output.add(result, precise ? row.bus : algorithm * factor, checked);
}

// "a+b", or "a..h (8 hosts, 3f2a09c1)". The digest tells sets with the same ends apart.
std::string hosts_name(const std::set<std::string>& hosts) {
    std::string all = join({hosts.begin(), hosts.end()}, "+");
    if (hosts.size() <= 4) return all;
    return fmt::format("{}..{} ({} hosts, {})", *hosts.begin(), *hosts.rbegin(), hosts.size(),
                       hex(sha256(all)).substr(0, 8));
}

// Built without MPI, nccl-tests runs on each host alone, and prints a plausible result.
bool ran_on_one_host(const ToolOutput& output, const NcclRun& run) {
    const ImportHints& hints = output.hints();
    return hints.hosts > 1 && run.hosts.size() == 1 && (!hints.ranks || hints.ranks > run.ranks);
}

void finish_nccl_run(ToolOutput& output, NcclRun& run) {
    std::erase_if(run.rows,
                  [](const NcclRow& row) { return row.bytes == 0; });  // Less than an element for each rank.
    Measurement result{.probe = probes::nccl_collectives.name, .metric = "time"};
    if (!run.rows.empty()) {
        const std::string operation = infer_operation(output, run);
        name_collective(result, "nccl", operation);
        if (run.ranks > 0) result.details["ranks"] = run.ranks;
        if (!run.hosts.empty())
            result.details.insert({{"hosts", std::ssize(run.hosts)}, {ran_on, hosts_name(run.hosts)}});
        const NcclRow& fastest = *std::ranges::max_element(run.rows, {}, &NcclRow::algorithm);
        const double factor =
            run.ranks > 0 ? bus_factor(operation, run.ranks) : fastest.bus / fastest.algorithm;
        for (const NcclRow& row : run.rows) add_nccl_row(output, run, row, result, factor);
    }
    if (ran_on_one_host(output, run))
        output.add_missing(
            result, Outcome::failed, Cause::misconfigured,
            fmt::format("it ran on {} alone, and not on {} hosts, as when nccl-tests is built without MPI=1",
                        *run.hosts.begin(), output.hints().hosts.value_or(0)));
    if (run.footer && !contains(*run.footer, "OK")) {
        output.add_missing(result, Outcome::failed, Cause::wrong_result, *run.footer);
    } else if (run.failure || ((run.has_preamble || !run.hosts.empty()) && !run.footer)) {
        output.add_missing(result, Outcome::crashed, Cause::internal,
                           run.failure.value_or("the output stops before the test's end"));
    }
    run = {};
}

Words nccl_columns(const ToolOutput& output, std::size_t line) {
    Words columns =
        output.columns(line, output.lines()[line].substr(1),
                       {"size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "error"});
    const std::string units =
        line + 1 < output.lines().size() ? join(words_of(output.lines()[line + 1]), "") : "";
    if (units != "#(B)(elements)(us)(GB/s)(GB/s)(us)(GB/s)(GB/s)" || columns.size() < 11 ||
        columns[columns.size() - 8] != "time" ||
        !std::equal(columns.end() - 8, columns.end() - 4, columns.end() - 4))
        output.refuse(line, "the columns or their units have an unknown layout");
    for (auto column = columns.end() - 4; column != columns.end(); ++column) column->insert(0, "in-place ");
    return columns;
}

// With NCCL_DEBUG set, a line such as "host:7100:7100 [0] NCCL INFO ..." can start in the middle of a row,
// whose rest follows later. Returns the text before the message.
std::string before_log_message(const std::string& line, const NcclRun& run) {
    std::string head = line.substr(0, line.rfind(" [", line.find("] NCCL ")));
    const std::size_t word = head.find_last_of(" \t") + 1;
    head.erase(std::min(head.find(':', word), head.size()));
    std::size_t host = 0;
    for (const std::string& name : run.hosts) host = head.ends_with(name) ? std::max(host, name.size()) : host;
    head.erase(host > 0 ? head.size() - host
                        : std::min(head.find_first_not_of("-0123456789.", word), head.size()));
    return trim(head.substr(0, head.find('[')));
}

NcclRow nccl_row(const ToolOutput& output, std::size_t line, const std::string& text, const NcclRun& run) {
    Words columns = run.columns;
    // Old releases leave redop blank where nothing is reduced.
    const Words words = words_of(text);
    if (words.size() + 1 == columns.size() && parse_number<double>(words[3])) std::erase(columns, "redop");
    auto cells = output.row(line, words, columns);
    const auto number = [&](const char* column) { return output.number(line, cells[column]); };
    const std::string check = run.has("#wrong") ? "#wrong" : "error";
    return {.bytes = output.whole(line, cells["size"]),
            .type = cells["type"],
            .reduction = cells["redop"],
            .root = run.has("root") ? output.whole(line, cells["root"]) : -1,
            .seconds = number("time") / 1e6,
            .algorithm = number("algbw") * 1e9,
            .bus = number("busbw") * 1e9,
            .in_place_seconds = number("in-place time") / 1e6,
            .in_place_bus = number("in-place busbw") * 1e9,
            .wrong = cells[check],
            .in_place_wrong = cells["in-place " + check]};
}

void read_nccl_row(const ToolOutput& output, std::size_t i, const std::string& line, NcclRun& run) {
    constexpr std::size_t most_rows = 100'000;
    const bool is_broken = contains(line, "] NCCL ");
    const std::string part = is_broken ? before_log_message(line, run) : line;
    const bool goes_on =
        !run.open_row.empty() && parse_number<double>(part.substr(0, part.find_first_of(" \t")));
    if (!goes_on && !starts_with_count(part)) return;
    run.open_row += " " + part;
    if (is_broken && words_of(run.open_row).size() < run.columns.size()) return;
    if (run.rows.size() == most_rows) output.refuse(i, fmt::format("the table has over {} rows", most_rows));
    run.rows.push_back(nccl_row(output, i, std::exchange(run.open_row, {}), run));
}

}  // namespace

void import_nccl(ToolOutput& output) {
    NcclRun run;
    const auto start_next_run = [&] {
        if (!run.columns.empty() || run.has_preamble) finish_nccl_run(output, run);
    };
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        const bool is_remark = line.starts_with('#');
        if (line.starts_with("# Collective test starting")) {
            start_next_run();
            run.program = word_after(line, "starting");
        } else if (line.starts_with("# nThread")) {
            start_next_run();
            run.has_preamble = true;
            run.check_off = word_after(line, "validation") == "0";
        } else if (is_remark && contains(line, " Rank ") && contains(line, " Pid ")) {
            if (!run.columns.empty()) start_next_run();
            if (contains(line, " Group ") && word_after(line, " Group ") != "0")
                output.refuse(i, "a run that is split into groups has an unknown layout");
            run.ranks = std::max(
                run.ranks, std::min<std::int64_t>(output.whole(i, word_after(line, " Rank ")), 1 << 24) + 1);
            run.hosts.insert(word_after(line, " on "));
        } else if (is_remark && contains(line, "algbw")) {
            if (!run.columns.empty()) start_next_run();
            run.header_line = i;
            run.columns = nccl_columns(output, i);
        } else if (line.starts_with("# Out of bounds values")) {
            run.footer = line.substr(2);
        } else if (contains(line, "Test NCCL failure") || contains(line, "Test CUDA failure") ||
                   contains(line, "Test timeout")) {
            run.failure = run.failure.value_or(line);
        } else if (!run.columns.empty() && !run.footer && !run.failure && !is_remark) {
            read_nccl_row(output, i, line, run);
        }
    }
    start_next_run();
}

}  // namespace assay::report
