#include "suite/worker/probes/lu/solver.h"

#include <cblas.h>

#include <numeric>
#include <ranges>

namespace assay::suite {
namespace {

// The net effect of a panel's row interchanges, in global row numbers.
struct Permutation {
    explicit Permutation(const Panel& panel) : top(panel.block() * lu_block) {
        std::iota(rising.begin(), rising.end(), top);
        for (int i = 0; i < lu_block; ++i) {
            const int row = panel.pivot(i);
            std::swap(rising.at(i), row < top + lu_block ? rising.at(row - top)
                                                         : sinking.try_emplace(row, row).first->second);
        }
    }

    int top;
    std::array<int, lu_block> rising{};  // Where each row of the diagonal block comes from.
    std::map<int, int> sinking;          // For rows below it: the row of that block which takes their place.
};

// How many of a set of rows each process has, and where its rows start when they are sorted by process.
struct RowCounts {
    template <class Rows>
    RowCounts(const GridAxis& axis, const Rows& rows, int width) : counts(axis.size), starts(axis.size) {
        for (const int row : rows) counts[axis.owner(row / lu_block)] += width;
        std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    }

    std::vector<int> counts, starts;
};

}  // namespace

LuSolver::LuSolver(const LuMatrix& a)
    : a_(a),
      panels_{Panel(a), Panel(a)},
      u_(std::int64_t{8} * lu_block * a.lead, Pages::huge, -1),
      in_transit_(a.grid.rows.size == 1 ? 8 : std::int64_t{8} * lu_block * a.lead, Pages::huge, -1) {}

std::vector<double> LuSolver::solve() {
    const GridAxis& columns = a_.grid.columns;
    panels_[0].choose(0);
    if (columns.owns(0)) panels_[0].factor();
    panels_[0].start_broadcast();
    for (int block = 0; block < a_.blocks; ++block) {
        Panel& panel = panels_.at(block % 2);
        Panel& next = panels_.at(1 - block % 2);
        // Its owner need not wait for the others to have it.
        if (!columns.owns(block)) panel.wait();
        int first_column = columns.held_before(block + 1);
        if (block + 1 < a_.blocks) {
            next.wait();
            next.choose(block + 1);
            if (columns.owns(block + 1)) {
                update(panel, first_column, lu_block, nullptr);
                next.factor();
                first_column += lu_block;
            }
            next.start_broadcast();
        }
        update(panel, first_column, a_.columns - first_column, &next);
    }
    for (Panel& panel : panels_) panel.wait();
    return substitute_back();
}

// Leaves the rows that move into the diagonal block in `u_`, on every process of the column.
void LuSolver::interchange_rows(const Panel& panel, int first_column, int width) {
    const GridAxis& rows = a_.grid.rows;
    const Permutation moves(panel);
    const auto in_matrix = [&](int row) { return a_.at(rows.local(row), first_column); };
    const auto in_u = [&](int i) { return u_.as<double>().data() + std::int64_t{i} * a_.lead; };
    if (rows.size == 1) {
        for (int i = 0; i < lu_block; ++i) std::copy_n(in_matrix(moves.rising.at(i)), width, in_u(i));
        for (const auto& [to, from] : moves.sinking) std::copy_n(in_matrix(from), width, in_matrix(to));
        return;
    }
    double* transit = in_transit_.as<double>().data();
    const auto owner_of = [&](int row) { return rows.owner(row / lu_block); };
    RowCounts rising(rows, moves.rising, width);
    for (double* next = transit + rising.starts[rows.place]; const int row : moves.rising) {
        if (owner_of(row) == rows.place) next = std::copy_n(in_matrix(row), width, next);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, transit, rising.counts.data(), rising.starts.data(), MPI_DOUBLE,
                   rows.comm);
    for (int i = 0; i < lu_block; ++i) {
        int& start = rising.starts[owner_of(moves.rising.at(i))];
        std::copy_n(transit + start, width, in_u(i));
        start += width;
    }

    const RowCounts sinking(rows, std::views::keys(moves.sinking), width);
    const bool sends = rows.owns(panel.block());
    for (std::vector<int> next = sinking.starts; const auto& [to, from] : moves.sinking) {
        if (sends) std::copy_n(in_matrix(from), width, transit + next[owner_of(to)]);
        next[owner_of(to)] += width;
    }
    const double* arrived = transit + sinking.starts[rows.place];
    MPI_Scatterv(transit, sinking.counts.data(), sinking.starts.data(), MPI_DOUBLE,
                 sends ? MPI_IN_PLACE : transit + sinking.starts[rows.place], sinking.counts[rows.place],
                 MPI_DOUBLE, rows.owner(panel.block()), rows.comm);
    for (const auto& [to, from] : moves.sinking) {
        if (owner_of(to) != rows.place) continue;
        std::copy_n(arrived, width, in_matrix(to));
        arrived += width;
    }
}

// To BLAS, which works by columns, the matrix and U are their own transposes.
void LuSolver::update(const Panel& panel, int first_column, int width, Panel* travelling) {
    constexpr int rows_between_polls = 4 * lu_block;
    if (width == 0) return;
    interchange_rows(panel, first_column, width);
    double* u = u_.as<double>().data();
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasUnit, width, lu_block, 1,
                panel.diagonal(), panel.lead(), u, a_.lead);
    for (int i = 0; a_.grid.rows.owns(panel.block()) && i < lu_block; ++i)
        std::copy_n(u + std::int64_t{i} * a_.lead, width,
                    a_.at(panel.first_row() - lu_block + i, first_column));
    for (int row = 0; row < panel.rows_below();) {
        // MPI makes progress on a broadcast only during MPI calls.
        const bool must_poll = travelling != nullptr && !travelling->has_arrived();
        const int count = std::min(must_poll ? rows_between_polls : a_.rows, panel.rows_below() - row);
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, width, count, lu_block, -1, u, a_.lead,
                    panel.below() + row, panel.lead(), 1, a_.at(panel.first_row() + row, first_column),
                    a_.lead);
        row += count;
    }
}

// Each process accumulates what its own columns subtract from b. A block's partial sums are reduced onto the
// owner of its diagonal block.
std::vector<double> LuSolver::substitute_back() const {
    const GridAxis& rows = a_.grid.rows;
    const GridAxis& columns = a_.grid.columns;
    std::vector<double> rest(a_.rows);
    for (int i = 0; columns.owns(a_.blocks) && i < a_.rows; ++i) rest[i] = *a_.at(i, a_.columns - 1);
    std::vector<double> x(a_.order());
    std::array<double, lu_block> part{};
    for (int block = a_.blocks - 1; block >= 0; --block) {
        const int row = rows.held_before(block);
        const int column = columns.held_before(block);
        if (rows.owns(block))
            MPI_Reduce(&rest[row], part.data(), lu_block, MPI_DOUBLE, MPI_SUM, columns.owner(block),
                       columns.comm);
        if (!columns.owns(block)) continue;
        if (rows.owns(block)) {
            cblas_dtrsv(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNonUnit, lu_block, a_.at(row, column),
                        a_.lead, part.data(), 1);
            std::ranges::copy(part, x.begin() + std::int64_t{block} * lu_block);
        }
        MPI_Bcast(part.data(), lu_block, MPI_DOUBLE, rows.owner(block), rows.comm);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, row, lu_block, -1, a_.at(0, column), a_.lead, part.data(), 1,
                    1, rest.data(), 1);
    }
    for (const GridAxis* axis : {&rows, &columns})
        MPI_Allreduce(MPI_IN_PLACE, x.data(), a_.order(), MPI_DOUBLE, MPI_SUM, axis->comm);
    return x;
}

}  // namespace assay::suite
