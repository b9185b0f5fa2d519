#include <fmt/core.h>

#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/cabling/findings.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/soak.h"
#include "report/verdict/node/transceivers.h"

namespace assay::report {
namespace {

bool says(const Measurement& m, const std::string& detail, const std::string& value) {
    return m.details.contains(detail) && m.details.at(detail) == Scalar(value);
}

void check_members(const Report& report, Findings& findings) {
    std::set<std::string> ids;
    bool has_told_of_miss = false;
    for (const Member& member : report.members) {
        if (member.result != Result::accept) {
            findings.push_back(
                {"host", member.result == Result::reject ? Severity::reject : Severity::incomplete, member.host,
                 member.folder ? fmt::format("This host's own verdict is {}", name_of(member.result))
                               : "This host gave no report",
                 member.folder ? fmt::format("See {}.", *member.folder) : "See the other findings."});
        }
        if (member.between_hosts && !std::exchange(has_told_of_miss, true))
            findings.push_back(*member.between_hosts);
        if (member.node_id && !ids.insert(*member.node_id).second) {
            findings.push_back(
                {"same-machine", Severity::warning, member.host,
                 "This host has the same node id as another host",
                 "If they are the same machine, the results between them do not measure a network."});
        }
    }
}

// A library silently skips a device that it cannot open, or has no provider for. Where the probe ran on one
// port of this machine, every other rail with a link must have a record too.
void check_ports_were_opened(const Report& report, Findings& findings) {
    const auto has_record = [&](const RdmaPort& port) {
        return std::ranges::any_of(report.measurements, [&](const Measurement& m) {
            return m.probe == (port.is_efa() ? probes::fabric_messages.name : probes::rdma_verbs.name) &&
                   m.subject == port.name();
        });
    };
    for (const RdmaPort& port : report.inventory.rdma_ports) {
        const auto peer_has_record = [&](const RdmaPort& other) {
            return other.is_efa() == port.is_efa() && has_record(other);
        };
        if (!port.has_link() || !port.is_rail() || has_record(port) ||
            std::ranges::none_of(report.inventory.rdma_ports, peer_has_record))
            continue;
        findings.push_back({"not-measured", Severity::incomplete, port.name(),
                            "This RDMA port has a link, but was not measured",
                            "Check that its verbs or libfabric provider is installed, and check the "
                            "permissions of /dev/infiniband."});
    }
}

// An Ethernet port without a link is a spare, if the fabric is of another kind or the order counts the ports.
bool should_have_link(const Report& report, const RdmaPort& port) {
    const Run& run = report.run;
    const auto is_rdma_probe = [](const std::string& probe) {
        return probe == probes::rdma_verbs || probe == probes::fabric_messages;
    };
    if (!run.only.empty() && std::ranges::none_of(run.required, is_rdma_probe)) return false;
    if (!port.address || port.iwarp || orders_count_of(report, "rdma-ports")) return false;
    const auto has_live = [&](bool of_its_kind) {
        return std::ranges::any_of(report.inventory.rdma_ports, [&](const RdmaPort& other) {
            return other.has_link() && other.is_rail() && (other.link_layer == port.link_layer) == of_its_kind;
        });
    };
    return port.link_layer != "Ethernet" || has_live(true) || !has_live(false);
}

void note_unmeasured_ports(const Report& report, Findings& findings) {
    std::map<Severity, std::vector<std::string>> down;
    std::vector<std::string> left_out;
    for (const RdmaPort& port : report.inventory.rdma_ports) {
        if (!port.has_link() && !port.left_out)
            down[should_have_link(report, port) ? Severity::incomplete : Severity::warning].push_back(
                port.name());
        if (port.has_link() && port.left_out && port.left_out != NoRail::nvswitch_management)
            left_out.push_back(fmt::format("{} ({})", port.name(), name_of(*port.left_out)));
    }
    for (const auto& [severity, names] : down) {
        findings.push_back(
            {"port-down", severity, whole_node,
             "These RDMA ports have no link, so they were not measured: " + some_of(names),
             "Check their cables and switch ports, or select only the other ports with --ports."});
    }
    if (!left_out.empty()) {
        findings.push_back({"ports-left-out", Severity::warning, whole_node,
                            "RDMA ports not measured: " + some_of(left_out),
                            "If they are part of the fabric, name them with --ports."});
    }
}

}  // namespace

void check_network(const Report& report, Findings& findings) {
    check_members(report, findings);
    check_ports_were_opened(report, findings);
    check_fabric(report, findings);
    check_cabling(report, findings);
    check_transceivers(report, findings);
    if (report.soak) std::ranges::move(soak_findings(*report.soak), back_inserter(findings));
    note_unmeasured_ports(report, findings);
    const auto fell_back = [](const Measurement& m) {
        return says(m, "transport", "tcp") && says(m, "fabric", "rdma");
    };
    if (const auto m = std::ranges::find_if(report.measurements, fell_back); m != report.measurements.end()) {
        findings.push_back(
            {"tcp-fallback", Severity::incomplete, m->subject,
             fmt::format("MPI ran over TCP, though RDMA ports are active (locked memory limit: {})",
                         m->details.contains("memlock") ? to_text(m->details.at("memlock")) : "unknown"),
             "Raise that limit, and use an Open MPI with UCX or libfabric. 'assay plan' shows the launch line; "
             "your own OMPI_MCA_pml overrides it."});
    }
    for (const Measurement* m : report.results(probes::udp_stream, "loss")) {
        if (m->marks.empty() && m->value > limits::packet_loss_warned) {
            findings.push_back(
                {"packet-loss",
                 m->value > limits::packet_loss_incomplete ? Severity::incomplete : Severity::warning,
                 m->subject, fmt::format("{} of UDP packets were lost", scaled(m->value.value_or(0), m->unit)),
                 "Check the link's error counters, and whether it is rate-limited."});
        }
    }
}

}  // namespace assay::report
