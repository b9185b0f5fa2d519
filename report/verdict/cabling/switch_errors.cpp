// The error counters of switch ports. The limits are those of a host's own ports, in node/gauges.cpp.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/cabling/checks.h"

namespace assay::report {
namespace {

// The smallest rises that make the verdict incomplete, and that reject. 0 means never. Any rise warns.
struct SwitchErrorLimit {
    std::string_view counter;
    double incomplete, reject;
    double per_hours;      // If the port was watched for longer, the limits grow with the time.
    std::int64_t ceiling;  // The value at which the counter stops.
};

constexpr std::array<SwitchErrorLimit, 6> switch_error_limits{{
    {"SymbolErrorCounter", 0, 100, 1, 65535},
    {"PortRcvErrors", 0, 100, 1, 65535},
    {"LinkErrorRecoveryCounter", 0, 3, 1, 255},
    {"LinkDownedCounter", 1, 3, 12, 255},
    {"LocalLinkIntegrityErrors", 1, 3, 12, 15},
    {"ExcessiveBufferOverrunErrors", 0, 0, 1, 15},
}};
// Nobody knows when a counter was last cleared, and every reboot of a host adds a few. So old errors only
// warn, and only in such numbers.
constexpr std::int64_t many_old_errors = 100;

struct PortErrors {
    Severity severity = Severity::warning;
    std::vector<std::string> evidence;
};

void add_port_errors(const Counter& counter, double seconds, PortErrors& port) {
    const auto* limit = std::ranges::find(switch_error_limits, counter.name, &SwitchErrorLimit::counter);
    if (limit == switch_error_limits.end()) return;
    const std::int64_t after = std::max<std::int64_t>(counter.after.value_or(0), 0);
    const std::int64_t before = std::max<std::int64_t>(counter.before.value_or(after), 0);
    // A counter that went down was cleared meanwhile, so all that it holds is new.
    const auto rise = static_cast<double>(after >= before ? after - before : after);
    if (rise > 0) {
        const double spans = std::max(1.0, seconds / 3600 / limit->per_hours);
        const auto reaches = [&](double least) { return least > 0 && rise >= least * spans; };
        if (reaches(limit->incomplete)) port.severity = std::min(port.severity, Severity::incomplete);
        if (reaches(limit->reject)) port.severity = Severity::reject;
        port.evidence.push_back(
            fmt::format("{} went from {} to {} in {:.0f} s", counter.name, before, after, seconds));
    } else if (after == limit->ceiling) {
        port.evidence.push_back(
            fmt::format("{} is at its maximum of {}, and cannot show new errors", counter.name, after));
    } else if (after >= many_old_errors) {
        port.evidence.push_back(fmt::format("{} holds {} earlier errors", counter.name, after));
    }
}

}  // namespace

void check_switch_errors(const CablingGraph& graph, CablingFindings& findings) {
    std::map<std::string, PortErrors> ports;
    for (const Counter& counter : graph.cabling().errors)
        add_port_errors(counter, graph.cabling().watched_seconds, ports[counter.subject]);
    const auto check = [&](const FabricLink& link, const CableEnd& end, const MaybeText& host) {
        const auto found = ports.find(counter_subject(end));
        if (found == ports.end() || found->second.evidence.empty()) return;
        findings.push_back(
            {"switch-port-errors",
             found->second.severity,
             fmt::format("{} has errors on its link with {}: {}", describe_end(end),
                         describe_end(&end == &link.a ? link.b : link.a), join(found->second.evidence, "; ")),
             {link.a, link.b},
             host});
    };
    for (const HostLink& one : graph.host_links()) check(*one.link, one.link->b, one.adapter->host);
    for (const SwitchLink& one : graph.switch_links()) {
        check(*one.link, one.link->a, std::nullopt);
        check(*one.link, one.link->b, std::nullopt);
    }
}

}  // namespace assay::report
