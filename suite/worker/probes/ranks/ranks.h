#pragma once

#include <mpi.h>

#include "suite/worker/harness/bench.h"
#include "tuning/host/network.h"

namespace assay::suite {

// With `one`, only rank 0 works. The others sleep, as their spinning would take a core from a transport in
// software.
enum class Sides { both, one };

// This process's place among the ranks of its host.
int local_rank();

// Some of a probe's MPI ranks: all of them, a pair, or the first few hosts.
class Ranks {
public:
    // Takes `ranks` over, unless it is the world.
    Ranks(Bench& bench, MPI_Comm ranks);
    Ranks(const Ranks&) = delete;
    Ranks& operator=(const Ranks&) = delete;
    ~Ranks();

    Bench& bench() const { return bench_; }
    MPI_Comm comm() const { return comm_; }
    int rank() const { return rank_; }
    int size() const { return size_; }
    bool spans_hosts() const { return !bench_.job().group.hosts.empty(); }
    int per_host() const { return spans_hosts() ? bench_.job().group.ranks_per_host : size_; }
    // Of a member, as the user named it; "local" on a machine alone.
    const std::string& host(int rank) const;
    std::string subject(int from, int to) const {
        if (!bench_.job().rails.empty()) return rail_subject(host(from), host(to), rail_index_);
        return spans_hosts() ? Subject::pair(host(from), host(to)) : whole_node;
    }

    // From here on, all are collective. Rank 0 decides, so that no rank stops a loop before another.
    double agree(double value) const;
    double sum(double value) const;
    // The longest time that any rank took for `work`, which all start together.
    double timed(const std::function<void()>& work, Sides sides = Sides::both) const;
    // A barrier that sleeps, for ranks that wait while others are being timed.
    void rest() const;
    // If any rank has a failure, every rank throws it.
    void check(const std::optional<ProbeFailure>& failure) const;
    // Runs `step`, which may throw ProbeFailure but must not communicate, and checks.
    void together(const std::function<void()>& step) const;
    std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const;
    // How often `work(count)` must repeat to fill `seconds`.
    int calibrate(double seconds, const std::function<void(int)>& work, Sides sides = Sides::both) const;

    // Of a pair: gives `mine`, and returns the other's.
    template <class Plain>
    Plain trade(const Plain& mine) const {
        Plain theirs{};
        MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, 1 - rank_, 1, &theirs, sizeof theirs, MPI_BYTE, 1 - rank_, 1,
                     comm_, MPI_STATUS_IGNORE);
        return theirs;
    }

    // Pairs each host with the one before it and the one after it, in two or three rounds, so that the time
    // does not grow with the group and a bad host shows in two pairs. A pair's failure costs that pair alone.
    void for_each_pair(const std::function<void(const Ranks&)>& body) const;

    // A round of a campaign: the first host with the second, the third with the fourth, and on each rail the
    // ranks of that place on their hosts. All at once.
    void for_listed_pairs(const std::function<void(const Ranks&)>& body) const;
    // The rail of such a pair.
    int rail_index() const { return rail_index_; }

    // If `step` fails, that is recorded for `subject` alone, and the probe goes on.
    void contain_failure(const std::string& subject, const std::function<void()>& step) const;

    // Rank 0's counts, and the others' are dropped.
    void emit(Measurement measurement) const;
    // Not collective: a figure that only this rank of a pair has.
    void emit_own(Measurement measurement) const;

private:
    // Ranks of one `colour` make a pair; those of MPI_UNDEFINED rest.
    void run_pairs(int colour, int place, int rail_index, const std::function<void(const Ranks&)>& body) const;
    void collect(const std::vector<Measurement>& mine) const;

    Bench& bench_;
    MPI_Comm comm_;
    std::string subject_;
    int rail_index_ = 0;
    int rank_ = 0;
    int size_ = 0;
    std::vector<int> places_;  // Each member's rank in the plan.
    std::vector<Measurement>* outbox_ = nullptr;
};

struct Layout {
    std::size_t most_ranks = 2;  // On a machine alone. In a group, the job says how many.
    bool uses_nics = false;      // Whether local ranks need the machine's own network namespace.
};

// Runs `body` on every rank, each pinned to a core of its own, and returns only on rank 0. On a machine alone
// the process that the supervisor started first becomes mpirun, which starts the same job for each rank.
void launch(Bench& bench, const Layout& layout, const std::function<void(const Ranks&)>& body);
// Two ranks at a time: neighbouring cores on a machine alone, else neighbouring hosts.
void launch_pairs(Bench& bench, const Layout& layout, const std::function<void(const Ranks&)>& body);

// The networks that a job names. One without a name where the routes decide.
std::vector<std::string> named_networks(const Job& job);
// Loopback on a machine alone; else one of those that were named, or the one that the peer's name leads to.
std::optional<Interface> interface_to_peer(const Ranks& pair, std::size_t rail = 0);

// Collective. Runs `body` on each rail of the job on which both ends of a pair have a link, in an equal share
// of the time and on a core near the port. A rail's failure costs that rail alone.
struct RailEnd {
    std::string port;  // This rank's own, such as mlx5_0:1.
    std::string subject;
    Scalars details;

    std::string device() const { return port.substr(0, port.find(':')); }
};
void for_each_rail(const Ranks& pair, const std::function<void(const RailEnd&)>& body);

// Up to `count` cores for this rank, nearest a device such as "sys/class/net/eth0", or a PCI function.
std::vector<Cpu> cores_near(const Ranks& ranks, const fs::path& device, std::size_t count);

}  // namespace assay::suite
