#include "report/cost/price_rows.h"

#include <span>

#include "report/base/text.h"
#include "report/cost/exchange.h"

namespace assay::report {
namespace {

using Holds = PriceColumn::Kind;

PriceBasis basis_in(const std::string& words) {
    if (const auto basis = price_basis(words)) return *basis;
    throw InputError(
        "'{}' is not understood. A price is per node, gpu, core, socket, GB or TB; for an hour, month or "
        "year, or upfront; on-demand, spot, committed, bare-metal or owned; of compute, storage, egress, "
        "licence or staff.",
        shorten(words, 60));
}

std::string* name_filled_by(Holds kind, MachineNames& names) {
    switch (kind) {
        case Holds::provider: return &names.provider;
        case Holds::instance: return &names.instance;
        case Holds::region: return &names.region;
        case Holds::zone: return &names.zone;
        case Holds::accelerator: return &names.accelerator;
        default: return nullptr;
    }
}

bool means_any(const std::string& cell) { return cell == "*" || lower(cell) == "any" || lower(cell) == "all"; }

// A price column that an upfront payment could belong to.
bool holds_recurring_price(const PriceColumn& column) {
    const PriceBasis& basis = column.basis;
    return column.kind == Holds::price && !basis.once && !basis.item && basis.mode != "on-demand" &&
           basis.mode != "spot";
}

// Azure's list gives the price of a reservation's whole term, under the unit "1 Hour".
bool is_azure_reservation(const PriceEntry& entry, const Cells& cells) {
    return lower(entry.names.provider) == "azure" && std::ranges::count(cells, "Reservation") > 0 &&
           std::ranges::count(cells, "1 Hour") > 0;
}

}  // namespace

void PriceRowReader::add(const Cells& header, const Cells& cells, const std::string& place) {
    at_place(place, [&] {
        if (header != header_) learn(header);
        add_row(cells, place);
    });
}

void PriceRowReader::add_row(const Cells& cells, const std::string& place) {
    PriceEntry shared{.source = fs::path(sheet_.file).filename(), .place = place};
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (columns_[i].kind == Holds::system && contains(lower(cells[i]), "windows")) return;
        if (!is_blank(cells[i])) set(shared, columns_[i], cells[i]);
        if (holds_recurring_price(columns_[i]) && gives_no_price(cells[i])) shared.lacks_recurring_price = true;
    }
    if (is_azure_reservation(shared, cells)) {
        shared.basis.hours.reset();
        shared.basis.once = true;
    }
    const bool has_types = std::ranges::count(columns_, Holds::instance, &PriceColumn::kind) > 0;
    if (!has_types && shared.item() == Item::compute && shared.names.accelerator.empty())
        shared.names.instance = shared.name;
    check_against_row_above(shared, cells);
    const bool is_named = has_types || !(shared.names.instance + shared.names.accelerator).empty();
    for (std::size_t i = 0; i < cells.size() && shared.doubt.empty(); ++i) {
        if (!columns_[i].is_understood()) shared.doubt = doubt_about(columns_[i], cells[i], is_named);
    }
    const std::size_t first = sheet_.entries.size();
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (columns_[i].kind == Holds::price && !gives_no_price(cells[i]))
            add_price(shared, columns_[i].basis, cells[i]);
    }
    tell_periods_apart(first);
}

void PriceRowReader::learn(const Cells& header) {
    header_ = header;
    above_.assign(header.size(), "");
    columns_ = price_columns(header);
    for (const PriceColumn& column : columns_) {
        for (const char* known : {"provider", "region", "currency", "period", "quantity", "instancetype"}) {
            if (column.kind == Holds::unknown && is_near(squeezed(column.name), known))
                throw InputError("there is no column '{}'. Did you mean '{}'?", column.name, known);
        }
    }
}

void PriceRowReader::set(PriceEntry& entry, const PriceColumn& column, const std::string& cell) const {
    // A column called GPU holds either a model or a count.
    const Holds kind =
        column.kind == Holds::accelerator && parse_number<std::uint8_t>(cell) ? Holds::gpus : column.kind;
    if (std::string* name = name_filled_by(kind, entry.names); name != nullptr && !means_any(cell)) {
        if (!name->empty() && *name != cell)
            throw InputError(
                "'{}' and '{}' are in two columns with the same meaning, which is ambiguous. Rename one.",
                *name, cell);
        *name = cell;
    }
    if (kind == Holds::name) entry.name = cell;
    if (kind == Holds::source) entry.source = cell;
    if (kind == Holds::gpus) entry.gpus = read_number(cell, decimal);
    if (kind == Holds::quantity) entry.quantity = read_number(cell, decimal);
    if (kind == Holds::date) entry.date = read_date(cell, order);
    if (kind == Holds::currency)
        entry.basis.add({.currency = currency_named(cell) ? *currency_named(cell) : currency_code(cell)});
    // Under "Months" or "Years", a number is the term.
    if (const auto count = parse_number<unsigned>(cell); kind == Holds::words && count && column.basis.hours) {
        if (count > 0) entry.basis.add(basis_in(cell + (column.basis.hours == year_hours ? "y" : "mo")));
    } else if (kind == Holds::words) {
        entry.basis.add(basis_in(cell));
    }
    if (kind == Holds::period) entry.basis.add(basis_in(cell.substr(cell.starts_with("1 ") ? 2 : 0)));
}

// Saved as CSV, a merged cell leaves its text in the first row and nothing in the others.
void PriceRowReader::check_against_row_above(PriceEntry& entry, const Cells& cells) {
    entry.if_merged = entry.names;
    if (!may_have_merged_cells || entry.item() != Item::compute) return;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (!cells[i].empty()) above_[i] = is_blank(cells[i]) || means_any(cells[i]) ? "" : cells[i];
        if (!cells[i].empty() || above_[i].empty()) continue;
        if (std::string* name = name_filled_by(columns_[i].kind, entry.if_merged)) *name = above_[i];
        const bool is_unit = columns_[i].kind == Holds::period || columns_[i].kind == Holds::words;
        if (is_unit && !entry.basis.per && price_basis(above_[i]).value_or(PriceBasis{}).per > Per::node)
            entry.doubt = fmt::format("its '{}' is empty below '{}', which is ambiguous. Fill it in.",
                                      header_[i], above_[i]);
    }
}

void PriceRowReader::add_price(PriceEntry entry, const PriceBasis& column, const std::string& cell) {
    const Amount amount = read_amount(cell, decimal);
    entry.amount = amount.value;
    if (hours_in(amount.unit) && amount.currency.empty() && !amount.unit.ends_with("ly"))
        throw InputError("'{}' is a duration, not a price. Put it in a column 'term'.", cell);
    // An extra in its own column does not inherit the unit and period of the row's machine.
    if (column.item && !entry.basis.item) {
        entry.basis.per.reset();
        entry.basis.hours.reset();
    }
    if (column.once) {
        entry.basis.hours.reset();
        if (column.per) entry.basis.per.reset();
    }
    // A row's term is not that of its on-demand or spot column.
    if (column.mode == "on-demand" || column.mode == "spot") entry.basis.term.clear();
    entry.basis.add(column);
    entry.basis.add(basis_in(amount.unit));
    entry.basis.add({.currency = amount.currency});
    if (entry.basis.once && entry.basis.hours)
        throw InputError("'{}' is both paid once and for a period. Keep one.", cell);
    sheet_.entries.push_back(entry);
}

// One row may give an on-demand price by the hour and by the month. The first is the usual one.
void PriceRowReader::tell_periods_apart(std::size_t first) {
    const auto row = std::span(sheet_.entries).subspan(first);
    const auto is_plain = [](const PriceEntry& entry, double hours) {
        return entry.item() == Item::compute && entry.mode() == "on-demand" && entry.basis.hours == hours;
    };
    if (std::ranges::none_of(row, [&](const PriceEntry& entry) { return is_plain(entry, 1); })) return;
    for (PriceEntry& entry : row) {
        if (is_plain(entry, month_hours)) entry.basis.mode = "on-demand-monthly";
    }
}

}  // namespace assay::report
