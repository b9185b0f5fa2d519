#include "suite/cluster/group_report.h"

#include <fmt/core.h>

#include "report/catalog/probes.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/scale.h"
#include "report/verdict/node/soak.h"
#include "suite/config/unmet_order.h"

namespace assay::suite {
namespace {

void add_to_group(Report& group, const Report& node) {
    Processor& cpu = group.inventory.cpu;
    cpu.model =
        cpu.threads == 0 || cpu.model == node.inventory.cpu.model ? node.inventory.cpu.model : "mixed CPUs";
    cpu.packages += node.inventory.cpu.packages;
    cpu.cores += node.inventory.cpu.cores;
    cpu.threads += node.inventory.cpu.threads;
    group.inventory.memory_bytes += node.inventory.memory_bytes;
    group.run.threads_used += node.run.threads_used;
    group.run.cores_used += node.run.cores_used;
    group.run.threads_online += node.run.threads_online;
    PlatformKind& kind = group.node.platform.kind;
    kind = kind == PlatformKind::unknown ? node.node.platform.kind : std::max(kind, node.node.platform.kind);
}

// The group's results, by the host whose link they measure. Results of all hosts together are under "".
using LinkResults = std::map<std::string, std::vector<const Measurement*>>;

LinkResults links_in(const Report& group) {
    LinkResults links;
    for (const Measurement& m : group.measurements) {
        if (m.probe == probes::group_host) continue;
        if (m.probe == probes::nccl_rails || m.subject == whole_node) {
            links[""].push_back(&m);
            continue;
        }
        // A clique's subject has no port or pair separator, so the whole subject becomes the key.
        const std::string ends = Subject(m.subject).without_port();
        for (const std::string& host : {Subject(ends).from(), Subject(ends).to()}) {
            if (!host.empty()) links[host].push_back(&m);
        }
    }
    return links;
}

// Wrong data between hosts rejects the group. It does not say which end, or which switch, is at fault, so it
// rejects no host.
Measurement as_seen_from(const std::string& host, Measurement m) {
    if (m.cause == Cause::wrong_result || m.cause == Cause::device_error) m.cause = Cause::peer_lost;
    if (m.subject == whole_node && m.probe != probes::nccl_rails) {
        m.subject = all_hosts;
        m.headline = false;
    }
    // A rail is named by its port on the first host, and a host's report knows only its own.
    if (m.details.contains("peer_port") && Subject(m.subject).from() != host) {
        const Subject link(m.subject);
        m.subject = Subject::on_port(link.without_port(),
                                     to_text(std::exchange(m.details.at("peer_port"), link.port())));
    }
    return m;
}

// If a host's own probes ran only as delivered, its links are judged as delivered too.
void add_links(Report& node, const std::string& host, LinkResults& links) {
    const bool only_delivered = !node.measurements.empty() && node.final_phase() == Phase::delivered;
    std::vector<std::string> owners{host, ""};
    const auto gpu = std::ranges::find_if(node.inventory.gpus, &Gpu::is_usable);
    if (const MaybeText clique = gpu != node.inventory.gpus.end() ? gpu->clique_subject() : std::nullopt)
        owners.push_back(*clique);
    for (const std::string& owner : owners) {
        for (const Measurement* m : links[owner]) {
            if (uses_nccl(m->probe) && node.inventory.gpus.empty() && node.order && node.order->kind) continue;
            if (only_delivered && m->phase == Phase::tuned && m->measured()) continue;
            Measurement& copy = node.measurements.emplace_back(as_seen_from(host, *m));
            if (only_delivered) copy.phase = Phase::delivered;
        }
    }
}

}  // namespace

void finish_group_report(Report& group, HostReports hosts, const Settings& settings, const Key& key,
                         Files& files) {
    // A host's own run holds both phases, and so counts for the last.
    const Phase phase = group.final_phase();
    for (Measurement& m : group.measurements) {
        if (m.probe == probes::group_host) m.phase = phase;
    }
    group.node.platform.kind = PlatformKind::unknown;
    LinkResults links = links_in(group);
    for (const std::string& host : settings.group.hosts) {
        Member& member = group.members.emplace_back(Member{host});
        auto entry = hosts.extract(host);
        if (entry.empty()) continue;
        Report& node = entry.mapped();
        add_links(node, host, links);
        if (group.soak) node.soak = soak_seen_from(host, *group.soak);
        node.run.labels[group_run_label] = group.run.id;
        if (node.order && tests_a_fleets_links(settings)) node.order = order_for_links(*node.order, node);
        node.run.interrupted = node.run.interrupted || group.run.interrupted;
        node.run.interim = group.run.interim;
        conclude(node, settings);
        add_to_group(group, node);
        member = {host, node.node.id, "nodes/" + host, node.verdict.result, miss_left_by(node)};
        Files own = report_files(node);
        seal(own, key);
        for (auto& [name, bytes] : own) files[fmt::format("nodes/{}/{}", host, name)] = std::move(bytes);
    }
    conclude(group, settings);
}

}  // namespace assay::suite
