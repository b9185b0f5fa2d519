#include <cmath>

#include "report/base/text.h"
#include "report/render/chart.h"
#include "report/render/pages.h"

namespace assay::report {

namespace {

void add_advice(Page& page, const Commitment& plan, const CommitMode& mode, const std::string& currency) {
    if (mode.saving <= 0) return;
    const std::string amount =
        mode.nodes ? fmt::format("{} ({})", counted(*mode.nodes, "node"), counted(mode.gpus, "GPU"))
                   : counted(mode.gpus, "GPU");
    const std::string saving = percent_of(mode.saving / plan.on_demand_cost);
    if (mode.name == plan.best)
        page.headline = fmt::format("Commit to {} as {}: {} {}, {} less than on demand", amount, mode.name,
                                    grouped(mode.cost), currency, saving);
    if (!mode.contract_value) return;
    std::string line = fmt::format("{} as {} is a contract worth {} {}.", amount, mode.name,
                                   grouped(*mode.contract_value), currency);
    if (mode.outlasts_demand) {
        line += fmt::format(
            " The demand data covers {} of the term. The contract saves {} only if that demand lasts to the "
            "end.",
            percent_of(plan.hours / mode.term_hours.value_or(1)), saving);
        if (plan.best == "on-demand")
            page.headline = "The demand data covers too short a time to recommend a contract";
    }
    page.reasons.push_back(line);
}

}  // namespace

std::string percent_of(double share) { return fmt::format("{:.1f}%", 100 * share); }
std::string money_text(double value) { return value < 1 && value > 0 ? significant(value, 3) : grouped(value); }

Page cost_page(const JobCosts& costs, const std::string& currency) {
    const JobCost& best = *std::ranges::min_element(
        costs.offers, {}, [](const JobCost& job) { return std::pair(!job.ranked, job.cost); });
    const char* form = costs.offers.size() == 1    ? "costs"
                       : costs.cheapest.size() > 1 ? "tie, at"
                                                   : "is cheapest, at";
    Page page{.title = "Assay: cost of a job",
              .headline = fmt::format("{} {} {} {} for a completed job", join(costs.cheapest, " and "), form,
                                      money_text(best.cost), currency),
              .data = {"",
                       split("name,cost,currency,hours,rate,checkpoint_hours,lost_hours,idle_hours,billed_"
                             "hours,break_even_hours,nodes,contract_value",
                             ","),
                       {}}};
    if (costs.cheapest.empty()) page.headline = "The job's cost depends on a contract term that is not known";
    Table table{"", {"Offer", "Cost", "Rate", "Run", "Checkpoints", "Lost", "Idle", "Billed"}, {}};
    std::vector<Bar> bars;
    for (const JobCost& job : costs.offers) {
        const auto hours = [](double value) { return money_text(value) + " h"; };
        table.rows.push_back({job.name, money_text(job.cost), money_text(job.rate), hours(job.hours),
                              hours(job.checkpoint_hours), hours(job.lost_hours), hours(job.idle_hours),
                              hours(job.billed_hours)});
        page.data.rows.push_back({job.name, exact(job.cost), currency, exact(job.hours), exact(job.rate),
                                  exact(job.checkpoint_hours), exact(job.lost_hours), exact(job.idle_hours),
                                  exact(job.billed_hours), exact(job.break_even_hours),
                                  std::to_string(job.nodes), exact(job.contract_value)});
        if (job.contract_value)
            page.reasons.push_back(
                fmt::format("{} is a contract worth {} {}, and the job leaves {} of it unused.", job.name,
                            grouped(*job.contract_value), currency, hours(job.unused_hours)));
        if (!job.ranked)
            page.reasons.push_back(
                fmt::format("{0} is not ranked, because its contract term is not known and only the job's "
                            "hours are counted. "
                            "Add --term {0}=YEARS.",
                            job.name));
        bars.push_back({job.name, job.cost, {}, "", &job == &best ? 0 : 4});
        if (job.break_even_hours && &job == &best) {
            page.reasons.insert(
                page.reasons.begin(),
                fmt::format("It stops being cheapest if its run takes over {}.", hours(*job.break_even_hours)));
        } else if (job.break_even_hours) {
            page.reasons.push_back(fmt::format("{} costs {} more, and would cost the same if its run took {}.",
                                               job.name, money_text(job.extra_cost),
                                               hours(*job.break_even_hours)));
        }
        if (job.best_checkpoint_every)
            page.reasons.push_back(fmt::format("On {}, a checkpoint about every {} wastes the least time.",
                                               job.name, hours(*job.best_checkpoint_every)));
    }
    page.sections = {{"Offers, in " + currency,
                      {},
                      {bar_chart("job-cost", "A completed job", count_axis("Cost (" + currency + ")"), bars)},
                      {table}}};
    return page;
}

Page cost_page(const BreakEven& result, const std::string& currency) {
    const double even = result.break_even_utilization;
    Page page{
        .title = "Assay: owning against renting",
        .headline = even <= 1
                        ? fmt::format("Owning is cheaper above {} utilization", percent_of(even))
                        : fmt::format("Renting is cheaper: owning would need {} utilization", percent_of(even)),
        .reasons = {fmt::format("At {} utilization a used GPU-hour costs {} {} if you own, and {} if you rent.",
                                percent_of(result.utilization), money_text(result.owned_per_gpu_hour), currency,
                                money_text(result.rented_per_gpu_hour))},
        .data = {"",
                 {"name", "value", "unit"},
                 {{"break_even_utilization", exact(even), "ratio"},
                  {"owned_per_gpu_hour", exact(result.owned_per_gpu_hour), currency},
                  {"rented_per_gpu_hour", exact(result.rented_per_gpu_hour), currency}}}};
    const LifetimeCost& cost = result.lifetime_cost;
    Table table{"", {"Item", "Lifetime cost", "Per GPU-hour in service"}, {}};
    std::vector<Bar> bars;
    for (const auto& [name, value] : {std::pair{"capital", cost.capital},
                                      {"power", cost.power},
                                      {"space", cost.space},
                                      {"support", cost.support},
                                      {"staff", cost.staff},
                                      {"total", cost.total}}) {
        table.rows.push_back({name, grouped(value), money_text(value / result.gpu_hours_in_service)});
        page.data.rows.push_back({std::string("lifetime_") + name, exact(value), currency});
        bars.push_back({name, value});
    }
    bars.pop_back();
    std::vector<Line> lines{{"owned"},
                            {"rented", {{0, result.rented_per_gpu_hour}, {1, result.rented_per_gpu_hour}}}};
    for (int percent = std::clamp(static_cast<int>(40 * std::min(even, 1.0)), 1, 40); percent <= 100; ++percent)
        lines[0].points.push_back({percent / 100.0, result.owned_at_full_use * 100 / percent});
    const Chart curve = line_chart("break-even", "Cost of a used GPU-hour", axis_in("Utilization", "ratio"),
                                   count_axis("Cost (" + currency + ")"), lines,
                                   even <= 1 ? std::vector<Guide>{{"break-even", even}} : std::vector<Guide>{});
    page.sections = {
        {"Cost of owning, in " + currency,
         {},
         {curve, bar_chart("lifetime", "Lifetime cost", count_axis("Cost (" + currency + ")"), bars)},
         {table}}};
    return page;
}

Page cost_page(const Commitment& plan, const std::string& currency) {
    Page page{
        .title = "Assay: how much to commit to",
        .headline =
            plan.gpu_hours > 0 ? "Commit to nothing: buy on demand" : "No GPU demand was found: see the notes",
        .reasons = {fmt::format("Demand is {} GPU-hours in {} hours: a mean of {:.1f} GPUs, from {:g} to {:g}.",
                                grouped(plan.gpu_hours), grouped(plan.hours, plan.hours < 100 ? 2 : 0),
                                plan.mean_gpus, plan.least_gpus, plan.peak_gpus)},
        .data = {"",
                 split("name,level,cost,currency,rate,speed,break_even_utilization,utilization,saving,nodes,"
                       "contract_value",
                       ","),
                 {{"on-demand", "0", exact(plan.on_demand_cost), currency, exact(plan.on_demand_rate), "1", "",
                   "", "0", "", ""}}}};
    Table table{
        "",
        {"Mode", "Rate", "Break-even", "Level", "Utilization", "Cost with burst", "Saving", "Nodes",
         "Contract"},
        {{"on-demand", money_text(plan.on_demand_rate), "", "", "", grouped(plan.on_demand_cost), "", "", ""}}};
    std::vector<Bar> bars{{"on-demand", plan.on_demand_cost, {}, "", 4}};
    std::vector<Guide> guides;
    for (const CommitMode& mode : plan.modes) {
        const std::string level = mode.speed == 1 ? std::to_string(mode.level)
                                                  : fmt::format("{} ({} of its GPUs)", mode.level, mode.gpus);
        table.rows.push_back({mode.name, money_text(mode.rate), percent_of(mode.break_even_utilization), level,
                              percent_of(mode.utilization), grouped(mode.cost), grouped(mode.saving),
                              mode.nodes ? std::to_string(*mode.nodes) : "",
                              mode.contract_value ? grouped(*mode.contract_value) : ""});
        page.data.rows.push_back({mode.name, std::to_string(mode.level), exact(mode.cost), currency,
                                  exact(mode.rate), exact(mode.speed), exact(mode.break_even_utilization),
                                  exact(mode.utilization), exact(mode.saving), exact(mode.nodes),
                                  exact(mode.contract_value)});
        bars.push_back({mode.name, mode.cost, {}, "with " + counted(mode.gpus, "GPU")});
        if (mode.level > 0)
            guides.push_back(
                {fmt::format("{}: {}", shorten(mode.name, 18), mode.level), mode.break_even_utilization});
        add_advice(page, plan, mode, currency);
    }
    if (plan.modes.empty() && plan.gpu_hours > 0)
        page.headline = "Nothing to compare with on-demand: add --rate NAME=PRICE";
    Line curve{"", {{1, 0}}};
    for (double before = 0; const CurvePoint& point : plan.curve) {
        curve.points.insert(curve.points.end(),
                            {{point.share, before}, {point.share, static_cast<double>(point.gpus)}});
        before = point.gpus;
    }
    Table needs{"Demand-duration curve", {"Needed for at least"}, {{"GPUs"}}};
    for (const int percent : {100, 90, 75, 50, 25, 10, 1}) {
        const auto beyond = std::ranges::partition_point(
            plan.curve, [&](const CurvePoint& p) { return p.share >= percent / 100.0 - 1e-9; });
        needs.header.push_back(fmt::format("{}%", percent));
        needs.rows[0].push_back(std::to_string(beyond == plan.curve.begin() ? 0 : beyond[-1].gpus));
    }
    page.sections = {{"Modes, in " + currency,
                      {},
                      {line_chart("demand-duration", "Demand-duration curve",
                                  axis_in("Share of the hours in which that many GPUs are needed", "ratio"),
                                  count_axis("GPUs"), {curve}, guides),
                       bar_chart("mode-cost", "Each mode, with on-demand burst",
                                 count_axis("Cost (" + currency + ")"), bars)},
                      {table, needs}}};
    return page;
}

}  // namespace assay::report
