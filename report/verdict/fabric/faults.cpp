// Identifies the faulty parts from a campaign's pair tests.
#include "report/verdict/fabric/faults.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/base/error.h"
#include "report/base/units.h"

namespace assay::report {
namespace {

using Faults = std::vector<FabricFault>;

std::string port_subject(const Fabric& fabric, const std::string& owner, std::size_t rail) {
    return fabric.rails.size() > 1 ? owner + "/" + fabric.rails[rail].name : owner;
}

void add_host_faults(const Fabric& fabric, const Ports& ports, int host, Faults& faults) {
    const std::string& name = fabric.hosts[host].name;
    Faults found;
    for (std::size_t rail = 0; rail < fabric.rails.size(); ++rail) {
        const double reference = ports.rails()[rail].reference;
        if (reference <= 0 || ports.is_clear(host, rail)) continue;
        const double best = ports.best(host, rail);
        const bool confirmed = ports.is_confirmed_slow(host, rail);
        const FaultKind proven = best > 0 ? FaultKind::port : FaultKind::no_traffic;
        found.push_back({confirmed ? proven : FaultKind::undecided, port_subject(fabric, name, rail), name,
                         fmt::format("It carried at most {}, {}; a healthy port carries {}",
                                     scaled(best, Unit::bytes_per_second),
                                     confirmed ? "even with healthy partners on an uncongested network"
                                               : "but too few uncongested retests confirm this",
                                     scaled(reference, Unit::bytes_per_second))});
    }
    const auto matches_first = [&](const FabricFault& fault) { return fault.kind == found.front().kind; };
    if (!found.empty() && found.size() == fabric.rails.size() && std::ranges::all_of(found, matches_first)) {
        found.resize(1);
        found[0].subject = name;
        if (found[0].kind == FaultKind::port) found[0].kind = FaultKind::node;
    }
    faults.insert(faults.end(), found.begin(), found.end());
}

// If data is corrupted with two different partners, the host that they have in common is at fault.
void add_corruption(const Fabric& fabric, Faults& faults) {
    std::map<std::pair<int, int>, std::set<int>> partners;
    for (const PairTest& test : fabric.tests) {
        for (const int rail : test.corrupt) {
            partners[{test.a, rail}].insert(test.b);
            partners[{test.b, rail}].insert(test.a);
        }
    }
    for (const auto& [port, others] : partners) {
        const int rail = port.second;
        const std::string& name = fabric.hosts[port.first].name;
        const auto has_one_partner = [&](int host) { return partners.at({host, rail}).size() == 1; };
        if (std::ranges::count_if(others, has_one_partner) >= 2) {
            faults.push_back({FaultKind::corrupt, port_subject(fabric, name, rail), name,
                              fmt::format("Data was corrupted between it and {} other hosts", others.size())});
            continue;
        }
        for (const int other : others) {
            if (other < port.first || std::ranges::count_if(partners.at({other, rail}), has_one_partner) >= 2)
                continue;
            faults.push_back(
                {.kind = FaultKind::corrupt,
                 .subject = port_subject(fabric, name + "~" + fabric.hosts[other].name, rail),
                 .evidence =
                     "Data was corrupted between these hosts; either host or a switch may be at fault"});
        }
    }
}

void add_slow_path(const Fabric& fabric, const Ports& ports, Faults& faults) {
    std::vector<PairTest> alone = fabric.tests;
    std::erase_if(alone, [&](const PairTest& test) { return fabric.rounds[test.round] != RoundKind::alone; });
    if (alone.empty() || path_share(alone.back(), ports) == 1) return;
    const FabricHost& a = fabric.hosts[alone.back().a];
    const FabricHost& b = fabric.hosts[alone.back().b];
    const bool named = !a.leaf.empty() && !b.leaf.empty() && std::ssize(alone) >= Ports::tests_to_confirm;
    // Without switch names, a host may seem slow only because it is behind this path.
    for (FabricFault& fault : faults) {
        if (!named && (fault.kind == FaultKind::node || fault.kind == FaultKind::port))
            fault.kind = FaultKind::undecided;
    }
    // One slow link explains why the rounds under full load were slow.
    std::erase_if(faults, [](const FabricFault& fault) { return fault.kind == FaultKind::oversubscribed; });
    faults.push_back(
        {.kind = named ? FaultKind::link : FaultKind::path,
         .subject = named ? std::min(a.leaf, b.leaf) + "~" + std::max(a.leaf, b.leaf) : a.name + "~" + b.name,
         .evidence = fmt::format(
             "With the network to themselves, {} and {} got {:.0f}% of what each gets with other hosts", a.name,
             b.name, 100 * path_share(alone.back(), ports))});
}

}  // namespace

double path_share(const PairTest& test, const Ports& ports) {
    double share = 1;
    for (std::size_t rail = 0; rail < test.rates.size(); ++rail) {
        if (ports.is_clear(test.a, rail) && ports.is_clear(test.b, rail) &&
            ports.is_far_below(test.rates[rail], rail))
            share = std::min(share, test.rates[rail] / ports.rails()[rail].reference);
    }
    return share;
}

std::vector<FabricFault> identify_faults(const Fabric& fabric, const Ports& ports,
                                         const std::vector<bool>& gone) {
    Faults faults = Trunks(fabric, ports).faults();
    for (const FabricRail& rail : ports.rails()) {
        if (rail.reference <= 0)
            faults.push_back({.kind = FaultKind::no_traffic,
                              .subject = rail.name,
                              .evidence = "No pair moved any data on this rail"});
    }
    for (int host = 0; host < std::ssize(fabric.hosts); ++host) {
        if (!gone[host]) add_host_faults(fabric, ports, host, faults);
    }
    add_corruption(fabric, faults);
    add_slow_path(fabric, ports, faults);
    return faults;
}

void recompute_faults(Fabric& fabric) {
    if (fabric.tests.empty()) return;
    const auto is_in = [](int place, const auto& list) { return place >= 0 && place < std::ssize(list); };
    for (const PairTest& test : fabric.tests) {
        if (!is_in(test.a, fabric.hosts) || !is_in(test.b, fabric.hosts) || !is_in(test.round, fabric.rounds) ||
            test.rates.size() != fabric.rails.size() ||
            !std::ranges::all_of(test.corrupt, [&](int rail) { return is_in(rail, fabric.rails); }))
            throw InputError("a pair test names a host, a rail or a round that is not in its campaign");
    }
    std::erase_if(fabric.faults, [](const FabricFault& fault) {
        return fault.kind != FaultKind::lost && fault.kind != FaultKind::group &&
               fault.kind != FaultKind::corrupt;
    });
    const auto is_named = [&](FaultKind kind, const std::string& subject) {
        return std::ranges::any_of(fabric.faults, [&](const FabricFault& fault) {
            return fault.kind == kind && fault.subject == subject;
        });
    };
    std::vector<bool> gone;
    gone.reserve(fabric.hosts.size());
    for (const FabricHost& host : fabric.hosts) gone.push_back(is_named(FaultKind::lost, host.name));
    const Ports ports(fabric);
    fabric.rails = ports.rails();
    for (FabricFault& fault : identify_faults(fabric, ports, gone)) {
        if (fault.kind != FaultKind::corrupt || !is_named(fault.kind, fault.subject))
            fabric.faults.push_back(std::move(fault));
    }
}

}  // namespace assay::report
