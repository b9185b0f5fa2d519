#include "report/decide/decide.h"

#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/decide/evidence.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

// Whether the job would miss its deadline if the machine were slower by the noise of its measurement.
bool deadline_is_within_noise(const PlacedWork& work, const Workload& workload) {
    return workload.deadline_hours &&
           work.job_hours.value_or(0) * std::exp(1.96 * work.run.noise) > *workload.deadline_hours * (1 + 1e-9);
}

void warn_of_close_deadline(const NodePool& pool, const PlacedWork& work, BuyingDecision& decision) {
    const Workload& workload = decision.workloads[work.index];
    if (deadline_is_within_noise(work, workload))
        decision.warnings.push_back(fmt::format(
            "{} meets its deadline on {} by less than the noise of its measurement: {} h of {:g} h.",
            workload.name, pool.offer, significant(work.job_hours.value_or(0), 3),
            workload.deadline_hours.value_or(0)));
}

void warn_of_recommendation(const std::vector<OfferEvidence>& offers, BuyingDecision& decision) {
    if (!decision.recommended) return;
    std::set<std::string> reports;
    std::vector<std::string> stated;
    std::vector<std::string> on_spot;
    for (const NodePool& pool : decision.recommended->pools) {
        for (const PlacedWork& work : pool.work) {
            warn_of_close_deadline(pool, work, decision);
            if (pool.mode == "spot" && decision.workloads[work.index].deadline_hours)
                on_spot.push_back(work.workload);
            reports.insert(work.run.reports.begin(), work.run.reports.end());
            if (work.run.source == RateSource::stated) stated.push_back(work.workload + " on " + pool.offer);
        }
    }
    if (!on_spot.empty())
        decision.warnings.push_back(fmt::format(
            "On spot, deadlines are met on average, so some jobs of {} will be late.", some_of(on_spot)));
    if (!stated.empty())
        decision.warnings.push_back(
            fmt::format("These hours were stated, and not measured: {}.", some_of(stated)));
    std::vector<std::string> incomplete;
    for (const OfferEvidence& offer : offers) {
        for (const VerifiedReport* run : offer.runs) {
            if (reports.contains(run->folder) && run->report.verdict.result == Result::incomplete &&
                run->report.run.imported.empty())
                incomplete.push_back(run->folder);
        }
    }
    if (!incomplete.empty())
        decision.notes.push_back(
            fmt::format("The verdict of these reports is incomplete: {}.", some_of(incomplete)));
}

void note_assumptions(const BuyerNeeds& needs, const std::vector<OfferEvidence>& offers,
                      BuyingDecision& decision) {
    const bool has_spot = std::ranges::any_of(offers, [](const OfferEvidence& offer) {
        return std::ranges::count(offer.candidate.modes, Billing::spot, &BuyingMode::billing) > 0;
    });
    std::vector<std::string> never_idle;
    std::vector<std::string> not_on_spot;
    for (const Workload& workload : needs.workloads) {
        if (workload.utilization == 1) never_idle.push_back(workload.name);
        if (has_spot && !workload.always_on && !workload.job_size && !workload.checkpoint_every)
            not_on_spot.push_back(workload.name);
    }
    if (!never_idle.empty())
        decision.notes.push_back(
            fmt::format("The utilization of {} is 100%. If nodes will wait for work, give a lower one.",
                        some_of(never_idle)));
    if (!not_on_spot.empty())
        decision.notes.push_back(
            fmt::format("Spot is not costed for {}. Add job-size or checkpoint-every.", some_of(not_on_spot)));
}

// Past this, the amount or its unit is surely a mistake, and the totals would lose their meaning.
void check_size_is_sane(const Workload& workload, const BuyerNeeds& needs,
                        const std::vector<OfferEvidence>& offers) {
    constexpr double most_nodes = 1e9;
    const double busiest_year = workload.per_year * std::max(1.0, workload.grown(needs.years() - 1));
    for (const OfferEvidence& offer : offers) {
        for (const SizedRate& run : offer.candidate.rates.back()) {
            if (busiest_year / run.rate / hour_seconds / year_hours * run.hosts > most_nodes)
                throw InputError(
                    "{}: {} would need over a billion nodes of {}. Check its amount and its growth.",
                    workload.place, workload.name, offer.candidate.name);
        }
    }
}

}  // namespace

BuyingDecision decide(const BuyerNeeds& needs, const Gathered& gathered, DecideOptions options) {
    BuyingDecision found{.notes = gathered.notes};
    std::vector<OfferEvidence> offers = offers_to_decide(needs, gathered, found);
    for (const Workload& workload : needs.workloads) {
        add_rates(offers, workload, found);
        check_size_is_sane(workload, needs, offers);
    }
    add_buying_modes(offers, needs, options, found);
    std::vector<CandidateOffer> candidates;
    candidates.reserve(offers.size());
    for (const OfferEvidence& offer : offers) candidates.push_back(offer.candidate);

    BuyingDecision decision = choose_among(needs, candidates);
    decision.currency = options.exchange.currency();
    decision.gaps = std::move(found.gaps);
    decision.left_out = std::move(found.left_out);
    warn_of_recommendation(offers, decision);
    std::ranges::copy(found.warnings, back_inserter(decision.warnings));
    note_assumptions(needs, offers, decision);
    std::ranges::copy(options.exchange.notes(), back_inserter(decision.notes));
    if (gathered.keys.empty() && !gathered.reports.empty())
        decision.notes.emplace_back(
            "The reports are intact, but anyone can sign one. Use --key to admit only signers that you trust.");
    std::set<std::string> noted;
    std::ranges::copy_if(found.notes, back_inserter(decision.notes),
                         [&](const std::string& note) { return noted.insert(note).second; });
    return decision;
}

}  // namespace assay::report
