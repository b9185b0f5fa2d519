// A soak's traffic over RDMA. Each end reads the other's memory, so both directions are loaded and neither end
// needs the other's CPU. No CPU can check a port's whole rate beside a burn-in, so one of the queue pairs reads
// into a slot of its own, which is checked and cleared after every read.
#include <deque>

#include "suite/worker/probes/ranks/soak_turns.h"
#include "suite/worker/probes/verbs/connection.h"

namespace assay::suite {
namespace {

Port port_of_rail(const Ranks& pair) {
    const std::string& name = pair.bench().job().rdma.ports.at(pair.rail_index());
    Port port;
    pair.together([&] {
        if (name.empty()) throw ProbeFailure(Cause::device_absent, "its port has no link");
        port = open_port(name);
    });
    return port;
}

// At a low rate, too few large messages would complete in a second to show that rate.
std::size_t soak_message_bytes(const Ranks& pair) {
    const Job& job = pair.bench().job();
    const bool is_slow = job.resources.emulated || job.options.soak_rate.value_or(1e9) < 1e9;
    return pair.sum(is_slow ? 1 : 0) > 0 ? 16 * kib : mib;
}

class RdmaSoakFlow final : public SoakFlow {
public:
    explicit RdmaSoakFlow(const Ranks& pair)
        : limit_(pair.bench().job().options.soak_rate),
          message_bytes_(soak_message_bytes(pair)),
          port_(port_of_rail(pair)),
          link_(pair, port_, {queue_count, 2 * message_bytes_, true}),
          seed_(fresh_seed(pair)) {
        fill_words(link_.outbox(), seed_ + pair.rank());
        seed_ += 1 - pair.rank();
    }

    void step() override {
        // If the queues ran empty since the last step, the port was waiting for this process.
        const bool ran_empty = !collect_completions();
        const double seconds = now() - std::exchange(last_step_, now());
        if (!ran_empty) totals_.waiting_seconds += seconds;
        if (limit_) allowance_ = std::min(allowance_ + *limit_ * seconds, *limit_ / 10);
        for (int queue = 0; queue < queue_count; ++queue) refill(queue);
        sleep_seconds(0.0005);
    }

    Totals totals() const override { return totals_; }

private:
    static constexpr int queue_count = 16;
    static constexpr int checked_queue = 0;
    static constexpr std::size_t batches_ahead = 4;

    // Returns whether any read is still under way.
    bool collect_completions() {
        for (std::size_t i = 0; i < batches_ahead; ++i) link_.poll();
        bool under_way = false;
        for (int queue = 0; queue < queue_count; ++queue) {
            std::deque<double>& batches = posted_.at(queue);
            for (; std::ssize(batches) > link_.unfinished_batches(queue); batches.pop_front()) {
                totals_.bytes += batches.front();
                if (queue == checked_queue) check_slot();
            }
            under_way = under_way || !batches.empty();
        }
        return under_way;
    }

    void check_slot() {
        const Words slot = link_.inbox().first(message_bytes_ / 8);
        if (!words_match(slot, seed_))
            throw ProbeFailure(Cause::wrong_result, "an RDMA read arrived corrupted");
        std::ranges::fill(slot, 0);
        totals_.checked_bytes += static_cast<double>(message_bytes_);
    }

    // A batch on every queue takes about 10 ms, so the port stays busy while this process waits for a CPU.
    int messages_per_batch() const {
        const double rate = limit_.value_or(totals_.bytes / std::max(totals_.waiting_seconds, 0.01));
        const double messages = 0.01 * rate / queue_count / static_cast<double>(message_bytes_);
        return static_cast<int>(std::clamp(messages, 1.0, double{Connection::depth} / batches_ahead - 1));
    }

    void refill(int queue) {
        const bool is_checked = queue == checked_queue;
        std::deque<double>& batches = posted_.at(queue);
        while (batches.size() < (is_checked ? 1 : batches_ahead) && allowance_ >= 0) {
            // All the unchecked reads of a batch go to the second slot.
            const Connection::Batch batch{.bytes = message_bytes_,
                                          .count = is_checked ? 1 : messages_per_batch(),
                                          .base = is_checked ? 0 : message_bytes_};
            link_.post(queue, IBV_WR_RDMA_READ, batch);
            batches.push_back(batch.count * static_cast<double>(message_bytes_));
            if (limit_) allowance_ -= batches.back();
        }
    }

    std::optional<double> limit_;
    std::size_t message_bytes_;
    Port port_;
    Connection link_;
    std::uint64_t seed_;                                  // Of the other end's memory.
    std::array<std::deque<double>, queue_count> posted_;  // The bytes of each unfinished batch.
    Totals totals_;
    double allowance_ = 0;  // The bytes that the rate limit still allows.
    double last_step_ = now();
};

}  // namespace

void probe_soak_rdma(Bench& bench) {
    soak_in_turns(bench, [](const Ranks& pair) { return std::make_unique<RdmaSoakFlow>(pair); });
}

}  // namespace assay::suite
