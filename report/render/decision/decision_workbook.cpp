// Repeats the sums of report/decide/pool.cpp as formulas, so that a reader can follow them and change the
// inputs.
#include <cmath>
#include <memory>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/durations.h"
#include "report/render/decision/decision_page.h"
#include "report/render/decision/formula_sheet.h"

namespace assay::report {
namespace {

struct NeedCells {
    Formula per_year, growth, utilization, stored, egress;
};

struct PriceCells {
    const BuyingMode* mode = nullptr;
    Formula price, upfront, extras, term, min_nodes, storage, egress;
    std::vector<Formula> licences;
};

struct RateCells {
    Formula hosts, rate, spot_factor;
};

// What the workloads of a pool need in one period.
struct PeriodCells {
    std::vector<Formula> nodes, storage, egress;  // One for each workload.
    Formula hours, services, batch, demand;
};

class DecisionBook {
public:
    DecisionBook(lxw_workbook* book, const BuyingDecision& decision, fs::path beside);
    void add(const std::string& name, const Purchase& purchase);
    void add_remarks();

private:
    void add_prices(const OfferCost& offer, const BuyingMode& mode);
    const RateCells& rate_cells(const NodePool& pool, const PlacedWork& work);
    Formula nodes_of(const NodePool& pool, const PeriodCells& cells, bool services, WorkloadSet among) const;
    PeriodCells add_demand(const std::string& name, const NodePool& pool, const BilledPeriod& period);
    Formula licence_cost(const NodePool& pool, const PeriodCells& cells) const;
    // Adds the cost of each period to its year. Returns the nodes of the first.
    Formula add_costs(const std::string& name, const NodePool& pool, std::vector<std::vector<Formula>>& years);
    const PriceCells* on_demand_of(const NodePool& pool) const;

    const BuyingDecision* decision_;
    fs::path beside_;
    FormulaSheet totals_, needs_, prices_, licences_, rates_, work_, demand_, costs_, remarks_;
    std::vector<NeedCells> need_cells_;
    std::map<std::pair<std::string, std::string>, PriceCells> price_cells_;
    std::map<std::tuple<std::string, std::string, int, double, double>, RateCells> rate_cells_;
};

std::vector<std::string> totals_header(const BuyingDecision& decision) {
    std::vector<std::string> header{"Purchase", "Offers"};
    for (double start = 0; start < decision.horizon_hours * (1 - 1e-9); start += year_hours)
        header.push_back(fmt::format("Year {}", header.size() - 1));
    header.insert(header.end(), {"Total", "A year", "Contract value", "Paid upfront", "Currency"});
    return header;
}

DecisionBook::DecisionBook(lxw_workbook* book, const BuyingDecision& decision, fs::path beside)
    : decision_(&decision),
      beside_(std::move(beside)),
      totals_(book, "Totals", totals_header(decision)),
      needs_(book, "Needs",
             {"Workload", "Unit", "Amount in year 1", "Growth", "Utilization", "GB stored",
              "GB of egress a year"}),
      prices_(book, "Prices",
              {"Offer", "Mode", "Node-hour", "Share paid upfront", "Extras a node-hour", "Hours in a term",
               "Minimum nodes", "Storage a GB-month", "Egress a GB", "GPUs in a node", "Source", "Date"}),
      licences_(book, "Licences", {"Offer", "Mode", "Licence", "Node-hour", "Paid"}),
      rates_(book, "Rates",
             {"Offer", "Workload", "Nodes for a job", "Units a second", "Spot factor", "Source", "Report"}),
      work_(book, "Work",
            {"Purchase", "Offer", "Mode", "Workload", "Year", "Hours", "Amount a year", "Nodes held", "Storage",
             "Egress"}),
      demand_(book, "Demand",
              {"Purchase", "Offer", "Mode", "Year", "Hours", "Nodes for services", "Nodes for jobs",
               "Nodes to cover"}),
      costs_(
          book, "Costs",
          {"Purchase", "Offer", "Mode", "Year", "Hours past the horizon", "Usable nodes", "Nodes", "Node-hours",
           "Node-hours on demand", "Cost of nodes", "Licences, extras", "Storage", "Egress", "Total"}),
      remarks_(book, "Notes", {"The decision, as it was when this workbook was written"}) {
    for (const Workload& workload : decision.workloads) {
        needs_.next_row().label(workload.name).label(workload.unit);
        need_cells_.push_back({needs_.input(workload.per_year), needs_.input(workload.growth),
                               needs_.input(workload.utilization), needs_.input(workload.stored_gb.value_or(0)),
                               needs_.input(workload.egress_gb.value_or(0))});
    }
    for (const OfferCost& offer : decision.offers) {
        for (const BuyingMode& mode : offer.modes) add_prices(offer, mode);
    }
}

void DecisionBook::add_prices(const OfferCost& offer, const BuyingMode& mode) {
    prices_.next_row().label(offer.name).label(mode.name);
    PriceCells cells{&mode,
                     prices_.input(mode.price),
                     prices_.input(mode.upfront / mode.price),
                     prices_.input(mode.extras),
                     prices_.number(mode.term_hours.value_or(0)),
                     prices_.input(mode.min_nodes),
                     prices_.input(mode.storage_per_gb_month),
                     prices_.input(mode.egress_per_gb)};
    prices_.label(offer.gpus).label(mode.source.value_or("")).label(mode.date.value_or(""));
    for (const LicencePrice& licence : mode.licences) {
        cells.licences.push_back(licences_.next_row()
                                     .label(offer.name)
                                     .label(mode.name)
                                     .label(licence.name)
                                     .input(licence.per_hour));
        licences_.label(licence.all_year ? "all year" : "by use");
    }
    price_cells_[{offer.name, mode.name}] = cells;
}

const RateCells& DecisionBook::rate_cells(const NodePool& pool, const PlacedWork& work) {
    const SizedRate& run = work.run;
    const auto [place, is_new] =
        rate_cells_.try_emplace({pool.offer, work.workload, run.hosts, run.rate, work.spot_factor});
    if (!is_new) return place->second;
    rates_.next_row().label(pool.offer).label(work.workload);
    place->second = {rates_.number(run.hosts), rates_.input(run.rate), rates_.input(work.spot_factor)};
    rates_.label(std::string(name_of(run.source)));
    for (const std::string& folder : run.reports) rates_.link(folder, path_to_report(folder, beside_));
    return place->second;
}

const PriceCells* DecisionBook::on_demand_of(const NodePool& pool) const {
    const auto found = price_cells_.find({pool.offer, "on-demand"});
    return found == price_cells_.end() ? nullptr : &found->second;
}

Formula DecisionBook::nodes_of(const NodePool& pool, const PeriodCells& cells, bool services,
                               WorkloadSet among) const {
    std::vector<Formula> terms;
    for (std::size_t i = 0; i < pool.work.size(); ++i) {
        const std::size_t index = pool.work[i].index;
        if (decision_->workloads[index].always_on == services && (among >> index & 1U) != 0)
            terms.push_back(cells.nodes[i]);
    }
    return formula_sum(terms);
}

PeriodCells DecisionBook::add_demand(const std::string& name, const NodePool& pool,
                                     const BilledPeriod& period) {
    const PriceCells& prices = price_cells_.at({pool.offer, pool.mode});
    PeriodCells cells;
    for (const PlacedWork& work : pool.work) {
        const NeedCells& need = need_cells_[work.index];
        const RateCells& run = rate_cells(pool, work);
        work_.next_row().label(name).label(pool.offer).label(pool.mode).label(work.workload);
        const Formula grown = formula_power(1 + need.growth, work_.number(period.year) - 1);
        const Formula hours = work_.number(period.hours);
        const Formula amount = work_.formula(need.per_year * grown);
        const Formula held =
            amount / run.rate / hour_seconds / year_hours * run.hosts * run.spot_factor / need.utilization;
        cells.nodes.push_back(
            work_.formula(decision_->workloads[work.index].always_on ? formula_blocks(held, run.hosts) : held));
        cells.storage.push_back(work_.money(need.stored * grown * hours / month_hours * prices.storage));
        cells.egress.push_back(work_.money(need.egress * grown * hours / year_hours * prices.egress));
    }
    demand_.next_row().label(name).label(pool.offer).label(pool.mode).number(period.year);
    cells.hours = demand_.number(period.hours);
    cells.services = demand_.formula(nodes_of(pool, cells, true, ~0U));
    cells.batch = demand_.formula(nodes_of(pool, cells, false, ~0U));
    cells.demand = demand_.formula(formula_blocks(cells.services, pool.block) + cells.batch);
    return cells;
}

// Without on-demand nodes to fall back on, a commitment must cover the busiest year of its term.
Formula nodes_for_peak(const NodePool& pool, const std::vector<PeriodCells>& demand, std::size_t period) {
    Formula peak = demand[period].demand;
    for (std::size_t i = 0; i < demand.size(); ++i) {
        if (i != period && pool.periods[i].term == pool.periods[period].term)
            peak = formula_max(peak, demand[i].demand);
    }
    return formula_blocks(peak, pool.block);
}

Formula DecisionBook::licence_cost(const NodePool& pool, const PeriodCells& cells) const {
    const PriceCells& prices = price_cells_.at({pool.offer, pool.mode});
    std::vector<Formula> terms;
    for (std::size_t i = 0; i < prices.licences.size(); ++i) {
        const LicencePrice& licence = prices.mode->licences[i];
        const Formula batch = nodes_of(pool, cells, false, licence.users);
        const Formula nodes = nodes_of(pool, cells, true, licence.users) +
                              (licence.all_year ? formula_blocks(batch, pool.block) : batch);
        terms.push_back(nodes * cells.hours * prices.licences[i]);
    }
    return formula_sum(terms);
}

Formula DecisionBook::add_costs(const std::string& name, const NodePool& pool,
                                std::vector<std::vector<Formula>>& years) {
    const PriceCells& prices = price_cells_.at({pool.offer, pool.mode});
    const bool is_committed = prices.mode->billing == Billing::every_hour;
    const PriceCells* on_demand = is_committed ? on_demand_of(pool) : nullptr;
    std::vector<PeriodCells> demand;
    demand.reserve(pool.periods.size());
    for (const BilledPeriod& period : pool.periods) demand.push_back(add_demand(name, pool, period));
    Formula first_nodes;
    Formula usable;
    for (std::size_t i = 0; i < demand.size(); ++i) {
        const BilledPeriod& period = pool.periods[i];
        const PeriodCells& cells = demand[i];
        costs_.next_row().label(name).label(pool.offer).label(pool.mode).number(period.year);
        const Formula past = costs_.number(period.hours_past_horizon);
        const Formula services = formula_if_any(cells.services, formula_max(cells.services, prices.min_nodes));
        if (!is_committed) {
            usable = costs_.formula(services + formula_blocks(cells.batch, pool.block));
        } else if (on_demand == nullptr) {
            usable = costs_.formula(nodes_for_peak(pool, demand, i));
        } else if (i > 0 && pool.periods[i - 1].term == period.term) {
            usable = costs_.formula(usable);
        } else {
            usable = costs_.input(std::floor(period.nodes / pool.block) * pool.block);
        }
        const Formula nodes = costs_.formula(formula_max(usable, prices.min_nodes));
        const Formula billed = costs_.formula(is_committed ? nodes * (cells.hours + past)
                                                           : (services + cells.batch) * cells.hours);
        const Formula excess = on_demand != nullptr
                                   ? costs_.formula(formula_max(0, cells.demand - usable) * cells.hours)
                                   : costs_.number(0);
        const auto at = [&](const Formula PriceCells::* price) {
            return on_demand ? billed * prices.*price + excess * on_demand->*price : billed * prices.*price;
        };
        const std::vector<Formula> parts{costs_.money(at(&PriceCells::price)),
                                         costs_.money(at(&PriceCells::extras) + licence_cost(pool, cells)),
                                         costs_.money(formula_sum(cells.storage)),
                                         costs_.money(formula_sum(cells.egress))};
        years.at(period.year - 1).push_back(costs_.money(formula_sum(parts)));
        if (i == 0) first_nodes = nodes;
    }
    return first_nodes;
}

void DecisionBook::add(const std::string& name, const Purchase& purchase) {
    std::vector<std::vector<Formula>> by_year(purchase.years.size());
    std::vector<Formula> contracts;
    std::vector<Formula> upfront;
    for (const NodePool& pool : purchase.pools) {
        const PriceCells& prices = price_cells_.at({pool.offer, pool.mode});
        contracts.push_back(add_costs(name, pool, by_year) * prices.term * prices.price);
        upfront.push_back(contracts.back() * prices.upfront);
    }
    totals_.next_row().label(name).label(join(purchase.offers, " + "));
    std::vector<Formula> years;
    years.reserve(by_year.size());
    for (const std::vector<Formula>& costs : by_year) years.push_back(totals_.money(formula_sum(costs)));
    const Formula total = totals_.money(formula_sum(years));
    totals_.money(total / (decision_->horizon_hours / year_hours));
    totals_.money(formula_sum(contracts));
    totals_.money(formula_sum(upfront));
    totals_.label(decision_->currency);
}

void DecisionBook::add_remarks() {
    const BuyingDecision& decision = *decision_;
    const auto say = [&](const std::string& line) { remarks_.next_row().label(line); };
    std::ranges::for_each(decision_sentences(decision), say);
    for (const TurningPoint& point : decision.turning_points)
        say("The runner-up wins if " + turning_point_text(point, decision.currency));
    std::ranges::for_each(decision.warnings, say);
    say("Change a blue number, and the totals follow. Each workload stays on its offer, in its mode, and its "
        "limits "
        "are not checked again.");
    for (const DecisionGap& gap : decision.gaps)
        say(gap.message + (gap.command ? " To measure it: " + *gap.command : ""));
    for (const UnusedReport& out : decision.left_out)
        say(fmt::format("{} was left out, because {}.", out.folder, out.reason));
    std::ranges::for_each(decision.notes, say);
}

}  // namespace

std::string decision_workbook(const BuyingDecision& decision, const fs::path& beside) {
    const TempFolder scratch;
    const fs::path file = scratch.path() / "decision.xlsx";
    std::string folder = scratch.path().string();
    lxw_workbook_options options{};
    options.tmpdir = folder.data();
    std::unique_ptr<lxw_workbook, decltype(&lxw_workbook_free)> workbook(
        workbook_new_opt(file.c_str(), &options), lxw_workbook_free);
    if (!workbook) throw std::bad_alloc();
    DecisionBook book(workbook.get(), decision, beside);
    if (decision.recommended) book.add("Recommended", *decision.recommended);
    if (decision.runner_up) book.add("Runner-up", *decision.runner_up);
    for (const OfferCost& offer : decision.offers) {
        if (offer.alone) book.add("Alone", *offer.alone);
    }
    book.add_remarks();
    if (const lxw_error error = workbook_close(workbook.release()); error != LXW_NO_ERROR)
        throw InputError("{}: cannot write the workbook: {} Free some space there.", folder,
                         lxw_strerror(error));
    return read_file(file);
}

}  // namespace assay::report
