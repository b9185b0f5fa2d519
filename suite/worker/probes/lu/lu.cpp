// A dense solve, counted as HPL counts it, 2n^3/3 + 3n^2/2, and checked by HPL's test:
// |Ax - b| / (eps n (|A| |x| + |b|)) < 16, in the infinity norm.
#include <cmath>
#include <limits>

#include "suite/worker/probes/lu/solver.h"
#include "suite/worker/probes/openblas/openblas.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

// Any rank can recompute any entry, so the original matrix need not be kept for the residual test. Column `n`
// is b.
double entry(std::uint64_t row, std::uint64_t column) {
    std::uint64_t bits = (row << 32U | column) * 0x9E3779B97F4A7C15ULL + 1;
    bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27U) * 0x94D049BB133111EBULL;
    return static_cast<double>(static_cast<std::int64_t>(bits ^ bits >> 31U)) * 0x1p-64;
}

class System {
public:
    System(const Ranks& ranks, const Grid& grid, int blocks)
        : ranks_(ranks), a_(grid, blocks), solver_(a_), n_(a_.order()) {
        for (int j = 0; j < a_.columns; ++j) columns_.push_back(grid.columns.global(j));
    }

    double operations() const { return (2.0 / 3 * n_ + 1.5) * n_ * n_; }

    double solve() {
        for (int i = 0; i < a_.rows; ++i) {
            const int row = a_.grid.rows.global(i);
            std::ranges::transform(columns_, a_.at(i, 0), [&](int column) { return entry(row, column); });
        }
        std::vector<double> x;
        const double seconds = ranks_.timed([&] { x = solver_.solve(); });
        residual_ = scaled_residual(x);
        ranks_.check(residual_ < 16
                         ? std::nullopt
                         : std::optional(ProbeFailure(
                               Cause::wrong_result,
                               fmt::format("the scaled residual is {:.3g}, not below 16", residual_))));
        return seconds;
    }
    double residual() const { return residual_; }

private:
    double scaled_residual(const std::vector<double>& x) const {
        std::vector<double> product(n_);
        std::vector<double> row_sums(n_);
        for (int i = 0; i < a_.rows; ++i) {
            const int row = a_.grid.rows.global(i);
            for (const int column : columns_) {
                if (column == n_) continue;
                const double value = entry(row, column);
                product[row] += value * x[column];
                row_sums[row] += std::abs(value);
            }
        }
        for (double* sums : {product.data(), row_sums.data()})
            MPI_Allreduce(MPI_IN_PLACE, sums, n_, MPI_DOUBLE, MPI_SUM, ranks_.comm());
        double error = 0;
        double x_norm = 0;
        double b_norm = 0;
        for (int i = 0; i < n_; ++i) {
            if (!std::isfinite(product[i])) return std::numeric_limits<double>::infinity();
            error = std::max(error, std::abs(product[i] - entry(i, n_)));
            x_norm = std::max(x_norm, std::abs(x[i]));
            b_norm = std::max(b_norm, std::abs(entry(i, n_)));
        }
        return error / (0x1p-53 * n_ * (std::ranges::max(row_sums) * x_norm + b_norm));
    }

    const Ranks& ranks_;
    LuMatrix a_;
    LuSolver solver_;
    int n_;
    std::vector<int> columns_;
    double residual_ = 0;
};

// The matrix order in blocks: the one that the plan requests, or else the largest that leaves time for seven
// solves. It must fit in the memory of the smallest host.
int choose_size(const Ranks& ranks, const Grid& grid) {
    const Bench& bench = ranks.bench();
    const auto asked = static_cast<double>(bench.job().lu_order);
    double room = asked > 0 ? 0.9 * static_cast<double>(bench.resources().memory_bytes) / ranks.per_host()
                            : std::min(static_cast<double>(bench.memory_budget()) / ranks.per_host() / 2, 8e9);
    MPI_Allreduce(MPI_IN_PLACE, &room, 1, MPI_DOUBLE, MPI_MIN, ranks.comm());
    const auto blocks_of = [](double order) { return std::max(1, static_cast<int>(order) / lu_block); };
    if (asked > 0) {
        // The rank that needs the most memory holds its part of the matrix, two panels and two block rows.
        const double rows = std::ceil(1.0 * blocks_of(asked) / grid.rows.size) * lu_block;
        const double columns = std::ceil(1.0 * blocks_of(asked) / grid.columns.size) * lu_block;
        if (8 * (rows * columns + 2 * lu_block * (rows + columns)) <= room) return blocks_of(asked);
        throw ProbeFailure(
            Cause::resources,
            fmt::format(
                "a matrix of order {} does not fit the smallest host's memory; lower lu-order or lu-memory",
                asked));
    }
    const double by_memory = std::sqrt(room * ranks.size() / 8);
    double size = std::min(by_memory, 2.0 * lu_block * grid.columns.size);
    // Small solves run slowly, so the estimate is refined once.
    for (const double solves : {80, 8}) {
        System trial(ranks, grid, blocks_of(size));
        const double rate = trial.operations() / trial.solve();
        size = ranks.agree(
            std::min(by_memory, std::max(size, std::cbrt(1.5 * rate * bench.seconds_left() / solves))));
    }
    return blocks_of(size);
}

void solve_systems(const Ranks& ranks) {
    Measurement m{.metric = "fp64", .unit = Unit::flops, .headline = true, .details = mpi_transport(ranks)};
    const Grid grid(ranks);
    const int blocks = choose_size(ranks, grid);
    System system(ranks, grid, blocks);
    Budget budget = ranks.bench().budget();
    if (ranks.bench().job().lu_order > 0) budget.least_samples = 1;
    m.samples = ranks.sample(budget, [&] { return system.operations() / system.solve(); });
    m.details.insert({{"order", blocks * lu_block},
                      {"block", lu_block},
                      {"grid", fmt::format("{}x{}", grid.rows.size, grid.columns.size)},
                      {"residual", system.residual()},
                      {"kernel", openblas_details().at("kernel")}});
    ranks.emit(m);
}

}  // namespace

void probe_job_lu(Bench& bench) {
    prepare_openblas(bench);
    launch(bench, {.most_ranks = 256}, solve_systems);
}

}  // namespace assay::suite
