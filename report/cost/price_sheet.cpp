#include "report/cost/price_sheet.h"

#include <fstream>
#include <set>
#include <sstream>

#include "report/base/text.h"
#include "report/cost/exchange.h"
#include "report/cost/price_exports.h"
#include "report/cost/price_rows.h"
#include "report/input/toml.h"

namespace assay::report {
namespace {

constexpr SizeLimit aws_list_limit{1024, "AWS's price list for one region"};

void add_price_row(PriceRowReader& reader, const PriceRow& values, const std::string& place) {
    Cells header;
    Cells cells;
    for (const auto& [name, value] : values) {
        header.push_back(name);
        cells.push_back(value);
    }
    if (!values.empty()) reader.add(header, cells, place);
}

// A title or a footnote is free text, so what it says about the prices is never applied. It is not ignored
// either: a row that it could change is marked as ambiguous.
void check_against_remark(PriceSheet& sheet, const Row& remark, const std::string& asked_for) {
    const std::string currency = currency_mentioned(remark.cells[0]);
    const std::string words = " " + join(price_words(remark.cells[0]), " ") + " ";
    const auto says = [&](std::initializer_list<const char*> phrases) {
        return std::ranges::any_of(phrases, [&](const char* phrase) { return contains(words, phrase); });
    };
    const bool names_a_currency =
        !currency.empty() && (asked_for.empty() ? currency != "$" && currency != "USD"
                                                : currency.size() == 3 && currency != asked_for);
    const bool names_a_unit =
        says({" per gpu ", " gpu hour ", " gpu hr ", " per core ", " per vcpu ", " per socket "});
    const bool names_a_scale = says({" thousands ", " cents ", " 000s "});
    if (!names_a_currency && !names_a_unit && !names_a_scale) return;
    for (PriceEntry& entry : sheet.entries) {
        const char* remedy = nullptr;
        if (names_a_currency && entry.basis.currency.empty()) remedy = "Add a column 'currency', or --currency";
        if (names_a_unit && !entry.basis.per && entry.item() == Item::compute)
            remedy = "Add a column 'per', with gpu, core, socket or node";
        if (names_a_scale) remedy = "Write the prices in full, and remove that line";
        if (remedy != nullptr && entry.doubt.empty())
            entry.doubt = fmt::format("line {} says '{}' and this row does not, which is ambiguous. {}.",
                                      remark.line, shorten(remark.cells[0], 80), remedy);
    }
}

void read_csv_prices(TextFile& file, const SheetOptions& options, const std::string& currency,
                     PriceSheet& prices) {
    using Kind = PriceColumn::Kind;
    const auto is_header = [](const Cells& cells) {
        if (export_reader_for(cells)) return true;
        const std::vector<PriceColumn> columns = price_columns(cells);
        return std::ranges::any_of(columns, [](const PriceColumn& c) { return c.kind < Kind::price; }) &&
               std::ranges::count(columns, Kind::price, &PriceColumn::kind) > 0;
    };
    Sheet sheet(file, options, is_header,
                "columns such as 'provider', 'instance type', 'region' and 'price per hour'");
    const ExportReader read_export = export_reader_for(sheet.header());
    const std::vector<PriceColumn> columns = price_columns(sheet.header());
    std::vector<std::size_t> numbers;
    std::vector<std::size_t> dates;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::string name = lower(columns[i].name);
        if (columns[i].kind == Kind::price ||
            (read_export && (contains(name, "price") || name.ends_with("cost"))))
            numbers.push_back(i);
        if (columns[i].kind == Kind::date || (read_export && name.ends_with("date"))) dates.push_back(i);
    }
    PriceRowReader reader(prices);
    reader.decimal = sheet.decimal_in(numbers);
    // An export has decimal points, unless a spreadsheet has saved it with another delimiter.
    if (read_export && sheet.has_commas() && reader.decimal == Decimal::unknown)
        reader.decimal = Decimal::point;
    reader.order = sheet.order_in(dates);
    reader.may_have_merged_cells = !read_export;
    for (Row row; sheet.next(row);) {
        if (read_export) {
            add_price_row(reader, read_export(row.cells), sheet.place(row));
        } else {
            reader.add(sheet.header(), row.cells, sheet.place(row));
        }
    }
    for (const Row& remark : sheet.remarks()) check_against_remark(prices, remark, currency);
}

// Adds the plain values of `table`, in place of those of the same name.
void add_toml_values(const toml::table& table, std::map<std::string, std::string>& values) {
    for (const auto& [key, node] : table) {
        std::ostringstream text;
        if (const auto* words = node.as_string()) text << trim(words->get());
        if (const auto* whole = node.as_integer()) text << whole->get();
        if (const auto* real = node.as_floating_point()) text << fmt::format("{:.17e}", real->get());
        if (const auto* date = node.as_date()) text << date->get();
        if (const auto* time = node.as_date_time()) text << time->get().date;
        if (node.is_value()) values[lower(key.str())] = text.str();
    }
}

void read_toml_prices(TextFile& file, const SheetOptions& options, PriceSheet& prices) {
    PriceRowReader reader(prices);
    reader.decimal = options.decimal.value_or(Decimal::unknown);
    reader.order = options.dates;
    const toml::table document =
        parse_toml(std::string(std::istreambuf_iterator<char>(&file), {}), file.name());
    for (const auto& [key, node] : document) {
        if (node.is_value()) continue;
        if (!node.is_array_of_tables())
            throw InputError("{}:{}: '{}' is not a list of prices. Start each with [[price]].", file.name(),
                             node.source().begin.line, key.str());
        for (const toml::node& entry : *node.as_array()) {
            for (const auto& [name, inner] : *entry.as_table()) {
                if (inner.is_value()) continue;
                throw InputError("{}:{}: '{}' is a table or a list. Give each price an entry of its own.",
                                 file.name(), inner.source().begin.line, name.str());
            }
            std::map<std::string, std::string> values;
            add_toml_values(document, values);
            if (price_basis(key.str()).value_or(PriceBasis{}).item) values["item"] = key.str();
            add_toml_values(*entry.as_table(), values);
            for (const std::string& ignored : options.ignored) values.erase(lower(ignored));
            add_price_row(reader, {values.begin(), values.end()},
                          fmt::format("{}:{}", file.name(), entry.source().begin.line));
        }
    }
}

// A price that names no currency has the one asked for, or else the sheet's only one.
void resolve_currencies(PriceSheet& sheet, const std::string& asked_for) {
    std::set<std::string> named;
    for (PriceEntry& entry : sheet.entries) {
        std::string& currency = entry.basis.currency;
        if (currency.empty()) continue;
        currency = at_place(entry.place, [&] { return resolve_currency(currency, asked_for); });
        named.insert(currency);
    }
    for (PriceEntry& entry : sheet.entries) {
        if (!entry.basis.currency.empty()) continue;
        if (named.size() > 1 || (named.size() == 1 && !asked_for.empty() && !named.contains(asked_for))) {
            throw InputError(
                "{}: this price names no currency, and others are in {}, which is ambiguous. Name it.",
                entry.place, join({named.begin(), named.end()}, " and "));
        }
        entry.basis.currency = named.empty() ? asked_for : *named.begin();
    }
}

// The recurring prices that an upfront payment belongs to: those in its own row, or else in rows of the same
// names.
std::vector<PriceEntry*> recurring_beside(const PriceEntry& upfront,
                                          const std::vector<PriceEntry*>& same_machine) {
    const auto those = [&](const auto& fits) {
        std::vector<PriceEntry*> found;
        std::ranges::copy_if(same_machine, back_inserter(found), fits);
        return found;
    };
    const auto in_row =
        those([&](const PriceEntry* e) { return e->place == upfront.place && e->mode() == upfront.mode(); });
    if (!upfront.basis.term.empty())
        return in_row.empty() ? those([&](const PriceEntry* e) { return e->mode() == upfront.mode(); })
                              : in_row;
    auto with_terms =
        those([&](const PriceEntry* e) { return e->place == upfront.place && !e->basis.term.empty(); });
    if (with_terms.size() == 1) return with_terms;
    return those([&](const PriceEntry* e) { return e->place == upfront.place || e->mode() == upfront.mode(); });
}

// For an upfront payment that belongs to no recurring price.
void make_whole_price(PriceEntry& entry, const Upfront& upfront) {
    const bool is_whole =
        entry.basis.payment.empty() ? !entry.lacks_recurring_price : entry.basis.payment == "all-upfront";
    if (!is_whole && entry.doubt.empty())
        entry.doubt = "the upfront payment has no recurring price beside it. Give that, or 0 if there is none.";
    entry.upfront = upfront;
    entry.amount = 0;
    entry.basis.hours = 1;
    entry.basis.once = false;
}

void join_upfront_payments(PriceSheet& sheet) {
    std::map<std::tuple<MachineNames, Item, std::string>, std::vector<PriceEntry*>> recurring;
    const auto key_of = [](const PriceEntry& e) {
        return std::tuple(e.names, e.item(), e.item() == Item::compute ? "" : e.name);
    };
    for (PriceEntry& entry : sheet.entries) {
        if (!entry.basis.once) recurring[key_of(entry)].push_back(&entry);
    }
    for (PriceEntry& entry : sheet.entries) {
        if (!entry.basis.once) continue;
        const Upfront upfront{entry.amount, entry.basis.per, entry.basis.currency};
        const std::vector<PriceEntry*> owners = recurring_beside(entry, recurring[key_of(entry)]);
        if (owners.empty() && entry.amount > 0) make_whole_price(entry, upfront);
        for (PriceEntry* owner : owners) {
            if (upfront.amount > 0 && (owners.size() > 1 || owner->upfront))
                owner->doubt = fmt::format(
                    "the upfront payment at {} fits several prices, or is one of several. Give each price a "
                    "row, with its term and one such payment.",
                    entry.place);
            if (!owner->upfront || upfront.amount > 0) owner->upfront = upfront;
            if (owner->doubt.empty()) owner->doubt = entry.doubt;
        }
    }
    std::erase_if(sheet.entries, [](const PriceEntry& entry) { return entry.basis.once; });
}

// If reading a row's empty cells as merged cells would duplicate another row, they mean "any".
void rule_out_merges(PriceSheet& sheet) {
    std::set<std::pair<MachineNames, std::string>> written;
    for (const PriceEntry& entry : sheet.entries) {
        if (entry.item() == Item::compute) written.emplace(entry.names, entry.mode());
    }
    for (PriceEntry& entry : sheet.entries) {
        if (written.contains({entry.if_merged, entry.mode()})) entry.if_merged = entry.names;
    }
}

}  // namespace

std::string PriceEntry::mode() const {
    const std::string named = basis.full_mode();
    return named.empty() && item() == Item::compute ? "on-demand" : named;
}

PriceSheet read_price_sheet(const fs::path& file, const SheetOptions& options, const std::string& currency) {
    std::string start(16, ' ');
    if (fs::is_regular_file(file)) std::ifstream(file).read(start.data(), std::ssize(start));
    TextFile text(file, contains(start, "FormatVersion") ? aws_list_limit : table_limit);
    PriceSheet sheet{.file = text.name()};
    if (lower(file.extension().string()) == ".toml" || text.ahead().starts_with("[[") ||
        contains(text.ahead(), "\n[[")) {
        read_toml_prices(text, options, sheet);
    } else {
        read_csv_prices(text, options, currency, sheet);
    }
    if (sheet.entries.empty())
        throw InputError("{}: holds no price. Add a row, or a [[price]] table.", sheet.file);
    resolve_currencies(sheet, currency);
    join_upfront_payments(sheet);
    rule_out_merges(sheet);
    return sheet;
}

}  // namespace assay::report
