#include "suite/worker/probes/ranks/traffic.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/resource.h>

#include "tuning/host/root.h"

namespace assay::suite {
namespace {

std::uint64_t word_at(std::size_t place, std::uint64_t seed) { return (seed + place) * 0x9E3779B97F4A7C15ULL; }

double tcp_bytes_received() {
    double bytes = 0;
    for (const std::string& name : Root().numbered("proc/self/fd", "")) {
        tcp_info info{};
        socklen_t size = sizeof info;
        if (getsockopt(parse_number<int>(name).value_or(-1), IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
            bytes += static_cast<double>(info.tcpi_bytes_received);
        }
    }
    return bytes;
}

}  // namespace

void fill_words(Words words, std::uint64_t seed) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = word_at(i, seed);
}

bool words_match(Words words, std::uint64_t seed) {
    std::uint64_t difference = 0;
    for (std::size_t i = 0; i < words.size(); ++i) difference |= words[i] ^ word_at(i, seed);
    return difference == 0;
}

std::optional<ProbeFailure> unless_intact(bool intact, const char* what) {
    if (intact) return std::nullopt;
    return ProbeFailure(Cause::wrong_result, fmt::format("{} arrived corrupted", what));
}

std::uint64_t fresh_seed(const Ranks& ranks) { return static_cast<std::uint64_t>(ranks.agree(now()) * 1e9); }

Measurement time_trips(const Ranks& pair, const Budget& budget, double share,
                       const std::function<void(int)>& trips, const std::function<void(std::uint64_t)>& prepare,
                       const std::function<bool(std::uint64_t)>& intact, Sides sides) {
    const int count = pair.calibrate(budget.window, trips, sides);
    std::uint64_t seed = fresh_seed(pair);
    Histogram histogram;
    Measurement m{.unit = Unit::seconds};
    m.samples = pair.sample(budget, [&] {
        prepare(seed += 1U << 24U);
        const double seconds = pair.timed([&] { trips(count); }, sides);
        for (int trip = 0; trip < count / 8 + 1; ++trip) {
            const double start = now();
            trips(1);
            histogram.add((now() - start) * share);
        }
        if (sides == Sides::one) pair.rest();
        pair.check(unless_intact(intact(seed), "a message"));
        return seconds / count * share;
    });
    m.histogram = histogram.percentiles();
    return m;
}

std::vector<double> time_stream(const Ranks& pair, const Budget& budget, Words out, Words in,
                                double work_per_round, const std::function<void(int)>& rounds, Sides sides) {
    const int count = pair.calibrate(budget.window, rounds, sides);
    std::uint64_t seed = fresh_seed(pair);
    return pair.sample(budget, [&] {
        fill_words(out, seed += 1U << 24U);
        const double seconds = pair.timed([&] { rounds(count); }, sides);
        pair.check(unless_intact(words_match(in, seed), "a message"));
        return count * work_per_round / seconds;
    });
}

Scalars mpi_transport(const Ranks& ranks) {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    Scalars details{{"library", split(version.data(), ",").at(0)}, {"transport", "shared-memory"}};
    if (ranks.host(0) == ranks.host(ranks.size() - 1)) return details;

    constexpr int bytes = 64 * kib;
    const int apart = ranks.per_host();
    std::vector<char> message(bytes);
    const double before = tcp_bytes_received();
    MPI_Barrier(ranks.comm());  // Nobody sends before all have counted.
    MPI_Sendrecv_replace(message.data(), bytes, MPI_CHAR, (ranks.rank() + apart) % ranks.size(), 3,
                         (ranks.rank() + ranks.size() - apart) % ranks.size(), 3, ranks.comm(),
                         MPI_STATUS_IGNORE);
    const bool over_tcp = ranks.sum(tcp_bytes_received() - before >= bytes ? 1 : 0) > 0;
    const bool has_port = ranks.bench().job().rdma.joins({ranks.host(ranks.rank())});
    const bool has_fabric = ranks.sum(has_port ? 1 : 0) == ranks.size();
    rlimit locked{};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    details["hosts"] = ranks.size() / apart;
    details["transport"] = over_tcp ? "tcp" : has_fabric ? "rdma" : "not-tcp";
    details["fabric"] = has_fabric ? "rdma" : "none";
    details["memlock"] =
        locked.rlim_cur == RLIM_INFINITY ? "none" : scaled_bytes(static_cast<std::int64_t>(locked.rlim_cur));
    return details;
}

}  // namespace assay::suite
