#include "report/cost/quote.h"

#include <set>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"

namespace assay::report {
namespace {

using Entries = std::vector<const PriceEntry*>;

// "committed" covers "committed-1y".
bool covers(const std::string& wide, const std::string& mode) {
    return mode == wide || mode.starts_with(wide + "-");
}

// "H100" and "A100-80GB" are in "NVIDIA H100 PCIe" and "NVIDIA A100-SXM4-80GB".
bool is_model_of(const std::string& model, const std::string& gpu) {
    return std::ranges::all_of(split(canonical_name(model), "-"), [&](const std::string& word) {
        return contains("-" + canonical_name(gpu) + "-", "-" + word + "-");
    });
}

// Scores how closely a row's names match the node. Nothing if the row is for another machine.
std::optional<int> closeness(const MachineNames& row, const MachineNames& node) {
    int same = 0;
    for (const auto name :
         {&MachineNames::provider, &MachineNames::instance, &MachineNames::region, &MachineNames::zone}) {
        if ((row.*name).empty() || (node.*name).empty()) continue;
        if (canonical_name(row.*name) != canonical_name(node.*name)) return std::nullopt;
        same += 2;
    }
    // The price of a named type, or a named provider's price for any type, is not for a node of unknown make.
    if (!row.instance.empty()) return node.instance.empty() ? std::nullopt : std::optional(same);
    if (!row.provider.empty() && node.provider.empty()) return std::nullopt;
    if (row.accelerator.empty()) return same;
    if (!is_model_of(row.accelerator, node.accelerator)) return std::nullopt;
    return same + (canonical_name(row.accelerator) == canonical_name(node.accelerator) ? 2 : 1);
}

std::optional<int> closeness(const PriceEntry& entry, const Offering& offering) {
    // Without an instance type, the number of GPUs tells one machine from another.
    const bool is_sized = entry.names.instance.empty() && entry.basis.per != Per::gpu &&
                          (entry.item() == Item::compute || entry.item() == Item::accelerator);
    if (is_sized && entry.gpus && offering.gpus && entry.gpus != offering.gpus) return std::nullopt;
    return closeness(entry.names, offering.names);
}

std::string listed(const Entries& entries) {
    constexpr std::size_t most = 12;
    std::vector<std::string> lines;
    for (const PriceEntry* e : entries) {
        if (lines.size() == most) break;
        const std::string names =
            join({e->names.provider, e->names.instance.empty() ? e->names.accelerator : e->names.instance,
                  e->names.region, e->names.zone, e->name == e->names.instance ? "" : e->name, e->mode()},
                 " ");
        const double hours = e->basis.hours.value_or(1);
        lines.push_back(fmt::format("{} at {}{} ({})", join(split(names, " "), " "),
                                    trim(fmt::format("{:.7g} {}", e->amount, e->basis.currency)),
                                    hours == 1 ? "" : fmt::format(" for {:g} h", hours),
                                    fs::path(e->place).filename().string()));
    }
    return join(lines, "; ") +
           (entries.size() > most ? fmt::format("; and {} more", entries.size() - most) : "");
}

// A row that names the node's region comes before one for any region.
PriceEntry only_one(Entries entries, const Offering& offering) {
    std::optional<int> best;
    for (const PriceEntry* entry : entries) best = std::max(best, closeness(*entry, offering));
    std::erase_if(entries, [&](const PriceEntry* entry) { return closeness(*entry, offering) != best; });
    const auto terms = [](const PriceEntry* e) {
        return std::tuple(e->amount, e->basis.currency, e->basis.per, e->basis.hours, e->gpus, e->quantity,
                          e->upfront, e->mode());
    };
    for (const PriceEntry* entry : entries) {
        if (!entry->doubt.empty()) throw InputError("{}: {}", entry->place, entry->doubt);
        if (!closeness(entry->if_merged, offering.names))
            throw InputError(
                "{}: the row has empty cells below filled ones, which is ambiguous: it could be for any "
                "machine, or, if "
                "cells were merged, only for '{}'. Fill them in, or write 'any'.",
                entry->place,
                join(split(join({entry->if_merged.provider, entry->if_merged.instance, entry->if_merged.region},
                                " "),
                           " "),
                     " "));
    }
    if (std::ranges::all_of(entries, [&](const PriceEntry* e) { return terms(e) == terms(entries[0]); }))
        return *entries[0];
    throw InputError(
        "The price is ambiguous, as {} rows match: {}. Name the provider, the region, the zone, the "
        "accelerator, or the mode with its "
        "term, or remove rows.",
        entries.size(), listed(entries));
}

Entries compute_entries(const PriceSheet& sheet, const Offering& offering, const std::string& mode) {
    Entries all;
    for (const PriceEntry& entry : sheet.entries) {
        if (entry.item() == Item::compute && closeness(entry, offering)) all.push_back(&entry);
    }
    Entries exact = all;
    std::erase_if(exact, [&](const PriceEntry* e) { return e->mode() != (mode.empty() ? "on-demand" : mode); });
    if (!exact.empty()) return exact;
    std::erase_if(all, [&](const PriceEntry* e) { return !mode.empty() && !covers(mode, e->mode()); });
    return all;
}

// How many of the things that the entry prices one node has. Nothing for data whose amount is not given.
std::optional<double> count_for(const PriceEntry& entry, const Offering& offering) {
    const Per per = entry.basis.per.value_or(Per::node);
    if (per == Per::node) return entry.item() == Item::compute ? 1 : entry.quantity.value_or(1);
    if (per >= Per::gb) {
        constexpr std::array gigabytes{1.0, 1e3, 0x1p30 / 1e9, 0x1p40 / 1e9};
        const auto& given = entry.item() == Item::egress ? offering.egress_gb : offering.stored_gb;
        if (!given) return entry.quantity;
        return *given / gigabytes.at(static_cast<std::size_t>(per) - static_cast<std::size_t>(Per::gb));
    }
    const auto& count = per == Per::gpu ? offering.gpus : per == Per::core ? offering.cores : offering.sockets;
    if (count.value_or(0) <= 0) {
        throw InputError(
            "{0}: the price is per {1}, and the node's {1}s are not known. Run, import or cost it with --label "
            "{1}s=N{2}.",
            entry.place, name_of(per), per == Per::gpu ? ", or add a column 'gpus'" : "");
    }
    return count;
}

double hours_for(const PriceEntry& entry) {
    const Item item = entry.item();
    const bool is_data = item == Item::storage || item == Item::egress;
    if ((is_data && !entry.basis.per) || (!is_data && entry.basis.per >= Per::gb))
        throw InputError("{}: say what this {} price is for: per {}.", entry.place, name_of(item),
                         is_data ? "GB, TB or node" : "node, gpu, core or socket");
    // Egress is billed by the gigabyte, and its amount is given for a month.
    if (item == Item::egress && entry.basis.per >= Per::gb) return month_hours;
    if (entry.basis.hours) return *entry.basis.hours;
    throw InputError(
        "{}: this {} price names no period, which is ambiguous. Add 'per hour', 'per month' or 'per year' to "
        "its "
        "header, or a column 'period'.",
        entry.place, name_of(item));
}

// The upfront payment, as a price for the term.
PriceEntry spread_upfront(PriceEntry entry, const Upfront& upfront) {
    if (entry.basis.term.empty())
        throw InputError(
            "{}: an upfront payment needs a term to be spread over. Add a column 'term', such as 1y.",
            entry.place);
    if (!upfront.per && entry.basis.per > Per::node)
        throw InputError(
            "{}: the upfront payment could be per node or per {}, which is ambiguous. Say so in its header.",
            entry.place, name_of(entry.basis.per.value_or(Per::node)));
    entry.amount = upfront.amount;
    entry.basis.per = upfront.per;
    entry.basis.currency = upfront.currency;
    entry.basis.hours = entry.basis.term_hours();
    entry.upfront.reset();
    entry.basis.payment.clear();
    return entry;
}

void add_to_quote(PriceQuote& quote, const PriceEntry& entry, const Offering& offering, Exchange& exchange) {
    if (!entry.basis.payment.empty() && !entry.upfront)
        throw InputError(
            "{}: the price is {}, and gives no upfront payment. Add a column 'upfront', with 0 if the price "
            "includes it.",
            entry.place, entry.basis.payment);
    if (entry.upfront && entry.upfront->amount > 0) {
        const std::size_t earlier = quote.parts.size();
        add_to_quote(quote, spread_upfront(entry, *entry.upfront), offering, exchange);
        if (quote.parts.size() > earlier) quote.parts.back().is_upfront = true;
        quote.notes.push_back(fmt::format("{}: includes {} paid upfront, spread over {}.", entry.place,
                                          trim(grouped(entry.upfront->amount) + " " + entry.upfront->currency),
                                          entry.basis.term));
    }
    const double hours = hours_for(entry);
    const auto count = count_for(entry, offering);
    const std::string what = trim(fmt::format("{} {}", name_of(entry.item()), entry.name));
    if (!count) {
        quote.notes.push_back(
            fmt::format("{}: {} is not counted, as no quantity is given.", entry.place, what));
        return;
    }
    const double per_hour = at_place(
        entry.place, [&] { return exchange.convert(entry.amount * *count / hours, entry.basis.currency); });
    quote.price.per_hour += per_hour;
    quote.parts.push_back({.item = entry.item(),
                           .name = entry.name,
                           .per_hour = per_hour,
                           .period_hours = hours,
                           .is_by_size = entry.basis.per >= Per::gb});
    if (entry.item() != Item::compute && !offering.itemized) {
        quote.notes.push_back(fmt::format("Includes {} {} a node-hour for {} ({}, {}).",
                                          significant(per_hour, 3), exchange.currency(), what, entry.source,
                                          entry.date.value_or("undated")));
    }
}

// If a sheet prices GPUs separately, its price of a machine leaves them out.
void add_accelerators(PriceQuote& quote, const PriceSheet& sheet, const PriceEntry& compute,
                      const Offering& node, Exchange& exchange) {
    Entries rows;
    for (const PriceEntry& entry : sheet.entries) {
        if (entry.item() == Item::accelerator) rows.push_back(&entry);
    }
    if (rows.empty() || node.gpus == 0 || (!node.gpus && node.cores)) return;
    std::erase_if(rows, [&](const PriceEntry* e) {
        return !covers(e->mode().empty() ? "on-demand" : e->mode(), compute.mode()) || !closeness(*e, node);
    });
    if (rows.empty() || !node.gpus)
        throw InputError(
            "{}: the sheet prices GPUs separately from machines, and has no {} price for this machine's GPUs. "
            "Add --label gpus=N, which may be 0, and --label accelerator=NAME.",
            compute.place, compute.mode());
    add_to_quote(quote, only_one(rows, node), node, exchange);
}

// A commitment that costs many times the on-demand price was given for its whole term, under another period.
void check_against_on_demand(const PriceSheet& sheet, const PriceEntry& compute) {
    if (compute.basis.term.empty()) return;
    for (const PriceEntry& other : sheet.entries) {
        const bool is_alike = other.names == compute.names && other.item() == Item::compute &&
                              other.mode() == "on-demand" && other.basis.per == compute.basis.per &&
                              other.basis.currency == compute.basis.currency;
        if (is_alike && other.amount > 0 &&
            compute.amount / compute.basis.hours.value_or(1) >
                10 * other.amount / other.basis.hours.value_or(1))
            throw InputError(
                "{}: this costs over ten times the on-demand price at {}. Check its period, and write "
                "'upfront' if it is for the whole term.",
                compute.place, other.place);
    }
}

// The minimum time that is billed.
std::optional<double> term_of(const PriceEntry& compute) {
    if (const auto hours = compute.basis.term_hours()) return hours;
    const bool is_by_period = compute.mode() == "on-demand-monthly" || compute.mode() == "bare-metal";
    return is_by_period && compute.basis.hours > 1 ? compute.basis.hours : std::nullopt;
}

// From the zones us-east-1a, us-east1-b and eastus-2, as each cloud writes them.
MaybeText region_of(const Platform& platform) {
    const std::string zone = platform.instance ? platform.instance->zone.value_or("") : "";
    if (zone.empty()) return std::nullopt;
    const std::string cloud = platform.provider.value_or(platform.instance->source);
    if (cloud == "aws") return zone.substr(0, zone.find_last_of("0123456789") + 1);
    if (cloud == "gcp" || cloud == "azure") return zone.substr(0, zone.rfind('-'));
    return std::nullopt;
}

std::string mode_asked(const std::string& mode) {
    if (mode.empty() || canonical_name(mode) == "on-demand-monthly") return canonical_name(mode);
    std::string known = price_basis(mode).value_or(PriceBasis{}).full_mode();
    if (known.empty())
        throw InputError("'{}' is not a mode. {}", mode,
                         suggest(mode, {"on-demand", "spot", "committed", "bare-metal", "owned"}));
    return known;
}

}  // namespace

std::string label_value(const std::map<std::string, std::string>& labels, std::string_view names) {
    for (const auto& [name, value] : labels) {
        if (find_column({name}, names)) return trim(value);
    }
    return {};
}

Offering offering_of(const Machine& machine, const std::map<std::string, std::string>& labels) {
    const auto text = [&](const char* names, const MaybeText& otherwise) {
        const std::string value = label_value(labels, names);
        return value.empty() ? otherwise.value_or("") : value;
    };
    const auto count = [&](const char* name, auto seen) -> std::optional<double> {
        if (const auto given = parse_number<unsigned>(label_value(labels, name))) return *given;
        return seen > 0 ? std::optional(static_cast<double>(seen)) : std::nullopt;
    };
    const std::vector<Gpu>& gpus = machine.inventory.gpus;
    // Cloud accounts have different names for the same zone, so the zone comes only from a label.
    return {.names = {.provider = text("provider", machine.node.platform.provider),
                      .instance = text("instancetype instance", machine.node.platform.instance_type),
                      .region = text("region", region_of(machine.node.platform)),
                      .zone = text("zone", {}),
                      .accelerator = text("accelerator", gpus.empty() ? MaybeText() : gpus.front().model)},
            .gpus = count("gpus", gpus_as_sold(gpus)),
            .cores = count("cores", machine.inventory.cpu.cores),
            .sockets = count("sockets", machine.inventory.cpu.packages)};
}

std::vector<std::string> modes_for(const PriceSheet& sheet, const Offering& offering) {
    std::vector<std::string> modes;
    for (const PriceEntry& entry : sheet.entries) {
        if (entry.item() == Item::compute && closeness(entry, offering) &&
            std::ranges::count(modes, entry.mode()) == 0)
            modes.push_back(entry.mode());
    }
    return modes;
}

std::optional<PriceQuote> find_quote(const PriceSheet& sheet, const Offering& offering, const std::string& mode,
                                     Exchange& exchange) {
    const Entries candidates = compute_entries(sheet, offering, mode_asked(mode));
    if (candidates.empty()) return std::nullopt;
    const PriceEntry compute = only_one(candidates, offering);
    check_against_on_demand(sheet, compute);
    if (compute.amount + compute.upfront.value_or(Upfront{}).amount <= 0)
        throw InputError("{}: the price is zero. Give it, or leave the cell empty.", compute.place);
    // The row that matched fills in what the node did not say, so that its provider's extras are found.
    Offering node = offering;
    for (const auto name : {&MachineNames::provider, &MachineNames::region, &MachineNames::accelerator}) {
        if ((node.names.*name).empty()) node.names.*name = compute.names.*name;
    }
    if (compute.gpus) node.gpus = compute.gpus;

    PriceQuote quote{.price = {.mode = compute.mode(), .source = compute.source, .date = compute.date},
                     .gpus = node.gpus,
                     .term_hours = term_of(compute)};
    if (offering.names.region.empty() && !compute.names.region.empty())
        quote.notes.push_back(fmt::format("{}: no region was named, so the price is that of {}.", compute.place,
                                          compute.names.region));
    if (!compute.date)
        quote.notes.push_back(
            fmt::format("{}: gives no date for its prices. Check that they are current.", sheet.file));
    std::map<std::pair<Item, std::string>, Entries> extras;
    for (const PriceEntry& entry : sheet.entries) {
        const bool applies = entry.mode().empty() || covers(entry.mode(), compute.mode());
        if (entry.item() != Item::compute && entry.item() != Item::accelerator && applies &&
            closeness(entry, node))
            extras[{entry.item(), canonical_name(entry.name)}].push_back(&entry);
    }
    if (!node.gpus && node.one_gpu_will_do && compute.basis.per == Per::gpu && extras.empty()) node.gpus = 1;
    add_to_quote(quote, compute, node, exchange);
    add_accelerators(quote, sheet, compute, node, exchange);
    quote.is_for_one_gpu = !quote.gpus && node.gpus;
    for (const auto& [what, entries] : extras) add_to_quote(quote, only_one(entries, node), node, exchange);
    quote.price.currency = exchange.currency();
    return quote;
}

std::string no_quote(const PriceSheet& sheet, const Offering& offering, const std::string& mode) {
    Entries same_type;
    Entries all;
    for (const PriceEntry& entry : sheet.entries) {
        if (entry.item() != Item::compute) continue;
        all.push_back(&entry);
        if (canonical_name(entry.names.instance) == canonical_name(offering.names.instance))
            same_type.push_back(&entry);
    }
    return fmt::format(
        "{}: has no {}price for provider '{}', instance-type '{}', region '{}'. Add one, or correct "
        "the labels. It has: {}.",
        sheet.file, mode.empty() ? "" : mode + " ", offering.names.provider, offering.names.instance,
        offering.names.region, listed(same_type.empty() ? all : same_type));
}

}  // namespace assay::report
