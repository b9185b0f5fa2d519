#include "report/render/decision/formula_sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/base/text.h"

namespace assay::report {
namespace {

Formula infix(const Formula& one, char sign, const Formula& other, double value) {
    const auto operand = [](const Formula& part, std::string_view looser) {
        int depth = 0;
        for (const char letter : part.text) {
            depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
            if (depth == 0 && contains(looser, {&letter, 1})) return "(" + part.text + ")";
        }
        return part.text;
    };
    const bool multiplies = sign == '*' || sign == '/';
    return {operand(one, multiplies ? "+-" : "") + sign +
                operand(other, sign == '/'   ? "+-*/"
                               : sign == '+' ? ""
                                             : "+-"),
            value};
}

}  // namespace

Formula::Formula(double constant) : text(fmt::format("{}", constant)), value(constant) {}

Formula operator+(const Formula& one, const Formula& other) {
    return infix(one, '+', other, one.value + other.value);
}
Formula operator-(const Formula& one, const Formula& other) {
    return infix(one, '-', other, one.value - other.value);
}
Formula operator*(const Formula& one, const Formula& other) {
    return infix(one, '*', other, one.value * other.value);
}
Formula operator/(const Formula& one, const Formula& other) {
    return infix(one, '/', other, one.value / other.value);
}

Formula formula_max(const Formula& one, const Formula& other) {
    return {fmt::format("MAX({},{})", one.text, other.text), std::max(one.value, other.value)};
}

Formula formula_power(const Formula& base, const Formula& exponent) {
    return {fmt::format("POWER({},{})", base.text, exponent.text), std::pow(base.value, exponent.value)};
}

Formula formula_sum(const std::vector<Formula>& terms) {
    if (terms.empty()) return {};
    Formula sum = terms.front();
    for (std::size_t i = 1; i < terms.size(); ++i) sum = sum + terms[i];
    return sum;
}

// The factor keeps rounding in the last digit from buying another node.
Formula formula_blocks(const Formula& nodes, const Formula& block) {
    const Formula blocks = nodes / block * (1 - 1e-9);
    return block * Formula(fmt::format("ROUNDUP({},0)", blocks.text), std::ceil(blocks.value));
}

Formula formula_if_any(const Formula& test, const Formula& then) {
    return {fmt::format("IF({}>0,{},0)", test.text, then.text), test.value > 0 ? then.value : 0};
}

FormulaSheet::FormulaSheet(lxw_workbook* book, std::string name, const std::vector<std::string>& header)
    : name_(std::move(name)),
      sheet_(workbook_add_worksheet(book, name_.c_str())),
      input_(workbook_add_format(book)),
      money_(workbook_add_format(book)) {
    format_set_font_color(input_, LXW_COLOR_BLUE);
    format_set_num_format(money_, "#,##0.00");
    lxw_format* heading = workbook_add_format(book);
    format_set_bold(heading);
    format_set_text_wrap(heading);
    for (const std::string& title : header)
        worksheet_write_string(sheet_, 0, column_++, title.c_str(), heading);
    worksheet_set_column(sheet_, 0, 1, 28, nullptr);
    worksheet_set_column(sheet_, 2, std::max<lxw_col_t>(column_, 2), 16, nullptr);
    worksheet_freeze_panes(sheet_, 1, 0);
}

FormulaSheet& FormulaSheet::next_row() {
    ++row_;
    column_ = 0;
    return *this;
}

FormulaSheet& FormulaSheet::label(const std::string& text) {
    constexpr std::size_t longest_cell = 32767;
    worksheet_write_string(sheet_, row_, column_++, shorten(printable(text), longest_cell).c_str(), nullptr);
    return *this;
}

// A link that a workbook cannot hold, as it is too long or there are too many, leaves only the text.
void FormulaSheet::link(const std::string& text, const std::string& path) {
    worksheet_write_url(sheet_, row_, column_, ("external:" + printable(path)).c_str(), nullptr);
    label(text);
}

Formula FormulaSheet::advance(double value) {
    std::array<char, LXW_MAX_CELL_NAME_LENGTH> cell{};
    lxw_rowcol_to_cell(cell.data(), row_, column_++);
    return {fmt::format("{}!{}", name_, cell.data()), value};
}

Formula FormulaSheet::input(double value) {
    worksheet_write_number(sheet_, row_, column_, value, input_);
    return advance(value);
}

Formula FormulaSheet::number(double value) {
    worksheet_write_number(sheet_, row_, column_, value, nullptr);
    return advance(value);
}

Formula FormulaSheet::write(const Formula& formula, lxw_format* format) {
    const std::string text = "=" + replace_all(formula.text, name_ + "!", "");
    worksheet_write_formula_num(sheet_, row_, column_, text.c_str(), format, formula.value);
    return advance(formula.value);
}

Formula FormulaSheet::formula(const Formula& formula) { return write(formula, nullptr); }
Formula FormulaSheet::money(const Formula& formula) { return write(formula, money_); }

}  // namespace assay::report
