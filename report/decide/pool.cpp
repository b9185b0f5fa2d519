#include "report/decide/pool.h"

#include <cmath>
#include <numeric>

#include "report/cost/job_cost.h"
#include "report/input/durations.h"

namespace assay::report {
namespace {

// Rounding in the last digit must not buy another node.
double whole_blocks(double nodes, double block) { return block * std::ceil(nodes / block * (1 - 1e-9)); }

std::size_t year_index(const BilledPeriod& period) { return static_cast<std::size_t>(period.year - 1); }

// A job is interrupted when any of its nodes is. Nothing if its losses cannot be known.
std::optional<double> spot_factor_of(const Workload& workload, int hosts, double rate, double interrupt_every) {
    if (workload.always_on || (!workload.job_size && !workload.checkpoint_every)) return std::nullopt;
    const double hours = workload.job_size.value_or(workload.per_year) / rate / hour_seconds;
    const double factor = expected_hours({.hours = hours,
                                          .interrupt_every = interrupt_every / hosts,
                                          .checkpoint_every = workload.checkpoint_every,
                                          .checkpoint_hours = workload.checkpoint_hours,
                                          .restart_hours = workload.restart_hours}) /
                          hours;
    return factor < 1e6 ? std::optional(factor) : std::nullopt;
}

}  // namespace

void CostParts::add(const CostParts& other) {
    work += other.work;
    idle += other.idle;
    spot_losses += other.spot_losses;
    past_horizon += other.past_horizon;
    extras += other.extras;
    storage += other.storage;
    egress += other.egress;
}

std::optional<double> hours_of_job(const Workload& workload, double rate) {
    return workload.job_size ? std::optional(*workload.job_size / rate / hour_seconds) : std::nullopt;
}

bool meets_latency(const Workload& workload, const SizedRate& run) {
    return std::ranges::all_of(workload.latency, [&](const auto& limit) {
        const auto measured = run.latency.find(limit.first);
        return measured != run.latency.end() && measured->second <= limit.second * (1 + 1e-9);
    });
}

PoolModel::PoolModel(const BuyerNeeds& needs, const CandidateOffer& offer, const BuyingMode& mode,
                     WhatIf what_if)
    : needs_(&needs), offer_(&offer), mode_(&mode), on_demand_(offer.on_demand()), what_if_(what_if) {
    add_periods();
    for (std::size_t i = 0; i < needs.workloads.size(); ++i) add_options(needs.workloads[i], offer.rates[i]);
    std::ranges::sort(blocks_);
}

// Demand is the same throughout a year, so a term that is shorter is simply renewed.
void PoolModel::add_periods() {
    const double horizon = needs_->horizon_hours;
    const double term = mode_->term_hours.value_or(year_hours);
    const double fixed_for = term < month_hours || std::fmod(year_hours, term) == 0 ? year_hours : term;
    for (double start = 0; start < horizon * (1 - 1e-9);) {
        const double year = std::floor(start / year_hours + 1e-9) + 1;
        const double number = std::floor(start / fixed_for + 1e-9) + 1;
        const double end = std::min({year * year_hours, number * fixed_for, horizon});
        periods_.push_back(
            {.year = static_cast<int>(year), .term = static_cast<int>(number), .hours = end - start});
        start = end;
    }
    if (mode_->term_hours)
        periods_.back().hours_past_horizon = std::max(0.0, whole_blocks(horizon, term) - horizon);
}

std::optional<PoolModel::Option> PoolModel::option_for(const Workload& workload, const SizedRate& run) const {
    const auto factor_at = [&](double speed) -> std::optional<double> {
        if (mode_->billing != Billing::spot) return 1;
        return spot_factor_of(workload, run.hosts, speed, mode_->interrupt_every.value_or(0));
    };
    const double nominal = run.rate * what_if_.speed;
    const double rate = nominal * std::exp(what_if_.errors * run.noise);
    const auto factor = factor_at(rate);
    if (!factor || !meets_latency(workload, run)) return std::nullopt;
    const double job_hours = hours_of_job(workload, nominal).value_or(0) * factor_at(nominal).value_or(*factor);
    if (job_hours > workload.deadline_hours.value_or(not_possible) * (1 + 1e-9)) return std::nullopt;

    Option option{.run = &run, .spot_factor = *factor};
    for (std::size_t year = 0; year < needs_->years(); ++year) {
        const double working =
            workload.per_year * workload.grown(year) / rate / hour_seconds / year_hours * run.hosts;
        const double held = working * *factor / workload.utilization;
        option.working.at(year) = working;
        option.held.at(year) = workload.always_on ? whole_blocks(held, run.hosts) : held;
    }
    for (const BilledPeriod& period : periods_)
        option.node_hours += option.held.at(year_index(period)) * period.hours;
    return option;
}

void PoolModel::add_options(const Workload& workload, const std::vector<SizedRate>& rates) {
    ByYear& grown = grown_.emplace_back();
    for (std::size_t year = 0; year < needs_->years(); ++year) grown.at(year) = workload.grown(year);
    std::vector<Option> all;
    for (const SizedRate& run : rates) {
        if (const auto option = option_for(workload, run)) all.push_back(*option);
    }
    std::ranges::stable_sort(all, {}, &Option::node_hours);
    // An option that takes more node-hours is of use only in a pool that the cheaper ones do not fit.
    std::vector<Option>& kept = options_.emplace_back();
    for (const Option& option : all) {
        const auto replaces_it = [&](const Option& cheaper) {
            return workload.always_on || option.run->hosts % cheaper.run->hosts == 0;
        };
        if (std::ranges::none_of(kept, replaces_it)) kept.push_back(option);
    }
    if (workload.always_on) return;
    for (const Option& option : kept) {
        for (const int smaller : std::vector(blocks_)) {
            const std::int64_t block = std::lcm<std::int64_t>(smaller, option.run->hosts);
            if (block <= 1'000'000 && std::ranges::count(blocks_, block) == 0)
                blocks_.push_back(static_cast<int>(block));
        }
    }
}

// Nothing if a workload does not fit, or if a smaller block gives the same layout.
std::optional<PoolModel::Layout> PoolModel::layout_for(WorkloadSet set, int block) const {
    Layout layout;
    for (std::size_t i = 0; i < options_.size(); ++i) {
        if ((set >> i & 1U) == 0) continue;
        const bool is_service = needs_->workloads[i].always_on;
        const auto fits = std::ranges::find_if(
            options_[i], [&](const Option& option) { return is_service || block % option.run->hosts == 0; });
        if (fits == options_[i].end()) return std::nullopt;
        layout.options.at(i) = &*fits;
        if (!is_service) layout.block = std::lcm(layout.block, fits->run->hosts);
    }
    return layout.block == block ? std::optional(layout) : std::nullopt;
}

std::pair<PoolModel::Layout, double> PoolModel::cheapest_layout(WorkloadSet set) const {
    std::pair best(Layout{}, not_possible);
    for (const int block : blocks_) {
        const std::optional<Layout> layout = layout_for(set, block);
        const double total = layout ? bill(*layout, nullptr) : not_possible;
        if (total < best.second * (1 - 1e-12)) best = {*layout, total};
    }
    return best;
}

PoolModel::Load PoolModel::load_of(const Layout& layout, std::size_t year, WorkloadSet among) const {
    Load load;
    for (std::size_t i = 0; i < options_.size(); ++i) {
        if (layout.options[i] == nullptr || (among >> i & 1U) == 0) continue;
        (needs_->workloads[i].always_on ? load.services : load.batch) += layout.options[i]->held[year];
    }
    return load;
}

// The cost is convex in the number of nodes, and bends only at a year's demand and at the minimum. So the best
// whole number is beside one of those.
double PoolModel::nodes_to_commit(const ByYear& demand, std::size_t first, std::size_t end, int block) const {
    const auto cost_with = [&](double nodes) {
        double sum = 0;
        for (std::size_t i = first; i < end; ++i) {
            const BilledPeriod& period = periods_[i];
            const double wanted = demand[year_index(period)];
            sum += std::max(nodes, mode_->min_nodes) * (period.hours + period.hours_past_horizon) *
                   (mode_->price * what_if_.price + mode_->extras);
            if (wanted * (1 - 1e-9) <= nodes) continue;
            if (on_demand_ == nullptr) return not_possible;
            sum += (wanted - nodes) * period.hours * (on_demand_->price * what_if_.price + on_demand_->extras);
        }
        return sum;
    };
    std::pair best(not_possible, 0.0);
    const auto try_beside = [&](double level) {
        const double above = whole_blocks(level, block);
        best = std::min(best, {cost_with(above), above});
        if (above > block) best = std::min(best, {cost_with(above - block), above - block});
    };
    try_beside(mode_->min_nodes);
    for (std::size_t i = first; i < end; ++i) try_beside(demand[year_index(periods_[i])]);
    return best.second;
}

CostParts PoolModel::costs_beside_nodes(const Layout& layout, const BilledPeriod& period) const {
    const std::size_t year = year_index(period);
    CostParts parts;
    parts.extras = period.node_hours * mode_->extras;
    if (on_demand_ != nullptr) parts.extras += period.on_demand_node_hours * on_demand_->extras;
    for (const LicencePrice& licence : mode_->licences) {
        const Load load = load_of(layout, year, licence.users);
        const double batch = licence.all_year ? whole_blocks(load.batch, layout.block) : load.batch;
        parts.extras += (load.services + batch) * period.hours * licence.per_hour;
    }
    for (std::size_t i = 0; i < options_.size(); ++i) {
        if (layout.options[i] == nullptr) continue;
        const Workload& workload = needs_->workloads[i];
        const double hours = grown_[i][year] * period.hours;
        parts.storage += workload.stored_gb.value_or(0) * hours / month_hours * mode_->storage_per_gb_month;
        parts.egress += workload.egress_gb.value_or(0) * hours / year_hours * mode_->egress_per_gb;
    }
    return parts;
}

// Divides `parts.work`, which holds the cost of all the nodes, by how their hours were spent.
void PoolModel::split_node_cost(const Layout& layout, const BilledPeriod& period, CostParts& parts) const {
    parts.past_horizon = period.nodes * period.hours_past_horizon * mode_->price * what_if_.price;
    const double within_horizon = parts.work - parts.past_horizon;
    const double paid_hours =
        period.node_hours - period.nodes * period.hours_past_horizon + period.on_demand_node_hours;
    parts.work = 0;
    for (const Option* option : layout.options) {
        if (option == nullptr) continue;
        const double working =
            option->working.at(year_index(period)) * period.hours / paid_hours * within_horizon;
        parts.work += working;
        parts.spot_losses += working * (option->spot_factor - 1);
    }
    const double idle = within_horizon - parts.work - parts.spot_losses;
    parts.idle = idle > 1e-12 * within_horizon ? idle : 0;
}

double PoolModel::bill(const Layout& layout, NodePool* pool) const {
    const bool is_committed = mode_->billing == Billing::every_hour;
    std::array<Load, most_years> loads;
    ByYear demand{};
    for (std::size_t year = 0; year <= year_index(periods_.back()); ++year) {
        loads[year] = load_of(layout, year);
        demand[year] = whole_blocks(loads[year].services, layout.block) + loads[year].batch;
    }
    double total = 0;
    double usable = 0;
    for (std::size_t i = 0, end = 0; i < periods_.size(); ++i) {
        BilledPeriod period = periods_[i];
        const std::size_t year = year_index(period);
        if (is_committed && i == end) {
            while (end < periods_.size() && periods_[end].term == period.term) ++end;
            usable = nodes_to_commit(demand, i, end, layout.block);
        }
        if (is_committed) {
            period.nodes = std::max(usable, mode_->min_nodes);
            period.node_hours = period.nodes * (period.hours + period.hours_past_horizon);
            if (demand[year] * (1 - 1e-9) > usable)
                period.on_demand_node_hours = (demand[year] - usable) * period.hours;
        } else {
            const Load& load = loads[year];
            const double held = load.services > 0 ? std::max(load.services, mode_->min_nodes) : 0;
            period.nodes = std::max(held + whole_blocks(load.batch, layout.block), mode_->min_nodes);
            period.node_hours = (held + load.batch) * period.hours;
        }
        CostParts parts = costs_beside_nodes(layout, period);
        parts.work = period.node_hours * mode_->price * what_if_.price;
        if (on_demand_ != nullptr)
            parts.work += period.on_demand_node_hours * on_demand_->price * what_if_.price;
        period.cost = parts.total();
        total += period.cost;
        if (pool == nullptr) continue;
        split_node_cost(layout, period, parts);
        pool->costs.add(parts);
        pool->periods.push_back(period);
    }
    return total;
}

NodePool PoolModel::describe(WorkloadSet set) const {
    const Layout layout = cheapest_layout(set).first;
    NodePool pool{.offer = offer_->name, .mode = mode_->name, .block = layout.block};
    pool.total = bill(layout, &pool);
    for (std::size_t i = 0; i < options_.size(); ++i) {
        const Option* option = layout.options.at(i);
        if (option == nullptr) continue;
        const Workload& workload = needs_->workloads[i];
        pool.work.push_back({.workload = workload.name,
                             .run = *option->run,
                             .spot_factor = option->spot_factor,
                             .job_hours = hours_of_job(workload, option->run->rate / option->spot_factor),
                             .index = i});
    }
    const double first_term = pool.periods.front().nodes * mode_->term_hours.value_or(0);
    pool.contract_value = first_term * mode_->price;
    pool.upfront = first_term * mode_->upfront;
    return pool;
}

}  // namespace assay::report
