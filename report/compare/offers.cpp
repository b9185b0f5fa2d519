// Groups reports into offers, and prices each offer.
#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"
#include "report/compare/parts.h"

namespace assay::report {
namespace {

Offering offering_in(const VerifiedReport& run) {
    return offering_of({run.node().node, run.node().inventory}, run.report.run.labels);
}

std::string label_of(const VerifiedReport& run, const std::vector<std::string>& by) {
    const Offering offering = offering_in(run);
    std::vector<std::string> words;
    if (by.empty()) words = {offering.names.provider, offering.names.instance, offering.names.region};
    for (const std::string& label : by) {
        const std::string value = label_value(run.report.run.labels, squeezed(label));
        words.push_back(value.empty() && label == "node" ? run.report.node.name : value);
    }
    std::erase(words, "");
    if (words.empty() || (by.empty() && offering.names.instance.empty() && offering.names.provider.empty()))
        words.insert(words.begin(), run.report.node.name);
    return join(words, " ");
}

// The properties that split reports with one label into separate offers. They are added to the name if needed.
std::vector<std::string> traits_of(const VerifiedReport& run) {
    const Report& node = run.node();
    const std::size_t hosts = std::max<std::size_t>(run.report.members.size(), 1);
    return {std::string(name_of(node.node.platform.kind)),
            node.run.imported.empty() ? "measured" : "imported",
            node.final_phase() == Phase::tuned ? "tuned: " + node.run.tune : "as delivered",
            counted(hosts, "host"),
            counted(static_cast<std::size_t>(node.inventory.cpu.packages), "socket"),
            counted(static_cast<std::size_t>(std::ceil(gpus_as_sold(node.inventory.gpus))), "GPU"),
            node.inventory.cpu.model.value_or("unknown CPU"),
            counted(static_cast<std::size_t>(node.inventory.cpu.cores), "core")};
}

Result worse(Result one, Result other) {
    if (one == Result::reject || other == Result::reject) return Result::reject;
    return one == Result::accept ? other : one;
}

void make_offer_names_unique(std::vector<OfferRuns>& offers) {
    std::map<std::pair<std::string, bool>, std::set<std::vector<std::string>>> same_named;
    for (const OfferRuns& one : offers)
        same_named[{lower(one.offer.name), one.offer.baseline}].insert(traits_of(*one.runs[0]));
    for (OfferRuns& one : offers) {
        const std::vector<std::string> own = traits_of(*one.runs[0]);
        std::set<std::size_t> distinguishing;
        for (const std::vector<std::string>& theirs : same_named[{lower(one.offer.name), one.offer.baseline}]) {
            const std::size_t first = std::ranges::mismatch(own, theirs).in1 - own.begin();
            if (first < own.size()) distinguishing.insert(first);
        }
        std::vector<std::string> words;
        words.reserve(distinguishing.size() + 1);
        for (const std::size_t trait : distinguishing) words.push_back(own[trait]);
        if (one.offer.baseline) words.emplace_back("baseline");
        if (!words.empty()) one.offer.name += " (" + join(words, ", ") + ")";
    }
    // Results refer to their offer by name, so names must be unique even if a label equals another offer's
    // name.
    std::map<std::string, int> uses;
    for (OfferRuns& one : offers) {
        while (++uses[one.offer.name] > 1) one.offer.name += "'";
    }
}

std::optional<Price> recorded_price(const OfferRuns& offer, Exchange& exchange,
                                    std::vector<std::string>& notes) {
    const Report* latest = nullptr;
    std::set<std::pair<double, std::string>> prices;
    for (const VerifiedReport* run : offer.runs) {
        if (run->report.cost.empty() || run->report.cost[0].price.per_hour <= 0) continue;
        prices.emplace(run->report.cost[0].price.per_hour, run->report.cost[0].price.currency);
        if (latest == nullptr || run->report.run.started > latest->run.started) latest = &run->report;
    }
    if (latest == nullptr) return std::nullopt;
    if (prices.size() > 1)
        notes.push_back(offer.offer.name + ": its reports give different prices, and the latest is used.");
    Price price = latest->cost[0].price;
    price.per_hour = exchange.convert(price.per_hour / offer.offer.hosts, currency_code(price.currency));
    price.currency = exchange.currency();
    price.source = price.source.value_or("the report");
    price.date = price.date.value_or(latest->run.started.substr(0, 10));
    return price;
}

std::optional<Price> sheet_price(const OfferRuns& offer, CompareOptions& options,
                                 std::vector<std::string>& notes) {
    Offering offering = offering_in(*offer.runs[0]);
    offering.stored_gb = options.stored_gb;
    offering.egress_gb = options.egress_gb;
    const auto quote = find_quote(*options.prices, offering, options.mode, options.exchange);
    if (!quote) {
        notes.push_back(fmt::format("{} is not priced. {}", offer.offer.name,
                                    no_quote(*options.prices, offering, options.mode)));
        return std::nullopt;
    }
    for (const std::string& note : quote->notes) notes.push_back(offer.offer.name + ": " + note);
    return quote->price;
}

}  // namespace

std::vector<const Report*> OfferRuns::reports() const {
    std::vector<const Report*> all;
    for (const VerifiedReport* run : runs) {
        all.push_back(&run->report);
        for (const Report& host : run->hosts) all.push_back(&host);
    }
    return all;
}

std::vector<OfferRuns> group_offers(const Gathered& gathered, const std::vector<std::string>& by) {
    std::vector<OfferRuns> offers;
    std::map<std::tuple<bool, std::string, std::vector<std::string>>, std::size_t> places;
    for (const VerifiedReport& run : gathered.reports) {
        const std::string label = label_of(run, by);
        const std::size_t place =
            places.try_emplace({run.baseline, lower(label), traits_of(run)}, offers.size()).first->second;
        if (place == offers.size()) {
            const Offering offering = offering_in(run);
            offers.push_back({{.name = label,
                               .provider = offering.names.provider,
                               .instance = offering.names.instance,
                               .region = offering.names.region,
                               .platform = run.report.node.platform.kind,
                               .hosts = std::max(static_cast<int>(run.report.members.size()), 1),
                               .baseline = run.baseline,
                               .imported = !run.report.run.imported.empty(),
                               .gpus = offering.gpus}});
        }
        OfferRuns& offer = offers[place];
        offer.runs.push_back(&run);
        offer.offer.reports.push_back(run.folder);
        offer.offer.verdict = worse(offer.offer.verdict, run.report.verdict.result);
    }
    make_offer_names_unique(offers);
    return offers;
}

void price_offers(std::vector<OfferRuns>& offers, CompareOptions& options, std::vector<std::string>& notes) {
    for (OfferRuns& offer : offers) {
        offer.offer.price = at_place(offer.offer.name, [&] {
            const auto differs = [&](const VerifiedReport* run) {
                return lower(label_of(*run, {})) != lower(label_of(*offer.runs[0], {}));
            };
            const Offering first = offering_in(*offer.runs[0]);
            if (options.prices && !(first.names.provider + first.names.instance).empty() &&
                std::ranges::any_of(offer.runs, differs))
                throw InputError(
                    "its reports come from several instance types or regions, so its price is ambiguous. Add "
                    "them "
                    "to --by.");
            return options.prices ? sheet_price(offer, options, notes)
                                  : recorded_price(offer, options.exchange, notes);
        });
    }
}

}  // namespace assay::report
