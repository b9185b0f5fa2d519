#pragma once

#include "report/cost/exchange.h"
#include "report/cost/price_sheet.h"

namespace assay::report {

// A node, as far as its price depends on it. What is not known is empty.
struct Offering {
    MachineNames names;
    std::optional<double> gpus, cores, sockets;
    std::optional<double> stored_gb, egress_gb;  // For one node; the egress in a month.
    bool one_gpu_will_do = false;                // Whether only the price of a GPU-hour is wanted.
    bool itemized = false;                       // Whether the caller shows the parts, so that notes need not.
};

// Labels override what the machine reports.
Offering offering_of(const Machine& machine, const std::map<std::string, std::string>& labels);
// The value of a label, however its name was spelt. Empty if there is none.
std::string label_value(const std::map<std::string, std::string>& labels, std::string_view names);

// What one row of the sheet adds to the price of a node-hour.
struct PricePart {
    Item item = Item::compute;
    std::string name;
    double per_hour = 0;
    double period_hours = 1;  // The period that the sheet gives the price for.
    bool is_upfront = false;
    bool is_by_size = false;  // It is priced by the gigabyte.
};

struct PriceQuote {
    Price price;  // For a node-hour, extras included.
    std::optional<double> gpus;
    bool is_for_one_gpu = false;       // The price is a GPU-hour's, as the node's GPUs are not known.
    std::optional<double> term_hours;  // The minimum time that is billed.
    std::vector<std::string> notes;
    std::vector<PricePart> parts;  // They add up to the price.
};

// The modes in which the sheet prices this node.
std::vector<std::string> modes_for(const PriceSheet& sheet, const Offering& offering);
// With no `mode`: on-demand, or else the only one. Nothing if no row matches. Throws InputError, which lists
// the candidates, if several do.
std::optional<PriceQuote> find_quote(const PriceSheet& sheet, const Offering& offering, const std::string& mode,
                                     Exchange& exchange);
// Says what was looked for, and what the sheet has.
std::string no_quote(const PriceSheet& sheet, const Offering& offering, const std::string& mode);

}  // namespace assay::report
