#include "suite/worker/probes/nccl/hosts.h"
#include "suite/worker/probes/ranks/ranks.h"

namespace assay::suite {
namespace {

class MpiHosts final : public Hosts {
public:
    explicit MpiHosts(const Ranks& ranks) : ranks_(ranks) {}

    int count() const override { return ranks_.size(); }
    int index() const override { return ranks_.rank(); }
    double most(double value) const override {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, ranks_.comm());
        return value;
    }
    void share(std::span<char> bytes) const override {
        MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_CHAR, 0, ranks_.comm());
    }
    void together(const std::function<void()>& step) const override { ranks_.together(step); }
    std::vector<double> sample(const Budget& budget, const std::function<double()>& take) const override {
        return ranks_.sample(budget, take);
    }
    [[noreturn]] void leave(Bench& /*bench*/, const ProbeFailure& failure) const override {
        write_to_stderr(std::string(failure.what()) + "\n");
        std::_Exit(1);
    }

private:
    const Ranks& ranks_;
};

}  // namespace

void on_hosts(Bench& bench, const std::function<void(const Hosts&)>& body) {
    launch(bench, {}, [&](const Ranks& ranks) {
        // By default NCCL may pick docker0, or a network that the other hosts are not on.
        const std::string named = named_networks(bench.job()).front();
        const auto peer = resolve_host(ranks.host((ranks.rank() + 1) % ranks.size()));
        const auto interface = !named.empty() ? find_interface(named)
                               : peer         ? interface_towards(*peer)
                                              : std::nullopt;
        if (interface) setenv("NCCL_SOCKET_IFNAME", ("=" + interface->name).c_str(), 0);
        body(MpiHosts(ranks));
    });
}

}  // namespace assay::suite
