#include "report/cost/job_unit_cost.h"

#include <set>

#include "report/base/text.h"
#include "report/catalog/accelerators.h"
#include "report/catalog/probes.h"
#include "report/cost/job_rates.h"

namespace assay::report {
namespace {

struct PricedUnit {
    const char* unit;
    const char* metric;
    double amount;
    const char* shown;
};

constexpr std::array priced_units{
    PricedUnit{work_unit::tokens, "per-million-tokens", 1e6, "million tokens"},
    PricedUnit{work_unit::prompt_tokens, "per-million-prompt-tokens", 1e6, "million prompt tokens"},
    PricedUnit{work_unit::nanoseconds, "per-ns", 1, "simulated ns"},
    PricedUnit{work_unit::steps, "per-step", 1, "step"},
    PricedUnit{work_unit::flop, "per-pflop-job", 1e15, "PFLOP of the job"},
    PricedUnit{work_unit::bytes, "per-tb-job", 1e12, "TB of the job"}};

// Without its metric, unit and amount: the cost of one second.
std::optional<Cost> second_of_job(const Measurement& m, const Report& report, const Price& price) {
    const std::optional<int> hosts = hosts_of_job(m, report);
    // A group's job is priced in the group's report.
    if (!hosts || m.subject != whole_node || !is_priceable(m)) return std::nullopt;
    const auto all_hosts = static_cast<double>(std::max<std::size_t>(report.members.size(), 1));
    // The built-in step runs on the GPUs in scope, and on no others.
    const std::optional<GpusPriced> gpus =
        m.probe == probes::xla_step ? gpus_priced(report, price) : GpusPriced();
    if (!gpus) return std::nullopt;
    return Cost{.value = price.per_hour / 3600 * gpus->share_in_scope * *hosts / all_hosts,
                .price = price,
                .basis = fmt::format("{} {}", m.probe, m.metric),
                .phase = m.phase,
                .marks = m.marks,
                .params = m.params};
}

Cost cost_for_seconds(Cost second, const char* metric, double seconds, const std::string& work) {
    second.metric = metric;
    second.value *= seconds;
    second.unit = fmt::format("{}/{}", second.price.currency, work);
    return second;
}

Scalars latency_of_job(const JobRate& job) {
    Scalars latency;
    for (const auto& [metric, seconds] : {std::pair{job_metric::ttft, job.ttft},
                                          {job_metric::ttft_p99, job.ttft_p99},
                                          {job_metric::tpot, job.tpot},
                                          {job_metric::tpot_p99, job.tpot_p99}}) {
        if (seconds) latency[metric] = *seconds;
    }
    return latency;
}

}  // namespace

bool is_priceable(const Measurement& m) {
    const auto is_allowed = [](Mark mark) {
        return mark == Mark::emulated || mark == Mark::cpu_bound || mark == Mark::short_run;
    };
    return std::ranges::all_of(m.marks, is_allowed) && m.value > 0;
}

std::optional<GpusPriced> gpus_priced(const Report& report, const Price& price) {
    const double all = gpus_as_sold(report.inventory.gpus);
    std::vector<Gpu> in_scope = report.inventory.gpus;
    if (std::erase_if(in_scope, [](const Gpu& gpu) { return gpu.left_out.has_value(); }) == 0)
        return GpusPriced{all};
    const auto label = report.run.labels.find("gpus");
    const unsigned given =
        label != report.run.labels.end() ? parse_number<unsigned>(trim(label->second)).value_or(0) : 0;
    if (given == 0 && !price.source) return std::nullopt;
    const double bought = given > 0 ? given : all;
    return GpusPriced{bought, gpus_as_sold(in_scope) / bought};
}

std::vector<Cost> job_unit_costs(const Report& report, const Price& price) {
    std::vector<Cost> of_whole_runs;
    std::set<Scalars> counted_by_plan;
    for (const Measurement* m : report.results(probes::job_command, job_metric::wall_time)) {
        const std::optional<Cost> second = second_of_job(*m, report, price);
        if (!second) continue;
        const double seconds = m->value.value_or(0);
        of_whole_runs.push_back(cost_for_seconds(*second, "per-job", seconds, "job"));
        const double units = number_in(m->params, "units").value_or(0);
        if (units <= 0) continue;
        const std::string unit =
            m->params.contains(job_param::unit) ? to_text(m->params.at(job_param::unit)) : "units";
        of_whole_runs.push_back(
            cost_for_seconds(*second, "per-million-units", seconds * 1e6 / units, "million " + unit));
        counted_by_plan.insert(m->params);
    }

    std::vector<JobRate> jobs = job_rates(report);
    std::ranges::stable_partition(jobs, [](const JobRate& job) { return job.rate->headline; });
    std::vector<Cost> costs;
    for (const JobRate& job : jobs) {
        std::optional<Cost> second = second_of_job(*job.rate, report, price);
        if (!second) continue;
        second->latency = latency_of_job(job);
        const double each = 1 / job.rate->value.value_or(1);
        const auto* known = std::ranges::find(priced_units, job.unit, &PricedUnit::unit);
        const bool has_millions = counted_by_plan.contains(job.rate->params);
        if (known != priced_units.end() && (!has_millions || known->amount != 1e6)) {
            costs.push_back(cost_for_seconds(*second, known->metric, each * known->amount, known->shown));
        } else if (job.rate->headline && !has_millions) {
            costs.push_back(cost_for_seconds(*second, "per-million-units", each * 1e6, "million " + job.unit));
        }
    }
    costs.insert(costs.end(), of_whole_runs.begin(), of_whole_runs.end());
    return costs;
}

}  // namespace assay::report
