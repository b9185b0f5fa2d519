#pragma once

#include "suite/worker/probes/gpu_context/context.h"
#include "suite/worker/probes/nccl/communicator.h"
#include "suite/worker/probes/nccl/hosts.h"
#include "suite/worker/probes/nccl/log.h"

namespace assay::suite {

// Which GPUs share a communicator: all of them; GPU n of every host; or each half of a machine.
enum class Split { none, rails, halves };

// One GPU's part in a collective.
struct GpuRank {
    GpuContext& context;
    int team, rank, ranks;
    Region in, out, scratch;
    std::unique_ptr<Communicator> communicator;

    void run(Operation operation, std::size_t items, StreamId stream_id = StreamId::main) const;
    // On the GPUs themselves.
    void barrier() const;
    // Gives it new input, and clears its output.
    void prepare(Operation operation, std::size_t items, cuda::Word seed) const;
    void check(Operation operation, std::size_t items, cuda::Word seed) const;
    // The same in two parts, so that several checks can be queued.
    void queue_check(Operation operation, std::size_t items, cuda::Word seed) const;
    void expect_checked(Operation operation, std::size_t items, int times) const;
};

// This host's GPUs, joined to those of the others. Every call is collective.
class CommunicatorGroup {
public:
    // Each GPU gets two buffers of `most_bytes`, or else of an eighth of its memory.
    CommunicatorGroup(Bench& bench, const Hosts& hosts, Split split, std::int64_t most_bytes);
    CommunicatorGroup(const CommunicatorGroup&) = delete;
    CommunicatorGroup& operator=(const CommunicatorGroup&) = delete;
    ~CommunicatorGroup();

    const std::vector<GpuRank>& members() const { return members_; }
    int ranks() const { return members_.front().ranks; }
    int teams() const { return members_.back().team + 1; }
    std::int64_t buffer_bytes() const { return members_.front().in.bytes; }

    // For all the members at once. The task must not use the communicators.
    void each(const std::function<void(std::size_t)>& task) const;
    // Runs a collective that is new, or of a new size, by itself. It allocates memory and loads kernels, which
    // would wait for a barrier that spins on another GPU, and that waits for this one.
    void connect(Operation operation, std::size_t items);
    // Seconds for one `work` in each team, by its slowest GPU on any host. `only` keeps the other teams idle.
    std::vector<double> timed(int count, const std::function<void(std::size_t)>& work,
                              std::optional<int> only = {});
    // As `timed`, with new input before it and a check of every GPU's output after it.
    std::vector<double> checked(Operation operation, std::size_t items, int count,
                                std::optional<int> only = {});
    // The same on every host.
    cuda::Word next_seed() { return ++seed_; }
    int repeats_in(double seconds, double each) const;
    std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const {
        return hosts_.sample(budget, take);
    }

    // How the collectives ran, with the transport of the worst host.
    Scalars details();
    void emit(Measurement measurement) const;

private:
    void join_teams(Split split, std::int64_t bytes);
    // For tasks that wait for each other. If one fails, or the deadline passes, this process ends.
    void each_in_step(const std::function<void(std::size_t)>& task);
    std::optional<ProbeFailure> trouble(const std::exception_ptr& thrown) const;
    void abandon(const ProbeFailure& failure);

    Bench& bench_;
    const Hosts& hosts_;
    NcclLog log_;
    GpuContexts contexts_;
    std::vector<GpuRank> members_;
    cuda::Word seed_ = 0;
    std::set<std::pair<Operation, std::size_t>> connected_;
    bool joined_ = false;
    bool started_ = false;  // Its first collective has ended.
    double deadline_;
};

}  // namespace assay::suite
