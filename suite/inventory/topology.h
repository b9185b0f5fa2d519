#pragma once

#include <hwloc.h>

#include <memory>

#include "suite/worker/protocol/job.h"
#include "tuning/host/root.h"

namespace assay::suite {

// CPUs, caches and NUMA nodes, as hwloc finds them.
class Topology {
public:
    // Nothing for a partial capture, which has no CPUs.
    static std::optional<Topology> from_root(const Root& root);
    static Topology from_xml(const fs::path& file);

    void describe(Inventory& inventory) const;
    Resources resources(const std::vector<NumaNode>& left_out = {}) const;
    // Sets the cache sizes from its CPUs.
    void size_caches(Resources& resources) const;
    std::vector<hwloc_obj_t> objects(hwloc_obj_type_t type) const;
    // From the first package or else the machine, where hwloc keeps such facts.
    MaybeText fact(const std::string& name) const;
    // The one NUMA node that a device is near, if it is near only one.
    std::optional<int> numa_node_of(hwloc_obj_t device) const;

private:
    Topology();
    Cpu cpu_of(hwloc_obj_t thread, const std::vector<hwloc_obj_t>& memories) const;

    std::shared_ptr<hwloc_topology> topology_;
    bool live_ = false;
};

MaybeText info_of(hwloc_obj_t object, const std::string& name);

}  // namespace assay::suite
