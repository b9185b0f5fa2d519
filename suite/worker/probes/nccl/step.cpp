// A step of data-parallel training: each layer is three GEMMs, and its gradients are all-reduced on the side
// stream while the next layer computes. The same step without the all-reduce gives the scaling efficiency.
#include "suite/worker/probes/gpu_context/product.h"
#include "suite/worker/probes/nccl/communicator_group.h"

namespace assay::suite {
namespace {

constexpr int layers = 8;
constexpr int gemms_per_layer = 3;  // Forward, and two backward.
constexpr std::int64_t gradient_bytes = 256 * mib;

class Trainer {
public:
    explicit Trainer(CommunicatorGroup& comms)
        : comms_(comms), matrices_(comms.members().size()), routines_(matrices_.size()) {
        std::int64_t width = 8 * 1024;
        for (const GpuRank& member : comms.members()) width = std::min(width, 8 * shape_unit(member.context));
        shape_ = {width, width, width};
        comms.each([&](std::size_t i) {
            matrices_[i].emplace(comms.members()[i].context, training_format(comms.members()[i].context),
                                 std::vector{shape_});
            routines_[i] = matrices_[i]->routines(shape_, 1).front();
            matrices_[i]->adopt(shape_, routines_[i]);
        });
        comms.checked(Operation::all_reduce, items(), 1);
    }

    std::size_t items() const { return comms_.buffer_bytes() / sizeof(float); }
    Scalars params() const {
        return {{"layers", layers}, {"width", shape_.m}, {"bytes", comms_.buffer_bytes()}};
    }

    // Seconds for one step, for each communicator.
    std::vector<double> step(bool reduces, std::optional<int> only = {}) {
        const cuda::Word seed = comms_.next_seed();
        comms_.each([&](std::size_t i) {
            matrices_[i]->erase();
            comms_.members()[i].prepare(Operation::all_reduce, items(), seed);
        });
        std::vector<double> seconds = comms_.timed(2, [&](std::size_t i) { queue_step(i, reduces); }, only);
        comms_.each([&](std::size_t i) {
            if (only && comms_.members()[i].comm_index != only) return;
            matrices_[i]->check_again();
            if (reduces) comms_.members()[i].check(Operation::all_reduce, items(), seed);
        });
        return seconds;
    }

private:
    void queue_step(std::size_t i, bool reduces) const {
        const GpuRank& member = comms_.members()[i];
        for (int layer = 0; layer < layers; ++layer) {
            for (int gemm = 0; gemm < gemms_per_layer; ++gemm) routines_[i].run();
            if (!reduces) continue;
            member.context.device().hand_over(StreamId::main);
            member.run(Operation::all_reduce, items(), StreamId::side);
        }
        member.context.device().hand_over(StreamId::side);  // The next step needs the last gradients.
    }

    CommunicatorGroup& comms_;
    Shape shape_{};
    std::vector<std::optional<Matrices>> matrices_;
    std::vector<Routine> routines_;
};

// The fraction of its speed that the more affected half loses when the other half runs too.
double loss(const std::function<std::vector<double>(std::optional<int>)>& run) {
    const double first = run(0)[0];
    const std::vector<double> together = run(std::nullopt);
    const double second = run(1)[1];
    return 1 - std::min(first / together[0], second / together[1]);
}

}  // namespace

void probe_nccl_step(Bench& bench) {
    on_hosts(bench, [&](const Hosts& hosts) {
        CommunicatorGroup comms(bench, hosts, Split::none, gradient_bytes);
        Trainer trainer(comms);
        trainer.step(true);
        std::vector<double> efficiencies;
        const std::vector<double> times = comms.sample(bench.budget(), [&] {
            const double alone = trainer.step(false).front();
            const double seconds = trainer.step(true).front();
            efficiencies.push_back(alone / seconds);
            return seconds;
        });
        const Scalars details = comms.details();
        comms.emit({.metric = "time",
                    .params = trainer.params(),
                    .headline = true,
                    .details = details,
                    .samples = times});
        comms.emit({.metric = "efficiency",
                    .params = trainer.params(),
                    .unit = Unit::ratio,
                    .details = details,
                    .samples = efficiencies});
    });
}

// Providers sell the halves of a machine to two tenants, and claim that neither slows the other.
void probe_nccl_halves(Bench& bench) {
    on_hosts(bench, [&](const Hosts& hosts) {
        CommunicatorGroup comms(bench, hosts, Split::halves, gradient_bytes);
        Trainer trainer(comms);
        trainer.step(true);
        const auto measure = [&](const char* metric, double series_left, const auto& run) {
            const std::vector<double> losses =
                comms.sample(bench.budget(series_left), [&] { return loss(run); });
            comms.emit({.metric = metric,
                        .params = trainer.params(),
                        .unit = Unit::ratio,
                        .better = Better::lower,
                        .details = comms.details(),
                        .samples = losses});
        };
        measure("step-loss", 1.5, [&](std::optional<int> only) { return trainer.step(true, only); });
        measure("allreduce-loss", 1, [&](std::optional<int> only) {
            return comms.checked(Operation::all_reduce, trainer.items(), 8, only);
        });
    });
}

}  // namespace assay::suite
