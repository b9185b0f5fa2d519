#include "suite/worker/probes/lu/panel.h"

#include <cblas.h>

#include <cmath>

namespace assay::suite {
namespace {

// A process's best row for a pivot. It carries the whole row, so that one reduction both finds and delivers it.
struct Candidate {
    double magnitude = -1;
    double global_row = 0;
    std::array<double, lu_block> values{};
};

// NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature.
void keep_larger(void* in, void* in_out, int* /*count*/, MPI_Datatype* /*type*/) {
    const auto& theirs = *static_cast<const Candidate*>(in);
    auto& ours = *static_cast<Candidate*>(in_out);
    if (std::pair(theirs.magnitude, theirs.global_row) > std::pair(ours.magnitude, ours.global_row))
        ours = theirs;
}

}  // namespace

Panel::Panel(const LuMatrix& a)
    : a_(a), memory_(std::int64_t{8} * lu_block * (a.rows + lu_block + 9), Pages::huge, -1) {
    MPI_Type_contiguous(sizeof(Candidate), MPI_BYTE, &candidate_type_);
    MPI_Type_commit(&candidate_type_);
    MPI_Op_create(keep_larger, 1, &larger_pivot_);
}

Panel::~Panel() {
    MPI_Op_free(&larger_pivot_);
    MPI_Type_free(&candidate_type_);
}

void Panel::choose(int block) {
    block_ = block;
    first_row_ = a_.grid.rows.held_before(block + 1);
    lead_ = height() + 8;
}

void Panel::load() {
    const GridAxis& rows = a_.grid.rows;
    const int column = a_.grid.columns.held_before(block_);
    std::vector<double> diagonal(std::size_t{lu_block} * lu_block);
    if (rows.owns(block_))
        cblas_domatcopy(CblasColMajor, CblasTrans, lu_block, lu_block, 1, a_.at(first_row_ - lu_block, column),
                        a_.lead, diagonal.data(), lu_block);
    MPI_Bcast(diagonal.data(), lu_block * lu_block, MPI_DOUBLE, rows.owner(block_), rows.comm);
    cblas_domatcopy(CblasColMajor, CblasNoTrans, lu_block, lu_block, 1, diagonal.data(), lu_block, at(0, 0),
                    lead_);
    // A cache line of rows at a time.
    for (int row = 0; row < rows_below(); row += 8) {
        for (int j = 0; j < lu_block; ++j) {
            for (int i = row; i < row + 8; ++i) *at(lu_block + i, j) = *a_.at(first_row_ + i, column + j);
        }
    }
}

void Panel::factor() {
    load();
    factor_columns(0, lu_block);
    if (a_.grid.rows.owns(block_))
        cblas_domatcopy(CblasColMajor, CblasTrans, lu_block, lu_block, 1, at(0, 0), lead_,
                        a_.at(first_row_ - lu_block, a_.grid.columns.held_before(block_)), a_.lead);
}

// Splitting the columns recursively turns nearly all the work into GEMMs.
// NOLINTNEXTLINE(misc-no-recursion)
void Panel::factor_columns(int first, int end) {
    constexpr int narrowest = 4;
    if (end - first <= narrowest) {
        for (int j = first; j < end; ++j) {
            choose_pivot(j);
            const int below = height() - j - 1;
            cblas_dscal(below, 1 / *at(j, j), at(j + 1, j), 1);
            for (int k = j + 1; k < end; ++k) cblas_daxpy(below, -*at(j, k), at(j + 1, j), 1, at(j + 1, k), 1);
        }
        return;
    }
    const int middle = (first + end) / 2;
    factor_columns(first, middle);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, middle - first, end - middle, 1,
                at(first, first), lead_, at(first, middle), lead_);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, height() - middle, end - middle, middle - first, -1,
                at(middle, first), lead_, at(first, middle), lead_, 1, at(middle, middle), lead_);
    factor_columns(middle, end);
}

// Only the owner of the diagonal block proposes its rows as pivots. On different CPUs, the other processes'
// copies may differ in the last bit.
void Panel::choose_pivot(int column) {
    const GridAxis& rows = a_.grid.rows;
    const int top = block_ * lu_block;
    const int from = rows.owns(block_) ? column : lu_block;
    Candidate best;
    int own = from;
    if (from < height()) {
        own += static_cast<int>(cblas_idamax(height() - from, at(from, column), 1));
        best.magnitude = std::isnan(*at(own, column)) ? HUGE_VAL : std::abs(*at(own, column));
        best.global_row = own < lu_block ? top + own : rows.global(first_row_ + own - lu_block);
        cblas_dcopy(lu_block, at(own, 0), lead_, best.values.data(), 1);
    }
    if (rows.size > 1) MPI_Allreduce(MPI_IN_PLACE, &best, 1, candidate_type_, larger_pivot_, rows.comm);
    const auto row = static_cast<int>(best.global_row);
    memory_.as<double>()[column] = row;
    const bool is_in_diagonal_block = row < top + lu_block;
    if (is_in_diagonal_block || rows.owns(row / lu_block))
        cblas_dcopy(lu_block, at(column, 0), lead_, at(is_in_diagonal_block ? row - top : own, 0), lead_);
    cblas_dcopy(lu_block, best.values.data(), 1, at(column, 0), lead_);
}

void Panel::start_broadcast() {
    const GridAxis& columns = a_.grid.columns;
    MPI_Ibcast(memory_.as<double>().data(), lu_block * (lead_ + 1), MPI_DOUBLE, columns.owner(block_),
               columns.comm, &broadcast_);
}

bool Panel::has_arrived() {
    int over = 0;
    MPI_Test(&broadcast_, &over, MPI_STATUS_IGNORE);
    return over != 0;
}

// NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): start_broadcast makes the request.
void Panel::wait() { MPI_Wait(&broadcast_, MPI_STATUS_IGNORE); }

}  // namespace assay::suite
