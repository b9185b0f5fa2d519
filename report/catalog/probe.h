#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace assay::report {

// What a machine must have for a probe to run on it.
enum class Needs {
    one_cpu,
    two_cpus,
    two_cores,
    disk,
    shared_path,
    peer,
    rdma,
    fabric,
    dpdk,
    command,
    gpu,
    xla
};

// Whether a probe runs within each node, between the hosts of a group, or both.
enum class Reach { node, group, both };

// The kind of part that a probe gives a separate result for.
enum class PartType { none, gpu, disk, rdma_port };

// A probe's time budget in each built-in plan.
struct ProbeSeconds {
    double quick = 0;
    double standard = 0;
    double per_numa_node = 0;  // The least that it needs, if its work grows with the NUMA nodes.
};

// How a probe's headline result is repeated in short passes, spread over the run.
struct ShortPasses {
    const char* headline = nullptr;  // The metric. Null if the probe runs only once.
    double least_seconds = 0;        // Of one pass, set-up included.
    double seconds_per_gib_of_cache = 0;
    bool reuses_choices =
        false;  // It uses the kernel or depth that the full pass chose, and so must follow it.
};

// An entry of the catalog. `probes.h` holds them all.
struct Probe {
    const char* name = "";
    const char* metrics = "";  // Separated by spaces. The worker must report each, or say why it cannot.
    const char* summary = "";
    const char* worker = "";
    int method = 1;  // Raise it whenever a change makes new results differ from old ones.
    ProbeSeconds seconds;
    Needs needs = Needs::one_cpu;
    Reach reach = Reach::node;
    PartType measures_each = PartType::none;
    bool essential = false;         // It stays in the quick plan when that must also find time for tuning.
    bool all_cores = false;         // In a group, it has a rank on each core, not one on each host.
    bool silent = false;            // The supervisor must not wake while it runs.
    bool measures_mpi = false;      // Otherwise MPI only keeps its ranks in step, and stays off the fabric.
    bool is_collective = false;     // Its results compare only at the same number of ranks.
    bool takes_all_gpus = false;    // One job uses every GPU. Otherwise each GPU has a job of its own.
    bool is_burn_in_load = false;   // It runs in every round of a burn-in.
    bool only_for_burn_in = false;  // Outside a burn-in, it runs only when --only or a plan file selects it.
    bool must_be_named = false;     // It strains the power supplies, so a wildcard does not select it.
    ShortPasses passes;

    constexpr operator std::string_view() const { return name; }
    friend constexpr bool operator==(const Probe& probe, std::string_view other) { return probe.name == other; }

    std::vector<std::string> metric_names() const;
    // Given that the glob matches its name.
    bool is_selected_by(const std::string& glob) const;
    bool measures_accelerators() const { return needs == Needs::gpu || needs == Needs::xla; }
    // Whether it measures each host of a group with its two neighbours.
    bool runs_in_pairs() const;
};

// The part of a probe's name before the dot. A report from a later release may hold a probe that the catalog
// lacks, and its family still says how to treat it.
enum class Family {
    other,
    system,
    cpu,
    memory,
    disk,
    tcp,
    udp,
    rdma,
    fabric,
    dpdk,
    mpi,
    job,
    fs,
    gpu,
    nccl,
    xla,
    burn,
    group
};
constexpr auto names(Family) {
    return std::array{"",     "system", "cpu", "memory", "disk", "tcp",  "udp", "rdma", "fabric",
                      "dpdk", "mpi",    "job", "fs",     "gpu",  "nccl", "xla", "burn", "group"};
}
Family family_of(std::string_view probe);

bool is_gpu_probe(std::string_view probe);
bool uses_nccl(std::string_view probe);
bool uses_xla(std::string_view probe);
// Whether the glob asks for XLA probes by name, and does not match them by chance as "*.gemm" does.
bool names_xla(const std::string& glob);
// Whether its result depends on whether the two ends are on one host.
bool crosses_network(std::string_view probe);
// Whether its result falls when the run has only some of the CPUs.
bool needs_all_cpus(std::string_view probe);

// The probes that a plan can hold, in the order in which they run.
const std::vector<Probe>& catalog();
// For a name that the catalog lacks, an entry with no name and no traits.
const Probe& probe_named(std::string_view name);
// The names that match a glob, or that belong to the family that it names. Throws InputError if there is none.
std::vector<std::string> probes_matching(const std::string& glob);

}  // namespace assay::report
