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
    int comm_index, rank, ranks;
    Region in, out, scratch;
    std::unique_ptr<Communicator> communicator;

    void run(Operation operation, std::size_t items, StreamId stream_id = StreamId::main) const;
    // Queues a barrier that runs on the GPUs. The host does not wait for it.
    void barrier() const;
    // Gives it new input, and clears its output.
    void prepare(Operation operation, std::size_t items, cuda::Word seed) const;
    void check(Operation operation, std::size_t items, cuda::Word seed) const;
    // The same in two parts, so that several checks can be queued.
    void queue_check(Operation operation, std::size_t items, cuda::Word seed) const;
    void expect_checked(Operation operation, std::size_t items, int times) const;
};

// This host's GPUs, joined with those of the other hosts in one or more NCCL communicators. Every call is
// collective.
class CommunicatorGroup {
public:
    // Each GPU gets two buffers of `most_bytes`, or of an eighth of its memory if that is less.
    CommunicatorGroup(Bench& bench, const Hosts& hosts, Split split, std::int64_t most_bytes);
    CommunicatorGroup(const CommunicatorGroup&) = delete;
    CommunicatorGroup& operator=(const CommunicatorGroup&) = delete;
    ~CommunicatorGroup();

    const std::vector<GpuRank>& members() const { return members_; }
    int ranks() const { return members_.front().ranks; }
    int communicator_count() const { return members_.back().comm_index + 1; }
    std::int64_t buffer_bytes() const { return members_.front().in.bytes; }

    // Runs `task` for all members in parallel. The task must not use the communicators.
    void each(const std::function<void(std::size_t)>& task) const;
    // Runs a collective once, alone, the first time that this operation and size are used. That first run
    // allocates memory and loads kernels, which would wait for a barrier kernel that is spinning on another
    // GPU. The barrier in turn waits for this GPU, so running it after a barrier could deadlock.
    void connect(Operation operation, std::size_t items);
    // For each communicator, the seconds per `work` of its slowest GPU on any host. With `only`, just that
    // communicator runs.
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
    void create_communicators(Split split, std::int64_t bytes);
    // Like `each`, for tasks that wait for each other inside NCCL. If one fails or the deadline passes, the
    // others cannot be stopped, so this process ends.
    void each_in_step(const std::function<void(std::size_t)>& task);
    std::optional<ProbeFailure> find_failure(const std::exception_ptr& thrown) const;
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
