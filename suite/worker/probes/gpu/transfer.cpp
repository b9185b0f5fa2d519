// Copies between pinned host memory and each GPU alone, then all GPUs together. Host memory is on the GPU's own
// NUMA node, then on a remote one. The data of every timed copy makes a full round trip, and the GPU checks all
// of it.
#include "suite/worker/harness/buffer.h"
#include "suite/worker/probes/gpu_context/context.h"

namespace assay::suite {
namespace {

enum class Way { to_device, to_host, both };
constexpr auto names(Way) { return std::array{"to-device", "to-host", "both-ways"}; }
constexpr std::array all_ways{Way::to_device, Way::to_host, Way::both};

class HostLink {
public:
    HostLink(GpuContext& context, std::int64_t bytes, int numa_node)
        : context_(context),
          sent_(context.allocate(bytes)),
          received_(context.allocate(bytes)),
          host_(2 * bytes, Pages::huge, numa_node),
          pinned_(context.device().pin(host_.as<std::byte>())) {
        if (numa_node >= 0 && !host_.is_on(numa_node))
            throw ProbeFailure(Cause::resources,
                               fmt::format("NUMA node {} has too little free memory", numa_node));
        seconds_each_ = context_.warm_up([&] { to_device(0); });
    }

    double seconds_each() const { return seconds_each_; }
    double bytes(Way way) const { return static_cast<double>(sent_.bytes) * (way == Way::both ? 2 : 1); }

    // Two patterns, one for each half of the host's buffer: the first goes to the device, the second to the
    // host.
    void prepare(Way way) {
        std::ranges::generate(seeds_, GpuContext::new_seed);
        if (way != Way::to_host) {
            context_.fill(sent_, seeds_[0]);
            to_host(0, StreamId::main);
        }
        context_.fill(sent_, seeds_[1]);
        context_.device().wait();
    }

    double timed(Way way, int count) {
        return context_.timed(count, [&] {
            if (way != Way::to_host) to_device(0);
            if (way != Way::to_device) to_host(1, StreamId::side);
        });
    }

    void check(Way way) {
        if (way != Way::to_host) context_.verify(received_, seeds_[0], "after a copy from the host");
        if (way == Way::to_device) return;
        to_device(1);
        context_.verify(received_, seeds_[1], "after a copy to the host");
    }

private:
    std::byte* half(int index) const { return host_.as<std::byte>().data() + index * sent_.bytes; }
    void to_device(int index) const {
        context_.device().copy(received_.as(), half(index), sent_.bytes, StreamId::main);
    }
    void to_host(int index, StreamId stream_id) const {
        context_.device().copy(half(index), sent_.as(), sent_.bytes, stream_id);
    }

    GpuContext& context_;
    Region sent_, received_;
    Buffer host_;
    std::shared_ptr<void> pinned_;
    std::array<cuda::Word, 2> seeds_{};
    double seconds_each_ = 0;
};

// Another socket's node if there is one. Nodes without CPUs are left out: some are the GPUs' own memory.
std::optional<int> remote_node(const Bench& bench, const GpuContext& context) {
    std::optional<int> remote;
    for (const Cpu& cpu : bench.cpus()) {
        if (!context.numa_node() || cpu.numa == context.numa_node()) continue;
        if (cpu.package != context.near_cpus().front().package) return cpu.numa;
        remote = cpu.numa;
    }
    return remote;
}

class Transfers {
public:
    explicit Transfers(Bench& bench) : bench_(bench), contexts_(open_gpus(bench)) {
        const std::int64_t share = bench.memory_budget() / 2 / std::ssize(contexts_);
        for (const auto& context : contexts_) bytes_ = context->size_of(std::min(bytes_, share), 8);
    }

    void run() {
        const bool has_remote = std::ranges::all_of(
            contexts_, [&](const auto& context) { return remote_node(bench_, *context).has_value(); });
        series_left_ = static_cast<double>((has_remote ? 2 : 1) * all_ways.size() * (contexts_.size() + 1));
        from_memory(false);
        if (has_remote) from_memory(true);
    }

private:
    void from_memory(bool remote) {
        std::vector<std::unique_ptr<HostLink>> links(contexts_.size());
        const Scalars params{{"memory", remote ? "remote" : "local"}};
        for (std::size_t i = 0; i < contexts_.size(); ++i) {
            GpuContext& context = *contexts_[i];
            try {
                const std::optional<int> node = remote ? remote_node(bench_, context) : context.numa_node();
                const bool usable = node && std::ranges::count(bench_.resources().memory_nodes, *node) > 0;
                links[i] = std::make_unique<HostLink>(context, bytes_, usable ? *node : -1);
                for (const Way way : all_ways) {
                    Measurement m = alone(*links[i], way);
                    m.subject = context.info().uuid;
                    m.params = params;
                    m.details["numa_node"] = usable ? Scalar(*node) : Scalar("unknown");
                    m.headline = !remote && way == Way::to_device;
                    bench_.emit(m);
                }
            } catch (const ProbeFailure& failure) {
                links[i].reset();
                record_failure(bench_, failure, context.info().uuid);
            }
        }
        if (links.size() < 2 || std::count(links.begin(), links.end(), nullptr) > 0) return;
        for (const Way way : all_ways) {
            Measurement m = together(links, way);
            m.params = params;
            m.details["gpus"] = std::ssize(links);
            bench_.emit(m);
        }
    }

    Measurement series(Way way, double seconds_each, const std::function<double(int)>& rate) {
        const Budget budget = bench_.budget(series_left_--);
        const int count = repeats(budget.window, seconds_each);
        return {.metric = std::string(name_of(way)),
                .unit = Unit::bytes_per_second,
                .details = {{"buffer_bytes", bytes_}},
                .samples = sample(budget, [&] { return rate(count); })};
    }

    Measurement alone(HostLink& link, Way way) {
        return series(way, link.seconds_each(), [&](int count) {
            link.prepare(way);
            const double seconds = link.timed(way, count);
            link.check(way);
            return link.bytes(way) * count / seconds;
        });
    }

    Measurement together(const std::vector<std::unique_ptr<HostLink>>& links, Way way) {
        return series(way, links.front()->seconds_each(), [&](int wanted) {
            const int count = std::max(wanted, 4);
            on_each(contexts_, [&](std::size_t i) { links[i]->prepare(way); });
            const double seconds =
                seconds_together(contexts_, [&](std::size_t i) { return links[i]->timed(way, count); });
            on_each(contexts_, [&](std::size_t i) { links[i]->check(way); });
            return links.front()->bytes(way) * count * static_cast<double>(links.size()) / seconds;
        });
    }

    Bench& bench_;
    GpuContexts contexts_;
    std::int64_t bytes_ = 256 * mib;
    double series_left_ = 0;
};

}  // namespace

void probe_gpu_transfer(Bench& bench) { Transfers(bench).run(); }

}  // namespace assay::suite
