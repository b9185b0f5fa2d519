#pragma once

#include "report/record/report.h"

// What an order can say about parts, and what a report knows of them.
namespace assay::report {

enum class Match {
    words,      // Every word that was ordered is in it: "H100" matches "NVIDIA H100 80GB HBM3".
    text,       // The whole of it, in any letter case; * stands for anything.
    gpu_model,  // As words, with those that quotes add: "H100 SXM" matches it too.
    version,    // As text, or a minimum: ">= 2.4".
    hex_version,
    release,   // As a version, and "550" matches "550.54.15".
    at_least,  // A whole number.
    exactly,
    memory,    // At least this much, less what firmware and drivers keep. GB means GiB.
    capacity,  // At least this many bytes.
    bit_rate,
    transfers,
    watts,
    flag,
};
constexpr bool is_text(Match match) { return match < Match::at_least; }
constexpr bool is_version(Match match) { return match >= Match::version && match <= Match::release; }

struct PartProperty {
    const char* kind;
    const char* name;
    Match match;
};

const std::vector<PartProperty>& part_properties();
const PartProperty* find_property(const std::string& kind, const std::string& name);
// The node has one each of node, cpu, memory and software.
bool is_countable(const std::string& kind);

struct PartFacts {
    std::string subject;
    Scalars facts;  // Omits those that the machine does not report.
    bool has_link = true;
};
std::vector<PartFacts> parts_of_kind(const Report& report, const std::string& kind);

// A fact as an order would write it.
std::string spelled_fact(Match match, const Scalar& fact);

}  // namespace assay::report
