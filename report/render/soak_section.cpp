#include "report/render/soak_section.h"

#include <fmt/core.h>

#include "report/base/text.h"
#include "report/render/chart.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/soak.h"

namespace assay::report {
namespace {

Chart soak_speed_chart(const Soak& soak) {
    if (soak.hosts.empty() || soak.seconds <= 0) return {};
    const auto [unit, length] = soak.seconds > 3 * 3600 ? std::pair{"h", 3600.0}
                                : soak.seconds > 3 * 60 ? std::pair{"min", 60.0}
                                                        : std::pair{"s", 1.0};
    Line line{.points = {{0, 100}}};
    for (const SpeedStep& step : speed_steps(soak)) {
        line.points.push_back({step.start / length, line.points.back().y});
        line.points.push_back({step.start / length, 100 * step.speed});
    }
    line.points.push_back({soak.seconds / length, line.points.back().y});
    return line_chart("soak", "The speed of a job on all hosts", axis_in("Time into the soak", unit),
                      axis_in("Share of its usual speed", "%"), {line});
}

Table soak_event_table(const Soak& soak) {
    Table table{"Events", {"At", "For", "Where", "Event", "Detail"}, {}};
    for (const SoakEvent& event : soak.events)
        table.rows.push_back({soak_time(event.start), event.seconds < 1 ? "" : spelled_seconds(event.seconds),
                              event.subject, std::string(name_of(event.kind)), event.detail});
    return table;
}

Table soak_rail_table(const Soak& soak) {
    Table table{"Rails", {"Rail", "Usual rate of a link, each way", "Carried", "Checked"}, {}};
    for (const SoakRail& rail : soak.rails)
        table.rows.push_back({rail.name, scaled(rail.usual_rate, Unit::bytes_per_second),
                              scaled_bytes(static_cast<std::int64_t>(rail.bytes)),
                              scaled_bytes(static_cast<std::int64_t>(rail.checked_bytes))});
    return table;
}

}  // namespace

Section soak_section(const Soak& soak) {
    Section section{.title = "Soak of the network",
                    .lines = {describe_goodput(soak)},
                    .charts = {soak_speed_chart(soak)},
                    .tables = {soak_rail_table(soak)}};
    section.lines.push_back(
        fmt::format("The soak began at {}. In changing pairs, {} sent data over {} for {}{}. They also ran "
                    "{:.0f} checked all-reduces.",
                    soak.started, soak.hosts.empty() ? "the group's hosts" : counted(soak.hosts.size(), "host"),
                    soak.transport == "rdma" ? "RDMA" : "TCP", spelled_seconds(soak.loaded_seconds),
                    soak.rate_limit ? ", limited to " + scaled(*soak.rate_limit, Unit::bytes_per_second) : "",
                    soak.all_reduces));
    if (soak.hosts.empty()) section.lines.emplace_back("Only the events that involve this host are listed.");
    if (!soak.events.empty()) section.tables.insert(section.tables.begin(), soak_event_table(soak));
    if (soak.events_left_out > 0)
        section.lines.push_back(fmt::format("{} more events are not listed.", soak.events_left_out));
    return section;
}

}  // namespace assay::report
