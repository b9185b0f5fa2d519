// NCCL's collectives by their definitions, through a shared file, so that ranks may be threads or processes.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <set>

#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/nccl/communicator.h"
#include "tests/gpu/simulated_device.h"

namespace assay::suite {
namespace {

constexpr double collective_latency = 2e-3;
constexpr double collective_rate = 1e8;
constexpr std::size_t most_items = mib / sizeof(float);
constexpr int most_ranks = 16;
constexpr int failing_run = 7;

struct RankTable {
    std::atomic<int> ready;
    pthread_barrier_t barrier;
    std::array<std::array<float, most_items>, most_ranks> inputs;
};

std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

void log_line(const std::string& line, const char* level = "INFO") {
    std::ofstream(variable("NCCL_DEBUG_FILE"), std::ios::app)
        << fmt::format("node:1:1 [0] NCCL {} {}\n", level, line);
}

class SimulatedCommunicator final : public Communicator {
public:
    SimulatedCommunicator(Device& device, const CommunicatorId& point, int rank, int ranks)
        : device_(dynamic_cast<SimulatedDevice&>(device)),
          rank_(rank),
          ranks_(ranks),
          fault_(device_.gpu().text("nccl")) {
        table_ = static_cast<RankTable*>(mmap(nullptr, sizeof(RankTable), PROT_READ | PROT_WRITE, MAP_SHARED,
                                              open_file(point.data(), O_RDWR).get(), 0));
        if (rank == 0) {
            pthread_barrierattr_t shared;
            pthread_barrierattr_init(&shared);
            pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
            pthread_barrier_init(&table_->barrier, &shared, ranks);
            table_->ready = 1;
        }
        while (table_->ready == 0) usleep(1000);
        pthread_barrier_wait(&table_->barrier);
        if (rank == 0) unlink(point.data());
        if (fault_ == "refuses") fail("ncclCommInitRank");
        sleep(device_.gpu().number("nccl_start_seconds"));

        // NCCL takes NVLink between hosts unless it is told not to.
        const bool in_a_clique =
            device_.gpu().number("cluster") != 0 && variable("NCCL_MNNVL_ENABLE") != "0" && fault_ != "no-imex";
        if (in_a_clique) rate_ *= 4;
        // A thin spine, which only a large job crosses.
        if (ranks >= parse_number<int>(variable("ASSAY_FAKE_SLOW_FROM_RANKS")).value_or(most_ranks + 1))
            rate_ /= 8;
        const bool networked =
            variable("NCCL_P2P_DISABLE") == "1" || (!variable("OMPI_COMM_WORLD_SIZE").empty() && !in_a_clique);
        std::string network =
            variable("NCCL_NET_PLUGIN").empty() ? variable("ASSAY_FAKE_NETWORK") : "Libfabric/0/GDRDMA";
        if (network.empty()) network = "Socket/0";
        log_line("DMA-BUF is available on GPU device 0");
        log_line("Channel 00/0 : 0[0] -> 1[1] " +
                 (networked ? "[send] via NET/" + network : "via P2P/direct pointer"));
    }

    void run(Operation operation, const float* in, float* out, std::size_t items, StreamId stream_id) override {
        if (rank_ == 0 && contains(variable("NCCL_DEBUG_SUBSYS"), "TUNING"))
            log_line(fmt::format("{} Bytes -> Algo {} proto {} time 1.0", 4 * items,
                                 variable("NCCL_ALGO").empty() ? usual_algorithm_ : 1, items > 2 ? 2 : 0));
        if (seen_.emplace(operation, items).second && queued_ > 0)
            throw ProbeFailure(Cause::internal, "a first collective behind another can deadlock");
        if (++runs_ == failing_run) {
            if (fault_ == "throws") fail("all-reduce");
            if (fault_ == "link") log_line("NET/IB: Got completion with error 12 on mlx5_3", "WARN");
            has_error_ = fault_ == "link";
            note_failure();
            while (fault_ == "link" || fault_ == "hangs") pause();
        }
        ++queued_;
        const std::size_t part = items / ranks_;
        device_.queue(stream_id, collective_latency + 4 * static_cast<double>(items) / rate_, [=, this] {
            std::copy_n(in, operation == Operation::all_gather ? part : items,
                        table_->inputs.at(rank_).begin());
            pthread_barrier_wait(&table_->barrier);
            for (std::size_t i = 0; i < (operation == Operation::reduce_scatter ? part : items); ++i)
                out[i] = output(operation, i, part);
            device_.spoil(out);
            --queued_;
            pthread_barrier_wait(&table_->barrier);
        });
    }

    std::optional<ProbeFailure> error() override {
        return has_error_ ? std::optional(ProbeFailure(Cause::peer_lost,
                                                       "remote process exited or there was a network error"))
                          : std::nullopt;
    }

    void abort() override { device_.gpu().put("aborted", "1"); }

private:
    void note_failure() const {
        if (!fault_.empty()) device_.gpu().put("failed", "1");
    }
    [[noreturn]] void fail(const std::string& call) const {
        log_line("Cuda failure 'out of memory'", "WARN");
        note_failure();
        throw ProbeFailure(Cause::internal, call + ": unhandled cuda error");
    }

    float output(Operation operation, std::size_t i, std::size_t part) const {
        const auto& inputs = table_->inputs;
        const auto sum = [&](std::size_t item) {
            float total = 0;
            for (int rank = 0; rank < ranks_; ++rank) total += inputs[rank][item];
            return total;
        };
        switch (operation) {
            case Operation::all_reduce: return sum(i);
            case Operation::all_gather: return inputs[i / part][i % part];
            case Operation::reduce_scatter: return sum(rank_ * part + i);
            case Operation::all_to_all: return inputs[i / part][rank_ * part + i % part];
            case Operation::broadcast: return inputs[0][i];
            case Operation::send_receive: break;
        }
        return inputs[(rank_ + ranks_ - 1) % ranks_][i];
    }

    SimulatedDevice& device_;
    int rank_, ranks_;
    std::string fault_;
    RankTable* table_;
    double rate_ = collective_rate;
    std::set<std::pair<Operation, std::size_t>> seen_;
    int usual_algorithm_ = variable("OMPI_COMM_WORLD_SIZE").empty() ? 1 : 0;  // Between hosts, a tree.
    int runs_ = 0, queued_ = 0;
    std::atomic<bool> has_error_ = false;
};

}  // namespace

CommunicatorId new_communicator_id() {
    CommunicatorId point{"/dev/shm/assay-fake-nccl-XXXXXX"};
    if (ftruncate(Descriptor(mkstemp(point.data())).get(), sizeof(RankTable)) != 0)
        throw std::system_error(last_error());
    return point;
}

std::unique_ptr<Communicator> join_ranks(Device& device, const CommunicatorId& point, int rank, int ranks) {
    return std::make_unique<SimulatedCommunicator>(device, point, rank, ranks);
}

std::string collectives_library() { return "a simulation"; }

}  // namespace assay::suite
