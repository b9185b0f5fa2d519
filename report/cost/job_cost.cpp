#include "report/cost/job_cost.h"

#include <algorithm>
#include <cmath>

#include "report/base/error.h"

namespace assay::report {
namespace {

// Interruptions come at random, also during a restart, and each loses the work since the last checkpoint.
double hours_to_finish(double piece, const JobTerms& terms) {
    if (!terms.interrupt_every) return piece;
    const double mean = *terms.interrupt_every;
    return mean * std::exp(terms.restart_hours / mean) * std::expm1(piece / mean);
}

JobCost cost_for(const JobTerms& terms, double hours) {
    const double piece = terms.checkpoint_every.value_or(hours);
    const double checkpoints =
        std::max(0.0, std::ceil(hours / piece - 1e-9) - 1);  // None after the last piece.
    double running = hours_to_finish(hours - checkpoints * piece, terms);
    if (checkpoints > 0) running += checkpoints * hours_to_finish(piece + terms.checkpoint_hours, terms);
    const double saving = checkpoints * terms.checkpoint_hours;
    const double held = running / terms.efficiency;
    const auto term = terms.term_hours;
    const double billed = term ? std::max(1.0, std::ceil(held / *term - 1e-9)) * *term : held;
    return {.name = terms.name,
            .cost = billed * terms.rate,
            .hours = hours,
            .rate = terms.rate,
            .checkpoint_hours = saving,
            .lost_hours = terms.interrupt_every ? running - hours - saving : 0,
            .idle_hours = held - running,
            .billed_hours = billed,
            .interruptions = terms.interrupt_every ? running / *terms.interrupt_every : 0,
            .nodes = terms.nodes,
            .term_hours = term,
            .contract_value = term ? std::optional(*term * terms.rate) : std::nullopt,
            .unused_hours = billed - held,
            .ranked = term || !terms.committed};
}

// Nothing if even the shortest run costs more.
std::optional<double> hours_that_cost(const JobTerms& terms, double cost) {
    if (terms.term_hours.value_or(0) * terms.rate > cost) return std::nullopt;
    double low = 0;
    double high = cost / terms.rate;
    for (int step = 0; step < 100; ++step) {
        const double middle = (low + high) / 2;
        (cost_for(terms, middle).cost <= cost ? low : high) = middle;
    }
    return high;
}

}  // namespace

double expected_hours(const JobTerms& terms) {
    const JobCost job = cost_for(terms, terms.hours);
    return job.hours + job.checkpoint_hours + job.lost_hours;
}

JobCosts cost_jobs(const std::vector<JobTerms>& offers) {
    JobCosts result;
    std::vector<double> costs;
    for (const JobTerms& terms : offers) {
        JobCost& job = result.offers.emplace_back(cost_for(terms, terms.hours));
        if (job.billed_hours - job.unused_hours > 1e6 * terms.hours)
            throw InputError("On {} the job would hardly ever finish. Give a shorter --checkpoint-every.",
                             terms.name);
        // Young's approximation.
        if (terms.interrupt_every && terms.checkpoint_hours > 0)
            job.best_checkpoint_every = std::sqrt(2 * terms.checkpoint_hours * *terms.interrupt_every);
        if (job.ranked) costs.push_back(job.cost);
    }
    std::sort(costs.begin(), costs.end());
    for (std::size_t i = 0; i < offers.size(); ++i) {
        JobCost& job = result.offers[i];
        if (!job.ranked) continue;
        job.extra_cost = job.cost - costs[0];
        if (job.extra_cost <= 1e-9 * job.cost) result.cheapest.push_back(job.name);
        if (costs.size() > 1)
            job.break_even_hours = hours_that_cost(offers[i], costs[job.cost == costs[0] ? 1 : 0]);
    }
    return result;
}

}  // namespace assay::report
