// Finds each offer's rates for a workload, and says what would measure those that are missing.
#include <cmath>
#include <numbers>
#include <set>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"
#include "report/catalog/probes.h"
#include "report/compare/parts.h"
#include "report/cost/job_rates.h"
#include "report/decide/evidence.h"
#include "report/decide/pool.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

using WorkParams = std::map<std::string, std::string>;

// One run of one of a workload's jobs.
struct WorkloadRun {
    JobRate job;
    RankingEntry entry;  // Its value is the rate in the workload's unit.
    const VerifiedReport* report = nullptr;
};

// A job that has no rate in the workload's unit still has its time, which includes its start-up.
void add_timed_runs(std::vector<WorkloadRun>& runs, const VerifiedReport& report, const Workload& workload) {
    const std::vector<WorkloadRun> with_rates = runs;
    for (const Measurement* m : report.report.results(probes::job_command, job_metric::wall_time)) {
        if (m->subject != whole_node || m->value <= 0) continue;
        const auto param = [&](const char* name, const std::string& otherwise) {
            return m->params.contains(name) ? to_text(m->params.at(name)) : otherwise;
        };
        JobRate job{.rate = m,
                    .job = param(job_param::job, param("program", "job")),
                    .unit = counts_runs(workload.unit) ? workload.unit : param(job_param::unit, "units"),
                    .hosts = hosts_of_job(*m, report.report),
                    .work = m->params};
        job.work.erase(job_param::hosts);
        const bool is_in_units = same_work_unit(param(job_param::unit, ""), workload.unit);
        const auto units = is_in_units || !counts_runs(workload.unit) ? number_in(m->params, "units") : 1;
        const auto has_its_rate = [&](const WorkloadRun& run) {
            return run.job.job == job.job && same_work_unit(run.job.unit, job.unit);
        };
        if (!units || std::ranges::any_of(with_rates, has_its_rate)) continue;
        runs.push_back({job, entry_of(*m, report.report), &report});
        runs.back().entry.value = *units / m->value.value_or(0);
        runs.back().entry.interval.reset();
    }
}

std::vector<WorkloadRun> runs_of_jobs(const VerifiedReport& report, const Workload& workload) {
    const auto is_of_another_job = [&](const JobRate& job) {
        return std::ranges::none_of(workload.jobs, [&](const std::string& name) {
            return canonical_name(name) == canonical_name(job.job);
        });
    };
    std::vector<WorkloadRun> runs;
    for (const JobRate& job : job_rates(report.report)) {
        if (!is_of_another_job(job)) runs.push_back({job, entry_of(*job.rate, report.report), &report});
    }
    add_timed_runs(runs, report, workload);
    std::erase_if(runs, [&](const WorkloadRun& run) { return is_of_another_job(run.job); });
    return runs;
}

WorkParams params_of_run(const WorkloadRun& run) {
    WorkParams params{{"method", std::to_string(run.job.rate->method)}};
    for (const auto& [name, value] : run.job.work) params[canonical_name(name)] = to_text(value);
    params.erase(job_param::job);
    params.erase(job_param::unit);
    return params;
}

// The built-in step uses only the GPUs in scope, but an offer's price is for all that it sells.
MaybeText why_gpus_are_too_few(const WorkloadRun& run, const Offering& offering) {
    if (run.job.rate->probe != probes::xla_step) return std::nullopt;
    std::vector<Gpu> used = run.report->node().inventory.gpus;
    const auto left_out = std::erase_if(used, [](const Gpu& gpu) { return gpu.left_out.has_value(); });
    const double sold = offering.gpus.value_or(0);
    if (left_out == 0 || gpus_as_sold(used) >= sold) return std::nullopt;
    return fmt::format("it ran on only {:g} of the offer's {:g} GPUs", gpus_as_sold(used), sold);
}

MaybeText why_run_is_unusable(const WorkloadRun& run, const Workload& workload, const Offering& offering) {
    if (!same_work_unit(run.job.unit, workload.unit)) return fmt::format("its job counts {}", run.job.unit);
    const WorkParams params = params_of_run(run);
    for (const auto& [name, wanted] : workload.where) {
        const auto found = params.find(name);
        if (found == params.end()) return fmt::format("its job has no {}", name);
        if (lower(found->second) != lower(wanted)) return fmt::format("its job has {}={}", name, found->second);
    }
    if (run.entry.reason) return run.entry.reason;
    if (run.job.unstated) return fmt::format("its log does not state its {}", *run.job.unstated);
    if (!run.job.hosts) return "its log does not say how many hosts it ran on";
    return why_gpus_are_too_few(run, offering);
}

// Rates of different models or inputs cannot be compared, and only the user knows which one is meant.
void check_work_is_the_same(const std::vector<std::vector<WorkloadRun>>& by_offer, const Workload& workload) {
    std::map<std::string, std::pair<WorkParams, const VerifiedReport*>> first_of_job;
    const bool counts_atom_steps = same_work_unit(workload.unit, work_unit::atom_steps);
    // Such a rate may come from an input that grew with the machine, and says nothing of one job's time.
    if (counts_atom_steps && workload.deadline_hours)
        throw InputError(
            "{}: '{}' has a deadline, which atom-steps cannot show. Measure your own input, and count it in "
            "steps or ns.",
            workload.place, workload.name);
    for (const std::vector<WorkloadRun>& runs : by_offer) {
        for (const WorkloadRun& run : runs) {
            WorkParams own = params_of_run(run);
            for (const std::string& name : workload.may_differ) own.erase(name);
            const auto& [first, report] =
                first_of_job.try_emplace(canonical_name(run.job.job), own, run.report).first->second;
            if (own == first) continue;
            WorkParams others = first;
            for (const auto& param : first) own.try_emplace(param.first, "nothing");
            for (const auto& param : own) others.try_emplace(param.first, "nothing");
            const auto [ours, theirs] = std::ranges::mismatch(own, others);
            if (ours == own.end()) continue;
            if ((ours->first == "atoms" || ours->first == "ranks") && !counts_atom_steps)
                throw InputError(
                    "{0}: '{1}' was measured at several sizes. Count it in atom-steps, or choose one size with "
                    "where.{2} = \"{3}\".",
                    workload.place, workload.name, ours->first, ours->second);
            throw InputError(
                R"({0}: the work of '{1}' is ambiguous: its {2} is {3} in {4}, and {5} in {6}. Choose one with )"
                R"(where.{2} = "{3}". If a unit of work is the same in both, add may-differ = ["{2}"].)",
                workload.place, workload.name, ours->first, theirs->second, report->folder, ours->second,
                run.report->folder);
        }
    }
}

SizedRate pooled_rate(std::vector<const WorkloadRun*> runs) {
    // Two rates that differ by 2% are always a tie.
    constexpr double least_noise = 0.02 / 1.96 / std::numbers::sqrt2;
    std::vector<RankingEntry> entries;
    std::map<std::string, std::vector<double>> latencies;
    for (const WorkloadRun* run : runs) {
        entries.push_back(run->entry);
        for (const auto& [metric, value] : {std::pair{job_metric::ttft, run->job.ttft},
                                            {job_metric::ttft_p99, run->job.ttft_p99},
                                            {job_metric::tpot, run->job.tpot},
                                            {job_metric::tpot_p99, run->job.tpot_p99}}) {
            if (value) latencies[metric].push_back(*value);
        }
    }
    const RankingEntry all = pooled_runs(entries, {});
    SizedRate rate{.hosts = runs[0]->job.hosts.value_or(1),
                   .rate = all.value,
                   .noise = std::max(all.drift / std::sqrt(all.runs), least_noise),
                   .runs = all.runs,
                   .source = std::ranges::count(all.marks, Mark::imported) > 0 ? RateSource::imported
                                                                               : RateSource::measured,
                   .params = runs[0]->job.work};
    for (const auto& [metric, values] : latencies) rate.latency[metric] = median(values);
    std::ranges::stable_sort(runs, {},
                             [&](const WorkloadRun* run) { return std::abs(run->entry.value - all.value); });
    for (const WorkloadRun* run : runs) rate.reports.push_back(run->report->folder);
    return rate;
}

std::vector<SizedRate> rates_by_size(const std::vector<WorkloadRun>& runs) {
    std::map<std::tuple<int, Scalars, Conditions::Values>, std::vector<const WorkloadRun*>> alike;
    for (const WorkloadRun& run : runs)
        alike[{run.job.hosts.value_or(1), run.job.work, *run.entry.conditions}].push_back(&run);
    std::vector<SizedRate> rates;
    rates.reserve(alike.size());
    for (const auto& same : alike) rates.push_back(pooled_rate(same.second));
    for (SizedRate& rate : rates) {
        const SizedRate& smallest = *std::ranges::find(rates, rate.params, &SizedRate::params);
        if (smallest.hosts < rate.hosts)
            rate.efficiency = rate.rate / rate.hosts / (smallest.rate / smallest.hosts);
    }
    return rates;
}

// It follows `example`, a run of the workload on any offer, if there is one.
std::string command_to_measure(const OfferEvidence& offer, const Workload& workload, const WorkloadRun* example,
                               int hosts) {
    std::vector<std::string> words{"assay", "run", "--plan",
                                   example != nullptr ? example->report->report.run.plan : "PLAN.toml"};
    if (example != nullptr && example->job.rate->has(Mark::imported)) {
        words = {"assay", "import", "LOG", "--job", example->job.job, "--hosts", std::to_string(hosts)};
    } else if (example != nullptr && example->job.rate->probe == probes::xla_step) {
        words.insert(words.end(), {"--only", probes::xla_step.name});
    } else if (hosts > 1) {
        words.insert(words.end(), {"--hosts", fmt::format("node[1-{}]", hosts)});
    }
    const MachineNames& names = offer.offering.names;
    for (const auto& [label, value] : {std::pair{"provider=", names.provider},
                                       {"instance-type=", names.instance},
                                       {"region=", names.region}}) {
        if (!value.empty()) words.insert(words.end(), {"--label", label + value});
    }
    words.insert(words.end(), {"--out", fmt::format("reports/{}-{}-{}", file_safe(offer.candidate.name),
                                                    file_safe(workload.name), hosts)});
    std::ranges::transform(words, words.begin(), shell_word);
    return join(words, " ");
}

std::string why_latency_is_missed(const std::vector<SizedRate>& rates, const Workload& workload) {
    for (const auto& [metric, limit] : workload.latency) {
        double best = not_possible;
        for (const SizedRate& rate : rates)
            best = std::min(best, rate.latency.contains(metric) ? rate.latency.at(metric) : best);
        if (best == not_possible) return fmt::format("Its {} was not measured.", metric);
        if (best > limit)
            return fmt::format("Its best {} is {}, and the limit is {}. A lighter load may meet it.", metric,
                               scaled(best, Unit::seconds), scaled(limit, Unit::seconds));
    }
    return "No one run meets all its limits. A lighter load may.";
}

// Says why none of the rates will do, if none will. `hosts` becomes the fewest that could.
std::optional<DecisionGap> limit_missed(const OfferEvidence& offer, const Workload& workload, int& hosts) {
    const std::vector<SizedRate>& rates = offer.candidate.rates.back();
    const std::string start = fmt::format("{} is not known to meet the", offer.candidate.name);
    const SizedRate* fastest = nullptr;
    for (const SizedRate& rate : rates) {
        if (meets_latency(workload, rate) && (fastest == nullptr || rate.rate > fastest->rate)) fastest = &rate;
    }
    hosts = rates.front().hosts;
    if (fastest == nullptr)
        return DecisionGap{.lacks = Lack::latency,
                           .message = fmt::format("{} latency limit of {}. {}", start, workload.name,
                                                  why_latency_is_missed(rates, workload))};
    const double hours = hours_of_job(workload, fastest->rate).value_or(0);
    const double deadline = workload.deadline_hours.value_or(not_possible);
    if (hours <= deadline * (1 + 1e-9)) return std::nullopt;
    const double if_perfect = std::min(std::ceil(fastest->hosts * hours / deadline - 1e-9), 1e6);
    hosts = std::max(static_cast<int>(if_perfect), rates.back().hosts + 1);
    return DecisionGap{.lacks = Lack::scale,
                       .message = fmt::format(
                           "{} deadline of {}. A job takes {} h on {}, and has {:g} h. It needs at least {} "
                           "hosts, which was not measured.",
                           start, workload.name, significant(hours, 3),
                           counted(static_cast<std::size_t>(fastest->hosts), "host"), deadline, hosts)};
}

std::string why_not_measured(const OfferEvidence& offer, const std::set<std::string>& reasons) {
    if (!reasons.empty()) return fmt::format(" A report is of no use, because {}.", *reasons.begin());
    std::set<std::string> jobs;
    for (const VerifiedReport* run : offer.runs) {
        for (const JobRate& job : job_rates(run->report)) jobs.insert(job.job);
    }
    return jobs.empty() ? "" : fmt::format(" It has only {}.", some_of({jobs.begin(), jobs.end()}));
}

// The usable runs. `reasons` gets why the others are not.
std::vector<WorkloadRun> usable_runs(const OfferEvidence& offer, const Workload& workload,
                                     std::set<std::string>& reasons) {
    std::vector<WorkloadRun> usable;
    std::set<std::string> other_units;
    for (const VerifiedReport* report : offer.runs) {
        for (WorkloadRun& run : runs_of_jobs(*report, workload)) {
            if (const MaybeText why = why_run_is_unusable(run, workload, offer.offering)) {
                (same_work_unit(run.job.unit, workload.unit) ? reasons : other_units).insert(*why);
            } else {
                usable.push_back(std::move(run));
            }
        }
    }
    if (reasons.empty()) reasons = other_units;
    return usable;
}

std::vector<SizedRate> stated_rates(const OfferTerms& terms, const Workload& workload) {
    if (!terms.hours.contains(workload.name)) return {};
    return {{.hosts = terms.nodes.contains(workload.name) ? static_cast<int>(terms.nodes.at(workload.name)) : 1,
             .rate = workload.job_size.value_or(0) / terms.hours.at(workload.name) / hour_seconds}};
}

}  // namespace

void add_rates(std::vector<OfferEvidence>& offers, const Workload& workload, BuyingDecision& decision) {
    std::vector<std::vector<WorkloadRun>> runs;
    std::vector<std::set<std::string>> reasons(offers.size());
    runs.reserve(offers.size());
    for (std::size_t i = 0; i < offers.size(); ++i)
        runs.push_back(usable_runs(offers[i], workload, reasons[i]));
    check_work_is_the_same(runs, workload);
    const auto measured = std::ranges::find_if(runs, [](const auto& own) { return !own.empty(); });
    const WorkloadRun* any_run = measured == runs.end() ? nullptr : measured->data();
    for (std::size_t i = 0; i < offers.size(); ++i) {
        OfferEvidence& offer = offers[i];
        const std::string& name = offer.candidate.name;
        offer.candidate.rates.push_back(runs[i].empty() ? stated_rates(offer.terms, workload)
                                                        : rates_by_size(runs[i]));
        if (!runs[i].empty() && offer.terms.hours.contains(workload.name))
            decision.notes.push_back(
                fmt::format("{} was measured on {}, so its stated hours are not used.", workload.name, name));
        int hosts = 1;
        std::optional<DecisionGap> gap =
            offer.candidate.rates.back().empty()
                ? DecisionGap{.message = fmt::format("{} has no rate for {}.{}", name, workload.name,
                                                     why_not_measured(offer, reasons[i]))}
                : limit_missed(offer, workload, hosts);
        if (!gap) continue;
        gap->offer = name;
        gap->workload = workload.name;
        gap->command = command_to_measure(offer, workload, runs[i].empty() ? any_run : runs[i].data(), hosts);
        decision.gaps.push_back(*gap);
    }
}

}  // namespace assay::report
