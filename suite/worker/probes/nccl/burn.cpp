// Loads NVLink and PCIe at once: all-reduces among the GPUs run alongside copies from each GPU to the host and
// back. Every all-reduce is checked on every GPU. Each copy uses the output of the previous one, so a bit error
// in any copy is still there at the check.
#include "suite/worker/probes/loads/burn.h"

#include "suite/worker/harness/buffer.h"
#include "suite/worker/probes/nccl/communicator_group.h"

namespace assay::suite {
namespace {

class RoundTrip {
public:
    explicit RoundTrip(GpuContext& context)
        : context_(context),
          on_gpu_(context.allocate(context.size_of(32 * mib, 16))),
          spare_(context.allocate(on_gpu_.bytes)),
          on_host_(on_gpu_.bytes, Pages::huge, -1),
          pinned_(context.device().pin(on_host_.as<std::byte>())) {}

    double bytes() const { return 2 * static_cast<double>(on_gpu_.bytes); }
    void new_pattern() { context_.fill(on_gpu_, seed_ = GpuContext::new_seed()); }
    void queue() {
        context_.device().copy(on_host_.as<std::byte>().data(), on_gpu_.as(), on_gpu_.bytes, StreamId::side);
        context_.device().copy(spare_.as(), on_host_.as<std::byte>().data(), on_gpu_.bytes, StreamId::side);
        std::swap(on_gpu_, spare_);
    }
    void check() { context_.verify(on_gpu_, seed_, "after copies to the host and back"); }

private:
    GpuContext& context_;
    Region on_gpu_, spare_;
    Buffer on_host_;
    std::shared_ptr<void> pinned_;
    cuda::Word seed_ = 0;
};

class LinkLoad {
public:
    explicit LinkLoad(CommunicatorGroup& comms)
        : comms_(comms), items_(comms.buffer_bytes() / sizeof(float)), trips_(comms.members().size()) {
        comms.each([&](std::size_t i) { trips_[i].emplace(comms.members()[i].context); });
        comms.checked(Operation::all_reduce, items_, 1);
        // These counts keep both kinds of link busy for the same time.
        reduces_ = repeats(batch_seconds, run_batch(1, 0));
        copies_ = repeats(batch_seconds, run_batch(0, 1));
    }

    // Returns the bytes a second that one GPU reduced and copied.
    double run_for(double seconds) {
        const double each =
            reduces_ * static_cast<double>(comms_.buffer_bytes()) + copies_ * trips_.front()->bytes();
        double busy = 0;
        double bytes = 0;
        for (const double end = now() + seconds; bytes == 0 || now() < end; bytes += each)
            busy += run_batch(reduces_, copies_);
        return bytes / busy;
    }

private:
    static constexpr double batch_seconds = 0.1;

    double run_batch(int reduces, int copies) {
        const cuda::Word seed = comms_.next_seed();
        const std::vector<GpuRank>& members = comms_.members();
        comms_.each([&](std::size_t i) {
            trips_[i]->new_pattern();
            members[i].prepare(Operation::all_reduce, items_, seed);
        });
        const auto queue = [&](std::size_t i) {
            for (int copy = 0; copy < copies; ++copy) trips_[i]->queue();
            for (int reduce = 0; reduce < reduces; ++reduce) {
                members[i].run(Operation::all_reduce, items_);
                members[i].queue_check(Operation::all_reduce, items_, seed);
            }
        };
        const double seconds = comms_.timed(1, queue).front();
        comms_.each([&](std::size_t i) {
            members[i].expect_checked(Operation::all_reduce, items_, reduces);
            trips_[i]->check();
        });
        return seconds;
    }

    CommunicatorGroup& comms_;
    std::size_t items_;
    std::vector<std::optional<RoundTrip>> trips_;
    int reduces_ = 1, copies_ = 1;
};

}  // namespace

void probe_burn_nccl(Bench& bench) {
    on_hosts(bench, [&](const Hosts& hosts) {
        CommunicatorGroup comms(bench, hosts, Split::none, 256 * mib);
        LinkLoad load(comms);
        const std::vector<double> rates =
            comms.sample({.seconds = bench.seconds_left()}, [&] { return load.run_for(burn_window(bench)); });
        comms.emit({.metric = "checked",
                    .unit = Unit::bytes_per_second,
                    .details = comms.details(),
                    .samples = rates});
    });
}

}  // namespace assay::suite
