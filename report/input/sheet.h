#pragma once

#include <deque>
#include <functional>

#include "report/base/error.h"
#include "report/input/dates.h"
#include "report/input/numbers.h"
#include "report/input/text_file.h"

namespace assay::report {

using Cells = std::vector<std::string>;

// The user's instructions for reading a file whose layout is ambiguous.
struct SheetOptions {
    std::map<std::string, std::string> columns;  // From the name that we know to the name in the file.
    std::vector<std::string> ignored;            // Columns that change nothing.
    std::optional<Decimal> decimal;
    DateOrder dates = DateOrder::unknown;

    // These take the values of --column, --decimal and --dates, and throw InputError.
    void add_column(const std::string& pair);
    void set_decimal(const std::string& mark);
    void set_dates(const std::string& order);
};

// The user said that the column changes nothing, or gave its name to another.
inline bool is_ignored(const std::string& column) { return column.starts_with("(ignored) "); }

struct Row {
    Cells cells;
    std::size_t line = 0;
};

// "Instance Type", "instance_type" and "InstanceType" all give "instancetype".
std::string squeezed(std::string_view name);
// The first of `names`, which are squeezed and separated by spaces, that is in the header.
std::optional<std::size_t> find_column(const Cells& header, std::string_view names);
// Cuts one record at `delimiter`. False if a quotation is still open at its end.
bool split_cells(std::string_view record, std::string_view delimiter, Cells& cells);

// Runs `read`, and puts `place` before the message of any InputError.
template <class Read>
auto at_place(const std::string& place, const Read& read) {
    try {
        return read();
    } catch (const InputError& error) {
        throw InputError("{}: {}", place, error.what());
    }
}

// A table as spreadsheets and sacct write it, a row at a time. Title rows, blank rows, comments, totals and
// repeated headers are skipped. Throws InputError.
class Sheet {
public:
    // The header is the first line that `is_header` accepts. `wanted` tells the user what it should hold.
    Sheet(TextFile& file, SheetOptions options, const std::function<bool(const Cells&)>& is_header,
          std::string_view wanted);

    // With the user's own names replaced by ours.
    const Cells& header() const { return header_; }
    bool is_piped() const { return delimiter_.starts_with('|'); }
    bool has_commas() const { return delimiter_ == ","; }
    // A row has a cell for each column.
    bool next(Row& row);
    std::string place(const Row& row) const { return fmt::format("{}:{}", file_.name(), row.line); }

    // The titles, comments and footnotes that were skipped so far, each in one cell.
    const std::vector<Row>& remarks() const { return remarks_; }

    // How the first rows write numbers and dates in these columns.
    Decimal decimal_in(const std::vector<std::size_t>& columns) const;
    DateOrder order_in(const std::vector<std::size_t>& columns) const;

private:
    bool try_header(const std::string& line, const std::function<bool(const Cells&)>& is_header);
    void add_remark(const std::string& text);
    bool read_record(Row& row);
    bool read_row(Row& row);

    TextFile& file_;
    SheetOptions options_;
    std::string delimiter_, header_line_, record_, line_;
    Cells header_;
    std::deque<Row> ahead_;
    std::vector<Row> remarks_;
};

}  // namespace assay::report
