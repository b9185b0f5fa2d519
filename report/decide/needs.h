#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/base/fields.h"
#include "report/base/files.h"

// What a buyer must get done, from the file that `assay decide` reads.
namespace assay::report {

// The search is exact, and each further workload triples its time.
inline constexpr std::size_t most_workloads = 14;
inline constexpr std::size_t most_years = 10;

struct Workload {
    std::string name;
    std::vector<std::string> jobs;  // The jobs in the reports that do this work.
    std::string unit;
    double per_year = 0;  // In the first year, as are `stored_gb` and `egress_gb`.
    double growth = 0;
    double utilization = 1;  // The fraction of the paid time in which its nodes work.
    std::optional<double> job_size;
    std::optional<double> deadline_hours;   // For one job.
    std::map<std::string, double> latency;  // Limits in seconds, by metric.
    bool always_on = false;                 // Whether it holds whole nodes all year, as a service does.
    std::optional<double> stored_gb, egress_gb;
    std::optional<double> checkpoint_every;  // In hours.
    double checkpoint_hours = 0, restart_hours = 0;
    std::vector<std::string> licences;
    ASSAY_FIELDS(name, jobs, unit, per_year, growth, utilization, job_size, deadline_hours, latency, always_on,
                 stored_gb, egress_gb, licences)

    std::map<std::string, std::string> where;  // Params that a measurement must have.
    std::vector<std::string> may_differ;       // Params that do not change the work.
    std::string place;

    // By how much it has grown in that year, counted from 0.
    double grown(std::size_t year) const;
};

// What the needs file says of the offers that have this name, provider or labels.
struct OfferTerms {
    std::string name;
    std::map<std::string, std::string> labels;
    std::map<std::string, double> min_nodes;     // By mode. The empty name is for every mode.
    std::optional<double> interrupt_every;       // The mean hours between interruptions of one spot node.
    std::map<std::string, double> hours, nodes;  // Of one job, by workload.
    std::string place;
};

struct BuyerNeeds {
    double horizon_hours = 0;
    std::vector<Workload> workloads;
    std::vector<OfferTerms> offers;

    // The last year may be a part of one.
    std::size_t years() const;
};

// These throw InputError, which names the line and the remedy.
BuyerNeeds parse_needs(const std::string& bytes, const std::string& source);
BuyerNeeds read_needs(const fs::path& file);

// Whether two spellings name one unit of work, as "Step" and "steps" do.
bool same_work_unit(const std::string& one, const std::string& other);
// Whether the unit is a whole run of the job.
bool counts_runs(const std::string& unit);

}  // namespace assay::report
