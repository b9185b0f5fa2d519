// Reads each offer's ways of buying from the price sheet.
#include <set>

#include "report/base/text.h"
#include "report/decide/evidence.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

// The workloads that name this licence.
WorkloadSet users_of_licence(const std::string& licence, const BuyerNeeds& needs) {
    WorkloadSet users = 0;
    for (std::size_t i = 0; i < needs.workloads.size(); ++i) {
        for (const std::string& name : needs.workloads[i].licences)
            users |= canonical_name(name) == canonical_name(licence) ? 1U << i : 0;
    }
    return users;
}

void check_licences_are_priced(const BuyerNeeds& needs, const PriceSheet& sheet) {
    std::set<std::string> priced;
    for (const PriceEntry& entry : sheet.entries) {
        if (entry.item() == Item::licence) priced.insert(canonical_name(entry.name));
    }
    for (const Workload& workload : needs.workloads) {
        for (const std::string& name : workload.licences) {
            if (priced.contains(canonical_name(name))) continue;
            throw InputError(
                "{}: {} has no licence '{}'. {}", workload.place, sheet.file, name,
                priced.empty() ? "Add a row for it." : suggest(name, {priced.begin(), priced.end()}));
        }
    }
}

// The data's amount was given as one gigabyte, so its part is the price of that.
void add_price_part(BuyingMode& mode, const PricePart& part, const Offering& offering,
                    const BuyerNeeds& needs) {
    const WorkloadSet users = part.item == Item::licence ? users_of_licence(part.name, needs) : 0;
    const bool all_year = part.item == Item::licence && part.period_hours >= month_hours;
    if (part.item == Item::compute || part.item == Item::accelerator) {
        mode.price += part.per_hour;
        mode.upfront += part.is_upfront ? part.per_hour : 0;
    } else if (part.item == Item::storage && part.is_by_size && offering.stored_gb) {
        mode.storage_per_gb_month += part.per_hour * month_hours;
    } else if (part.item == Item::egress && part.is_by_size && offering.egress_gb) {
        mode.egress_per_gb += part.per_hour * month_hours;
    } else if (users != 0 || all_year) {
        mode.licences.push_back({part.name, part.per_hour, all_year, users == 0 ? ~0U : users});
    } else {
        mode.extras += part.per_hour;
    }
}

BuyingMode buying_mode_of(const PriceQuote& quote, const OfferEvidence& offer, const BuyerNeeds& needs) {
    const std::string name = quote.price.mode.value_or("");
    BuyingMode mode{.name = name,
                    .billing = name == "on-demand" ? Billing::by_use
                               : name == "spot"    ? Billing::spot
                                                   : Billing::every_hour,
                    .term_hours = quote.term_hours,
                    .source = quote.price.source,
                    .date = quote.price.date};
    if (name == "owned") mode.term_hours = needs.horizon_hours;
    if (name == "spot") mode.interrupt_every = offer.terms.interrupt_every;
    // The names are in order, so "committed-1y" overrides "committed".
    for (const auto& [scope, nodes] : offer.terms.min_nodes) {
        if (scope.empty() || name == scope || name.starts_with(scope + "-")) mode.min_nodes = nodes;
    }
    for (const PricePart& part : quote.parts) add_price_part(mode, part, offer.offering, needs);
    return mode;
}

MaybeText missing_terms(const BuyingMode& mode) {
    if (mode.billing == Billing::spot && !mode.interrupt_every)
        return "Add interrupt-every to its table in the needs file: the mean time between a node's "
               "interruptions.";
    if (mode.name == "committed") return "Add its term to the price sheet, such as 1y.";
    return std::nullopt;
}

std::string gpus_in_words(const OfferEvidence& offer, std::optional<double> count) {
    const std::string& model = offer.offering.names.accelerator;
    if (count > 0)
        return fmt::format("{:g} x {}", count.value_or(0), model.empty() ? "GPU of unstated model" : model);
    if (!model.empty()) return model;
    return count ? "none" : "not stated";
}

// What a workload needs and the sheet does not price for this quote.
std::set<std::string> unpriced_items(const PriceQuote& quote, const BuyerNeeds& needs) {
    const auto lacks = [&](Item item, const std::string& name) {
        return std::ranges::none_of(quote.parts, [&](const PricePart& part) {
            return part.item == item && (name.empty() || canonical_name(part.name) == canonical_name(name));
        });
    };
    std::set<std::string> items;
    for (const Workload& workload : needs.workloads) {
        if (workload.stored_gb && lacks(Item::storage, "")) items.insert("storage");
        if (workload.egress_gb && lacks(Item::egress, "")) items.insert("egress");
        for (const std::string& name : workload.licences) {
            if (lacks(Item::licence, name)) items.insert("the licence " + name);
        }
    }
    return items;
}

void price_one_offer(OfferEvidence& offer, const PriceSheet& sheet, const BuyerNeeds& needs,
                     DecideOptions& options, BuyingDecision& decision) {
    CandidateOffer& candidate = offer.candidate;
    std::vector<std::string> modes =
        options.mode.empty() ? modes_for(sheet, offer.offering) : std::vector{options.mode};
    // Of two modes that cost the same, the first is chosen, and that should bind the buyer least.
    std::ranges::stable_partition(modes, [](const std::string& mode) { return mode == "on-demand"; });
    std::optional<double> gpus = offer.offering.gpus;
    bool is_priced = false;
    for (const std::string& name : modes) {
        const auto quote = find_quote(sheet, offer.offering, name, options.exchange);
        if (!quote) continue;
        is_priced = true;
        if (quote->gpus) gpus = quote->gpus;
        decision.notes.insert(decision.notes.end(), quote->notes.begin(), quote->notes.end());
        // Taken as free, a missing price would favour the offer that says least.
        if (const std::set<std::string> items = unpriced_items(*quote, needs); !items.empty()) {
            decision.gaps.push_back(
                {.offer = candidate.name,
                 .lacks = Lack::price,
                 .message = fmt::format("{} is not costed as {}, because it has no price for {}. Add a row to "
                                        "{}, with the price 0 if it is included.",
                                        candidate.name, name, join({items.begin(), items.end()}, " or "),
                                        sheet.file)});
            continue;
        }
        const BuyingMode mode = buying_mode_of(*quote, offer, needs);
        if (const MaybeText remedy = missing_terms(mode)) {
            decision.gaps.push_back(
                {.offer = candidate.name,
                 .lacks = Lack::terms,
                 .message = fmt::format("{} is not costed as {}. {}", candidate.name, mode.name, *remedy)});
        } else {
            candidate.modes.push_back(mode);
        }
    }
    candidate.gpus = gpus_in_words(offer, gpus);
    if (is_priced) return;
    const MachineNames& names = offer.offering.names;
    decision.gaps.push_back(
        {.offer = candidate.name,
         .lacks = Lack::price,
         .message = fmt::format(
             "{} has no {}price. Add a row to {} for provider '{}', instance type '{}' and region '{}'.",
             candidate.name, options.mode.empty() ? "" : options.mode + " ", sheet.file, names.provider,
             names.instance, names.region)});
}

}  // namespace

void add_buying_modes(std::vector<OfferEvidence>& offers, const BuyerNeeds& needs, DecideOptions& options,
                      BuyingDecision& decision) {
    const PriceSheet& sheet = options.prices;
    check_licences_are_priced(needs, sheet);
    // A quote searches the whole sheet, so each offer gets one without the machines of other instance types.
    std::map<std::string, std::vector<PriceEntry>> by_instance;
    for (const PriceEntry& entry : sheet.entries)
        by_instance[entry.item() == Item::compute ? canonical_name(entry.names.instance) : ""].push_back(entry);
    for (OfferEvidence& offer : offers) {
        PriceSheet own{sheet.file, by_instance[""]};
        if (const std::string instance = canonical_name(offer.offering.names.instance); !instance.empty())
            std::ranges::copy(by_instance[instance], back_inserter(own.entries));
        offer.offering.itemized = true;
        for (const Workload& workload : needs.workloads) {
            if (workload.stored_gb) offer.offering.stored_gb = 1;
            if (workload.egress_gb) offer.offering.egress_gb = 1;
        }
        at_place(offer.candidate.name, [&] { price_one_offer(offer, own, needs, options, decision); });
    }
}

}  // namespace assay::report
