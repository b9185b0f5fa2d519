#pragma once

#include <string>
#include <vector>

#include "report/base/fields.h"

// A campaign of pair tests over a group's network, and what it found.
namespace assay::report {

struct FabricHost {
    std::string name;
    std::string leaf;  // Its leaf switch. Empty if unknown.
    ASSAY_FIELDS(name, leaf)
};

enum class RoundKind { light, survey, switches, retest, alone };
constexpr auto names(RoundKind) { return std::array{"light", "survey", "switches", "retest", "alone"}; }

struct PairTest {
    int round = 0;
    int a = 0, b = 0;           // Indexes into `hosts`.
    std::vector<double> rates;  // For each rail, the slower direction's B/s; 0 if nothing got through.
    std::vector<int> corrupt;   // The rails on which data arrived corrupted.
    ASSAY_FIELDS(round, a, b, rates, corrupt)
};

enum class FaultKind { node, port, link, corrupt, no_traffic, path, group, lost, undecided, oversubscribed };
constexpr auto names(FaultKind) {
    return std::array{"slow-node", "slow-port",  "slow-link",   "corrupt-link", "no-traffic",
                      "slow-path", "slow-group", "dropped-out", "undecided",    "oversubscribed"};
}

struct FabricFault {
    FaultKind kind = FaultKind::undecided;
    std::string subject;
    std::optional<std::string> host;  // The faulty host, if the fault lies with one.
    std::string evidence;
    ASSAY_FIELDS(kind, subject, host, evidence)
};

struct FabricRail {
    std::string name;
    double reference = 0;  // The rate of a healthy port, in B/s.
    double pass_mark = 0;  // A port that never reaches this is slow.
    ASSAY_FIELDS(name, reference, pass_mark)
};

struct Fabric {
    std::string transport;
    std::vector<FabricHost> hosts;
    std::vector<FabricRail> rails;
    std::vector<RoundKind> rounds;
    std::vector<PairTest> tests;
    std::vector<FabricFault> faults;
    ASSAY_FIELDS(transport, hosts, rails, rounds, tests, faults)
};

}  // namespace assay::report
