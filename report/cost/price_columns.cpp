#include "report/cost/price_columns.h"

#include "report/base/text.h"

namespace assay::report {
namespace {

using ColumnKind = PriceColumn::Kind;

struct ColumnNames {
    ColumnKind kind;
    std::string_view names;
    std::string_view weak_names;  // These count only where no column has one of the others.
};

constexpr std::array<ColumnNames, 14> column_names{{
    {ColumnKind::provider, "provider vendor cloud supplier"},
    {ColumnKind::instance,
     "instance instancetype machinetype vmsize apiname shape flavor flavour servertype nodetype", "sku"},
    {ColumnKind::region, "region regioncode", "location datacenter datacentre"},
    {ColumnKind::zone, "zone availabilityzone"},
    {ColumnKind::accelerator, "accelerator acceleratorname acceleratortype gpu gpumodel gputype gpuname"},
    {ColumnKind::name, "name", "description"},
    {ColumnKind::gpus, "gpus gpucount gpuspernode numgpus acceleratorcount"},
    {ColumnKind::quantity, "quantity"},
    {ColumnKind::source, "source url"},
    {ColumnKind::date, "date asof updated pricedate effectivedate"},
    {ColumnKind::currency, "currency currencycode"},
    {ColumnKind::system, "os operatingsystem"},
    {ColumnKind::words,
     "item kind mode commitment pricing pricingmodel pricetype purchaseoption term termtype basis billing"},
    {ColumnKind::period,
     "per unit period billingperiod billingcycle billingunit priceunit priceper unitofmeasure"},
}};

constexpr std::string_view words_of_descriptions =
    " cpu cpus vcpu vcpus cores threads sockets processor memory mem ram vram storage disk disks ssd nvme "
    "network"
    " bandwidth interconnect infiniband arch architecture generation clock tflops flops availability sla ";
constexpr std::string_view words_of_remarks =
    " note notes comment comments remark remarks contact link id ref reference ";
constexpr std::string_view words_of_prices =
    " price prices cost costs fee fees rate charge surcharge discount rebate upfront setup onetime oneoff "
    "deposit"
    " currency billing billed minimum commit commitment committed reserved spot prepaid hourly monthly yearly"
    " annual annually hour hr month mo year yr ";

bool has_word_among(std::string_view text, std::string_view known) {
    return std::ranges::any_of(price_words(text),
                               [&](const std::string& word) { return contains(known, " " + word + " "); });
}

std::optional<PriceBasis> basis_of_prices_in(const std::string& column) {
    // "Months" holds a number of them, and "Month" the price of one.
    if (hours_in(squeezed(column)) && squeezed(column).ends_with('s')) return std::nullopt;
    std::optional<PriceBasis> basis;
    try {
        basis = price_basis(column);
    } catch (const InputError&) {
        // Words that contradict each other make a column that is not understood, or a line that is not a
        // header.
        return std::nullopt;
    }
    if (!basis) return std::nullopt;
    // "Storage (GB)" is a size, and "Storage per GB" a price.
    const bool is_extra = basis->item && contains(lower(column), "per");
    if (basis->names_a_price || basis->hours || basis->once || !basis->full_mode().empty() || is_extra)
        return basis;
    return std::nullopt;
}

PriceColumn column_named(const std::string& name, const Cells& header) {
    if (is_ignored(name)) return {name, ColumnKind::description};
    if (name.empty()) return {name, ColumnKind::remark};
    for (const auto& [kind, names, weak_names] : column_names) {
        if (find_column({name}, names)) return {name, kind};
        if (find_column({name}, weak_names))
            return {name, find_column(header, names) ? ColumnKind::remark : kind};
    }
    if (find_column({name}, "months termmonths contractmonths"))
        return {name, ColumnKind::words, {.hours = month_hours}};
    if (find_column({name}, "years termyears contractyears"))
        return {name, ColumnKind::words, {.hours = year_hours}};
    if (const auto basis = basis_of_prices_in(name)) return {name, ColumnKind::price, *basis};
    if (has_word_among(name, words_of_prices)) return {name, ColumnKind::unknown};
    if (has_word_among(name, words_of_descriptions)) return {name, ColumnKind::description};
    return {name, has_word_among(name, words_of_remarks) ? ColumnKind::remark : ColumnKind::unknown};
}

}  // namespace

std::vector<PriceColumn> price_columns(const Cells& header) {
    std::vector<PriceColumn> columns;
    columns.reserve(header.size());
    for (const std::string& name : header) columns.push_back(column_named(name, header));
    return columns;
}

std::string doubt_about(const PriceColumn& column, const std::string& cell, bool row_names_its_machine) {
    if (column.kind == ColumnKind::description || is_blank(cell)) return {};
    const bool speaks_of_prices = has_word_among(cell, words_of_prices) || has_word_among(cell, " per ") ||
                                  contains(cell, "%") || !currency_mentioned(cell).empty();
    const bool is_unknown = column.kind == ColumnKind::unknown;
    const bool is_number = cell.find_first_not_of("0123456789.,+-e ") == std::string::npos;
    const char* risk = nullptr;
    if (is_unknown && !row_names_its_machine) risk = "could name the machine";
    if (speaks_of_prices || (is_unknown && (is_number || has_word_among(column.name, words_of_prices))))
        risk = "could change the price";
    if (risk == nullptr) return {};
    if (column.name.empty())
        return fmt::format("'{}', in a column without a name, {}. Name the column, or empty the cell.",
                           shorten(cell, 60), risk);
    return fmt::format(
        "the column '{0}' is not understood, and its value '{1}' {2}. Say what it holds, as in --column "
        "'instance={0}', or ignore it with --column 'ignore={0}'. In assay cost, the flag is --price-column.",
        shorten(column.name, 60), shorten(cell, 60), risk);
}

}  // namespace assay::report
