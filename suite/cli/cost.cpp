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
               "Finds the sheet's row: provider, instance-type, region, zone, accelerator, gpus")
        ->needs("--prices");
    flags->output.add_to(*command);
}

}  // namespace

void add_cost(CLI::App& app, int& status) {
    CLI::App& cost = *app.add_subcommand("cost", "Work out what to buy, and how much of it");
    cost.require_subcommand(1);
    const CostFlagList rates{{"on-demand", "PRICE", "For a GPU-hour"},
                             {"rate", "NAME=PRICE", "For a GPU-hour that is billed whether used or not"},
                             {"speed", "NAME=FACTOR", "The work of one of that mode's GPUs, in on-demand ones"},
                             {"report", "NAME=DIR", "Measures that speed, against --report on-demand=DIR"},
                             {"figure", "'PROBE METRIC'", "The figure that measures it"}};
    const CostFlagList demand{
        {"column", "OURS=THEIRS",
         "The file's own name for time, start, end, gpus, gpu-milli, id, tres or team; ignore=NAME for one "
         "that changes nothing"},
        {"time-unit", "UNIT", "What times that are plain numbers count: seconds, hours ..."},
        {"timezone", "NAME", "Of times that name no offset, such as Europe/Oslo"},
        {"gaps", "skip|zero|hold", "For hours that are missing (skip)"},
        {"gpu-type", "NAME", "Count only this type of GRES"},
        {"from", "TIME", "Leave out demand before this"},
        {"to", "TIME", "Leave out demand from this on"}};
    const CostFlagList job{
        {"hours", "[NAME=]TIME", "The undisturbed run. Without NAME, a flag is for every offer"},
        {"rate", "[NAME=]PRICE", "For a node-hour"},
        {"report", "[NAME=]DIR", "Takes the time of your own job, and the price, from a report"},
        {"nodes", "[NAME=]N", "That the job runs on (1)"},
        {"term", "[NAME=]YEARS",
         "The least time that is billed (from the sheet, or a name such as committed-1y)"},
        {"efficiency", "[NAME=]SHARE", "Of the paid time, that the scheduler fills with jobs (100%)"},
        {"interrupt-every", "[NAME=]TIME", "For spot: the mean time between interruptions"},
        {"checkpoint-every", "[NAME=]TIME", "The work between checkpoints (none)"},
        {"checkpoint-time", "[NAME=]TIME", "To write one"},
        {"restart-time", "[NAME=]TIME", "Paid for after each interruption"}};
    const CostFlagList purchase{{"purchase", "SUM", "The price of all that is bought", true},
                                {"gpus", "N", "The GPUs in it", true},
                                {"life", "YEARS", "How long it serves", true},
                                {"resale", "SUM", "What it fetches then"},
                                {"capital-cost", "SHARE", "The cost of capital, each year"},
                                {"power", "WATTS", "What it draws; with --report, besides its GPUs"},
                                {"report", "DIR", "Takes the GPUs' power from a report"},
                                {"electricity", "PRICE", "For a kWh"},
                                {"pue", "FACTOR", "The building's power over the machines' (1)"},
                                {"space", "SUM", "For a month"},
                                {"support", "SUM|PERCENT", "For a year"},
                                {"staff", "SUM", "For a year"},
                                {"availability", "SHARE", "Of its life, that it is in service (100%)"},
                                {"utilization", "SHARE", "That you expect (100%)"},
                                {"on-demand", "PRICE", "For a rented GPU-hour"},
                                {"discount", "SHARE", "Off that price"},
                                {"rented-storage", "PRICE", "Added to a rented GPU-hour"},
                                {"rented-egress", "PRICE", "The same"},
                                {"rented-staff", "PRICE", "The same"}};
    const CostFlagList own{
        {"scenario", "[NAME=]FILE", "One future's demand", true},
        {"weight", "NAME=SHARE", "Its likelihood (all alike)"},
        {"bad", "NAME", "The scenario to guard against (the one with least demand)"},
        {"within", "SHARE", "Above the least expected cost, that the guard may cost (1%)"},
        {"above", "NAME|none", "The mode between the floor and on-demand (bare-metal)"},
        {"resize-every", "TIME", "How often rented capacity can change (1y)"},
        {"burst-availability", "SHARE", "Of on-demand GPU-hours, that can be had (100%)"},
        {"shortfall-cost", "PRICE", "Of a GPU-hour that cannot"},
        {"lead-time", "TIME", "Until owned GPUs arrive"},
        {"egress", "NAME=PRICE", "For each GPU-hour of work in that mode"},
        {"repair", "NAME=SHARE", "Of the time, that a mode's GPUs are down"},
        {"life", "YEARS", "How long owned GPUs really last"},
        {"planned-life", "YEARS", "The life that their rate supposes (the scenarios' length)"},
        {"capital-share", "SHARE", "Of that rate, that pays for the hardware (100%)"}};
    const CostFlagList history{
        {"demand", "FILE", "Hourly demand, a table of jobs, or the output of sacct", true},
        {"node-gpus", "[NAME=]N", "The GPUs in a node, so that whole nodes are advised (from the sheet)"},
        {"term", "[NAME=]YEARS",
         "The length of the contract (from the sheet, or a name such as committed-1y)"}};
    add_model(cost, "job", "The cost of a completed job on each offer", status, cost_job, {job});
    add_model(cost, "breakeven", "The utilization above which owning beats renting", status, cost_breakeven,
              {purchase});
    add_model(cost, "commit", "The best level to commit to, in each way of buying", status, cost_commit,
              {history, rates, demand});
    add_model(cost, "own", "How many GPUs to own, over years and scenarios", status, cost_own,
              {own, rates, demand});
}

}  // namespace assay::suite
