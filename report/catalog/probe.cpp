#include "report/catalog/probe.h"

#include <fnmatch.h>

#include "report/base/error.h"
#include "report/base/fields.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"

namespace assay::report {

std::vector<std::string> Probe::metric_names() const { return split(metrics, " "); }

bool Probe::is_selected_by(const std::string& glob) const {
    return !must_be_named || lower(trim(glob)) == name;
}

bool Probe::runs_in_pairs() const {
    return !all_cores && reach != Reach::node && !measures_accelerators() && needs != Needs::command;
}

Family family_of(std::string_view probe) {
    const std::size_t dot = probe.find('.');
    return dot == std::string_view::npos ? Family::other
                                         : enum_named<Family>(probe.substr(0, dot)).value_or(Family::other);
}

bool uses_nccl(std::string_view probe) {
    return family_of(probe) == Family::nccl || probe == probes::burn_nccl;
}

bool uses_xla(std::string_view probe) { return family_of(probe) == Family::xla; }

bool names_xla(const std::string& glob) { return lower(trim(glob)).starts_with(name_of(Family::xla)); }

bool is_gpu_probe(std::string_view probe) {
    return family_of(probe) == Family::gpu || uses_nccl(probe) || probe == probes::burn_gpu;
}

bool crosses_network(std::string_view probe) {
    using enum Family;
    return std::ranges::count(std::array{mpi, nccl, tcp, udp, rdma, fabric, dpdk}, family_of(probe)) > 0 ||
           probe == probes::xla_allreduce;
}

bool needs_all_cpus(std::string_view probe) {
    using enum Family;
    return std::ranges::count(std::array{cpu, memory, system, mpi, job, burn}, family_of(probe)) > 0;
}

const std::vector<Probe>& catalog() {
    static const std::vector<Probe> entries = [] {
        std::vector<Probe> copies(probes::in_plans.size());
        std::ranges::transform(probes::in_plans, copies.begin(), [](const Probe* probe) { return *probe; });
        return copies;
    }();
    return entries;
}

const Probe& probe_named(std::string_view name) {
    static constexpr Probe unknown;
    for (const Probe* probe : probes::in_plans) {
        if (*probe == name) return *probe;
    }
    for (const Probe* probe : probes::outside_plans) {
        if (*probe == name) return *probe;
    }
    return unknown;
}

std::vector<std::string> probes_matching(const std::string& glob) {
    const std::string pattern = lower(trim(glob));
    std::vector<std::string> all;
    std::vector<std::string> matches;
    for (const Probe& probe : catalog()) {
        const std::string& name = all.emplace_back(probe.name);
        if (fnmatch(pattern.c_str(), probe.name, 0) == 0 || name.starts_with(pattern + "."))
            matches.push_back(name);
    }
    if (matches.empty()) throw InputError("No probe matches '{}'. {}", glob, suggest(pattern, all));
    return matches;
}

}  // namespace assay::report
