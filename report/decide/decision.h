#pragma once

#include "report/decide/candidate.h"

// The result of `assay decide`. Its member names are those of the JSON.
namespace assay::report {

// Over the whole horizon. They add up to the total.
struct CostParts {
    double work = 0;
    double idle = 0;
    double spot_losses = 0;
    double past_horizon = 0;  // What is left of the last term.
    double extras = 0;        // Licences, staff and the like.
    double storage = 0;
    double egress = 0;
    ASSAY_FIELDS(work, idle, spot_losses, past_horizon, extras, storage, egress)

    double total() const { return work + idle + spot_losses + past_horizon + extras + storage + egress; }
    void add(const CostParts& other);
};

// How a workload runs in a pool.
struct PlacedWork {
    std::string workload;
    SizedRate run;
    double spot_factor = 1;  // The time with checkpoints and interruptions, divided by that without.
    std::optional<double> job_hours;
    ASSAY_FIELDS(workload, run, spot_factor, job_hours)

    std::size_t index = 0;
};

// A year, or the part of it that lies in one term.
struct BilledPeriod {
    int year = 1;
    int term = 1;  // The number of committed nodes is the same throughout a term.
    double hours = 0;
    double hours_past_horizon = 0;
    double nodes = 0;  // Those that are committed, or else those that are needed at once.
    double node_hours = 0;
    double on_demand_node_hours = 0;  // For work that exceeds the commitment.
    double cost = 0;
    ASSAY_FIELDS(year, term, hours, hours_past_horizon, nodes, node_hours, on_demand_node_hours, cost)
};

// Nodes of one offer, bought in one mode, and the workloads that share them.
struct NodePool {
    std::string offer, mode;
    int block = 1;  // Nodes come in multiples of this, so that every job fits.
    std::vector<PlacedWork> work;
    std::vector<BilledPeriod> periods;
    CostParts costs;
    double total = 0;
    double contract_value = 0, upfront = 0;  // Of the first term.
    ASSAY_FIELDS(offer, mode, block, work, periods, costs, total, contract_value, upfront)
};

// One way of getting all the work done.
struct Purchase {
    std::vector<std::string> offers;  // The one that is paid most comes first.
    double total = 0;
    double per_year = 0;  // The mean.
    std::vector<double> years;
    double contract_value = 0, upfront = 0;
    CostParts costs;
    std::vector<NodePool> pools;
    ASSAY_FIELDS(offers, total, per_year, years, contract_value, upfront, costs, pools)
};

enum class Lever { price, speed };
constexpr auto names(Lever) { return std::array{"price", "speed"}; }

// A change to one offer at which the runner-up wins.
struct TurningPoint {
    std::string offer;
    Lever what = Lever::price;
    double factor = 1;
    std::string mode;                // The one in which most is paid to that offer.
    std::optional<double> from, to;  // Its price of a node-hour.
    ASSAY_FIELDS(offer, what, factor, mode, from, to)
};

struct OfferCost {
    std::string name;
    std::string gpus;
    std::optional<Purchase> alone;                               // Nothing if it cannot do all the work.
    std::map<std::string, std::optional<double>> total_by_mode;  // With all the work in that one mode.
    std::vector<BuyingMode> modes;
    std::map<std::string, std::vector<SizedRate>> rates;  // By workload.
    ASSAY_FIELDS(name, gpus, alone, total_by_mode, modes, rates)
};

enum class Lack { measurement, scale, latency, price, terms };
constexpr auto names(Lack) { return std::array{"measurement", "scale", "latency", "price", "terms"}; }

// Something that kept an offer, or one of its modes, from being costed.
struct DecisionGap {
    std::string offer;
    std::optional<std::string> workload;
    Lack lacks = Lack::measurement;
    std::string message;
    std::optional<std::string> command;  // It would measure what is missing.
    ASSAY_FIELDS(offer, workload, lacks, message, command)
};

struct UnusedReport {
    std::string folder, reason;
    ASSAY_FIELDS(folder, reason)
};

struct BuyingDecision {
    std::string currency;
    double horizon_hours = 0;
    std::vector<Workload> workloads;
    std::optional<Purchase> recommended;
    // The cheapest purchase that does without one of the recommended offers.
    std::optional<Purchase> runner_up;
    bool tie = false;
    std::vector<TurningPoint> turning_points;
    // A split between more offers that is cheaper, but only within the noise.
    std::optional<Purchase> tied_split;
    std::vector<std::string> undone;  // The workloads that no offer is known to do.
    std::vector<OfferCost> offers;    // The cheapest comes first.
    std::vector<DecisionGap> gaps;
    std::vector<UnusedReport> left_out;
    std::vector<std::string> warnings;  // What could make a total wrong.
    std::vector<std::string> notes;
    ASSAY_FIELDS(currency, horizon_hours, workloads, recommended, runner_up, tie, turning_points, tied_split,
                 undone, offers, gaps, left_out, warnings, notes)

    const OfferCost& offer(const std::string& name) const {
        return *std::ranges::find(offers, name, &OfferCost::name);
    }
};

// Costs the candidates and chooses among them. It leaves the gaps, the notes and the currency empty.
BuyingDecision choose_among(const BuyerNeeds& needs, const std::vector<CandidateOffer>& candidates);

}  // namespace assay::report
