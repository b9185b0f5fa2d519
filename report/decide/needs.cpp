#include "report/decide/needs.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "report/base/text.h"
#include "report/cost/price_words.h"
#include "report/input/document.h"
#include "report/input/numbers.h"
#include "report/input/quantity.h"
#include "report/record/application.h"

namespace assay::report {
namespace {

struct AmountOfWork {
    double value = 0;
    std::string unit;
};

AmountOfWork read_work(const std::string& text) {
    static const std::map<std::string, double> scale_words{
        {"thousand", 1e3}, {"million", 1e6}, {"billion", 1e9}, {"trillion", 1e12}};
    static const std::map<std::string, double> scale_letters{{"k", 1e3}, {"K", 1e3}, {"M", 1e6},
                                                             {"B", 1e9}, {"G", 1e9}, {"T", 1e12}};
    static const std::map<std::string, double> simulated_ns{
        {"ps", 1e-3}, {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6}};
    const Amount amount = read_amount(text);
    AmountOfWork work{.value = amount.value};
    std::vector<std::string> words = split(amount.unit, " \t");
    if (!words.empty() && (scale_words.contains(lower(words[0])) || scale_letters.contains(words[0]))) {
        work.value *=
            scale_letters.contains(words[0]) ? scale_letters.at(words[0]) : scale_words.at(lower(words[0]));
        words.erase(words.begin());
    }
    work.unit = join(words, " ");
    if (work.value <= 0 || work.unit.empty() || !amount.currency.empty() || contains(work.unit, "/") ||
        std::ranges::count(words, "per") > 0)
        throw InputError(R"('{}' is not an amount of work. Write it as "40 million steps" or "500 runs".)",
                         text);
    if (simulated_ns.contains(work.unit))
        return {work.value * simulated_ns.at(work.unit), work_unit::nanoseconds};
    return work;
}

double read_growth(const std::string& text) {
    const std::string written = replace_all(trim(text), "\u2212", "-");
    const bool shrinks = written.starts_with('-');
    const Amount amount = read_amount(written.substr(shrinks ? 1 : 0));
    // 1.2 could be a factor or a share.
    if (amount.unit != "%" && (amount.value > 0 || !amount.unit.empty()))
        throw InputError(R"('{}' is not a percentage. Write the growth in a year as "20%" or "-5%".)", text);
    if (shrinks ? amount.value >= 100 : amount.value > 1000)
        throw InputError("'{}' is out of range. Give over -100%, and at most 1000%.", text);
    return (shrinks ? -amount.value : amount.value) / 100;
}

double read_utilization(const std::string& text) {
    const double share = read_share(text);
    if (share < 0.01) throw InputError(R"('{}' is under 1%. Write a share such as "85%".)", text);
    return share;
}

double read_time_span(const std::string& text, DefaultUnit unit = DefaultUnit::none) {
    const double hours = parse_hours(text, unit);
    if (hours <= 0) throw InputError(R"('{}' is no time at all. Give a time such as "12h".)", text);
    return hours;
}

double read_node_count(const std::string& text) {
    const double nodes = read_number(text);
    if (nodes < 1 || nodes > 1e6 || nodes != std::floor(nodes))
        throw InputError("'{}' is not a number of nodes. Give a whole number from 1 to 1000000.", text);
    return nodes;
}

double read_horizon(const std::string& text) {
    const double hours = parse_hours(text, DefaultUnit::years);
    if (hours < month_hours || hours > most_years * year_hours)
        throw InputError(R"('{}' is out of range. Give from 1 month to {} years, such as "3y".)", text,
                         most_years);
    return hours;
}

// The entries of one table, which are taken by key. What is not taken is an unknown key.
class NeedsTable {
public:
    NeedsTable(std::string name, std::size_t depth) : name_(std::move(name)), depth_(depth) {}

    void add(const Entry& entry) { entries_.push_back(&entry); }
    const std::string& name() const { return name_; }
    const std::string& place() const { return entries_.front()->place; }

    // Calls `read` with each item of a list.
    template <class Read>
    void each(const std::string& key, const Read& read) {
        for (const Entry* entry : take(key)) {
            if (entry->path.size() > depth_ + 1) refuse(*entry, "is a table. Give it a value instead");
            at_place(entry->place + ": " + key, [&] { read(trim(entry->value)); });
        }
    }

    template <class Read>
    void one(const std::string& key, const Read& read) {
        if (const auto entries = take(key); entries.size() > 1)
            refuse(*entries[1], "has several values. Keep one");
        each(key, read);
    }

    // Calls `read` with the name and the value of each `key.NAME`. The name is empty for `key` itself.
    template <class Read>
    void named(const std::string& key, const Read& read) {
        std::set<std::string> seen;
        for (const Entry* entry : take(key)) {
            const std::string inner = entry->path.size() > depth_ + 1 ? entry->path.back() : "";
            if (entry->path.size() > depth_ + 2 || !seen.insert(canonical_name(inner)).second)
                refuse(*entry, "has several values. Keep one");
            at_place(entry->place + ": " + key, [&] { read(inner, trim(entry->value)); });
        }
    }

    void refuse_unknown_keys() const {
        for (const Entry* entry : entries_) {
            if (std::ranges::count(known_, key_of(*entry)) == 0)
                throw InputError("{}: '{}' is not known here. {}", entry->place, entry->path[depth_],
                                 suggest(key_of(*entry), known_));
        }
    }

    std::string place_of(const std::string& key) {
        const auto entries = take(key);
        return entries.empty() ? place() : entries.front()->place;
    }

private:
    std::string key_of(const Entry& entry) const {
        return replace_all(replace_all(canonical_name(entry.path[depth_]), "license", "licence"), "utilisation",
                           "utilization");
    }

    std::vector<const Entry*> take(const std::string& key) {
        if (std::ranges::count(known_, key) == 0) known_.push_back(key);
        std::vector<const Entry*> found;
        std::ranges::copy_if(entries_, back_inserter(found), [&](const Entry* e) { return key_of(*e) == key; });
        return found;
    }

    [[noreturn]] static void refuse(const Entry& entry, const char* why) {
        throw InputError("{}: '{}' {}.", entry.place, join(entry.path, "."), why);
    }

    std::string name_;
    std::size_t depth_;
    std::vector<const Entry*> entries_;
    std::vector<std::string> known_;
};

void read_latency_limit(Workload& workload, const std::string& metric, const std::string& value) {
    const std::vector<std::string> metrics{job_metric::ttft, job_metric::ttft_p99, job_metric::tpot,
                                           job_metric::tpot_p99};
    if (std::ranges::count(metrics, canonical_name(metric)) == 0)
        throw InputError(R"(say which latency, as in latency.tpot = "50ms". {})", suggest(metric, metrics));
    workload.latency[canonical_name(metric)] = read_time_span(value) * hour_seconds;
}

void check_workload(const Workload& workload, const std::string& job_unit, NeedsTable& table) {
    if (workload.per_year <= 0)
        throw InputError(
            R"({}: the workload '{}' has no amount. Add one, such as per-year = "40 million steps".)",
            workload.place, workload.name);
    if (!job_unit.empty() && !same_work_unit(job_unit, workload.unit))
        throw InputError("{}: job-size counts {}, and per-year counts {}. Use one unit for both.",
                         table.place_of("job-size"), job_unit, workload.unit);
    if (workload.deadline_hours && !workload.job_size)
        throw InputError(R"({}: a deadline is for one job. Add its size, such as job-size = "20000 {}".)",
                         table.place_of("deadline"), workload.unit);
}

Workload read_workload(NeedsTable& table, const Workload& defaults) {
    using Text = const std::string&;
    Workload w = defaults;
    w.name = table.name();
    w.place = table.place();
    std::string job_unit;
    table.each("job", [&](Text v) { w.jobs.push_back(v); });
    table.one("per-year", [&](Text v) {
        w.per_year = read_work(v).value;
        w.unit = read_work(v).unit;
    });
    table.one("job-size", [&](Text v) {
        w.job_size = read_work(v).value;
        job_unit = read_work(v).unit;
    });
    table.one("growth", [&](Text v) { w.growth = read_growth(v); });
    table.one("utilization", [&](Text v) { w.utilization = read_utilization(v); });
    table.one("deadline", [&](Text v) { w.deadline_hours = read_time_span(v); });
    table.named("latency", [&](Text metric, Text v) { read_latency_limit(w, metric, v); });
    w.always_on = !w.latency.empty();
    table.one("always-on", [&](Text v) {
        if (!parse_boolean(v)) throw InputError("'{}' is neither true nor false. Write one of those.", v);
        w.always_on = parse_boolean(v).value_or(false);
    });
    table.one("stored", [&](Text v) { w.stored_gb = parse_size(v, Gigabyte::decimal) / 1e9; });
    table.one("egress-per-year", [&](Text v) { w.egress_gb = parse_size(v, Gigabyte::decimal) / 1e9; });
    table.one("checkpoint-every", [&](Text v) { w.checkpoint_every = read_time_span(v); });
    table.one("checkpoint-time", [&](Text v) { w.checkpoint_hours = parse_hours(v, DefaultUnit::none); });
    table.one("restart-time", [&](Text v) { w.restart_hours = parse_hours(v, DefaultUnit::none); });
    table.each("licences", [&](Text v) { w.licences.push_back(v); });
    table.named("where", [&](Text param, Text v) {
        if (param.empty()) throw InputError(R"(name the parameter, as in where.model = "llama-8b".)");
        w.where[canonical_name(param)] = v;
    });
    table.each("may-differ", [&](Text v) { w.may_differ.push_back(canonical_name(v)); });
    table.refuse_unknown_keys();
    if (w.jobs.empty()) w.jobs = {w.name};
    if (!w.job_size && counts_runs(w.unit)) w.job_size = 1;
    check_workload(w, job_unit, table);
    return w;
}

const Workload& workload_named(const std::vector<Workload>& workloads, const std::string& name) {
    std::vector<std::string> known;
    for (const Workload& workload : workloads) {
        if (canonical_name(workload.name) == canonical_name(name)) return workload;
        known.push_back(workload.name);
    }
    if (name.empty()) throw InputError("name the workload after a dot. {}", suggest(name, known));
    throw InputError("there is no workload '{}'. {}", name, suggest(name, known));
}

std::string mode_of_minimum(const std::string& written) {
    if (written.empty() || canonical_name(written) == "on-demand-monthly") return canonical_name(written);
    std::string mode = price_basis(written).value_or(PriceBasis{}).full_mode();
    if (mode.empty())
        throw InputError("'{}' is not a mode. {}", written,
                         suggest(written, {"on-demand", "spot", "committed", "bare-metal", "owned"}));
    return mode;
}

OfferTerms read_offer_terms(NeedsTable& table, const std::vector<Workload>& workloads) {
    using Text = const std::string&;
    OfferTerms terms{.name = table.name(), .place = table.place()};
    for (const char* label : {"provider", "instance-type", "region", "zone", "accelerator"})
        table.one(label, [&](Text v) { terms.labels[label] = v; });
    for (const char* label : {"gpus", "cores", "sockets"}) {
        table.one(label, [&](Text v) {
            if (!parse_number<unsigned>(v)) throw InputError("'{}' is not a count. Give a whole number.", v);
            terms.labels[label] = v;
        });
    }
    table.named("min-nodes",
                [&](Text mode, Text v) { terms.min_nodes[mode_of_minimum(mode)] = read_node_count(v); });
    table.one("interrupt-every", [&](Text v) { terms.interrupt_every = read_time_span(v); });
    table.named("hours", [&](Text name, Text v) {
        const Workload& workload = workload_named(workloads, name);
        if (!workload.job_size)
            throw InputError("these are the hours of one job. Add job-size to the workload '{}'.",
                             workload.name);
        terms.hours[workload.name] = read_time_span(v, DefaultUnit::hours);
    });
    table.named("nodes", [&](Text name, Text v) {
        const Workload& workload = workload_named(workloads, name);
        if (!terms.hours.contains(workload.name))
            throw InputError("the time of a job on that many is missing. Add hours.{}.", workload.name);
        terms.nodes[workload.name] = read_node_count(v);
    });
    table.refuse_unknown_keys();
    return terms;
}

void add_to_named_table(std::vector<NeedsTable>& tables, const Entry& entry, std::size_t most) {
    if (entry.path.size() < 3 || canonical_name(entry.path[1]).empty())
        throw InputError("{0}: each {1} needs a table with its name. Write [{1}.NAME] above its keys.",
                         entry.place,
                         canonical_name(entry.path[0]).starts_with("offer") ? "offer" : "workload");
    auto table = std::ranges::find(tables, entry.path[1], &NeedsTable::name);
    if (table == tables.end()) {
        if (tables.size() == most)
            throw InputError("{}: there are over {} such tables. Merge some, or decide them in separate files.",
                             entry.place, most);
        table = tables.insert(table, NeedsTable(entry.path[1], 2));
    }
    table->add(entry);
}

}  // namespace

double Workload::grown(std::size_t year) const { return std::pow(1 + growth, static_cast<double>(year)); }

std::size_t BuyerNeeds::years() const {
    return static_cast<std::size_t>(std::ceil(horizon_hours / year_hours - 1e-9));
}

bool counts_runs(const std::string& unit) {
    const std::string word = lower(unit);
    return word == "run" || word == "runs" || word == "job" || word == "jobs";
}

bool same_work_unit(const std::string& one, const std::string& other) {
    const std::string first = canonical_name(one);
    const std::string second = canonical_name(other);
    return first == second || first + "s" == second || first == second + "s" ||
           (counts_runs(one) && counts_runs(other));
}

BuyerNeeds parse_needs(const std::string& bytes, const std::string& source) {
    constexpr std::size_t most_offer_tables = 2000;
    const std::vector<Entry> entries = parse_document(bytes, source, Empties::refused);
    NeedsTable top("", 0);
    std::vector<NeedsTable> workloads;
    std::vector<NeedsTable> offers;
    for (const Entry& entry : entries) {
        const std::string kind = canonical_name(entry.path[0]);
        if (kind == "workload" || kind == "workloads") {
            add_to_named_table(workloads, entry, most_workloads);
        } else if (kind == "offer" || kind == "offers") {
            add_to_named_table(offers, entry, most_offer_tables);
        } else {
            top.add(entry);
        }
    }
    BuyerNeeds needs;
    Workload defaults;
    top.one("horizon", [&](const std::string& v) { needs.horizon_hours = read_horizon(v); });
    top.one("growth", [&](const std::string& v) { defaults.growth = read_growth(v); });
    top.one("utilization", [&](const std::string& v) { defaults.utilization = read_utilization(v); });
    for (const char* table : {"workload", "offer"}) top.each(table, [](const std::string&) {});
    top.refuse_unknown_keys();
    for (NeedsTable& table : workloads) {
        const auto is_same = [&](const Workload& w) {
            return canonical_name(w.name) == canonical_name(table.name());
        };
        if (std::ranges::any_of(needs.workloads, is_same))
            throw InputError("{}: there is already a workload '{}'. Rename one.", table.place(), table.name());
        needs.workloads.push_back(read_workload(table, defaults));
    }
    if (needs.horizon_hours <= 0)
        throw InputError(R"({}:1: the horizon is missing. Add a line such as horizon = "3y" at the top.)",
                         source);
    if (needs.workloads.empty())
        throw InputError(
            R"({}:1: names no workload. Add [workload.NAME], with per-year = "500 runs" or the like.)", source);
    for (NeedsTable& table : offers) needs.offers.push_back(read_offer_terms(table, needs.workloads));
    return needs;
}

BuyerNeeds read_needs(const fs::path& file) {
    return parse_needs(read_file(file, written_limit), file.string());
}

}  // namespace assay::report
