#pragma once

#include <mpi.h>

#include "suite/worker/harness/bench.h"
#include "tuning/host/network.h"

namespace assay::suite {

// With `one`, only rank 0 works. The others sleep, because spinning would take a core away from a software
// transport.
enum class Sides { both, one };

// This process's index among the ranks of its host.
int local_rank();

// Some of a probe's MPI ranks: all of them, a pair, or the first few hosts.
class Ranks {
public:
    // Takes ownership of `ranks`, unless it is MPI_COMM_WORLD.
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
    // The host of a rank, as the user named it, or "local" on a single machine.
    const std::string& host(int rank) const;
    std::string subject(int from, int to) const {
        if (!bench_.job().rails.empty()) return rail_subject(host(from), host(to), rail_index_);
        return spans_hosts() ? Subject::pair(host(from), host(to)) : whole_node;
    }

    // The calls from here on are collective. `agree` returns rank 0's value on every rank, so that all ranks
    // make the same decision, such as when to leave a loop.
    double agree(double value) const;
    double sum(double value) const;
    // The longest time that any rank took for `work`, which all start together.
    double timed(const std::function<void()>& work, Sides sides = Sides::both) const;
    // A barrier that sleeps, for ranks that wait while others are being timed.
    void rest() const;
    // If any rank has a failure, every rank throws it.
    void check(const std::optional<ProbeFailure>& failure) const;
    // Runs `step`, which may throw ProbeFailure but must not communicate. If it throws on any rank, every rank
    // throws.
    void together(const std::function<void()>& step) const;
    std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const;
    // The count for which `work(count)` takes about `seconds`.
    int calibrate(double seconds, const std::function<void(int)>& work, Sides sides = Sides::both) const;

    // For a pair: sends `mine` to the other rank, and returns that rank's value.
    template <class Plain>
    Plain trade(const Plain& mine) const {
        Plain theirs{};
        MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, 1 - rank_, 1, &theirs, sizeof theirs, MPI_BYTE, 1 - rank_, 1,
                     comm_, MPI_STATUS_IGNORE);
        return theirs;
    }

    // Pairs each host with the previous and the next one, in two or three rounds. So the time does not grow
    // with the group, and a faulty host shows up in two pairs. A failure affects only its own pair.
    void for_each_pair(const std::function<void(const Ranks&)>& body) const;

    // One round of a campaign: pairs the first host with the second, the third with the fourth, and so on. Rail
    // n uses local rank n on both hosts. All pairs run at once.
    void for_listed_pairs(const std::function<void(const Ranks&)>& body) const;
    // The same for one turn of a soak, in which each host names its partner's place among the hosts. A host
    // without a partner waits.
    void with_partner(std::optional<int> partner, const std::function<void(const Ranks&)>& body) const;
    // The rail of such a pair.
    int rail_index() const { return rail_index_; }

    // If `step` fails, that is recorded for `subject` alone, and the probe goes on.
    void contain_failure(const std::string& subject, const std::function<void()>& step) const;

    // Reports rank 0's measurement. Those of the other ranks are dropped.
    void emit(Measurement measurement) const;
    // Not collective. Reports a result that only this rank of a pair has.
    void emit_own(Measurement measurement) const;

private:
    // Ranks with the same `colour` form a pair. Ranks with MPI_UNDEFINED wait.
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
    std::size_t most_ranks = 2;  // On a single machine. In a group, the job sets the number.
    bool uses_nics = false;      // Whether local ranks need the machine's own network namespace.
};

// Runs `body` on every rank, each pinned to its own core, and returns only on rank 0.
//
// On a single machine, the worker that the supervisor started replaces itself with mpirun. mpirun starts the
// same worker and job once per rank, so the probe function runs again from its beginning in every rank and
// reaches this call a second time. Code before the call must be safe to repeat.
void launch(Bench& bench, const Layout& layout, const std::function<void(const Ranks&)>& body);
// Two ranks at a time: on adjacent cores of a single machine, or else on adjacent hosts.
void launch_pairs(Bench& bench, const Layout& layout, const std::function<void(const Ranks&)>& body);

// The networks that a job names. If it names none, one empty name, which means that the routing table decides.
std::vector<std::string> named_networks(const Job& job);
// Loopback on a single machine. Otherwise the interface named for that rail, or the one that has the route to
// the peer.
std::optional<Interface> interface_to_peer(const Ranks& pair, std::size_t rail = 0);

// One rank's end of a rail.
struct RailEnd {
    std::string port;  // This rank's own, such as mlx5_0:1.
    std::string subject;
    Scalars details;

    std::string device() const { return port.substr(0, port.find(':')); }
};
// Collective. Runs `body` on each rail of the job on which both ends of a pair have a link, with an equal share
// of the time and on a core near the port. A failure affects only its own rail.
void for_each_rail(const Ranks& pair, const std::function<void(const RailEnd&)>& body);

// Up to `count` cores for this rank, nearest a device such as "sys/class/net/eth0", or a PCI function.
std::vector<Cpu> cores_near(const Ranks& ranks, const fs::path& device, std::size_t count);

}  // namespace assay::suite
