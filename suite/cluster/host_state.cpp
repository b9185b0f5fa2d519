#include "suite/cluster/host_state.h"

#include "suite/health/sources.h"
#include "suite/inventory/counters.h"
#include "suite/inventory/gpus.h"
#include "suite/inventory/inventory.h"

namespace assay::suite {
namespace {

// A fault that the host's own run found stays, whatever is read now.
void update_gpu_check(GpuCheck& check, const HostState& closing) {
    if (check.problem || !check.health) return;
    const auto later = std::ranges::find(closing.gpus, check.gpu, &GpuCheck::gpu);
    const bool answered = later != closing.gpus.end();
    if (answered && later->problem && later->problem->means_lost()) {
        check.health = later->health;
        check.problem = later->problem;
    } else if (!answered || later->problem || !later->health) {
        check.health->unread.emplace_back("its health after the tests between hosts");
    } else {
        const GpuHealth earlier = *std::exchange(check.health, later->health);
        for (NvLink& link : check.health->nvlinks) {
            const auto then = std::ranges::find(earlier.nvlinks, link.link, &NvLink::link);
            if (then == earlier.nvlinks.end()) continue;
            if (!then->up) link = *then;
            for (const auto count : {&NvLink::retries, &NvLink::recoveries, &NvLink::crc_errors})
                link.*count = std::max(link.*count, (*then).*count);
        }
        // Without persistence mode, the driver may have reset these counters in between.
        for (const auto count : {&GpuHealth::corrected, &GpuHealth::uncorrected, &GpuHealth::pcie_replays})
            (*check.health).*count = std::max((*check.health).*count, earlier.*count);
        if (check.health->unread.empty()) check.health->unread = earlier.unread;
    }
}

}  // namespace

HostState respond(const PingRequest& /*request*/) { return {}; }

HostState respond(const ApplyRequest& request) {
    std::vector<Setting> settings;
    settings.reserve(request.knobs.size());
    for (const auto& [knob, value] : request.knobs) settings.push_back({knob, value});
    return {.changes = Tuner(Root(), request.owner).apply(settings)};
}

HostState respond(const RestoreRequest& request) {
    if (!Journal::has_entries(Root())) return {};
    Tuner tuner(Root(), request.owner);
    return {.restored = tuner.restore(tuner.owners_checkpoint())};
}

HostState respond(const InspectRequest& request) {
    HostState state;
    state.counters = read_counters(Root());
    state.gpus = check_gpus_again(request.gpus, nvml_timeout);
    const Machine machine = read_machine();
    for (const auto& [name, read_source] :
         {std::pair("rdma", &read_rdma_health), std::pair("aer", &read_aer)}) {
        const HealthReading reading = read_source(Root(), machine);
        if (reading.state == ReadStatus::read) state.read.emplace_back(name);
        for (const auto& [key, value] : reading.values) state.gauges.push_back({key.first, key.second, value});
    }
    KernelLog log{Root()};
    if (log.source().before == ReadStatus::read) state.read.push_back(log.source().name);
    const Report node{.node = machine.node, .inventory = machine.inventory};
    const std::vector<std::string> records = log.earlier_records();
    state.log_span = unbroken_span_of(records);
    for (const std::string& record : records) {
        if (const auto topic = topic_of(node, LogOrigin::kernel, message_in(record)))
            state.logged[*topic] = record;
    }
    return state;
}

void add_health_between(const HostState& opening, const HostState& closing, Report& report,
                        const std::string& trouble) {
    for (GpuCheck& check : report.gpus_after) update_gpu_check(check, closing);
    Health& health = report.health;
    const auto both_read = [&](const std::string& name) {
        return std::ranges::count(opening.read, name) > 0 && std::ranges::count(closing.read, name) > 0;
    };
    for (HealthSource& source : health.sources) {
        const bool is_log = source.name == "kernel-log";
        if (source.after != ReadStatus::read || (!is_log && source.name != "rdma" && source.name != "aer"))
            continue;
        if (!both_read(source.name)) {
            source.after = ReadStatus::unread;
            source.reason = "it was not read both before and after the tests between hosts" +
                            (trouble.empty() ? "" : ": " + trouble);
        } else if (is_log && !closing.log_span.continues(opening.log_span)) {
            source.after = ReadStatus::unread;
            source.reason = "lines were lost during the tests between hosts";
        }
    }
    if (closing.counters.empty()) return;
    std::vector<Counter> gauges = opening.gauges;
    close_counters(gauges, closing.gauges);
    std::ranges::copy_if(gauges, back_inserter(health.gauges),
                         [](const Counter& gauge) { return gauge.before != gauge.after; });
    for (const auto& [topic, record] : closing.logged) {
        const bool is_old = opening.logged.contains(topic) && opening.logged.at(topic) == record;
        if (both_read("kernel-log") && !is_old)
            health.events.push_back({.text = message_in(record), .during = true});
    }
}

}  // namespace assay::suite
