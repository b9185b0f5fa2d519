#pragma once

#include "report/record/report.h"

// A fleet beside the order that it was checked against.
namespace assay::report {

// One line of the order. The three texts are for people, and carry their units.
struct ContractTerm {
    std::string what;      // "gpus: power-limit"
    std::string ordered;   // "700 W"
    std::string measured;  // The worst result, or the values that were found.
    Answer met = Answer::cannot_tell;
    ASSAY_FIELDS(what, ordered, measured, met)
};

// A collective's result among that many hosts. Several sets of hosts may each have run it.
struct ScalePoint {
    int hosts = 0;
    int sets = 0;
    double worst = 0, best = 0;
    std::optional<double> floor;
    ASSAY_FIELDS(hosts, sets, worst, best, floor)
};

struct ScaleCurve {
    std::string result;  // "nccl.allreduce bus-bandwidth algorithm=ring"
    Unit unit = Unit::bytes_per_second;
    std::vector<ScalePoint> points;  // The fewest hosts first.
    ASSAY_FIELDS(result, unit, points)
};

struct Contract {
    std::string name;
    std::string sha256;  // Of the order's text. Empty if the reports hold a copy that has none.
    std::vector<ContractTerm> terms;
    ASSAY_FIELDS(name, sha256, terms)
};

}  // namespace assay::report
