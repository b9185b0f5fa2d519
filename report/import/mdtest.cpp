// mdtest's summary of rates.
#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

void read_mdtest_row(ToolOutput& output, std::size_t line, const Words& columns, const Scalars& details,
                     const std::string& command) {
    const Words words = split(output.lines()[line], " \t:");
    if (words.size() != columns.size() + 1) output.refuse(line, "the row does not match its header");
    const auto column = std::ranges::find(columns, "Mean") - columns.begin();
    const std::string name = lower(words[0] + "-" + words[1]);
    static const std::map<std::string, std::string> ours{
        {"file-creation", "create"}, {"file-stat", "stat"}, {"file-removal", "remove"}};
    Measurement result{.probe = probes::fs_metadata.name,
                       .metric = ours.contains(name) ? ours.at(name) : name,
                       .unit = Unit::ops_per_second,
                       .headline = ours.contains(name),
                       .details = details};
    // Our own files are empty.
    if (name == "file-creation" || name == "file-read") {
        const std::string size = word_after(join(split(command, "'"), ""), name == "file-read" ? " -e" : " -w");
        if (!size.empty() && size != "0")
            result.params["bytes"] =
                parse_number<std::int64_t>(size) ? Scalar(output.whole(line, size)) : Scalar(size);
    }
    const double rate = output.number(line, words.at(column + 1));
    if (rate == 0)
        return output.add_missing(result, Outcome::skipped, Cause::not_applicable,
                                  "mdtest did not run this phase");
    output.add(result, rate);
}

}  // namespace

void import_mdtest(ToolOutput& output) {
    const Lines& lines = output.lines();
    Scalars details;
    std::string command;
    for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
        if (contains(lines[i], "was launched with"))
            details["ranks"] = output.whole(i, word_after(lines[i], "launched with"));
        if (lines[i].starts_with("Command line used")) command = lines[i] + " ";
        if (!lines[i].starts_with("SUMMARY") || !contains(lines[i], "iterations") ||
            lines[i].starts_with("SUMMARY time"))
            continue;
        if (!lines[i].starts_with("SUMMARY rate") && contains(command, " -t "))
            output.refuse(i, "with -t, this summary may hold times or rates");
        const Words columns =
            output.columns(i + 1, lines[i + 1], {"Operation", "Max", "Min", "Mean", "Std Dev"});
        if (columns.empty() || columns[0] != "Operation" || std::ranges::count(columns, "Mean") != 1)
            output.refuse(i + 1, "the header has an unknown layout");
        const auto is_row = [](const std::string& line) {
            return line.starts_with("File ") || line.starts_with("Directory ") || line.starts_with("Tree ");
        };
        for (std::size_t row = i + 3; row < lines.size() && is_row(lines[row]); ++row)
            read_mdtest_row(output, row, columns, details, command);
    }
}

}  // namespace assay::report
