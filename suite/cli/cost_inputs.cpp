#include "suite/cli/cost_inputs.h"

#include "report/compare/measured.h"

namespace assay::suite {
namespace {

double read_watts(const std::string& text) {
    const Amount amount = read_amount(text);
    const std::string unit = lower(amount.unit);
    if (!amount.currency.empty() || (!unit.empty() && unit != "w" && unit != "kw"))
        throw InputError("'{}' is not a power. Write it as 700W or 10.2kW.", text);
    return amount.value * (unit == "kw" ? 1000 : 1);
}

}  // namespace

bool same_name(const std::string& one, const std::string& other) {
    return canonical_name(one) == canonical_name(other);
}

std::optional<double> term_in(const std::string& name) {
    for (const std::string& word : price_words(name)) {
        if (const auto hours = price_basis(word).value_or(PriceBasis{}).term_hours()) return hours;
    }
    return std::nullopt;
}

CostInputs::CostInputs(const CostFlags& flags)
    : exchange(flags.sheet.currency, flags.sheet.exchange),
      flags_(flags),
      sheet_(flags.sheet.price_sheet(exchange)) {
    flags.output.chosen(flags.json);
}

std::string CostInputs::text(const std::string& flag) const {
    const auto given = flags_.values.find(flag);
    if (given == flags_.values.end() || given->second.empty()) return {};
    if (given->second.size() > 1)
        throw InputError("--{} is given {} times. Keep one.", flag, given->second.size());
    return given->second[0];
}

NamedValues CostInputs::named(const std::string& flag) const {
    NamedValues all;
    if (!flags_.values.contains(flag)) return all;
    for (const std::string& value : flags_.values.at(flag)) {
        // A name may hold '=', and so may a path; a number does not.
        const bool is_path = flag == "scenario" || flag == "report";
        const auto equals = is_path && fs::exists(value) ? std::string::npos
                            : is_path                    ? value.find('=')
                                                         : value.rfind('=');
        const std::string name = equals == std::string::npos ? "" : trim(value.substr(0, equals));
        const bool is_repeat =
            std::ranges::any_of(all, [&](const auto& earlier) { return same_name(earlier.first, name); });
        if (is_repeat && (flag != "scenario" || !name.empty()))
            throw InputError("--{} is given twice{}. Keep one.", flag, name.empty() ? "" : " for " + name);
        all.emplace_back(name, value.substr(equals + 1));
    }
    return all;
}

double CostInputs::read(const std::string& value, Kind kind) {
    if (kind == Kind::number || kind == Kind::amount) return read_number(value);
    if (kind == Kind::share || kind == Kind::part) return read_share(value);
    if (kind == Kind::hours || kind == Kind::delay) return parse_hours(value);
    if (kind == Kind::years) return parse_hours(value, DefaultUnit::years);
    if (kind == Kind::watts) return read_watts(value);
    // As a purchase price, 250.000 is more likely a quarter of a million than 250.
    const bool is_large = kind == Kind::sum || kind == Kind::monthly || kind == Kind::yearly;
    const Amount amount = read_amount(value, is_large ? Decimal::unknown : Decimal::usual);
    const auto basis = price_basis(amount.unit);
    const bool is_periodic = kind != Kind::sum;
    if (!basis || (basis->hours && !is_periodic) || basis->per || !basis->full_mode().empty() ||
        !basis->currency.empty())
        throw InputError("'{}' has a unit that is not known here. Write the amount in full{}.", value,
                         is_periodic ? ", with at most /hour, /month or /year" : "");
    const double sum = exchange.convert(amount.value, amount.currency);
    if (kind == Kind::monthly || kind == Kind::yearly)
        return sum * year_hours / basis->hours.value_or(kind == Kind::monthly ? month_hours : year_hours);
    return sum / basis->hours.value_or(1);
}

std::optional<double> CostInputs::find(const std::string& flag, Kind kind, const std::string& name) {
    std::optional<std::string> value;
    for (const auto& [owner, given] : named(flag)) {
        if (name.empty() && !owner.empty())
            throw InputError("--{} takes no name. Leave '{}=' out.", flag, owner);
        if (same_name(owner, name) || (owner.empty() && !value)) value = given;
    }
    if (!value) return std::nullopt;
    const double number = at_place("--" + flag, [&] { return read(*value, kind); });
    constexpr std::array positive{Kind::number, Kind::part, Kind::hours, Kind::years, Kind::rate};
    if (number < 1e-12 && std::ranges::count(positive, kind) > 0)
        throw InputError("--{}: '{}' is zero. Give a value above zero.", flag, *value);
    return number;
}

double CostInputs::need(const std::string& flag, Kind kind, const std::string& name) {
    if (const auto value = find(flag, kind, name)) return *value;
    throw InputError("--{} is needed{}. Add it.", flag, name.empty() ? "" : " for " + name);
}

std::optional<VerifiedReport> CostInputs::report(const std::string& name) const {
    for (const auto& [owner, folder] : named("report")) {
        if (same_name(owner, name)) return verified_report_in(folder);
    }
    return std::nullopt;
}

void CostInputs::check_names(const std::vector<std::string>& flags,
                             const std::vector<std::string>& known) const {
    for (const std::string& flag : flags) {
        for (const auto& given : named(flag)) {
            const std::string& name = given.first;
            if (!name.empty() &&
                std::ranges::none_of(known, [&](const std::string& other) { return same_name(name, other); }))
                throw InputError("--{}: there is no '{}'. {}", flag, name, suggest(name, known));
        }
    }
}

Offering CostInputs::offering(const VerifiedReport* run) {
    Offering node = run == nullptr
                        ? Offering{}
                        : offering_of({run->node().node, run->node().inventory}, run->report.run.labels);
    for (const auto& given : named("label")) {
        if (!find_column({given.first},
                         "provider instancetype instance region zone accelerator gpus cores sockets"))
            throw InputError(
                "--label: '{}' does not affect a price. Use provider, instance-type, region, zone, "
                "accelerator, gpus, cores or "
                "sockets.",
                given.first);
    }
    const NamedValues labels = named("label");
    const Offering said = offering_of({}, {labels.begin(), labels.end()});
    for (const auto name : {&MachineNames::provider, &MachineNames::instance, &MachineNames::region,
                            &MachineNames::zone, &MachineNames::accelerator}) {
        if (!(said.names.*name).empty()) node.names.*name = said.names.*name;
    }
    for (const auto member : {&Offering::gpus, &Offering::cores, &Offering::sockets}) {
        if (said.*member) node.*member = said.*member;
    }
    node.one_gpu_will_do = flags_.values.contains("on-demand");
    node.stored_gb = flags_.sheet.usage().stored_gb;
    node.egress_gb = flags_.sheet.usage().egress_gb;
    return node;
}

std::optional<PriceQuote> CostInputs::quote(const std::string& mode, const VerifiedReport* run) {
    if (!sheet_) return std::nullopt;
    const Offering node = offering(run);
    auto found = find_quote(*sheet_, node, mode, exchange);
    if (!found) throw InputError("{}", no_quote(*sheet_, node, mode));
    const Price& price = found->price;
    notes.push_back(fmt::format("The {} price is {} {} a {}-hour ({}, {}).", price.mode.value_or(""),
                                significant(price.per_hour, 4), price.currency,
                                found->is_for_one_gpu ? "GPU" : "node", price.source.value_or(""),
                                price.date.value_or("undated")));
    notes.insert(notes.end(), found->notes.begin(), found->notes.end());
    return found;
}

std::vector<std::string> CostInputs::sheet_modes() {
    if (!sheet_) return {};
    if (!flags_.sheet.mode.empty())
        return {quote(flags_.sheet.mode).value_or(PriceQuote{}).price.mode.value_or("")};
    std::vector<std::string> modes = modes_for(*sheet_, offering(nullptr));
    if (modes.empty()) throw InputError("{}", no_quote(*sheet_, offering(nullptr), ""));
    return modes;
}

Rate CostInputs::per_gpu(const std::string& mode) {
    const PriceQuote found = quote(mode).value_or(PriceQuote{});
    if (found.gpus.value_or(0) <= 0 && !found.is_for_one_gpu)
        throw InputError("{}: the {} price is for a node. Add --label gpus=N, or a column 'gpus'.",
                         sheet_->file, mode);
    return {.name = mode,
            .per_hour = found.price.per_hour / found.gpus.value_or(1),
            .node_gpus = found.gpus,
            .term_hours = found.term_hours};
}

double CostInputs::on_demand() {
    if (!text("on-demand").empty() || !sheet_) return need("on-demand", Kind::rate);
    // Another mode can serve as the rental price only if no mode is compared with it.
    const bool stands_in = !flags_.values.contains("rate") && !flags_.sheet.mode.empty();
    return per_gpu(stands_in ? flags_.sheet.mode : "on-demand").per_hour;
}

std::vector<Rate> CostInputs::always_billed_rates() {
    std::vector<Rate> rates;
    std::vector<std::string> known{"on-demand"};
    for (const auto& [name, price] : named("rate")) {
        if (name.empty() || same_name(name, "on-demand"))
            throw InputError(
                "--rate: write NAME=PRICE, such as committed=2.80, and give the on-demand price with "
                "--on-demand.");
        rates.push_back(
            {.name = name, .per_hour = need("rate", Kind::rate, name), .term_hours = term_in(name)});
    }
    for (const std::string& mode : sheet_modes()) {
        const bool given =
            std::ranges::any_of(rates, [&](const Rate& rate) { return same_name(rate.name, mode); });
        if (!given && !mode.starts_with("on-demand") && !mode.starts_with("spot"))
            rates.push_back(per_gpu(mode));
    }
    const std::optional<VerifiedReport> reference = report("on-demand");
    for (Rate& rate : rates) {
        known.push_back(rate.name);
        if (const auto gpus = find("node-gpus", Kind::number, rate.name)) rate.node_gpus = gpus;
        if (const auto hours = find("term", Kind::years, rate.name)) rate.term_hours = hours;
        const std::optional<VerifiedReport> own = report(rate.name);
        if (own && !reference)
            throw InputError("--report {} needs --report on-demand=DIR as its reference.", rate.name);
        rate.speed = find("speed", Kind::number, rate.name)
                         .value_or(own ? measured_speed(*own, *reference, text("figure"), notes) : 1);
    }
    check_names({"report"}, known);
    check_names({"speed", "node-gpus", "term"}, {known.begin() + 1, known.end()});
    if (report("")) throw InputError("--report: name the mode that it is for, as in owned=DIR.");
    return rates;
}

std::vector<Stretch> CostInputs::demand(const std::string& file, const std::string& name) {
    DemandOptions options{.sheet = flags_.sheet.options(flags_.values.at("column")),
                          .timezone = text("timezone"),
                          .gpu_type = text("gpu-type"),
                          .from = text("from"),
                          .to = text("to")};
    const auto gaps = enum_named<Gaps>(text("gaps").empty() ? "skip" : lower(text("gaps")));
    if (!gaps) throw InputError("--gaps: '{}' is not known. Use skip, zero or hold.", text("gaps"));
    options.gaps = *gaps;
    options.unit_hours = hours_in(text("time-unit"));
    if (!text("time-unit").empty() && !options.unit_hours)
        throw InputError("--time-unit: '{}' is not known. Use ms, seconds, minutes, hours or days.",
                         text("time-unit"));
    Demand read = read_demand(file, options);
    for (const std::string& note : read.notes)
        notes.push_back(name.empty() ? note : fmt::format("{}: {}", name, note));
    return std::move(read.stretches);
}

void CostInputs::finish(Page page, Json json) {
    for (const std::string& note : exchange.notes()) notes.push_back(note);
    std::vector<std::string> once;
    for (const std::string& note : notes) {
        if (std::ranges::count(once, note) == 0) once.push_back(note);
    }
    page.sections.push_back({"Notes", once});
    json["currency"] = exchange.currency();
    json["notes"] = once;
    flags_.output.write(
        flags_.json, page, [&](const TextSink& write) { write(terminal_json(json) + "\n"); },
        [&](const TextSink& write) { write(table_csv(page.data)); });
}

}  // namespace assay::suite
