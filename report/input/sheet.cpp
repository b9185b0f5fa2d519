#include "report/input/sheet.h"

#include <algorithm>
#include <set>

#include "report/base/text.h"

namespace assay::report {
namespace {

constexpr std::size_t most_title_lines = 50;
constexpr std::size_t rows_for_evidence = 5000;
constexpr std::size_t cells_for_evidence = 1'000'000;
constexpr int most_lines_in_a_row = 1000;
constexpr std::size_t most_columns = 16384;  // As many as a spreadsheet has.
constexpr std::size_t longest_header = 16 * most_columns;

std::string_view without_padding(std::string_view cell) {
    for (const std::string_view space : {" ", "\t", "\u00A0", " "}) {
        while (cell.starts_with(space)) cell.remove_prefix(space.size());
        while (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
    return cell;
}

// Moves `record` past the closing quote. False if there is none.
bool take_quoted(std::string_view& record, std::string& cell) {
    for (record.remove_prefix(1);; record.remove_prefix(1)) {
        const auto quote = record.find('"');
        if (quote == std::string_view::npos) return false;
        cell += record.substr(0, quote);
        record.remove_prefix(quote + 1);
        if (!record.starts_with('"')) break;
        cell += '"';
    }
    cell = trim(cell);
    return true;
}

// "#17" may be a job's id, and "#REF!" a spreadsheet error.
bool is_comment(const std::string& line, const std::string& delimiter) {
    return line.starts_with("# ") || line.starts_with("```") ||
           (line.starts_with('#') && !contains(line, delimiter));
}

bool is_total(const Cells& cells) {
    const auto first = std::ranges::find_if(cells, [](const std::string& cell) { return !cell.empty(); });
    if (first == cells.end() || first->size() > 12) return false;
    // A row with a date and a time of day is a job's, whatever its name.
    if (std::any_of(first + 1, cells.end(),
                    [](const std::string& cell) { return contains(cell, ":") && cell.find(':') > 8; }))
        return false;
    const std::string word = squeezed(*first);
    return word == "total" || word == "totals" || word == "grandtotal" || word == "sum";
}

template <class Style>
std::optional<Style> style_in(const std::deque<Row>& rows, const std::vector<std::size_t>& columns,
                              std::optional<Style> (*shown)(std::string_view)) {
    std::set<Style> seen;
    for (const Row& row : rows) {
        for (const std::size_t column : columns) {
            if (const auto style = shown(row.cells[column])) seen.insert(*style);
        }
    }
    if (seen.empty()) return std::nullopt;
    return seen.size() == 1 ? *seen.begin() : Style::unknown;
}

std::string choice_among(const std::string& given, const std::vector<std::string>& known) {
    if (std::ranges::count(known, lower(given)) == 0)
        throw InputError("'{}' is not known. {}", given, suggest(given, known));
    return lower(given);
}

}  // namespace

void SheetOptions::add_column(const std::string& pair) {
    const auto equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size())
        throw InputError(
            "'{}' does not name a column. Write Assay's name for it, '=' and its name in the file, as in "
            "gpus=num_cards.",
            pair);
    const std::string ours = trim(pair.substr(0, equals));
    (lower(ours) == "ignore" ? ignored.emplace_back() : columns[ours]) = trim(pair.substr(equals + 1));
}

void SheetOptions::set_decimal(const std::string& mark) {
    decimal = choice_among(mark, {"point", "comma"}) == "point" ? Decimal::point : Decimal::comma;
}

void SheetOptions::set_dates(const std::string& order) {
    dates = choice_among(order, {"dmy", "mdy"}) == "dmy" ? DateOrder::day_first : DateOrder::month_first;
}

std::string squeezed(std::string_view name) {
    constexpr std::string_view marks = " \t\n_-./#*:()[]";
    std::string word = lower(name);
    std::erase_if(word,
                  [&](char letter) { return letter < 'a' && marks.find(letter) != std::string_view::npos; });
    return word;
}

std::optional<std::size_t> find_column(const Cells& header, std::string_view names) {
    Cells titles(header.size());
    std::ranges::transform(header, titles.begin(), squeezed);
    for (const std::string& name : split(names, " ")) {
        if (const auto found = std::ranges::find(titles, name); found != titles.end())
            return found - titles.begin();
    }
    return std::nullopt;
}

bool split_cells(std::string_view record, std::string_view delimiter, Cells& cells) {
    const bool quotes = !delimiter.starts_with('|');  // sacct quotes nothing.
    for (std::size_t count = 1;; ++count) {
        if (count > most_columns)
            throw InputError("the row has more than {} cells. Fix or remove it.", most_columns);
        if (cells.size() < count) cells.emplace_back();
        std::string& cell = cells[count - 1];
        cell.clear();
        while (record.starts_with(' ')) record.remove_prefix(1);
        if (quotes && record.starts_with('"') && !take_quoted(record, cell)) return false;
        const auto end = record.find(delimiter);
        if (end != 0) cell += without_padding(record.substr(0, end));
        if (!quotes && cell.size() > 1 && cell.front() == '"' && cell.back() == '"')
            cell = cell.substr(1, cell.size() - 2);
        if (end == std::string_view::npos) {
            cells.resize(count);
            return true;
        }
        record.remove_prefix(end + delimiter.size());
    }
}

Sheet::Sheet(TextFile& file, SheetOptions options, const std::function<bool(const Cells&)>& is_header,
             std::string_view wanted)
    : file_(file), options_(std::move(options)) {
    std::string first;
    while (header_.empty() && file_.lines_read() < most_title_lines && file_.next_line(line_)) {
        if (first.empty()) first = trim(line_);
        if (line_.size() <= longest_header && try_header(line_, is_header)) {
            header_line_ = line_;
        } else {
            add_remark(line_);
        }
    }
    if (first.empty()) throw InputError("{}: is empty. It needs {}.", file_.name(), wanted);
    if (header_.empty()) {
        throw InputError(
            "{}: no line is a header with {}. Add one; commands that have --column also take your own names. "
            "The file starts '{}'.",
            file_.name(), wanted, shorten(first, 160));
    }
    for (const auto& [ours, theirs] : options_.columns) {
        if (!find_column(header_, squeezed(ours)))
            throw InputError("{}: there is no column '{}'. {}", file_.name(), theirs, suggest(theirs, header_));
    }
    const std::size_t rows = std::min(rows_for_evidence, cells_for_evidence / header_.size());
    for (Row row; ahead_.size() < rows && read_row(row);) ahead_.push_back(row);
}

namespace {

std::string our_name_for(const std::string& column, const SheetOptions& options) {
    const auto is_it = [&](const std::string& name) { return squeezed(name) == squeezed(column); };
    bool ignored = std::ranges::any_of(options.ignored, is_it);
    for (const auto& [ours, theirs] : options.columns) {
        if (is_it(theirs)) return ours;
        ignored = ignored || is_it(ours);
    }
    return ignored ? "(ignored) " + column : column;
}

}  // namespace

// Of the delimiters that give a header, the one that gives most columns is taken.
bool Sheet::try_header(const std::string& line, const std::function<bool(const Cells&)>& is_header) {
    for (const char* delimiter : {";", ",", "\t", "|#", "|"}) {
        Cells cells;
        if (static_cast<std::size_t>(std::ranges::count(line, *delimiter)) >= most_columns) continue;
        if (!split_cells(line, delimiter, cells) || cells.size() <= header_.size()) continue;
        for (std::string& cell : cells) cell = our_name_for(cell, options_);
        if (!is_header(cells)) continue;
        header_ = cells;
        delimiter_ = delimiter;
    }
    // A title such as "GPUs" is not a header if the next line has more columns.
    const std::string_view next =
        file_.ahead().substr(0, file_.ahead().find('\n', file_.ahead().find_first_not_of('\n')));
    if (header_.size() == 1 && next.find_first_of(",;\t") != std::string_view::npos &&
        lower(next).find_first_of("abcdfghijklmnopqrstuvwxyz") != std::string::npos)
        header_.clear();
    return !header_.empty();
}

void Sheet::add_remark(const std::string& text) {
    constexpr std::size_t most = 1000;
    if (remarks_.size() < most) remarks_.push_back({{text.substr(0, most)}, file_.lines_read()});
}

// A cell can hold line breaks: in quotes in a CSV file, and bare in sacct's output.
bool Sheet::read_record(Row& row) {
    do {
        if (!file_.next_line(record_)) return false;
        if (is_comment(record_, delimiter_)) add_remark(record_);
    } while (is_comment(record_, delimiter_) || record_ == header_line_ ||
             (is_piped() && !contains(record_, delimiter_)));
    row.line = file_.lines_read();
    const auto is_whole = [&] {
        try {
            return split_cells(record_, delimiter_, row.cells) &&
                   (!is_piped() || row.cells.size() >= header_.size());
        } catch (const InputError& error) {
            throw InputError("{}: {}", place(row), error.what());
        }
    };
    for (int lines = 1; !is_whole(); ++lines) {
        if (lines == most_lines_in_a_row || !file_.next_line(line_)) {
            throw InputError("{}: the row is cut short, or a quotation is not closed. Fix or remove it.",
                             place(row));
        }
        record_ += "\n" + line_;
    }
    return true;
}

bool Sheet::read_row(Row& row) {
    const auto is_empty = [](const std::string& cell) { return cell.empty(); };
    do {
        if (!read_record(row)) return false;
    } while (std::ranges::all_of(row.cells, is_empty) || (!is_piped() && is_total(row.cells)));
    const std::size_t columns = header_.size();
    if (row.cells.size() > columns &&
        (is_piped() || !std::all_of(row.cells.begin() + columns, row.cells.end(), is_empty))) {
        throw InputError(
            "{}: the row has {} cells, and the header {}. {}", place(row), row.cells.size(), columns,
            is_piped() ? "Export with --delimiter='|#', or without the fields that hold free text."
                       : "Put quotes around a cell that contains the delimiter, such as a decimal comma.");
    }
    if (columns > 1 && std::all_of(row.cells.begin() + 1, row.cells.end(), is_empty)) add_remark(row.cells[0]);
    row.cells.resize(columns);
    return true;
}

bool Sheet::next(Row& row) {
    if (ahead_.empty()) return read_row(row);
    row = std::move(ahead_.front());
    ahead_.pop_front();
    return true;
}

Decimal Sheet::decimal_in(const std::vector<std::size_t>& columns) const {
    if (options_.decimal) return *options_.decimal;
    return style_in(ahead_, columns, decimal_shown).value_or(Decimal::unknown);
}

DateOrder Sheet::order_in(const std::vector<std::size_t>& columns) const {
    if (options_.dates != DateOrder::unknown) return options_.dates;
    return style_in(ahead_, columns, order_shown).value_or(DateOrder::unknown);
}

}  // namespace assay::report
