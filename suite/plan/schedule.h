#pragma once

#include "report/catalog/probes.h"
#include "suite/plan/plan.h"
#include "suite/plan/storage.h"

namespace assay::suite {

// What --dpdk takes for a link between two processes, with no NIC.
inline constexpr const char* virtual_nic = "virtual";

// Jobs that run at the same time, and the results that are skipped.
struct Step {
    std::string probe;
    std::vector<Job> jobs;
    std::vector<Measurement> skipped;
    int repeats = 1;  // Only for predicting the time: a campaign's rounds, or a trial's runs.
    std::shared_ptr<const JobRecipe> recipe;  // If its job is one of the plan's own.

    double predicted_seconds() const;
};

// Where the steps will run: on a machine alone, on one host of a group, or between its hosts.
enum class Stage { alone, member, group };

struct Selection {
    std::vector<std::string> only;
    bool tuning = false;       // There are two phases to fit in.
    double trial_seconds = 0;  // The time that tuning trials take between the phases.
    Stage stage = Stage::alone;
    Group group;
    RdmaUse verbs, efa;  // The rails of each kind that have a link.
    std::string fabric_provider;
    std::vector<std::string> dpdk;
    std::vector<Gpu> gpus;  // Those in scope; in a group, those of every host.
    bool needs_gpudirect = false;
    std::map<std::string, std::vector<std::string>> gpus_of_host;  // For the hosts that leave some out.
    std::map<std::string, std::vector<std::string>> cliques;       // The hosts that NVLink joins, by subject.
    std::map<std::string, std::string> imex_problems;              // By host.
    // The accelerators that only the XLA probes can measure; in a group, those of every host.
    std::vector<Gpu> xla_devices;
    std::vector<Gpu> waived_xla_devices;  // JAX shows these too.
    bool asks_for_xla = false;            // The order needs those probes, which then run on whatever JAX finds.

    bool has_rdma() const { return !verbs.ports.empty(); }
    // The fabric that MPI and NCCL are to use.
    const RdmaUse& fabric() const { return efa.ports.empty() ? verbs : efa; }
};

// The steps of one phase. Throws InputError if `only` selects nothing.
std::vector<Step> schedule(const Plan& plan, const Selection& selection, const Resources& resources,
                           const Storage& storage);
Job trial_job(const Plan& plan, const Resources& resources);
// A round of a campaign, still without its hosts. It is in no plan, and takes half of tcp.bandwidth's time.
enum class Transport { tcp, rdma };
Job pair_job(const Plan& plan, Transport transport, const Resources& resources);
// One of the two jobs of a round of a soak, still without its hosts and rails.
Job soak_job(const Probe& probe, double seconds, const Plan& plan, const Resources& resources);
// The job that scores NIC settings, still without its hosts.
Job network_trial_job(const Plan& plan, const Resources& resources);
double predicted_seconds(const std::vector<Step>& steps);

}  // namespace assay::suite
