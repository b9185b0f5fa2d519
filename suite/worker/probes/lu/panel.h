#pragma once

#include "suite/worker/probes/lu/matrix.h"

namespace assay::suite {

// One block column, from the diagonal down, in one piece of memory so that one message carries it. It is stored
// by columns. Each process of the grid's column has the diagonal block, and below that its own rows.
class Panel {
public:
    explicit Panel(const LuMatrix& a);
    Panel(const Panel&) = delete;
    Panel& operator=(const Panel&) = delete;
    ~Panel();

    void choose(int block);
    // Collective over the processes that hold the block column. Factors it with partial pivoting, and stores
    // the diagonal block back in the matrix.
    void factor();
    // From its owner to the other processes of each row.
    void start_broadcast();
    // Lets MPI make progress on the broadcast, and returns whether it is complete.
    bool has_arrived();
    void wait();

    int block() const { return block_; }
    int first_row() const { return first_row_; }  // The matrix's first local row below the diagonal block.
    int rows_below() const { return a_.rows - first_row_; }
    int lead() const { return lead_; }
    const double* diagonal() const { return at(0, 0); }
    const double* below() const { return at(lu_block, 0); }
    // The global row that was interchanged with that row of the diagonal block.
    int pivot(int row) const { return static_cast<int>(memory_.as<double>()[row]); }

private:
    double* at(int row, int column) const {
        return memory_.as<double>().data() + lu_block + std::int64_t{column} * lead_ + row;
    }
    int height() const { return lu_block + rows_below(); }
    void load();
    void factor_columns(int first, int end);
    void choose_pivot(int column);

    const LuMatrix& a_;
    Buffer memory_;
    int block_ = 0;
    int first_row_ = 0;
    int lead_ = 0;
    MPI_Request broadcast_ = MPI_REQUEST_NULL;
    MPI_Datatype candidate_type_ = MPI_DATATYPE_NULL;
    MPI_Op larger_pivot_ = MPI_OP_NULL;
};

}  // namespace assay::suite
