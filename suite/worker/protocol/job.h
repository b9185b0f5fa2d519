#pragma once

#include "report/base/spread.h"
#include "report/record/burn_in.h"
#include "report/record/tuning.h"
#include "suite/worker/protocol/probe_options.h"
#include "suite/worker/protocol/resources.h"

namespace assay::suite {

enum class Access { scratch, read_device, write_device };
constexpr auto names(Access) { return std::array{"scratch", "read-device", "write-device"}; }

struct DiskTarget {
    std::string subject;
    std::string path;  // A folder for `scratch`, else a device.
    Access access = Access::scratch;
    std::string serial;
    std::string link;  // Disks with the same link share its bandwidth. Empty if it may share any link.
    std::optional<int> numa;
    bool spins = false;
    bool remote = false;  // A network file system, whose errors need not be this node's.
    ASSAY_FIELDS(subject, path, access, serial, link, numa, spins, remote)
};

// The hosts of a group run, and how to reach them.
struct Group {
    std::vector<std::string> hosts;
    std::string remote_shell;
    std::string interface;  // Comma-separated names or subnets. Empty to use the routing table.
    int ranks_per_host = 1;
    std::string copy;  // Where every host has a copy of this installation. Empty if they all have their own.
    ASSAY_FIELDS(hosts, remote_shell, interface, ranks_per_host, copy)

    // The same way of reaching them, for other hosts.
    Group of(std::vector<std::string> others, int ranks = 1) const {
        return {std::move(others), remote_shell, interface, ranks, copy};
    }
};

// The RDMA ports that a job uses, and how it marks their traffic.
struct RdmaUse {
    std::vector<std::string> ports;  // One for each rail, such as mlx5_0:1. Empty where the host has no link.
    std::map<std::string, std::vector<std::string>> other_hosts;  // The hosts whose ports differ from `ports`.
    bool efa = false;
    bool others_left_out = false;  // Whether other ports have a link, and libraries must not use them.
    std::optional<int> traffic_class, service_level;
    ASSAY_FIELDS(ports, other_hosts, efa, others_left_out, traffic_class, service_level)

    const std::vector<std::string>& ports_of(const std::string& host) const {
        const auto found = other_hosts.find(host);
        return found == other_hosts.end() ? ports : found->second;
    }
    // Whether MPI can use the fabric between these hosts.
    bool joins(const std::vector<std::string>& hosts) const;
    // A copy in which `ports` is that host's list, and `other_hosts` is empty.
    RdmaUse on(const std::string& host) const;
};

// The user's own command, and how much work one run of it does.
struct UserJob {
    std::vector<std::string> command;
    double units = 1;
    std::string unit = "units";
    int runs = 1;
    std::string digest;  // Of the whole command, which may hold a secret, and so stays out of reports.
    std::vector<std::string> launcher;         // The words that start the command on its hosts.
    std::vector<std::string> prepare, finish;  // Commands before the first run and after the last, not timed.
    std::string log;                           // The file that it writes its results to, if it prints none.
    std::string capture;                       // The folder in which the worker leaves each run's output.
    ASSAY_FIELDS(command, units, unit, runs, digest, launcher, prepare, finish, log, capture)
};

// Between hosts that are connected by NVLink, NCCL is restricted to one of these two paths.
enum class NcclPath { nvlink, network };
constexpr auto names(NcclPath) { return std::array{"nvlink", "network"}; }

struct XlaDevice {
    std::string subject, address;
    ASSAY_FIELDS(subject, address)
    bool operator==(const XlaDevice&) const = default;
};

// What the XLA worker is to measure. suite/worker/xla/assay_xla/job.py reads it by these names.
struct XlaTarget {
    std::string platform;            // Empty for whatever JAX finds.
    std::vector<XlaDevice> devices;  // In a group, those of all the hosts.
    std::string fp8;
    double bf16_peak = 0;
    int jax_devices = 1;
    int port = 0;  // Of JAX's coordinator, on the first host of a group.
    ASSAY_FIELDS(platform, devices, fp8, bf16_peak, jax_devices, port)
    bool operator==(const XlaTarget&) const = default;
};

// A request to a worker to run one probe. The worker gets no other input.
struct Job {
    static constexpr const char* tag = "job";

    // What to measure.
    std::string probe;
    std::string worker;
    int method = 1;
    std::string subject = whole_node;
    std::vector<std::string> metrics;  // The worker must report each, or say why it cannot.

    // For how long, in seconds.
    double seconds = 0;  // The budget, set-up included.
    double started = 0;  // On the monotonic clock.
    double deadline = 0;
    double startup_seconds = 0;  // The part of the deadline that NCCL or JAX has for starting.

    // How.
    double precision = 0;
    bool silent = false;   // The supervisor must not wake while it runs.
    bool crowded = false;  // Concurrent jobs leave it fewer CPUs than it could use.
    std::vector<Mark> marks;
    bool headline_only = false;  // A short pass, which only repeats the probe's headline result.
    Scalars chosen;  // For a short pass: the details of that result in the full pass, if that ran first.
    bool full_sweeps = false;   // Every power of two, and not just a few sizes.
    bool steady_state = false;  // Disks are filled twice over, and loaded until their rate has settled.
    std::int64_t lu_order = 0;  // 0 for as large as the time allows.
    ProbeOptions options;
    UserJob user_job;

    // On which CPUs, disks and GPUs.
    Resources resources;
    std::vector<DiskTarget> disks;
    std::string shared_path;
    std::vector<std::string> gpus;  // UUIDs.
    std::string mig_slice;          // The UUID of the MIG slice to use. The job then has one GPU.
    bool has_nvlink = false;        // Every pair of its GPUs is connected by NVLink.
    XlaTarget xla;

    // On which hosts and networks.
    Group group;
    int host_place = 0;                                            // This host's index in `group.hosts`.
    std::map<std::string, std::vector<std::string>> gpus_of_host;  // For the hosts that are to use only some.
    // In a round of a campaign: the ports or networks, of which each of a host's ranks takes one.
    std::vector<std::string> rails;
    // The NICs to bind to DPDK, by host, or under "" on a single machine. None for its virtual device.
    std::map<std::string, std::vector<std::string>> dpdk_nics;
    RdmaUse rdma;
    std::optional<NcclPath> nccl_path;
    bool forces_ring = false;   // NCCL may use no other algorithm.
    bool measures_mpi = false;  // If false, MPI only synchronizes the ranks, and does not use the fabric.
    bool in_pairs = false;      // It measures each host with its two neighbours.

    std::string channel;  // The FIFO for its messages.

    ASSAY_FIELDS(probe, worker, method, subject, metrics, seconds, started, deadline, startup_seconds,
                 precision, silent, crowded, marks, headline_only, chosen, full_sweeps, steady_state, lu_order,
                 options, user_job, resources, disks, shared_path, gpus, mig_slice, has_nvlink, xla, group,
                 host_place, gpus_of_host, rails, dpdk_nics, rdma, nccl_path, forces_ring, measures_mpi,
                 in_pairs, channel)

    // A job without a worker is a placeholder for a request to a host, in a plan or in the supervisor's
    // records.
    bool has_worker() const { return !worker.empty(); }
    // The user's own command starts on the leader, and reaches the hosts in its own way.
    bool is_remote() const { return !group.hosts.empty() && user_job.command.empty(); }
};
static_assert(lists_every_member<Job>, "Add the new member to ASSAY_FIELDS.");

// The subject of traffic between two hosts, on the rail with that index in `Job::rails`.
inline std::string rail_subject(const std::string& from, const std::string& to, int rail) {
    return Subject::on_port(Subject::pair(from, to), std::to_string(rail));
}

// A ring pairs each host with the next one and the previous one, in separate rounds. An odd number of hosts
// needs a third round for the remaining pair. `ring_pairs` returns the host indices of the pairs in one round.
int ring_rounds(int hosts);
std::vector<std::pair<int, int>> ring_pairs(int hosts, int round);

// The record of a result that `job` did not produce.
Measurement missing_result(const Job& job, const std::string& metric, Outcome outcome, Cause cause,
                           const std::string& reason);

}  // namespace assay::suite
