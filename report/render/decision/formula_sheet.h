#pragma once

#include <xlsxwriter.h>

#include <string>
#include <vector>

// Sheets of a workbook, written a row at a time.
namespace assay::report {

// A part of a formula, with its result. The file stores both, because previews and some spreadsheets show the
// stored result until a cell is changed.
struct Formula {
    std::string text;
    double value = 0;

    Formula(double constant = 0);
    Formula(std::string written, double result) : text(std::move(written)), value(result) {}
};

Formula operator+(const Formula& one, const Formula& other);
Formula operator-(const Formula& one, const Formula& other);
Formula operator*(const Formula& one, const Formula& other);
Formula operator/(const Formula& one, const Formula& other);
Formula formula_max(const Formula& one, const Formula& other);
Formula formula_power(const Formula& base, const Formula& exponent);
Formula formula_sum(const std::vector<Formula>& terms);
// Rounded up to a multiple of `block`.
Formula formula_blocks(const Formula& nodes, const Formula& block);
// `then` if `test` is above zero, or else zero.
Formula formula_if_any(const Formula& test, const Formula& then);

// Each method fills the next cell of the row, and those for numbers return a reference to it.
class FormulaSheet {
public:
    FormulaSheet(lxw_workbook* book, std::string name, const std::vector<std::string>& header);

    FormulaSheet& next_row();
    // It stays text, whatever it starts with.
    FormulaSheet& label(const std::string& text);
    void link(const std::string& text, const std::string& path);
    // A number that the reader may change. It is shown in blue.
    Formula input(double value);
    Formula number(double value);
    Formula formula(const Formula& formula);
    Formula money(const Formula& formula);

private:
    Formula advance(double value);
    Formula write(const Formula& formula, lxw_format* format);

    std::string name_;
    lxw_worksheet* sheet_;
    lxw_format *input_, *money_;
    lxw_row_t row_ = 0;
    lxw_col_t column_ = 0;
};

}  // namespace assay::report
