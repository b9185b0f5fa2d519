#include "suite/config/unmet_order.h"

#include "report/catalog/probes.h"
#include "report/record/fleet.h"

namespace assay::suite {

bool asks_for(const Order& order, const std::string& probe) {
    return std::ranges::count(order.probes, probe) > 0 ||
           std::ranges::count(order.floors, probe, &Floor::probe) > 0 ||
           std::ranges::any_of(order.kinds, [&](const Order& kind) { return asks_for(kind, probe); });
}

bool tests_a_fleets_links(const Settings& settings) {
    return settings.between_only && settings.labels.contains(campaign_label);
}

std::optional<std::string> why_order_is_unmet(const Settings& settings) {
    if (!settings.order || tests_a_fleets_links(settings)) return std::nullopt;
    const Order& order = *settings.order;
    if (const double seconds = plan_of(settings).burn_seconds; seconds < order.burn_in_seconds) {
        return fmt::format(
            "the order needs a burn-in of {:.3g} h, and this run has {:.3g} h. Set duration, or change the "
            "order.",
            order.burn_in_seconds.value_or(0) / 3600, seconds / 3600);
    }
    if (settings.only.empty()) return std::nullopt;
    if (order.burn_in_seconds)
        return "the order needs a full burn-in. Remove the setting 'only', or change the order.";
    std::vector<std::string> selected;
    for (const std::string& glob : settings.only)
        std::ranges::copy(probes_matching(glob), back_inserter(selected));
    for (const Probe& probe : catalog()) {
        if (asks_for(order, probe.name) && std::ranges::count(selected, probe.name) == 0)
            return fmt::format(
                "the order needs {}, which the setting 'only' leaves out. Add it there, or change the order.",
                probe.name);
    }
    return std::nullopt;
}

}  // namespace assay::suite
