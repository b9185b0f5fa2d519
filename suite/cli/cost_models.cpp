// Converts flags to the inputs of each cost model.
#include <set>

#include "report/compare/measured.h"
#include "report/compare/measured_power.h"
#include "report/render/pages.h"
#include "suite/cli/cost_inputs.h"

namespace assay::suite {
namespace {

using Kind = CostInputs::Kind;

template <class Outcome>
ExitCode present(CostInputs& inputs, const Outcome& result) {
    inputs.finish(cost_page(result, inputs.exchange.currency()), encode(result));
    return exit_done;
}

std::vector<std::string> offer_names(CostInputs& inputs) {
    std::vector<std::string> names;
    for (const char* flag : {"hours", "rate", "report"}) {
        for (const auto& given : inputs.named(flag)) {
            const auto is_same = [&](const std::string& name) { return same_name(name, given.first); };
            if (!given.first.empty() && std::ranges::none_of(names, is_same)) names.push_back(given.first);
        }
    }
    if (names.empty() && inputs.named("report").empty()) names = inputs.sheet_modes();
    if (names.empty()) names.emplace_back("the job");
    return names;
}

// For one node: from the flag, the sheet or the report, in that order.
PriceQuote job_price(CostInputs& inputs, const std::string& name, const std::optional<VerifiedReport>& run,
                     const std::string& mode) {
    const bool names_a_mode =
        same_name(name, "on-demand-monthly") || !price_basis(name).value_or(PriceBasis{}).full_mode().empty();
    Price price{.mode = canonical_name(name)};
    if (const auto rate = inputs.find("rate", Kind::rate, name)) {
        price.per_hour = *rate;
    } else if (const auto quote = inputs.quote(names_a_mode ? name : mode, run ? &*run : nullptr)) {
        return *quote;
    } else if (run && !run->report.cost.empty() && run->report.cost[0].price.per_hour > 0) {
        price = run->report.cost[0].price;
        price.per_hour = inputs.exchange.convert(price.per_hour, currency_code(price.currency)) /
                         static_cast<double>(std::max<std::size_t>(run->report.members.size(), 1));
    } else {
        inputs.need("rate", Kind::rate, name);
    }
    return {.price = price, .term_hours = term_in(price.mode.value_or(""))};
}

// One time for several machines would assume that they are all equally fast.
void check_each_machine_has_its_own_time(CostInputs& inputs) {
    const NamedValues hours = inputs.named("hours");
    if (std::ranges::count(hours, "", &NamedValues::value_type::first) == 0) return;
    std::set<fs::path> sharing;
    for (const auto& report : inputs.named("report")) {
        const auto is_its_own = [&](const auto& given) {
            return !given.first.empty() && same_name(given.first, report.first);
        };
        if (std::ranges::none_of(hours, is_its_own)) sharing.insert(fs::weakly_canonical(report.second));
    }
    if (sharing.size() > 1)
        throw InputError(
            "--hours gives one time for {} reports, as if their machines were equally fast. Give each its own, "
            "as in "
            "--hours NAME=TIME; or leave --hours out, and run your job on each with job.command.",
            sharing.size());
}

JobTerms job_terms(CostInputs& inputs, const std::string& name, const std::string& mode, std::string& work) {
    std::optional<VerifiedReport> run = inputs.report(name);
    if (!run) run = inputs.report("");
    const bool measured = run && !inputs.find("hours", Kind::hours, name);
    const double hosts = run ? static_cast<double>(std::max<std::size_t>(run->report.members.size(), 1)) : 1;
    const double nodes = inputs.find("nodes", Kind::number, name).value_or(hosts);
    if (nodes != std::floor(nodes))
        throw InputError("--nodes: {:g} is not a whole number. Give a whole number of nodes.", nodes);
    if (measured && nodes != hosts)
        throw InputError(
            "--nodes: {} timed the job on {}, so its time on {:g} is not known. Run it on that many, or "
            "give --hours.",
            run->folder, counted(static_cast<std::size_t>(hosts), "host"), nodes);
    const double hours =
        measured ? measured_job_hours(*run, work, inputs.notes) : inputs.need("hours", Kind::hours, name);
    const PriceQuote quote = job_price(inputs, name, run, mode);
    const auto term = inputs.find("term", Kind::years, name);
    const std::string bought = quote.price.mode.value_or("");
    JobTerms terms{.name = name,
                   .hours = hours,
                   .rate = quote.price.per_hour * nodes,
                   .nodes = static_cast<std::int64_t>(nodes),
                   .committed = contains(bought, "committed") || contains(bought, "reserved"),
                   .term_hours = term ? term : quote.term_hours,
                   .efficiency = inputs.find("efficiency", Kind::part, name).value_or(1),
                   .interrupt_every = inputs.find("interrupt-every", Kind::hours, name),
                   .checkpoint_every = inputs.find("checkpoint-every", Kind::hours, name),
                   .checkpoint_hours = inputs.find("checkpoint-time", Kind::delay, name).value_or(0),
                   .restart_hours = inputs.find("restart-time", Kind::delay, name).value_or(0)};
    if (contains(lower(name + mode), "spot") && !terms.interrupt_every)
        inputs.notes.push_back(
            fmt::format("{0} is costed as if never interrupted. Add --interrupt-every {0}=HOURS.", name));
    return terms;
}

std::vector<Scenario> read_scenarios(CostInputs& inputs) {
    std::vector<Scenario> scenarios;
    std::vector<std::string> names;
    for (const auto& [given, file] : inputs.named("scenario")) {
        const std::string name = given.empty() ? fs::path(file).stem().string() : given;
        if (std::ranges::count(names, name) > 0)
            throw InputError("Two scenarios are called '{}'. Name them, as in --scenario NAME=FILE.", name);
        names.push_back(name);
        scenarios.push_back({name, 1, inputs.demand(file, name)});
    }
    inputs.check_names({"weight"}, names);
    const bool weighted = !inputs.named("weight").empty();
    double sum = 0;
    for (Scenario& scenario : scenarios) {
        scenario.weight = weighted ? inputs.need("weight", Kind::share, scenario.name) : 1;
        sum += scenario.weight;
    }
    // Thirds, written to two places, are near enough.
    if (weighted && std::abs(sum - 1) > 0.011)
        throw InputError("--weight: the weights add up to {:g}. Make them add up to 1.", sum);
    for (Scenario& scenario : scenarios) scenario.weight /= sum;
    return scenarios;
}

template <class Named, class NameOf>
std::optional<std::size_t> place_of(const std::vector<Named>& all, const NameOf& name_of,
                                    const std::string& name, const char* flag, bool needed) {
    std::vector<std::string> names;
    for (const Named& one : all) {
        if (same_name(name_of(one), name)) return names.size();
        names.push_back(name_of(one));
    }
    if (needed) throw InputError("{}: there is no '{}'. {}", flag, name, suggest(name, names));
    return std::nullopt;
}

void read_capacities(CostInputs& inputs, OwnTerms& terms) {
    std::vector<std::string> names;
    for (const Rate& rate : inputs.always_billed_rates()) {
        const Capacity capacity{rate, inputs.find("egress", Kind::fee, rate.name).value_or(0),
                                inputs.find("repair", Kind::share, rate.name).value_or(0)};
        names.push_back(rate.name);
        if (same_name(rate.name, "owned")) {
            terms.owned = capacity;
        } else {
            terms.rented.push_back(capacity);
        }
    }
    if (terms.owned.rate.name.empty())
        throw InputError("--rate owned=PRICE is needed. 'assay cost breakeven' works it out.");
    inputs.check_names({"repair"}, names);
    names.emplace_back("on-demand");
    inputs.check_names({"egress"}, names);
    std::string above = inputs.text("above");
    if (above.empty()) {
        std::erase_if(names,
                      [](const std::string& name) { return !canonical_name(name).starts_with("bare-metal"); });
        if (names.size() > 1)
            throw InputError("The mode above the owned floor could be {}. Choose with --above.",
                             join(names, " or "));
        above = names.empty() ? "none" : names.front();
    }
    if (above != "none")
        terms.above =
            place_of(terms.rented, [](const Capacity& c) { return c.rate.name; }, above, "--above", true);
}

}  // namespace

ExitCode cost_job(const CostFlags& flags) {
    CostInputs inputs(flags);
    const std::vector<std::string> names = offer_names(inputs);
    inputs.check_names({"nodes", "term", "efficiency", "interrupt-every", "checkpoint-every", "checkpoint-time",
                        "restart-time"},
                       names);
    check_each_machine_has_its_own_time(inputs);
    std::vector<JobTerms> offers;
    offers.reserve(names.size());
    std::string work;
    for (const std::string& name : names) offers.push_back(job_terms(inputs, name, flags.sheet.mode, work));
    return present(inputs, cost_jobs(offers));
}

ExitCode cost_breakeven(const CostFlags& flags) {
    CostInputs inputs(flags);
    std::vector<std::string> omitted;
    const auto or_zero = [&](const char* flag, Kind kind) {
        const auto value = inputs.find(flag, kind);
        if (!value) omitted.push_back(std::string("--") + flag);
        return value.value_or(0);
    };
    PurchaseTerms terms{.gpus = inputs.need("gpus", Kind::number),
                        .purchase = inputs.need("purchase", Kind::sum),
                        .resale = inputs.find("resale", Kind::sum).value_or(0),
                        .life_years = inputs.need("life", Kind::years) / year_hours,
                        .capital_cost = or_zero("capital-cost", Kind::share),
                        .watts = or_zero("power", Kind::watts),
                        .pue = inputs.find("pue", Kind::number).value_or(1),
                        .space = or_zero("space", Kind::monthly),
                        .staff = or_zero("staff", Kind::yearly),
                        .availability = inputs.find("availability", Kind::part).value_or(1),
                        .utilization = inputs.find("utilization", Kind::part).value_or(1),
                        .rate = inputs.on_demand(),
                        .discount = inputs.find("discount", Kind::share).value_or(0),
                        .rented_storage = inputs.find("rented-storage", Kind::fee).value_or(0),
                        .rented_egress = inputs.find("rented-egress", Kind::fee).value_or(0),
                        .rented_staff = inputs.find("rented-staff", Kind::fee).value_or(0)};
    terms.support = inputs.text("support").ends_with('%') ? terms.purchase * inputs.need("support", Kind::share)
                                                          : or_zero("support", Kind::yearly);
    inputs.check_names({"report"}, {"DIR"});
    if (const auto watts = inputs.text("report").empty()
                               ? std::nullopt
                               : measured_fleet_watts(inputs.text("report"), inputs.notes)) {
        terms.watts += terms.gpus * *watts;
        std::erase(omitted, "--power");
    } else if (const auto run = inputs.report("")) {
        terms.watts += terms.gpus * measured_gpu_watts(*run, inputs.notes);
    }
    if (terms.watts > 0 || !inputs.text("electricity").empty())
        terms.electricity = inputs.need("electricity", Kind::sum);
    if (terms.resale > terms.purchase || terms.pue < 1 || terms.discount == 1)
        throw InputError(
            "--resale must be at most --purchase, --pue at least 1, and --discount under 100%. Correct it.");
    if (!omitted.empty())
        inputs.notes.push_back(fmt::format("These were not given and count as zero, which favours owning: {}.",
                                           join(omitted, ", ")));
    return present(inputs, break_even(terms));
}

ExitCode cost_commit(const CostFlags& flags) {
    CostInputs inputs(flags);
    const double on_demand = inputs.on_demand();
    const std::vector<Rate> rates = inputs.always_billed_rates();
    return present(inputs, plan_commitment(inputs.demand(inputs.text("demand")), on_demand, rates));
}

ExitCode cost_own(const CostFlags& flags) {
    CostInputs inputs(flags);
    OwnTerms terms{.on_demand = inputs.on_demand(),
                   .on_demand_egress = inputs.find("egress", Kind::fee, "on-demand").value_or(0),
                   .burst_availability = inputs.find("burst-availability", Kind::share).value_or(1),
                   .resize_hours = inputs.find("resize-every", Kind::hours).value_or(year_hours),
                   .lead_hours = inputs.find("lead-time", Kind::delay).value_or(0),
                   .life_hours = inputs.find("life", Kind::years),
                   .planned_hours = inputs.find("planned-life", Kind::years),
                   .capital_share = inputs.find("capital-share", Kind::share).value_or(1),
                   .within = inputs.find("within", Kind::share).value_or(0.01)};
    if (terms.burst_availability < 1) terms.shortfall_cost = inputs.need("shortfall-cost", Kind::rate);
    read_capacities(inputs, terms);
    const std::vector<Scenario> scenarios = read_scenarios(inputs);
    if (!inputs.text("bad").empty())
        terms.bad =
            place_of(scenarios, [](const Scenario& s) { return s.name; }, inputs.text("bad"), "--bad", true);
    const Ownership result = plan_ownership(scenarios, terms);
    if (result.hours < 0.99 * terms.planned_hours.value_or(2 * year_hours))
        inputs.notes.push_back(fmt::format(
            "Owned GPUs are charged only for the scenarios' {} hours, although they will last longer.",
            grouped(result.hours, 0)));
    return present(inputs, result);
}

}  // namespace assay::suite
