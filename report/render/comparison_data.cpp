#include "report/base/text.h"
#include "report/render/pages.h"
#include "report/render/sections.h"

namespace assay::report {

std::string exact(const std::optional<double>& number) { return number ? fmt::format("{}", *number) : ""; }

std::string terminal_json(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace); }

std::string ranked_result_name(const std::string& probe, const std::string& metric, const Scalars& params) {
    return trim(fmt::format("{} {} {}", probe, metric, to_text(params)));
}

void write_comparison_csv(const OfferComparison& comparison, const TextSink& write) {
    Table table{"",
                split("kind,offer,probe,metric,params,value,unit,better,interval_low,interval_high,standing,"
                      "against_best,runs,marks,"
                      "overhead,p99_overhead,p999_overhead,spread,baseline_spread,reason,more_runs",
                      ","),
                {}};
    write(table_csv(table));
    table.header.clear();
    std::map<std::pair<std::string, std::string>, const Shift*> shifts;
    for (const Shift& s : comparison.baseline)
        shifts[{s.offer, ranked_result_name(s.probe, s.metric, s.params)}] = &s;
    for (const auto* rankings : {&comparison.costs, &comparison.figures}) {
        for (const Ranking& c : *rankings) {
            for (const RankingEntry& e : c.offers) {
                const auto shift = shifts.find({e.offer, ranked_result_name(c.probe, c.metric, c.params)});
                const Shift s = shift == shifts.end() ? Shift() : *shift->second;
                table.rows.push_back({rankings == &comparison.costs ? "cost" : "figure",
                                      e.offer,
                                      c.probe,
                                      c.metric,
                                      to_text(c.params),
                                      exact(e.value),
                                      c.unit,
                                      std::string(name_of(c.better)),
                                      e.interval ? exact(e.interval->low) : "",
                                      e.interval ? exact(e.interval->high) : "",
                                      std::string(name_of(e.standing)),
                                      exact(e.against_best),
                                      std::to_string(e.runs),
                                      join(mark_names(e.marks), " "),
                                      exact(s.overhead),
                                      exact(s.p99_overhead),
                                      exact(s.p999_overhead),
                                      exact(e.spread),
                                      exact(s.baseline_spread),
                                      e.reason.value_or(""),
                                      exact(e.more_runs)});
            }
            write(table_csv(table));
            table.rows.clear();
        }
    }
}

void write_comparison_json(const OfferComparison& comparison, const TextSink& write) {
    const auto write_value = [&](const Json& json, const char* indent) {
        write(join(split(terminal_json(json), "\n"), std::string("\n") + indent));
    };
    const char* before_member = "{";
    for_each_field(comparison, [&]<class Field>(const std::string& key, const Field& field) {
        write(fmt::format("{}\n  \"{}\": ", std::exchange(before_member, ","), key));
        if constexpr (is_a<Field, std::vector>) {
            for (const char* before_item = "["; const auto& item : field) {
                write(fmt::format("{}\n    ", std::exchange(before_item, ",")));
                write_value(encode(item), "    ");
            }
            write(field.empty() ? "[]" : "\n  ]");
        } else {
            write_value(encode(field), "  ");
        }
    });
    write("\n}\n");
}

}  // namespace assay::report
