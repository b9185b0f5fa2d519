#include "suite/run/job_results.h"

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"
#include "report/import/job_output.h"
#include "report/record/application.h"
#include "report/stats/estimate.h"
#include "suite/plan/job_pattern.h"
#include "suite/plan/job_steps.h"

namespace assay::suite {
namespace {

constexpr const char* reason_is_on_terminal = "; standard error says more";

void show_job_problem(const JobRecipe& recipe, const std::string& problem, const std::string& output) {
    constexpr std::size_t most_bytes = 2048;
    const std::string end = output.substr(output.size() - std::min(output.size(), most_bytes));
    for (const std::string& line : split(fmt::format("{}\n{}", end, problem), "\r\n"))
        write_to_stderr(fmt::format("{}: {}\n", recipe.name, printable(line)));
}

// A run's rate is the median of its lines, which leaves out the slow first steps.
Measurement rate_by_pattern(const JobRecipe& recipe, const Job& job, const std::vector<std::string>& outputs) {
    const bool is_time = recipe.rate_pattern.empty();
    Measurement rate{.probe = job.probe,
                     .metric = job_metric::rate,
                     .params = {{job_param::unit, recipe.run.unit}},
                     .unit = Unit::ops_per_second,
                     .headline = true};
    if (is_time) rate.params["units"] = recipe.run.units;
    for (const std::string& output : outputs) {
        try {
            const std::vector<double> numbers =
                numbers_matching(is_time ? recipe.time_pattern : recipe.rate_pattern, output);
            if (numbers.empty()) throw InputError("No line of the output matches the pattern.");
            const double middle = median(numbers);
            if (middle < 1e-100) throw InputError("The numbers that the pattern found are zero.");
            rate.samples.push_back(is_time ? recipe.run.units / middle : middle);
        } catch (const InputError& error) {
            show_job_problem(recipe, error.what(), output);
            return missing_result(
                job, job_metric::rate, Outcome::failed, Cause::misconfigured,
                std::string("the pattern found no rate in its output") + reason_is_on_terminal);
        }
    }
    return rate;
}

// The rate in atom-steps is the one that compares between inputs of different sizes.
void make_independent_of_size(std::vector<Measurement>& results) {
    const auto rate_in = [&](const char* unit) {
        return std::ranges::find_if(results, [&](const Measurement& m) {
            return m.measured() && m.params.contains("atoms") && to_text(m.params.at(job_param::unit)) == unit;
        });
    };
    if (const auto steps = rate_in(work_unit::steps);
        steps != results.end() && rate_in(work_unit::atom_steps) == results.end()) {
        Measurement derived = *steps;
        derived.params[job_param::unit] = work_unit::atom_steps;
        for (double& sample : derived.samples) sample *= number_in(derived.params, "atoms").value_or(0);
        results.push_back(std::move(derived));
    }
    const auto rate = rate_in(work_unit::atom_steps);
    if (rate == results.end()) return;
    for (Measurement& m : results) m.headline = &m == &*rate;
    rate->details.insert(rate->params.extract("atoms"));
}

// A program without MPI, or with another MPI than the launcher's, runs whole copies of itself that each think
// they are alone.
MaybeText wrong_rank_count(const std::vector<Measurement>& results, const JobRecipe& recipe, const Job& job) {
    const int started = recipe.ranks_per_host * host_count_of(job);
    for (const Measurement& m : results) {
        const std::optional<double> ranks = number_in(m.details, job_detail::ranks);
        if (started > 1 && ranks == 1)
            return fmt::format("it was started on {} ranks, but ran on one; use a build of it with Open MPI",
                               started);
        if (ranks && *ranks < host_count_of(job))
            return fmt::format(
                "it had {} hosts, but fewer ranks; set ranks-per-host, or start it on every host",
                host_count_of(job));
    }
    return std::nullopt;
}

std::vector<Measurement> results_by_reader(const JobRecipe& recipe, const Job& job,
                                           const std::vector<std::string>& outputs) {
    std::vector<Measurement> results =
        read_job_output({.job = recipe.name, .reader = recipe.reader, .hosts = host_count_of(job)}, outputs);
    if (const MaybeText problem = wrong_rank_count(results, recipe, job))
        return {missing_result(job, job_metric::rate, Outcome::failed, Cause::misconfigured, *problem)};
    for (Measurement& m : results) {
        if (m.measured()) continue;
        // A reader's reason may quote the output.
        show_job_problem(recipe, m.reason.value_or(""), outputs.back());
        m.reason =
            fmt::format("the reader {} found {} in its output{}", recipe.reader,
                        m.cause == Cause::wrong_result || m.cause == Cause::device_error ? "a failed check"
                                                                                         : "no complete run",
                        reason_is_on_terminal);
    }
    if (recipe.grows) make_independent_of_size(results);
    return results;
}

// What a reader found out about the whole run, such as the model. Runs that differ in it did other work.
Scalars params_of_all(const std::vector<Measurement>& results) {
    Scalars shared = results.empty() ? Scalars() : results.front().params;
    shared.erase(job_param::unit);
    for (const Measurement& m : results) {
        std::erase_if(shared, [&](const auto& param) {
            const auto own = m.params.find(param.first);
            return own == m.params.end() || own->second != param.second;
        });
    }
    return shared;
}

}  // namespace

void read_rates(std::vector<Measurement>& results, const JobRecipe& recipe, const Job& job,
                const std::vector<std::string>& outputs) {
    std::erase_if(results, [](const Measurement& m) { return m.metric != job_metric::wall_time; });
    Measurement time = results.at(0);
    time.headline = false;
    time.params.clear();
    results = recipe.reader.empty() ? std::vector{rate_by_pattern(recipe, job, outputs)}
                                    : results_by_reader(recipe, job, outputs);
    if (!recipe.reader.empty()) time.params = params_of_all(results);
    const bool has_failed =
        std::ranges::any_of(results, [](const Measurement& m) { return m.outcome != Outcome::measured; });
    for (Measurement& m : results) {
        if (m.outcome != Outcome::measured) continue;
        summarize(m, job.precision);
        for (const Mark mark : time.marks) m.mark(mark);
        m.details.insert(time.details.begin(), time.details.end());
    }
    // The time of a run that did not do its work must not be priced.
    if (!has_failed) results.push_back(time);
}

void name_job_results(std::vector<Measurement>& results, const JobRecipe& recipe, const Job& job) {
    if (!results.empty() && std::ranges::none_of(results, &Measurement::measured) &&
        std::ranges::count(results, job_metric::rate, &Measurement::metric) == 0)
        results.emplace_back(results.front()).metric = job_metric::rate;
    const std::int64_t ranks = std::int64_t{host_count_of(job)} * job.group.ranks_per_host;
    for (Measurement& m : results) {
        m.params.erase("program");
        m.params[job_param::job] = recipe.name;
        m.params[job_param::hosts] = std::int64_t{host_count_of(job)};
        m.params["digest"] = recipe.run.digest;
        if (recipe.ranks_per_host > 0) m.details.try_emplace(job_detail::ranks, ranks);
        // More ranks are then more work.
        if (recipe.grows && m.metric == job_metric::wall_time) m.params["ranks"] = ranks;
        if (!recipe.reads_output()) m.headline = m.measured() && m.metric == job_metric::rate;
        if (m.reason) m.reason = fmt::format("job {}: {}", recipe.name, *m.reason);
    }
}

std::vector<Measurement> scaling_efficiencies(const std::vector<Measurement>& results, Phase phase,
                                              double precision) {
    std::map<Scalars, std::map<double, const Measurement*>> rates_by_work;
    for (const Measurement& m : results) {
        const std::optional<double> hosts = number_in(m.params, job_param::hosts);
        const bool is_jobs_rate = m.probe == probes::job_command && m.metric == job_metric::rate;
        if (!is_jobs_rate || m.phase != phase || !m.measured() || !m.headline || !hosts) continue;
        Scalars work = m.params;
        work.erase(job_param::hosts);
        rates_by_work[work][*hosts] = &m;
    }
    std::vector<Measurement> efficiencies;
    for (const auto& [work, rates] : rates_by_work) {
        const auto [fewest, base] = *rates.begin();
        for (const auto& [hosts, rate] : rates) {
            if (rate == base) continue;
            Measurement& m = efficiencies.emplace_back(*rate);
            m.metric = "efficiency";
            m.unit = Unit::ratio;
            m.details = {{"against_hosts", static_cast<std::int64_t>(fewest)}};
            for (double& sample : m.samples) sample /= base->value.value_or(1) * hosts / fewest;
            summarize(m, precision);
            for (const Mark mark : base->marks) m.mark(mark);
            for (const Measurement* source : {base, rate}) {
                if (source->details.contains(disturbed_by))
                    m.details[disturbed_by] = source->details.at(disturbed_by);
            }
        }
    }
    return efficiencies;
}

}  // namespace assay::suite
