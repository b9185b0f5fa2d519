#include "report/base/text.h"
#include "report/render/chart.h"
#include "report/render/pages.h"

namespace assay::report {
namespace {

std::vector<std::string> cost_row(const std::string& name, double expected, const std::vector<double>& costs) {
    std::vector<std::string> row{name, grouped(expected)};
    for (const double cost : costs) row.push_back(grouped(cost));
    return row;
}

std::vector<Chart> floor_charts(const Ownership& result, const std::string& currency) {
    std::vector<Line> costs{{"expected"}};
    for (const ScenarioSummary& scenario : result.scenarios) costs.push_back({scenario.name});
    std::vector<Line> regrets = costs;
    // Far beyond the break-even floor the curves only rise. Drawing that would flatten the part that matters.
    int last = result.owning_loses_from.value_or(result.floors.back().level);
    for (const ScenarioSummary& scenario : result.scenarios) last = std::max(last, scenario.best_floor);
    last = std::min(last + last / 10 + 1, result.floors.back().level);
    for (int level = 0; level <= last; level += 1 + last / 300) {
        const OwnedFloor& floor = result.floors[level];
        const auto x = static_cast<double>(level);
        costs[0].points.push_back({x, floor.expected_cost});
        regrets[0].points.push_back({x, floor.expected_regret});
        for (std::size_t i = 0; i < floor.costs.size(); ++i) {
            costs[i + 1].points.push_back({x, floor.costs[i]});
            regrets[i + 1].points.push_back({x, floor.regrets[i]});
        }
    }
    const Guide chosen{fmt::format("recommended: {}", result.recommended_floor),
                       static_cast<double>(result.recommended_floor)};
    const Axis across = count_axis("Owned floor (GPUs)");
    return {line_chart("floor-cost", "Cost of each floor", across, count_axis("Cost (" + currency + ")"), costs,
                       {chosen}),
            line_chart("regret", "Regret of each floor", across, count_axis("Regret (" + currency + ")"),
                       regrets, {chosen})};
}

}  // namespace

Page cost_page(const Ownership& result, const std::string& currency) {
    const OwnedFloor& chosen = result.floors[result.recommended_floor];
    const OwnedFloor& cheapest = result.floors[result.cheapest_floor];
    Page page{
        .title = "Assay: how much to own",
        .headline = fmt::format("Own {}: an expected cost of {} {}", counted(result.recommended_gpus, "GPU"),
                                grouped(chosen.expected_cost), currency),
        .reasons = {fmt::format(
                        "The floor is the number of GPUs that you own. The expected cost is lowest at a floor "
                        "of {}: {}. "
                        "Of the floors within {:g}% of that cost, {} is the cheapest in the scenario '{}'.",
                        cheapest.level, grouped(cheapest.expected_cost), 100 * result.within, chosen.level,
                        result.bad_scenario),
                    result.above ? fmt::format("Demand above the floor runs on {}, which is resized as demand "
                                               "changes. The rest runs on demand.",
                                               *result.above)
                                 : "All demand above the floor runs on on-demand GPUs."},
        .data = {"", {"floor", "currency", "expected_cost", "expected_regret", "worst_regret"}, {}}};
    if (result.owning_loses_from)
        page.reasons.push_back(fmt::format("With a floor of {} or more, owning costs more than owning nothing.",
                                           *result.owning_loses_from));
    Table plans{"", {"Plan", "Expected"}, {}, true};
    Table scenarios{
        "", {"Scenario", "Weight", "GPU-hours", "Best floor", "Regret at the recommended floor"}, {}};
    for (std::size_t i = 0; const ScenarioSummary& s : result.scenarios) {
        plans.header.push_back(s.name);
        page.data.header.push_back("cost_" + s.name);
        scenarios.rows.push_back({s.name, percent_of(s.weight), grouped(s.gpu_hours, 0),
                                  std::to_string(s.best_floor), grouped(chosen.regrets[i++])});
    }
    for (const OwnPlan& plan : result.plans)
        plans.rows.push_back(cost_row(&plan == result.plans.data() ? "all on demand" : plan.name + " and burst",
                                      plan.expected_cost, plan.costs));
    plans.rows.push_back(cost_row(fmt::format("owned floor {} (recommended)", chosen.level),
                                  chosen.expected_cost, chosen.costs));
    plans.rows.push_back(cost_row(fmt::format("owned floor {} (the minimum)", cheapest.level),
                                  cheapest.expected_cost, cheapest.costs));
    for (const OwnPlan& plan : result.plans) {
        if (plan.expected_cost < cheapest.expected_cost * (1 - 1e-9))
            page.reasons.push_back(
                fmt::format("{} alone costs less than any floor. Try --above {}.", plan.name, plan.name));
    }
    for (const OwnedFloor& floor : result.floors) {
        page.data.rows.push_back({std::to_string(floor.level), currency, exact(floor.expected_cost),
                                  exact(floor.expected_regret), exact(floor.worst_regret)});
        for (const double cost : floor.costs) page.data.rows.back().push_back(exact(cost));
    }
    page.sections = {
        {fmt::format("Plans for {} hours, in {}", grouped(result.hours, 0), currency),
         {},
         floor_charts(result, currency),
         {plans}},
        {.title = "Scenarios",
         .lines = {"The regret of a floor is how much more it costs than the best floor for that scenario."},
         .tables = {scenarios}}};
    return page;
}

}  // namespace assay::report
