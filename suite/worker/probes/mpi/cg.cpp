// Conjugate gradients on a 7-point Poisson grid that is cut into slabs, with a halo exchange and two global
// sums in each iteration. The problem size is fixed (strong scaling). Sums are added plane by plane in a fixed
// order, so the result is bit-identical for any number of ranks and on any platform.
#include <bit>
#include <cmath>
#include <numeric>

#include "report/stats/estimate.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

constexpr int side = 32;
constexpr int planes = 2048;
constexpr int iterations = 20;
// A border of zeros lets the stencil run without boundary checks.
constexpr std::size_t row = side + 2;
constexpr std::size_t plane_size = row * row;

class Solver {
public:
    explicit Solver(const Ranks& ranks)
        : ranks_(ranks),
          first_(start_of(ranks.rank())),
          count_(start_of(ranks.rank() + 1) - first_),
          b_((count_ + 2) * plane_size),
          x_(b_),
          r_(b_),
          p_(b_),
          q_(b_),
          by_plane_(planes) {
        for (int rank = 0; rank < ranks.size(); ++rank) {
            starts_.push_back(start_of(rank));
            counts_.push_back(start_of(rank + 1) - start_of(rank));
        }
        each_point([&](std::size_t i) {
            b_[i] = static_cast<double>((i + first_ * plane_size) * 2654435761U % 1024) / 1024;
        });
    }

    void solve() {
        collective_seconds_ = 0;
        std::ranges::fill(x_, 0);
        p_ = r_ = b_;
        residual_ = dot(r_, r_);
        for (int iteration = 0; iteration < iterations; ++iteration) {
            apply(p_, q_);
            const double alpha = residual_ / dot(p_, q_);
            each_point([&](std::size_t i) {
                x_[i] += alpha * p_[i];
                r_[i] -= alpha * q_[i];
            });
            const double beta = std::exchange(residual_, dot(r_, r_));
            each_point([&, ratio = residual_ / beta](std::size_t i) { p_[i] = r_[i] + ratio * p_[i]; });
        }
    }

    // The residual that the iteration updated must match the true residual of the solution, and be smaller than
    // at the start.
    bool is_right() {
        apply(x_, q_);
        each_point([&](std::size_t i) { q_[i] = b_[i] - q_[i]; });
        const double found = dot(q_, q_);
        return std::abs(found - residual_) <= 1e-8 * found && found < dot(b_, b_);
    }

    std::uint64_t digest() const {
        std::uint64_t sum = 0;
        each_point([&](std::size_t i) {
            sum += std::bit_cast<std::uint64_t>(x_[i]) * (2 * (i + first_ * plane_size) + 1);
        });
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, ranks_.comm());
        return sum;
    }
    double collective_seconds() const { return collective_seconds_; }

private:
    int start_of(int rank) const { return static_cast<int>(std::int64_t{planes} * rank / ranks_.size()); }

    template <class Visit>
    void each_point(const Visit& visit) const {
        for (std::size_t z = 1; z <= static_cast<std::size_t>(count_); ++z) {
            for (std::size_t y = 1; y <= side; ++y) {
                for (std::size_t x = 1; x <= side; ++x) visit(z * plane_size + y * row + x);
            }
        }
    }

    void apply(std::vector<double>& v, std::vector<double>& result) const {
        const int below = ranks_.rank() > 0 ? ranks_.rank() - 1 : MPI_PROC_NULL;
        const int above = ranks_.rank() + 1 < ranks_.size() ? ranks_.rank() + 1 : MPI_PROC_NULL;
        const auto shift = [&](int from, int to_rank, int into, int from_rank) {
            MPI_Sendrecv(&v[from * plane_size], plane_size, MPI_DOUBLE, to_rank, 0, &v[into * plane_size],
                         plane_size, MPI_DOUBLE, from_rank, 0, ranks_.comm(), MPI_STATUS_IGNORE);
        };
        shift(count_, above, 0, below);
        shift(1, below, count_ + 1, above);
        each_point([&](std::size_t i) {
            result[i] = 6 * v[i] - v[i - 1] - v[i + 1] - v[i - row] - v[i + row] - v[i - plane_size] -
                        v[i + plane_size];
        });
    }

    double dot(const std::vector<double>& u, const std::vector<double>& v) {
        for (int z = 0; z < count_; ++z) {
            std::array<double, 4> sums{};
            for (std::size_t i = (z + 1) * plane_size; i < (z + 2) * plane_size; i += sums.size()) {
                for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += u[i + k] * v[i + k];
            }
            by_plane_[first_ + z] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        }
        const double start = now();
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, by_plane_.data(), counts_.data(), starts_.data(),
                       MPI_DOUBLE, ranks_.comm());
        collective_seconds_ += now() - start;
        return std::accumulate(by_plane_.begin(), by_plane_.end(), 0.0);
    }

    const Ranks& ranks_;
    int first_, count_;
    std::vector<double> b_, x_, r_, p_, q_, by_plane_;
    std::vector<int> starts_, counts_;
    double residual_ = 0;
    double collective_seconds_ = 0;
};

// The results on one host, against which the larger runs are checked. Only rank 0's copy is used.
struct Baseline {
    double seconds = 0;
    std::optional<std::uint64_t> digest;
};

void solve_on(const Ranks& ranks, int hosts, const Budget& budget, Baseline& baseline) {
    Solver solver(ranks);
    Measurement time{
        .metric = "time", .params = {{"hosts", hosts}}, .unit = Unit::seconds, .details = mpi_transport(ranks)};
    Measurement share{
        .metric = "collective-share", .params = time.params, .unit = Unit::ratio, .better = Better::lower};
    time.samples = ranks.sample(budget, [&] {
        const double seconds = ranks.timed([&] { solver.solve(); });
        share.samples.push_back(ranks.sum(solver.collective_seconds()) / ranks.size() / seconds);
        const std::uint64_t digest = solver.digest();
        if (!baseline.digest) baseline.digest = digest;
        const bool right = solver.is_right() && digest == baseline.digest;
        ranks.check(
            right ? std::nullopt
                  : std::optional(ProbeFailure(Cause::wrong_result,
                                               "the solver's result is wrong, or differs from its first run")));
        return seconds;
    });
    if (ranks.rank() != 0) return;
    if (hosts == 1) baseline.seconds = median(time.samples);
    time.details["digest"] = fmt::format("{:016x}", baseline.digest.value_or(0));
    Measurement efficiency{.metric = "efficiency", .params = time.params, .unit = Unit::ratio};
    for (const double seconds : time.samples) efficiency.samples.push_back(baseline.seconds / seconds / hosts);
    for (const Measurement& m : {time, efficiency, share}) ranks.emit(m);
}

void scale_up(const Ranks& world) {
    const int per_host = world.per_host();
    const int most = std::min(world.size(), planes) / per_host;
    std::vector<int> counts;
    for (int hosts = 1; hosts < most; hosts *= 2) counts.push_back(hosts);
    counts.push_back(most);

    Baseline baseline;
    for (auto left = static_cast<double>(counts.size()); const int hosts : counts) {
        const bool takes_part = world.rank() < hosts * per_host;
        MPI_Comm some = MPI_COMM_NULL;
        MPI_Comm_split(world.comm(), takes_part ? 0 : MPI_UNDEFINED, world.rank(), &some);
        std::optional<ProbeFailure> failure;
        try {
            if (takes_part) solve_on(Ranks(world.bench(), some), hosts, world.bench().budget(left), baseline);
        } catch (const ProbeFailure& error) {
            failure = error;
        }
        --left;
        world.rest();
        world.check(failure);
    }
}

}  // namespace

void probe_job_cg(Bench& bench) { launch(bench, {.most_ranks = 256}, scale_up); }

}  // namespace assay::suite
