#pragma once

#include "suite/worker/harness/buffer.h"
#include "suite/worker/probes/ranks/ranks.h"

namespace assay::suite {

inline constexpr int lu_block = 256;

// One dimension of the process grid. Blocks of rows or columns are assigned to its processes cyclically.
struct GridAxis {
    GridAxis(MPI_Comm ranks, int colour, int key);
    GridAxis(const GridAxis&) = delete;
    GridAxis& operator=(const GridAxis&) = delete;
    ~GridAxis() { MPI_Comm_free(&comm); }

    int owner(int block) const { return block % size; }
    bool owns(int block) const { return owner(block) == place; }
    // How many rows or columns this process holds of the blocks before `block`.
    int held_before(int block) const { return (block + size - 1 - place) / size * lu_block; }
    int global(int local) const { return (local / lu_block * size + place) * lu_block + local % lu_block; }
    int local(int global) const { return global / lu_block / size * lu_block + global % lu_block; }

    MPI_Comm comm = MPI_COMM_NULL;
    int size = 1;
    int place = 0;
};

// As square as the count of ranks allows, and never taller than wide.
struct Grid {
    explicit Grid(const Ranks& ranks) : Grid(ranks, columns_for(ranks.size())) {}

    GridAxis rows;     // Its communicator joins the processes of one column.
    GridAxis columns;  // Its communicator joins the processes of one row.

private:
    Grid(const Ranks& ranks, int width)
        : rows(ranks.comm(), ranks.rank() % width, ranks.rank()),
          columns(ranks.comm(), ranks.rank() / width, ranks.rank()) {}
    static int columns_for(int ranks);
};

// This process's part of [A | b]. It is stored by rows, so that a row interchange moves contiguous memory.
struct LuMatrix {
    LuMatrix(const Grid& process_grid, int block_count);

    int order() const { return blocks * lu_block; }
    double* at(int row, int column) const {
        return memory.as<double>().data() + std::int64_t{row} * lead + column;
    }

    const Grid& grid;
    int blocks;
    int rows;
    int columns;  // With b, on the processes that hold it.
    int lead;
    Buffer memory;
};

}  // namespace assay::suite
