// HPL's results, alone or within hpcc's.
#include "report/catalog/probes.h"
#include "report/import/output.h"

namespace assay::report {
namespace {

bool is_hpl_result(const std::string& line) {
    return line.size() > 2 && line[0] == 'W' && contains("RC", line.substr(1, 1)) && !line.starts_with("WRITE");
}

void read_hpl_result(ToolOutput& output, std::size_t line, const Words& columns) {
    const Lines& lines = output.lines();
    const Words words = words_of(lines[line].substr(0, lines[line].find('(')));
    if (words.size() != columns.size()) output.refuse(line, "the row does not match its header");
    const auto cell = [&](const char* column) {
        const auto found = std::ranges::find(columns, column);
        if (found == columns.end()) output.refuse(line, fmt::format("the header has no column {}", column));
        return words[found - columns.begin()];
    };
    const auto side = [&](const char* column) {
        return std::min<std::int64_t>(output.whole(line, cell(column)), 1 << 24);
    };
    const Measurement result{.probe = probes::job_lu.name,
                             .metric = "fp64",
                             .unit = Unit::flops,
                             .headline = true,
                             .details = {{"order", output.whole(line, cell("N"))},
                                         {"block", side("NB")},
                                         {"grid", cell("P") + "x" + cell("Q")},
                                         {"ranks", side("P") * side("Q")},
                                         {"variant", cell("T/V")}}};
    bool passed = false;
    for (std::size_t i = line + 1; i < lines.size() && !is_hpl_result(lines[i]) && !lines[i].starts_with("===");
         ++i) {
        if (!lines[i].starts_with("||Ax-b||")) continue;
        if (lines[i].ends_with("FAILED"))
            return output.add_missing(result, Outcome::failed, Cause::wrong_result,
                                      join(words_of(lines[i]), " "));
        passed = passed || lines[i].ends_with("PASSED");
    }
    output.add(result, output.number(line, cell("Gflops")) * 1e9, passed);
}

}  // namespace

void import_hpl(ToolOutput& output) {
    Words columns;
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        if (line.starts_with("T/V") && !contains(line, ":")) {
            // NVIDIA's build adds "(per GPU)".
            columns = output.columns(i, line.substr(0, line.find('(')),
                                     {"T/V", "N", "NB", "P", "Q", "Time", "Gflops"});
        } else if (!columns.empty() && is_hpl_result(line)) {
            read_hpl_result(output, i, columns);
        } else if (line.starts_with("End of Tests")) {
            columns.clear();
        }
    }
    // An excerpt of result lines has no banner, and is taken as it is.
    if (output.mentions("HPLinpack") && !output.mentions("End of Tests")) {
        output.add_missing({.probe = probes::job_lu.name, .metric = "fp64", .unit = Unit::flops},
                           Outcome::crashed, Cause::internal, "the output stops before the test's end");
    }
}

}  // namespace assay::report
