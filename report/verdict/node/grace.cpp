// GPUs on a Grace CPU: their link to it, and the service that joins them to the GPUs of other hosts.
#include <fmt/core.h>

#include "report/base/text.h"
#include "report/verdict/node/gpus.h"

namespace assay::report {
namespace {

std::size_t c2c_links_up(const GpuHealth* health) {
    return health == nullptr ? 0 : std::ranges::count(health->c2c_links, true, &C2cLink::up);
}

}  // namespace

bool has_c2c(const Gpu& gpu) { return gpu.is_on_grace() || (gpu.health && !gpu.health->c2c_links.empty()); }

void check_c2c_links(const Report& report, const Gpu& gpu, Findings& findings) {
    const GpuHealth* before = gpu.health ? &*gpu.health : nullptr;
    if (before == nullptr || before->c2c_links.empty()) return;
    const GpuHealth* after = health_after(report, gpu);
    const std::size_t up = c2c_links_up(after != nullptr && !after->c2c_links.empty() ? after : before);
    std::size_t best = c2c_links_up(before);
    for (const Gpu* other : usable_gpus(report)) {
        if (other->model == gpu.model && other->health) best = std::max(best, c2c_links_up(&*other->health));
    }
    if (up == before->c2c_links.size() && up >= best) return;
    // No data sheet says that every link of every model is wired.
    findings.push_back({"c2c-down", up < best ? Severity::reject : Severity::warning, gpu.subject(),
                        fmt::format("Only {} of this GPU's {} C2C links to the CPU are up", up,
                                    std::max(best, before->c2c_links.size())),
                        "Power-cycle the node. If a link stays down, have the module replaced.",
                        FindingSource::hardware});
}

// A group's leader makes the test between hosts fail for the same reason.
void check_imex(const Report& report, Findings& findings) {
    const MaybeText problem = report.inventory.imex ? report.inventory.imex->problem() : std::nullopt;
    if (!problem) return;
    findings.push_back({"imex-not-ready", Severity::warning, whole_node,
                        "NVLink cannot be used between this host and others, because " + *problem,
                        "Before a group run, start nvidia-imex with all the hosts in its nodes_config.cfg, and "
                        "create a channel."});
}

}  // namespace assay::report
