#include <cmath>

#include "report/base/text.h"
#include "report/compare/relevance.h"
#include "report/cost/job_rates.h"
#include "report/render/agreement_section.h"
#include "report/render/chart.h"
#include "report/render/job_costs.h"
#include "report/render/pages.h"
#include "report/render/sections.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

constexpr std::size_t most_offers_in_a_chart = 256;

std::string value_in(double value, const std::string& unit) {
    const auto known = enum_named<Unit>(unit);
    return known ? scaled(value, *known) : significant(value, 3);
}

std::string signed_percent(const std::optional<double>& share) {
    return share ? fmt::format("{:+.1f}%", 100 * *share + 0.0) : "";
}

// "PFLOP", from "USD/PFLOP"
std::string work_of(const Ranking& cost) { return cost.unit.substr(cost.unit.find('/') + 1); }

std::string standing_of(const RankingEntry& entry) {
    std::vector<std::string> words;
    if (entry.standing == Placing::behind && entry.against_best) {
        words.push_back(fmt::format("{:.2f}x", *entry.against_best));
    } else if (entry.more_runs) {
        words.emplace_back("cannot tell");
    } else if (entry.standing != Placing::alone) {
        words.emplace_back(name_of(entry.standing));
    }
    for (const std::string& mark : mark_names(entry.marks)) words.push_back(mark);
    return join(words, ", ");
}

std::vector<std::string> ranking_row(const std::string& name, const Ranking& ranking,
                                     const std::vector<Offer>& offers) {
    std::vector<std::string> row{name};
    // The entries of a ranking are in the order of the offers.
    for (auto next = ranking.offers.begin(); const Offer& offer : offers) {
        if (next == ranking.offers.end() || next->offer != offer.name) {
            row.emplace_back("-");
            continue;
        }
        const RankingEntry* e = &*next++;
        const Measurement measurement{.unit = enum_named<Unit>(ranking.unit).value_or(Unit::hertz),
                                      .value = e->value,
                                      .interval = e->interval};
        row.push_back(
            join(split(fmt::format("{} {} {}",
                                   shown_job_rate(ranking.probe, ranking.metric, ranking.params, e->value)
                                       .value_or(value_in(e->value, ranking.unit)),
                                   shown_interval(measurement), standing_of(*e)),
                       " "),
                 " "));
    }
    return row;
}

Table side_by_side(const char* first, const std::vector<Offer>& offers) {
    Table table{"", {first}, {}, true};
    for (const Offer& offer : offers) table.header.push_back(offer.name);
    return table;
}

Chart ranking_chart(const char* kind, const std::string& title, const Axis& axis, const Ranking& ranking) {
    std::vector<Bar> bars;
    for (const RankingEntry& e : ranking.offers) {
        const bool ahead = e.standing == Placing::best || e.standing == Placing::tie;
        bars.push_back({e.offer, e.value, e.interval, standing_of(e), ahead ? 0 : 4});
    }
    return bars.size() > most_offers_in_a_chart ? Chart() : bar_chart(kind, title, axis, bars);
}

// A cost is a price divided by a rate, so the rate is the price divided by the cost.
Chart value_chart(const Ranking& cost, const OfferComparison& comparison) {
    if (cost.offers.size() > most_offers_in_a_chart) return {};
    std::vector<Line> lines;
    for (const Offer& offer : comparison.offers) {
        const RankingEntry* e = cost.of(offer.name);
        if (e == nullptr || !offer.price) continue;
        const double price = offer.price->per_hour;
        const std::string standing = standing_of(*e);
        lines.push_back(
            {offer.name + (standing.empty() ? "" : " (" + standing + ")"), {{price, price / e->value}}});
        if (e->interval) lines.back().whisker = {price / e->interval->high, price / e->interval->low};
    }
    return line_chart("cost-performance", source_of_cost(cost),
                      count_axis(fmt::format("Price of a node-hour ({})", comparison.currency.value_or(""))),
                      count_axis(work_of(cost) + " in a node-hour"), lines);
}

std::string cheapest_line(const Ranking& cost) {
    const std::string work = fmt::format("Per {} ({})", work_of(cost), source_of_cost(cost));
    if (cost.best.empty()) return work + ": fewer than two offers can be ranked.";
    std::vector<std::string> names;
    for (const std::string& name : cost.best) {
        const auto& marks = cost.of(name)->marks;
        names.push_back(marks.empty() ? name : fmt::format("{} ({})", name, join(mark_names(marks), ", ")));
    }
    const std::string amount =
        significant(cost.of(cost.best[0])->value, 3) + " " + cost.unit.substr(0, cost.unit.find('/'));
    const std::string tied = names.size() > 3 ? some_of(names) : join(names, " and ");
    if (names.size() > 1) {
        const auto runs = cost.of(cost.best[1])->more_runs;
        if (!runs) return fmt::format("{}: a tie between {}, at about {}.", work, tied, amount);
        return fmt::format(
            "{}: cannot tell between {}, at about {}. Runs vary by more than the {:.0f}% difference between "
            "the first two; {} of each would decide it (assay run --repeat {}).",
            work, tied, amount, 100 * (cost.of(cost.best[1])->against_best.value_or(1) - 1),
            counted(*runs, "more run"), *runs);
    }
    double next = HUGE_VAL;
    for (const RankingEntry& e : cost.offers) {
        if (e.standing == Placing::behind) next = std::min(next, e.against_best.value_or(next));
    }
    return fmt::format("{}: {} is cheapest, at {}; the next costs {:.0f}% more.", work, names[0], amount,
                       100 * (next - 1));
}

// Only the most relevant costs decide it, so that a cheap disk cannot outvote the GPUs or the user's own job.
void add_cheapest_offer(Page& page, const OfferComparison& comparison) {
    constexpr std::array kinds{" of your own work", " of GPU work", " of work"};
    const Relevance leading = leading_relevance(comparison.costs);
    std::map<std::string, std::size_t> wins;
    std::size_t ranked = 0;
    bool is_undecided = false;
    for (const Ranking& cost : comparison.costs) {
        if (comparison.offers.size() > 1 && relevance_of(cost) <= std::max(leading, Relevance::gpu))
            page.reasons.push_back(cheapest_line(cost) + latency_of_cheapest(cost, comparison));
        if (relevance_of(cost) != leading) continue;
        if (cost.best.size() == 1) ++wins[cost.best[0]];
        if (!cost.best.empty()) ++ranked;
        is_undecided = is_undecided || (cost.best.size() > 1 && cost.of(cost.best[1])->more_runs);
    }
    page.headline =
        counted(comparison.offers.size(), "offer") + (ranked == 0 ? ", not ranked by cost" : ", tied on cost");
    if (is_undecided)
        page.headline = counted(comparison.offers.size(), "offer") + ": cannot tell which is cheapest";
    if (wins.size() > 1) {
        page.headline = "The cheapest offer depends on the work";
        page.reasons.emplace_back("For one answer, give your yearly amounts of work to 'assay decide'.");
    }
    if (wins.size() == 1)
        page.headline = fmt::format("{} is cheapest for {} of {}{}", wins.begin()->first, wins.begin()->second,
                                    counted(ranked, "kind"), kinds.at(static_cast<std::size_t>(leading)));
}

void add_comparison_headline(Page& page, const OfferComparison& comparison) {
    add_cheapest_offer(page, comparison);
    if (!comparison.currency && !comparison.offers.empty())
        page.reasons.emplace_back("No offer has a price. Add --prices FILE.");
    if (comparison.currency && comparison.costs.empty())
        page.reasons.emplace_back(
            "None of these results gives a cost. Costs need cpu.flops, cpu.gemm, memory.bandwidth, disk.iops, "
            "gpu.gemm "
            "or your own job.");
    for (const Offer& offer : comparison.offers) {
        if (comparison.currency && !offer.price)
            page.reasons.push_back(offer.name + " has no price, so it is not ranked by cost.");
        if (offer.verdict != Result::accept)
            page.reasons.push_back(fmt::format("The verdict of {} is {}.", offer.name, name_of(offer.verdict)));
    }
    for (const LeftOut& out : comparison.left_out)
        page.reasons.push_back(fmt::format("LEFT OUT: {}, because {}.", out.folder, out.reason));
    if (!comparison.left_out.empty()) page.tone = "incomplete";
}

Table offer_table(const std::vector<Offer>& offers) {
    Table table{"", {"Offer", "Platform", "Reports", "Verdict", "Per node-hour", "Mode", "Price source"}, {}};
    const bool has_gpus = std::ranges::any_of(offers, [](const Offer& offer) { return offer.gpus > 0; });
    if (has_gpus) table.header.insert(table.header.begin() + 1, "GPUs");
    for (const Offer& offer : offers) {
        const Price price = offer.price.value_or(Price{});
        table.rows.push_back(
            {offer.name, std::string(name_of(offer.platform)),
             fmt::format("{}{}", offer.reports.size(), offer.imported ? " imported" : ""),
             std::string(name_of(offer.verdict)),
             offer.price ? significant(price.per_hour, 4) + " " + price.currency : "-", price.mode.value_or(""),
             offer.price ? price.source.value_or("") + ", " + price.date.value_or("undated") : ""});
        if (has_gpus)
            table.rows.back().insert(table.rows.back().begin() + 1,
                                     offer.gpus ? fmt::format("{:g}", *offer.gpus) : "-");
    }
    return table;
}

Section shift_section(const OfferComparison& comparison, const Offer& offer, const Offer& baseline, bool all) {
    const bool virtualized =
        baseline.platform == PlatformKind::bare_metal && offer.platform == PlatformKind::vm;
    Section section{fmt::format("{}: {} against {}", virtualized ? "Virtualization overhead" : "Change",
                                offer.name, baseline.name),
                    {"A positive percentage is worse than the baseline. The spread is the standard deviation "
                     "of the samples divided by their mean."}};
    Table table{
        "", {"Result", "Baseline", "This offer", "Worse by", "Range", "Outcome", "p99", "p99.9", "Spread"}, {}};
    std::vector<Bar> bars;
    for (const Shift& s : comparison.baseline) {
        if (s.offer != offer.name || !(all || s.headline)) continue;
        const std::string name = ranked_result_name(s.probe, s.metric, s.params);
        std::vector<std::string> result = mark_names(s.marks);
        result.insert(result.begin(), s.result);
        table.rows.push_back(
            {name, value_in(s.baseline, s.unit), value_in(s.value, s.unit), signed_percent(s.overhead),
             s.interval ? signed_percent(s.interval->low) + " to " + signed_percent(s.interval->high) : "",
             join(result, ", "), signed_percent(s.p99_overhead), signed_percent(s.p999_overhead),
             s.spread && s.baseline_spread
                 ? fmt::format("{:.1f}% to {:.1f}%", 100 * *s.baseline_spread, 100 * *s.spread)
                 : ""});
        if (s.overhead && s.headline && s.unit != "ratio")
            bars.push_back({name, *s.overhead, s.interval, join(result, ", "), s.result == "worse" ? 1 : 4});
    }
    section.charts = {
        bar_chart("overhead", "Headline results", axis_in("Worse than the baseline by", "ratio"), bars, 0)};
    section.tables = {table};
    return section;
}

}  // namespace

Page comparison_page(const OfferComparison& comparison, bool all) {
    Page page{.title = "Assay: comparison of offers"};
    add_comparison_headline(page, comparison);
    Section costs{.title = "Cost of work", .tables = {side_by_side("Cost", comparison.offers)}};
    Section value{.title = "Cost against performance"};
    for (const Ranking& cost : comparison.costs) {
        costs.tables[0].rows.push_back(
            ranking_row(fmt::format("{} ({})", cost.unit, source_of_cost(cost)), cost, comparison.offers));
        for (const auto& [name, latency] : latencies_of_cost(cost, comparison))
            costs.tables[0].rows.push_back(ranking_row("at a " + name + " of", *latency, comparison.offers));
        costs.charts.push_back(
            ranking_chart("cost", source_of_cost(cost), count_axis(cost.unit + ", lower is better"), cost));
        value.charts.push_back(value_chart(cost, comparison));
    }
    // If the offers share no headline result, show all results.
    const auto is_shared = [&](const Ranking& c) {
        return c.headline && (c.offers.size() > 1 || comparison.offers.size() == 1);
    };
    all = all || std::ranges::none_of(comparison.figures, is_shared);
    Section speeds{.title = "Performance", .tables = {side_by_side("Result", comparison.offers)}};
    for (const Ranking& ranking : comparison.figures) {
        const std::string name = ranked_result_name(ranking.probe, ranking.metric, ranking.params);
        if (all || ranking.headline)
            speeds.tables[0].rows.push_back(ranking_row(name, ranking, comparison.offers));
        if (is_shared(ranking))
            speeds.charts.push_back(ranking_chart(
                "figure", name, axis_in(fmt::format("{} is better", name_of(ranking.better)), ranking.unit),
                ranking));
    }
    if (const std::size_t hidden = comparison.figures.size() - speeds.tables[0].rows.size(); hidden > 0)
        speeds.lines.push_back(fmt::format("These are the headline results; --all adds {} more.", hidden));
    page.sections = {{.title = "Offers", .tables = {offer_table(comparison.offers)}},
                     {"Not ranked, and why", comparison.differences},
                     costs,
                     value,
                     speeds};
    add_output_agreement(page, comparison.outputs);
    const auto baseline = std::ranges::find(comparison.offers, true, &Offer::baseline);
    for (const Offer& offer : comparison.offers) {
        if (baseline != comparison.offers.end() && !offer.baseline)
            page.sections.push_back(shift_section(comparison, offer, *baseline, all));
    }
    page.sections.push_back({"Bare metal against VM", comparison.platform});
    page.sections.push_back({"Notes", comparison.notes});
    return page;
}

}  // namespace assay::report
