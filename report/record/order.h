#pragma once

#include "report/record/machine.h"
#include "report/record/measurement.h"

// What was ordered, and what each result was checked against.
namespace assay::report {

// Where the expectation behind a finding comes from. `run` is the run's own completeness and correctness.
enum class FindingSource { run, hardware, order, siblings, counters };
constexpr auto names(FindingSource) { return std::array{"run", "hardware", "order", "siblings", "counters"}; }

struct OrderedProperty {
    std::string name;
    std::vector<std::string> any_of;  // As written.
    std::optional<double> number;     // In base units, for a property that is a quantity.
    ASSAY_FIELDS(name, any_of, number)
};

// One table of an order, such as [gpus] or [disks.boot].
struct OrderedParts {
    std::string kind;
    std::string name;
    std::optional<int> count;  // Without it, every part of the kind must match.
    std::vector<OrderedProperty> properties;
    std::string place;
    ASSAY_FIELDS(kind, name, count, properties, place)
};

// The worst acceptable value: a minimum for a rate, a maximum for a time.
struct Floor {
    std::string probe;
    std::string metric;
    MaybeText subject;  // A glob, or the name of a table of parts.
    std::map<std::string, std::string> params;
    double value = 0;
    Unit unit = Unit::seconds;
    std::string place;
    ASSAY_FIELDS(probe, metric, subject, params, value, unit, place)
};

struct Order {
    std::string name;
    std::vector<OrderedParts> parts;
    std::vector<std::string> probes;
    std::vector<std::string> health;  // Sources that must have been read.
    std::optional<double> burn_in_seconds;
    std::vector<Floor> floors;
    std::vector<std::string> intended;  // Rules that flag something that the buyer wants, such as a power cap.
    std::string sha256;                 // Of its text.
    std::optional<int> nodes;           // How many were bought.
    std::optional<int> may_be_out;      // How many of them need not be accepted.
    std::vector<Order> kinds;           // Each kind of node, with what is ordered for it alone.
    std::vector<std::string> names;     // In a kind: globs for the names of its nodes.
    MaybeText kind;  // In a node's report: the kind that it was checked as, whose terms have been merged in.
    ASSAY_FIELDS(name, parts, probes, health, burn_in_seconds, floors, intended, sha256, nodes, may_be_out,
                 kinds, names, kind)

    bool intends(std::string_view rule) const { return std::ranges::count(intended, rule) > 0; }
};

// The pass mark for one result of one model of part.
struct Baseline {
    std::string part;  // "gpu 10de:2330"
    std::string probe;
    std::string metric;
    Unit unit = Unit::flops;
    double mark = 0;
    std::optional<double> best;  // The best of the healthy results that the mark was set from.
    bool coarse = false;         // The mark catches only results that are far too slow.
    std::string source;
    ASSAY_FIELDS(part, probe, metric, unit, mark, best, coarse, source)
};

// A result of the final phase, compared with its expected value.
struct Expectation {
    std::string probe;
    std::string metric;
    std::string subject;
    Scalars params;
    FindingSource source = FindingSource::hardware;
    std::optional<double> expected;  // Nothing where the hardware is unknown; `basis` then says why.
    std::optional<double> percent;   // Over 100 is better than expected, for times too.
    std::string basis;
    std::optional<double> pass_mark;  // Nothing for a result that is only shown.
    std::optional<double> margin;     // By how many percent it is better than that; negative for a miss.
    bool coarse = false;
    ASSAY_FIELDS(probe, metric, subject, params, source, expected, percent, basis, pass_mark, margin, coarse)

    bool is_about(const Measurement& m) const {
        return probe == m.probe && metric == m.metric && subject == m.subject && params == m.params;
    }
};

// The results that a job of the plan must report.
struct PlannedResults {
    std::string probe;
    MaybeText subject;  // Nothing where the worker names the subjects.
    std::vector<std::string> metrics;
    std::int64_t records =
        0;  // How many it reported in the final phase. The sizes of a sweep are the worker's choice.
    ASSAY_FIELDS(probe, subject, metrics, records)

    bool covers(const Measurement& m) const { return m.probe == probe && (!subject || m.subject == subject); }
};

}  // namespace assay::report
