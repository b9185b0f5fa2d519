#include "suite/cli/page_flags.h"

#include <fcntl.h>

namespace assay::suite {
namespace {

std::string one_of(const char* flag, const std::string& given, const std::vector<std::string>& known) {
    if (std::ranges::count(known, lower(given)) == 0)
        throw InputError("{}: '{}' is not known. {}", flag, given, suggest(given, known));
    return lower(given);
}

}  // namespace

void OutputFlags::add_to(CLI::App& command) {
    add_valued(command, "--format", format, "NAME",
               has_workbook ? "text (the default), markdown, csv, json, html or xlsx"
                            : "text (the default), markdown, csv, json or html");
    add_valued(command, "--out", file, "FILE", "Write to this new file; its extension selects the format");
}

std::string OutputFlags::chosen(bool json) const {
    std::string name = format.empty() && json ? "json" : format;
    if (name.empty()) name = fs::path(file).extension().string().erase(0, 1);
    if (name.empty() || lower(name) == "txt") name = "text";
    std::vector<std::string> known{"text", "markdown", "csv", "json", "html"};
    if (has_workbook) known.emplace_back("xlsx");
    name = one_of("--format", lower(name) == "md" ? "markdown" : name, known);
    if (json && name != "json") throw InputError("--json and --format {} disagree. Keep one.", name);
    return name;
}

void OutputFlags::write(bool as_json, const Page& page, const Data& write_json, const Data& write_csv,
                        const Data& write_workbook) const {
    const std::string name = chosen(as_json);
    const Descriptor out = file.empty() ? Descriptor() : open_file(file, O_WRONLY | O_CREAT | O_EXCL);
    if (!file.empty() && !out)
        throw InputError("{}: cannot create it: {}. Name a new file in a folder that you may write to.", file,
                         last_error().message());
    const TextSink sink = [&](const std::string& text) {
        if (!out) return print(text);
        if (const auto error = write_all(out.get(), text)) {
            fs::remove(file);
            throw InputError("{}: cannot write it: {}. Free some space, or name another place.", file,
                             error.message());
        }
    };
    if (name == "text") sink(page_text(page));
    if (name == "markdown") sink(page_markdown(page));
    if (name == "html") sink(page_html(page));
    if (name == "json") write_json(sink);
    if (name == "xlsx") write_workbook(sink);
    if (name != "csv") return;
    write_csv(sink);
    // A CSV file has no room for notes, which may say that the results need care to interpret.
    for (const std::string& note : page.sections.back().lines) warn(note);
}

void SheetFlags::add_to(CLI::App& command, const std::string& column_flag) {
    add_valued(command, "--prices", prices, "FILE", "A price sheet, in CSV, TOML or .xlsx");
    add_valued(command, "--price-mode", mode, "NAME", "The sheet's mode to use, such as spot or committed-1y")
        ->needs("--prices");
    add_valued(command, column_flag, price_columns, "OURS=THEIRS",
               "The sheet's own name for a column; ignore=NAME ignores a column")
        ->needs("--prices");
    add_valued(command, "--stored-gb", storage, "GB",
               "The data that a node stores, for the sheet's storage price")
        ->needs("--prices");
    add_valued(command, "--egress-gb", egress, "GB",
               "The data that a node sends in a month, for the sheet's egress price")
        ->needs("--prices");
    add_valued(command, "--currency", currency, "CODE",
               "The currency of the result, and of prices that do not name one");
    add_valued(command, "--exchange", exchange, "CODE=RATE", "What one unit of another currency is worth");
    add_valued(command, "--decimal", decimal, "point|comma", "The decimal mark, if a file is ambiguous");
    add_valued(command, "--dates", dates, "dmy|mdy", "The order of day and month, if a file is ambiguous");
}

SheetOptions SheetFlags::options(const std::vector<std::string>& columns) const {
    SheetOptions options;
    if (!decimal.empty()) at_place("--decimal", [&] { options.set_decimal(decimal); });
    if (!dates.empty()) at_place("--dates", [&] { options.set_dates(dates); });
    for (const std::string& column : columns) options.add_column(column);
    return options;
}

std::optional<PriceSheet> SheetFlags::price_sheet(const Exchange& money) const {
    if (prices.empty()) return std::nullopt;
    return read_price_sheet(prices, options(price_columns), money.asked_for());
}

Offering SheetFlags::usage() const {
    Offering offering;
    if (!storage.empty()) offering.stored_gb = at_place("--stored-gb", [&] { return read_number(storage); });
    if (!egress.empty()) offering.egress_gb = at_place("--egress-gb", [&] { return read_number(egress); });
    return offering;
}

}  // namespace assay::suite
