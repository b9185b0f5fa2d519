#pragma once

#include <string>
#include <vector>

#include "report/base/fields.h"

namespace assay::report {

// One way of running a job. Times are in hours.
struct JobTerms {
    std::string name;
    double hours = 0;  // The run time without interruptions.
    double rate = 0;   // The hourly price of all its nodes.
    std::int64_t nodes = 1;
    bool committed = false;
    std::optional<double> term_hours;       // Whole terms are billed.
    double efficiency = 1;                  // The fraction of the paid time in which the scheduler runs jobs.
    std::optional<double> interrupt_every;  // The mean time between spot interruptions.
    std::optional<double> checkpoint_every;
    double checkpoint_hours = 0;
    double restart_hours = 0;
};

struct JobCost {
    std::string name;
    double cost = 0;
    double hours = 0;
    double rate = 0;
    double checkpoint_hours = 0;
    double lost_hours = 0;  // Work done again, and restarts.
    double idle_hours = 0;
    double billed_hours = 0;
    double interruptions = 0;
    std::int64_t nodes = 1;
    std::optional<double> term_hours;
    std::optional<double> contract_value;  // Of one term.
    double unused_hours = 0;               // What is left of the last term.
    bool ranked = true;                    // False for a commitment whose term is not known.
    double extra_cost = 0;                 // Over the cheapest.
    // The run time at which it would cost the same as the best of the others.
    std::optional<double> break_even_hours;
    std::optional<double> best_checkpoint_every;
    ASSAY_FIELDS(name, cost, hours, rate, checkpoint_hours, lost_hours, idle_hours, billed_hours, interruptions,
                 nodes, term_hours, contract_value, unused_hours, ranked, extra_cost, break_even_hours,
                 best_checkpoint_every)
};

struct JobCosts {
    std::vector<std::string> cheapest;  // Several if they cost the same; none if none is ranked.
    std::vector<JobCost> offers;
    ASSAY_FIELDS(cheapest, offers)
};

// The expected time from a job's start to its end, with checkpoints and interruptions. It may be infinite.
double expected_hours(const JobTerms& terms);
// The expected cost of one completed job on each offer. Throws InputError if one would never finish.
JobCosts cost_jobs(const std::vector<JobTerms>& offers);

}  // namespace assay::report
