// Implements Communicator with NCCL.
#include <nccl.h>

#include <bit>

#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/nccl/communicator.h"

namespace assay::suite {
namespace {

ProbeFailure failure_of(ncclResult_t result, const char* call) {
    const Cause cause = result == ncclRemoteError   ? Cause::peer_lost
                        : result == ncclSystemError ? Cause::misconfigured
                                                    : Cause::internal;
    return {cause, fmt::format("{}: {}: {}", call, ncclGetErrorString(result), ncclGetLastError(nullptr))};
}

void check_nccl(ncclResult_t result, const char* call) {
    if (result != ncclSuccess) throw failure_of(result, call);
}

class NcclCommunicator final : public Communicator {
public:
    NcclCommunicator(Device& device, const CommunicatorId& point, int rank, int ranks)
        : device_(device), rank_(rank), ranks_(ranks) {
        device_.stream(StreamId::main);  // Makes this GPU current, which is how NCCL selects it.
        check_nccl(ncclCommInitRank(&handle_, ranks, std::bit_cast<ncclUniqueId>(point), rank),
                   "ncclCommInitRank");
    }
    NcclCommunicator(const NcclCommunicator&) = delete;
    NcclCommunicator& operator=(const NcclCommunicator&) = delete;
    // ncclCommDestroy waits for the peers, which may never answer after a failure.
    ~NcclCommunicator() override {
        if (std::uncaught_exceptions() == 0) ncclCommDestroy(handle_);
    }

    void run(Operation operation, const float* in, float* out, std::size_t items, StreamId stream_id) override {
        check_nccl(queue(operation, in, out, items, static_cast<cudaStream_t>(device_.stream(stream_id))),
                   name_of(operation).data());
    }

    std::optional<ProbeFailure> error() override {
        ncclResult_t state = ncclSuccess;
        const ncclResult_t asked = ncclCommGetAsyncError(handle_, &state);
        if (asked != ncclSuccess) return failure_of(asked, "ncclCommGetAsyncError");
        if (state == ncclSuccess || state == ncclInProgress) return std::nullopt;
        return failure_of(state, "in the background");
    }

    void abort() override { ncclCommAbort(handle_); }

private:
    ncclResult_t queue(Operation operation, const float* in, float* out, std::size_t items,
                       cudaStream_t stream) {
        const std::size_t part = items / ranks_;
        switch (operation) {
            case Operation::all_reduce:
                return ncclAllReduce(in, out, items, ncclFloat, ncclSum, handle_, stream);
            case Operation::all_gather: return ncclAllGather(in, out, part, ncclFloat, handle_, stream);
            case Operation::reduce_scatter:
                return ncclReduceScatter(in, out, part, ncclFloat, ncclSum, handle_, stream);
            case Operation::broadcast: return ncclBroadcast(in, out, items, ncclFloat, 0, handle_, stream);
            case Operation::all_to_all:
                check_nccl(ncclGroupStart(), "ncclGroupStart");
                for (int peer = 0; peer < ranks_; ++peer)
                    exchange(in + peer * part, peer, out + peer * part, peer, part, stream);
                return ncclGroupEnd();
            case Operation::send_receive: break;
        }
        check_nccl(ncclGroupStart(), "ncclGroupStart");
        exchange(in, (rank_ + 1) % ranks_, out, (rank_ + ranks_ - 1) % ranks_, items, stream);
        return ncclGroupEnd();
    }

    void exchange(const float* in, int to, float* out, int from, std::size_t items, cudaStream_t stream) {
        check_nccl(ncclSend(in, items, ncclFloat, to, handle_, stream), "ncclSend");
        check_nccl(ncclRecv(out, items, ncclFloat, from, handle_, stream), "ncclRecv");
    }

    Device& device_;
    int rank_, ranks_;
    ncclComm_t handle_ = nullptr;
};

}  // namespace

CommunicatorId new_communicator_id() {
    ncclUniqueId id{};
    check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    return std::bit_cast<CommunicatorId>(id);
}

std::unique_ptr<Communicator> join_ranks(Device& device, const CommunicatorId& point, int rank, int ranks) {
    return std::make_unique<NcclCommunicator>(device, point, rank, ranks);
}

std::string collectives_library() {
    int version = 0;
    ncclGetVersion(&version);
    return fmt::format("NCCL {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace assay::suite
