#include "suite/cli/cost_inputs.h"

namespace assay::suite {
namespace {

struct CostFlag {
    const char* name;
    const char* placeholder;
    const char* help;
    bool required = false;
};
using CostFlagList = std::vector<CostFlag>;

void add_model(CLI::App& cost, const char* name, const char* help, int& status,
               ExitCode (*action)(const CostFlags&), const std::vector<CostFlagList>& lists) {
    const auto [command, flags] = add_command(cost, name, help, status, action);
    for (const CostFlagList& list : lists) {
        for (const CostFlag& flag : list)
            add_valued(*command, std::string("--") + flag.name, flags->values[flag.name], flag.placeholder,
                       flag.help)
                ->required(flag.required);
    }
    flags->sheet.add_to(*command, "--price-column");
    add_valued(*command, "--label", flags->values["label"], "KEY=VALUE",
               "Selects the price sheet's row: provider, instance-type, region, zone, accelerator, gpus")
        ->needs("--prices");
    flags->output.add_to(*command);
}

}  // namespace

void add_cost(CLI::App& app, int& status) {
    CLI::App& cost = *app.add_subcommand("cost", "Work out what to buy, and how much of it");
    cost.require_subcommand(1);
    const CostFlagList rates{
        {"on-demand", "PRICE", "The price of an on-demand GPU-hour"},
        {"rate", "NAME=PRICE", "The price of a GPU-hour in a mode that is billed whether used or not"},
        {"speed", "NAME=FACTOR", "The speed of that mode's GPUs relative to on-demand GPUs"},
        {"report", "NAME=DIR", "Take that speed from a report, relative to --report on-demand=DIR"},
        {"figure", "'PROBE METRIC'", "The result that is used to measure that speed"}};
    const CostFlagList demand{
        {"column", "OURS=THEIRS",
         "The file's own name for time, start, end, gpus, gpu-milli, id, tres or team; ignore=NAME ignores a "
         "column"},
        {"time-unit", "UNIT", "The unit of times that are plain numbers, such as seconds or hours"},
        {"timezone", "NAME", "The time zone of times without an offset, such as Europe/Oslo"},
        {"gaps", "skip|zero|hold", "How to treat missing hours (default: skip)"},
        {"gpu-type", "NAME", "Count only this type of GRES"},
        {"from", "TIME", "Leave out demand before this time"},
        {"to", "TIME", "Leave out demand from this time on"}};
    const CostFlagList job{
        {"hours", "[NAME=]TIME",
         "The job's run time without interruptions. Without NAME, a flag applies to every offer"},
        {"rate", "[NAME=]PRICE", "The price of a node-hour"},
        {"report", "[NAME=]DIR", "Take the run time of your own job, and the price, from a report"},
        {"nodes", "[NAME=]N", "The number of nodes that the job runs on (default: 1)"},
        {"term", "[NAME=]YEARS",
         "The minimum time that is billed (default: from the price sheet, or from a name such as "
         "committed-1y)"},
        {"efficiency", "[NAME=]SHARE",
         "The share of the paid time that the scheduler fills with jobs (default: 100%)"},
        {"interrupt-every", "[NAME=]TIME", "For spot: the mean time between interruptions"},
        {"checkpoint-every", "[NAME=]TIME", "The run time between checkpoints (default: no checkpoints)"},
        {"checkpoint-time", "[NAME=]TIME", "The time to write one checkpoint"},
        {"restart-time", "[NAME=]TIME", "The paid time to restart after each interruption"}};
    const CostFlagList purchase{
        {"purchase", "SUM", "The total purchase price", true},
        {"gpus", "N", "The number of GPUs bought", true},
        {"life", "YEARS", "The service life of the hardware", true},
        {"resale", "SUM", "The resale value at the end of that life"},
        {"capital-cost", "SHARE", "The yearly cost of capital"},
        {"power", "WATTS", "The power draw; with --report, the draw that the report leaves out"},
        {"report", "DIR", "Take the GPUs' power draw from a report, or the whole nodes' from a fleet report"},
        {"electricity", "PRICE", "The price of a kWh"},
        {"pue", "FACTOR", "Power usage effectiveness: facility power divided by machine power (default: 1)"},
        {"space", "SUM", "The monthly cost of rack space"},
        {"support", "SUM|PERCENT",
         "The yearly cost of support: an amount, or a percentage of the purchase price"},
        {"staff", "SUM", "The yearly cost of staff"},
        {"availability", "SHARE", "The share of its life that the hardware is in service (default: 100%)"},
        {"utilization", "SHARE", "The utilization that you expect (default: 100%)"},
        {"on-demand", "PRICE", "The price of a rented GPU-hour"},
        {"discount", "SHARE", "Your discount on that price"},
        {"rented-storage", "PRICE", "The storage cost added to each rented GPU-hour"},
        {"rented-egress", "PRICE", "The egress cost added to each rented GPU-hour"},
        {"rented-staff", "PRICE", "The staff cost added to each rented GPU-hour"}};
    const CostFlagList own{
        {"scenario", "[NAME=]FILE", "The demand in one possible future", true},
        {"weight", "NAME=SHARE", "The probability of that scenario (default: all equal)"},
        {"bad", "NAME", "The scenario to guard against (default: the one with the least demand)"},
        {"within", "SHARE", "How much that protection may add to the lowest expected cost (default: 1%)"},
        {"above", "NAME|none", "The mode between the owned GPUs and on-demand (default: bare-metal)"},
        {"resize-every", "TIME", "How often rented capacity can change (default: 1y)"},
        {"burst-availability", "SHARE",
         "The share of the on-demand GPU-hours needed that you can get (default: 100%)"},
        {"shortfall-cost", "PRICE", "The cost of each GPU-hour that you cannot get"},
        {"lead-time", "TIME", "The time until owned GPUs arrive"},
        {"egress", "NAME=PRICE", "The egress cost of each GPU-hour of work in that mode"},
        {"repair", "NAME=SHARE", "The share of the time that a mode's GPUs are down for repair"},
        {"life", "YEARS", "How long owned GPUs really last"},
        {"planned-life", "YEARS",
         "The life that the owned rate assumes (default: the length of the scenarios)"},
        {"capital-share", "SHARE", "The share of the owned rate that pays for the hardware (default: 100%)"}};
    const CostFlagList history{
        {"demand", "FILE", "Hourly demand, a table of jobs, or the output of sacct", true},
        {"node-gpus", "[NAME=]N",
         "The GPUs in a node, so that whole nodes are recommended (default: from the price sheet)"},
        {"term", "[NAME=]YEARS",
         "The length of the contract (default: from the price sheet, or from a name such as committed-1y)"}};
    add_model(cost, "job", "The cost of a completed job on each offer", status, cost_job, {job});
    add_model(cost, "breakeven", "The utilization above which owning is cheaper than renting", status,
              cost_breakeven, {purchase});
    add_model(cost, "commit", "The best number of GPUs to commit to in each pricing mode", status, cost_commit,
              {history, rates, demand});
    add_model(cost, "own", "How many GPUs to own, over years and scenarios", status, cost_own,
              {own, rates, demand});
}

}  // namespace assay::suite
