#include "report/render/decision/decision_page.h"

#include <set>

#include "report/base/text.h"
#include "report/input/numbers.h"
#include "report/render/chart.h"
#include "report/render/pages.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

class DecisionPage {
public:
    DecisionPage(const BuyingDecision& decision, fs::path beside, bool all)
        : decision_(&decision), beside_(std::move(beside)), all_(all) {}

    Section yearly_cost() const;
    Section what_to_buy(const Purchase& purchase) const;
    Section spending(const Purchase& purchase) const;
    Section turning_points() const;
    Section warnings() const;
    Section offers() const;
    Section gaps() const;
    Section notes() const;

private:
    std::size_t shown(std::size_t count, std::size_t most) const {
        return all_ ? count : std::min(count, most);
    }
    std::vector<std::string> first_lines(std::vector<std::string> lines, std::size_t most) const;
    // The next cell of the table's last row leads to the run's report.
    void add_linked_cell(Table& table, const std::string& text, const SizedRate& run) const;
    void add_offer_row(Table& table, const OfferCost& offer, bool with_rates) const;

    const BuyingDecision* decision_;
    fs::path beside_;
    bool all_;
};

// In one period for all offers: the shortest in which the fastest does a unit of this work.
std::string work_rate_text(const SizedRate& run, const Workload& workload, const BuyingDecision& decision) {
    double fastest = 0;
    for (const OfferCost& offer : decision.offers) {
        for (const SizedRate& other : offer.rates.at(workload.name)) fastest = std::max(fastest, other.rate);
    }
    const auto [seconds, period] = fastest >= 1                  ? std::pair(1.0, "s")
                                   : fastest * hour_seconds >= 1 ? std::pair(hour_seconds, "h")
                                                                 : std::pair(24 * hour_seconds, "day");
    const double rate = run.rate * seconds;
    return fmt::format("{} {}/{}{}{}",
                       rate >= 1e6    ? count_axis("").label(rate)
                       : rate >= 1000 ? grouped(rate, 0)
                                      : significant(rate, 3),
                       workload.unit, period, run.hosts > 1 ? fmt::format(" on {} nodes", run.hosts) : "",
                       run.source == RateSource::measured ? "" : fmt::format(" ({})", name_of(run.source)));
}

std::string limit_met_text(const PlacedWork& work, const Workload& workload) {
    std::vector<std::string> limits;
    if (workload.deadline_hours)
        limits.push_back(fmt::format("{} h of {:g} h", significant(work.job_hours.value_or(0), 3),
                                     *workload.deadline_hours));
    for (const auto& [metric, limit] : workload.latency)
        limits.push_back(fmt::format("{} {} of {}", metric, scaled(work.run.latency.at(metric), Unit::seconds),
                                     scaled(limit, Unit::seconds)));
    return join(limits, ", ");
}

// "3", "3 to 5" or "3 + on demand"
std::string pool_nodes_text(const NodePool& pool) {
    const double first = pool.periods.front().nodes;
    const double last = pool.periods.back().nodes;
    const bool exceeds =
        std::ranges::any_of(pool.periods, [](const BilledPeriod& p) { return p.on_demand_node_hours > 0; });
    return grouped(first, 0) + (first == last ? "" : " to " + grouped(last, 0)) +
           (exceeds ? " + on demand" : "");
}

const BuyingMode& mode_of_pool(const BuyingDecision& decision, const NodePool& pool) {
    return *std::ranges::find(decision.offer(pool.offer).modes, pool.mode, &BuyingMode::name);
}

// The run that the offer's own purchase uses, or else its smallest.
const SizedRate* run_to_show(const OfferCost& offer, const std::string& workload) {
    for (std::size_t i = 0; offer.alone && i < offer.alone->pools.size(); ++i) {
        for (const PlacedWork& work : offer.alone->pools[i].work) {
            if (work.workload == workload) return &work.run;
        }
    }
    const std::vector<SizedRate>& rates = offer.rates.at(workload);
    return rates.empty() ? nullptr : rates.data();
}

std::vector<std::string> DecisionPage::first_lines(std::vector<std::string> lines, std::size_t most) const {
    if (all_ || lines.size() <= most + 1) return lines;
    const std::size_t hidden = lines.size() - most;
    lines.resize(most);
    lines.push_back(fmt::format("--all shows {} more.", hidden));
    return lines;
}

void DecisionPage::add_linked_cell(Table& table, const std::string& text, const SizedRate& run) const {
    if (!run.reports.empty())
        table.links[{table.rows.size() - 1, table.rows.back().size()}] =
            path_to_report(run.reports[0], beside_);
    table.rows.back().push_back(text);
}

Section DecisionPage::yearly_cost() const {
    constexpr std::size_t most_bars = 5;
    const BuyingDecision& decision = *decision_;
    std::vector<const Purchase*> purchases;
    const auto add = [&](const std::optional<Purchase>& purchase) {
        const auto is_same = [&](const Purchase* other) { return other->offers == purchase->offers; };
        if (purchase && purchases.size() < most_bars && std::ranges::none_of(purchases, is_same))
            purchases.push_back(&*purchase);
    };
    add(decision.recommended);
    add(decision.runner_up);
    for (const OfferCost& offer : decision.offers) add(offer.alone);
    std::vector<Bar> bars;
    for (const Purchase* purchase : purchases) {
        const bool ties = bars.size() == 1 && decision.tie;
        const char* remark = bars.empty() ? "recommended" : ties ? "tie" : "";
        bars.push_back({join(purchase->offers, " + "), purchase->per_year, std::nullopt, remark,
                        bars.empty() || ties ? 0 : 4});
    }
    return {.title = "The cost of all the work",
            .charts = {bar_chart("yearly-cost", "Each offer in its cheapest way of buying",
                                 count_axis(decision.currency + " a year, lower is better"), bars)}};
}

Section DecisionPage::what_to_buy(const Purchase& purchase) const {
    Table table{"", {"Workload", "Offer", "Bought as", "Nodes", "Speed", "Limit met"}, {}};
    for (const NodePool& pool : purchase.pools) {
        for (const PlacedWork& work : pool.work) {
            const Workload& workload = decision_->workloads[work.index];
            const bool is_first = &work == pool.work.data();
            table.rows.push_back(
                {work.workload, pool.offer,
                 fmt::format("{} at {}", pool.mode, node_price_text(mode_of_pool(*decision_, pool).price)),
                 is_first ? pool_nodes_text(pool) : "the same"});
            add_linked_cell(table, work_rate_text(work.run, workload, *decision_), work.run);
            add_linked_cell(table, limit_met_text(work, workload), work.run);
        }
    }
    if (std::ranges::all_of(table.rows, [](const auto& row) { return row.back().empty(); })) {
        table.header.pop_back();
        for (auto& row : table.rows) row.pop_back();
    }
    return {.title = fmt::format("What to buy, with prices in {} a node-hour", decision_->currency),
            .tables = {table}};
}

Section DecisionPage::spending(const Purchase& purchase) const {
    Table parts{"", {}, {{}}, true};
    for (const auto& [name, part] : {std::pair{"Work", &CostParts::work},
                                     {"Idle time", &CostParts::idle},
                                     {"Spot losses", &CostParts::spot_losses},
                                     {"Term left over", &CostParts::past_horizon},
                                     {"Licences, extras", &CostParts::extras},
                                     {"Storage", &CostParts::storage},
                                     {"Egress", &CostParts::egress}}) {
        if (purchase.costs.*part <= 1e-9 * purchase.total) continue;
        parts.header.emplace_back(name);
        parts.rows[0].push_back(sum_text(purchase.costs.*part));
    }
    parts.header.emplace_back("Total");
    parts.rows[0].push_back(sum_text(purchase.total));
    std::vector<std::string> years;
    years.reserve(purchase.years.size());
    for (const double cost : purchase.years)
        years.push_back(fmt::format("{} in year {}", sum_text(cost), years.size() + 1));
    Section section{.title = "Where the money goes, in " + decision_->currency, .tables = {parts}};
    if (years.size() > 1) section.lines = {join(years, "; ") + "."};
    return section;
}

Section DecisionPage::warnings() const {
    std::set<std::string> uncosted;
    for (const DecisionGap& gap : decision_->gaps) uncosted.insert(gap.offer);
    Section section{"Before you sign", decision_->warnings};
    if (!uncosted.empty())
        section.lines.push_back(
            fmt::format("Not all is known of {}, and that could change the answer. See 'Not known'.",
                        some_of({uncosted.begin(), uncosted.end()})));
    return section;
}

Section DecisionPage::turning_points() const {
    const BuyingDecision& decision = *decision_;
    Section section{.title = "The runner-up wins if"};
    for (const TurningPoint& point : decision.turning_points)
        section.lines.push_back(turning_point_text(point, decision.currency));
    return section;
}

void DecisionPage::add_offer_row(Table& table, const OfferCost& offer, bool with_rates) const {
    std::set<std::string> modes;
    for (std::size_t i = 0; offer.alone && i < offer.alone->pools.size(); ++i)
        modes.insert(offer.alone->pools[i].mode);
    table.rows.push_back({offer.name, offer.gpus, offer.alone ? sum_text(offer.alone->per_year) : "not known",
                          join({modes.begin(), modes.end()}, ", ")});
    std::set<std::string> reports;
    const SizedRate* first = nullptr;
    for (const Workload& workload : decision_->workloads) {
        const SizedRate* run = run_to_show(offer, workload.name);
        if (with_rates)
            add_linked_cell(table, run != nullptr ? work_rate_text(*run, workload, *decision_) : "-",
                            run != nullptr ? *run : SizedRate());
        if (run != nullptr) reports.insert(run->reports.begin(), run->reports.end());
        if (first == nullptr && !reports.empty()) first = run;
    }
    if (!with_rates)
        add_linked_cell(table, std::to_string(reports.size()), first != nullptr ? *first : SizedRate());
    if (offer.alone && reports.size() == 1)
        table.links[{table.rows.size() - 1, 2}] = path_to_report(*reports.begin(), beside_);
}

Section DecisionPage::offers() const {
    const BuyingDecision& decision = *decision_;
    const bool with_rates = all_ || decision.workloads.size() <= 3;
    Table table{"", {"Offer", "GPUs in a node", decision.currency + " a year", "Bought as"}, {}};
    for (const Workload& workload : decision.workloads) {
        if (with_rates) table.header.push_back(workload.name);
    }
    if (!with_rates) table.header.emplace_back("Reports");
    // An offer of the recommended split may cost much alone, and is shown all the same.
    const std::vector<std::string> chosen = decision.recommended.value_or(Purchase{}).offers;
    std::size_t others = shown(decision.offers.size(), std::max<std::size_t>(chosen.size(), 6)) - chosen.size();
    for (const OfferCost& offer : decision.offers) {
        const bool is_chosen = std::ranges::count(chosen, offer.name) > 0;
        if (!is_chosen && others == 0) continue;
        if (!is_chosen) --others;
        add_offer_row(table, offer, with_rates);
    }
    const std::size_t hidden = decision.offers.size() - table.rows.size();
    return {.title = "Each offer alone" + (hidden > 0 ? fmt::format(" (--all shows {} more)", hidden) : ""),
            .tables = {table}};
}

Section DecisionPage::gaps() const {
    std::vector<DecisionGap> sorted = decision_->gaps;
    // What stands in the way of any recommendation comes first.
    std::ranges::stable_partition(sorted, [&](const DecisionGap& gap) {
        return !decision_->undone.empty() &&
               (!gap.workload || std::ranges::count(decision_->undone, *gap.workload) > 0);
    });
    std::vector<std::string> lines;
    lines.reserve(sorted.size());
    for (const DecisionGap& gap : sorted)
        lines.push_back(gap.message + (gap.command ? " To measure it: " + *gap.command : ""));
    lines = first_lines(lines, decision_->recommended ? 3 : 20);
    std::vector<std::string> unused;
    unused.reserve(decision_->left_out.size());
    for (const UnusedReport& out : decision_->left_out)
        unused.push_back(fmt::format("{} was left out, because {}.", out.folder, out.reason));
    std::ranges::copy(first_lines(unused, 2), back_inserter(lines));
    return {"Not known", lines};
}

Section DecisionPage::notes() const {
    std::set<std::string> sources;
    for (const OfferCost& offer : decision_->offers) {
        for (const BuyingMode& mode : offer.modes)
            sources.insert(fmt::format("{} ({})", mode.source.value_or(""), mode.date.value_or("undated")));
    }
    std::vector<std::string> lines = decision_->notes;
    if (const auto& split = decision_->tied_split; split && decision_->recommended)
        lines.insert(
            lines.begin(),
            fmt::format("A split between {} would cost {} less, which is within the noise of the measurements.",
                        purchase_name(*split), share_text(1 - split->total / decision_->recommended->total)));
    if (!sources.empty())
        lines.insert(lines.begin(),
                     fmt::format("The prices are from {}.", some_of({sources.begin(), sources.end()})));
    return {"Notes", first_lines(lines, 4)};
}

Section yearly_cost_by_mode(const BuyingDecision& decision) {
    Table table{"", {"Offer", "Bought as", "Node-hour", decision.currency + " a year"}, {}};
    for (const OfferCost& offer : decision.offers) {
        for (const BuyingMode& mode : offer.modes) {
            const std::optional<double> total = offer.total_by_mode.at(mode.name);
            table.rows.push_back({offer.name, mode.name, node_price_text(mode.price),
                                  total ? sum_text(*total / decision.horizon_hours * year_hours) : "-"});
        }
    }
    return {.title = "All the work in one way of buying", .tables = {table}};
}

Table decision_data(const BuyingDecision& decision) {
    Table table{"", split("kind,offers,modes,total,per_year,contract_value,upfront,currency", ","), {}};
    const auto add = [&](const char* kind, const std::optional<Purchase>& purchase) {
        if (!purchase) return;
        std::vector<std::string> modes;
        for (const NodePool& pool : purchase->pools) modes.push_back(pool.mode);
        table.rows.push_back({kind, join(purchase->offers, " + "), join(modes, " + "), exact(purchase->total),
                              exact(purchase->per_year), exact(purchase->contract_value),
                              exact(purchase->upfront), decision.currency});
    };
    add("recommended", decision.recommended);
    add("runner-up", decision.runner_up);
    for (const OfferCost& offer : decision.offers) add("alone", offer.alone);
    return table;
}

}  // namespace

Page decision_page(const BuyingDecision& decision, const fs::path& beside, bool all) {
    const std::vector<std::string> sentences = decision_sentences(decision);
    const DecisionPage parts(decision, beside, all);
    Page page{.title = "Assay: what to buy",
              .headline = sentences[0],
              .reasons = {sentences.begin() + 1, sentences.end()},
              .tone = decision.recommended && !decision.tie ? "" : "incomplete",
              .data = decision_data(decision)};
    if (decision.recommended) {
        page.sections = {parts.yearly_cost(), parts.warnings(), parts.what_to_buy(*decision.recommended),
                         parts.spending(*decision.recommended), parts.turning_points()};
    }
    page.sections.insert(page.sections.end(), {parts.offers(), all ? yearly_cost_by_mode(decision) : Section(),
                                               parts.gaps(), parts.notes()});
    return page;
}

}  // namespace assay::report
