// Groups the reports into offers, and adds those that only the needs file describes.
#include <span>

#include "report/base/text.h"
#include "report/compare/compare.h"
#include "report/decide/evidence.h"

namespace assay::report {
namespace {

Offering machine_behind(const VerifiedReport& run) {
    Offering machine = offering_of({run.node().node, run.node().inventory}, run.report.run.labels);
    if (!machine.gpus && run.node().run.imported.empty() && run.node().inventory.cpu.cores > 0)
        machine.gpus = 0;
    return machine;
}

std::string offer_name_from(const MachineNames& names, const std::string& otherwise) {
    std::vector<std::string> words{names.provider, names.instance, names.region};
    if (names.provider.empty() && names.instance.empty()) words[0] = otherwise;
    std::erase(words, "");
    return join(words, " ");
}

MaybeText why_unfit_to_decide(const VerifiedReport& run, const ResultTable& table) {
    const auto is_rejected = [](const Report& report) { return report.verdict.result == Result::reject; };
    if (is_rejected(run.report) || std::ranges::any_of(run.hosts, is_rejected)) return "its verdict is reject";
    if (run.node().node.platform.kind == PlatformKind::emulated) return "its machine is emulated";
    for (const ResultTable::Row& row : run.results) {
        if (std::ranges::count(table.entry_of(row).marks, Mark::disturbed) > 0)
            return "other work disturbed its measurements";
    }
    return std::nullopt;
}

// An imported report may know less of the machine than a measured one.
void merge_machine(OfferEvidence& offer, const Offering& more, const std::string& place) {
    const auto refuse = [&](const char* what, const auto& one, const auto& other) {
        throw InputError(
            "{}: '{}' is ambiguous, as its {} are {} here and {} in another report. Give each kind of machine "
            "an "
            "instance-type label of its own, or leave one out.",
            place, offer.candidate.name, what, one, other);
    };
    Offering& known = offer.offering;
    for (const auto& [what, count] :
         {std::pair{"GPUs", &Offering::gpus}, {"cores", &Offering::cores}, {"sockets", &Offering::sockets}}) {
        if (known.*count && more.*count && known.*count != more.*count)
            refuse(what, (more.*count).value_or(0), (known.*count).value_or(0));
        if (!(known.*count)) known.*count = more.*count;
    }
    // "H100" and "NVIDIA H100 80GB" are one model.
    const std::string ours = canonical_name(known.names.accelerator);
    const std::string theirs = canonical_name(more.names.accelerator);
    if (!contains(ours, theirs) && !contains(theirs, ours))
        refuse("GPUs", more.names.accelerator, known.names.accelerator);
    if (theirs.size() > ours.size()) known.names.accelerator = more.names.accelerator;
    if (known.names.zone.empty()) known.names.zone = more.names.zone;
}

bool terms_apply_to(const OfferTerms& terms, const OfferEvidence& offer) {
    const MachineNames& names = offer.offering.names;
    bool has_labels = false;
    for (const auto& [label, value] : {std::pair{"provider", &names.provider},
                                       {"instance-type", &names.instance},
                                       {"region", &names.region}}) {
        if (!terms.labels.contains(label)) continue;
        if (canonical_name(terms.labels.at(label)) != canonical_name(*value)) return false;
        has_labels = true;
    }
    const std::string name = canonical_name(terms.name);
    return has_labels || name == canonical_name(offer.candidate.name) || name == canonical_name(names.provider);
}

void apply_offer_terms(OfferEvidence& offer, const OfferTerms& terms) {
    merge_machine(offer, offering_of({}, terms.labels), terms.place);
    for (const auto table : {&OfferTerms::min_nodes, &OfferTerms::hours, &OfferTerms::nodes}) {
        for (const auto& [name, value] : terms.*table) (offer.terms.*table)[name] = value;
    }
    if (terms.interrupt_every) offer.terms.interrupt_every = terms.interrupt_every;
}

void add_stated_offer(std::vector<OfferEvidence>& offers, const OfferTerms& terms, std::size_t with_reports) {
    const auto applies = [&](const OfferEvidence& offer) { return terms_apply_to(terms, offer); };
    const auto measured = std::ranges::count_if(std::span(offers).first(with_reports), applies);
    if (measured > 1)
        throw InputError("{}: these hours could be for any of {} offers. Add instance-type and region.",
                         terms.place, measured);
    if (measured == 1) return;
    const auto is_same = [&](const OfferEvidence& o) {
        return canonical_name(o.candidate.name) == canonical_name(terms.name);
    };
    if (std::ranges::any_of(offers, is_same))
        throw InputError("{}: another offer is already called '{}'. Rename this one.", terms.place, terms.name);
    OfferEvidence offer{.candidate = {.name = terms.name}, .offering = offering_of({}, terms.labels)};
    if (offer.offering.names.provider.empty() && offer.offering.names.instance.empty())
        offer.offering.names.provider = terms.name;
    offers.push_back(std::move(offer));
}

void add_terms_of_needs(std::vector<OfferEvidence>& offers, const BuyerNeeds& needs) {
    const std::size_t with_reports = offers.size();
    for (const OfferTerms& terms : needs.offers) {
        if (!terms.hours.empty()) add_stated_offer(offers, terms, with_reports);
    }
    for (const OfferTerms& terms : needs.offers) {
        bool is_used = false;
        for (std::size_t i = 0; i < offers.size(); ++i) {
            // One offer's hours say nothing of another that has the same labels.
            const bool is_stated = i >= with_reports && !terms.hours.empty();
            if (is_stated ? offers[i].candidate.name != terms.name : !terms_apply_to(terms, offers[i]))
                continue;
            apply_offer_terms(offers[i], terms);
            is_used = true;
        }
        if (is_used) continue;
        std::vector<std::string> known;
        known.reserve(offers.size());
        for (const OfferEvidence& offer : offers) known.push_back(lower(offer.candidate.name));
        const auto similar = nearest(terms.name, known);
        throw InputError("{}: no report is of the offer '{}'. {}", terms.place, terms.name,
                         similar ? fmt::format("Did you mean '{}'?", *similar)
                                 : "Name it by its provider, give its labels, or add its hours.");
    }
}

}  // namespace

std::vector<OfferEvidence> offers_to_decide(const BuyerNeeds& needs, const Gathered& gathered,
                                            BuyingDecision& decision) {
    std::vector<OfferEvidence> offers;
    std::map<std::string, std::size_t> places;
    for (const LeftOut& out : gathered.left_out) decision.left_out.push_back({out.folder, out.reason});
    for (const VerifiedReport& run : gathered.reports) {
        const Offering machine = machine_behind(run);
        const std::string name = offer_name_from(machine.names, run.report.node.name);
        const std::size_t place = places.try_emplace(canonical_name(name), offers.size()).first->second;
        if (place == offers.size()) {
            offers.push_back({.candidate = {.name = name}, .offering = {.names = machine.names}});
            offers.back().offering.names.accelerator.clear();
        }
        // A rejected machine may lack a GPU, so it does not describe the offer either.
        if (const MaybeText why = why_unfit_to_decide(run, *gathered.results)) {
            decision.left_out.push_back({run.folder, *why});
            continue;
        }
        merge_machine(offers[place], machine, run.folder);
        offers[place].runs.push_back(&run);
    }
    add_terms_of_needs(offers, needs);
    return offers;
}

}  // namespace assay::report
