#pragma once

#include "report/decide/needs.h"
#include "report/record/measurement.h"

// An offer, reduced to the rates and the prices that a decision depends on.
namespace assay::report {

// The workloads whose bits are set, in the order of the needs file.
using WorkloadSet = std::uint32_t;

enum class RateSource { measured, imported, stated };
constexpr auto names(RateSource) { return std::array{"measured", "imported", "stated"}; }

// A workload's rate on one number of hosts.
struct SizedRate {
    int hosts = 1;
    double rate = 0;   // Units of work a second, on all of them. Of several runs, the median.
    double noise = 0;  // The standard error of the rate's logarithm.
    int runs = 0;
    RateSource source = RateSource::stated;
    std::optional<double> efficiency;  // The rate of a host, as a share of that on the fewest hosts measured.
    std::map<std::string, double> latency;  // In seconds, by metric.
    Scalars params;
    std::vector<std::string> reports;  // The one that is nearest to the median comes first.
    ASSAY_FIELDS(hosts, rate, noise, runs, source, efficiency, latency, params, reports)
};

// A licence that is not simply a part of each node-hour's price.
struct LicencePrice {
    std::string name;
    double per_hour = 0;
    bool all_year = false;  // It is sold by the month or longer, so it is paid for while its nodes are off too.
    ASSAY_FIELDS(name, per_hour, all_year)

    WorkloadSet users = 0;
};

enum class Billing { by_use, spot, every_hour };
constexpr auto names(Billing) { return std::array{"by-use", "spot", "every-hour"}; }

// One way of buying an offer. Prices are for a node-hour.
struct BuyingMode {
    std::string name;
    Billing billing = Billing::by_use;
    double price = 0;
    double upfront = 0;  // The part of the price that is paid at the start of a term.
    double extras = 0;   // Staff, and whatever else comes with every node-hour.
    std::optional<double> term_hours;
    double min_nodes = 1;
    std::optional<double> interrupt_every;
    double storage_per_gb_month = 0, egress_per_gb = 0;
    std::vector<LicencePrice> licences;
    std::optional<std::string> source, date;
    ASSAY_FIELDS(name, billing, price, upfront, extras, term_hours, min_nodes, interrupt_every,
                 storage_per_gb_month, egress_per_gb, licences, source, date)
};

struct CandidateOffer {
    std::string name;
    std::string gpus;                           // "8 x NVIDIA H100", "none" or "not stated"
    std::vector<std::vector<SizedRate>> rates;  // For each workload, by rising number of hosts.
    std::vector<BuyingMode> modes;

    // Where work that exceeds a commitment goes. Null if it has no such price.
    const BuyingMode* on_demand() const {
        const auto mode = std::ranges::find(modes, "on-demand", &BuyingMode::name);
        return mode == modes.end() ? nullptr : &*mode;
    }
};

}  // namespace assay::report
