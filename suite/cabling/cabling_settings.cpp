#include "suite/cabling/cabling_settings.h"

#include "suite/cabling/readers.h"
#include "suite/config/setters.h"

namespace assay::suite {

Cabling given_cabling(const Settings& settings) {
    Cabling cabling;
    if (is_cabling_file(settings.cabling)) read_cabling_file(settings.cabling, cabling);
    if (!settings.cabling_plan.empty()) cabling.plan = read_cabling_plan(settings.cabling_plan);
    return cabling;
}

std::optional<Cabling> slurms_cabling() {
    if (std::getenv("SLURM_JOB_ID") == nullptr) return std::nullopt;
    const char* config = std::getenv("SLURM_CONF");
    const fs::path file =
        fs::path(config != nullptr ? config : "/etc/slurm/slurm.conf").replace_filename("topology.conf");
    Cabling cabling;
    try {
        // A block is often an NVLink domain, which says nothing about the network.
        if (contains(lower(try_read_file(file, table_limit).value_or("")), "switchname"))
            read_cabling_file(file, cabling);
    } catch (const InputError& error) {
        return Cabling{.unread = {fmt::format("Slurm's switches were not used: {}", error.what())}};
    }
    return cabling.links.empty() ? std::nullopt : std::optional(cabling);
}

}  // namespace assay::suite
