#include "suite/worker/probes/lu/matrix.h"

#include <cmath>

namespace assay::suite {

GridAxis::GridAxis(MPI_Comm ranks, int colour, int key) {
    MPI_Comm_split(ranks, colour, key, &comm);
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(comm, &place);
}

int Grid::columns_for(int ranks) {
    auto height = static_cast<int>(std::sqrt(ranks));
    while (ranks % height != 0) --height;
    return ranks / height;
}

// Rows are an odd number of cache lines long, as a power of two would put them all in the same cache sets.
LuMatrix::LuMatrix(const Grid& process_grid, int block_count)
    : grid(process_grid),
      blocks(block_count),
      rows(grid.rows.held_before(blocks)),
      columns(grid.columns.held_before(blocks) + (grid.columns.owns(blocks) ? 1 : 0)),
      lead(grid.columns.held_before(blocks) + 8),
      memory(std::int64_t{8} * lead * (rows + 1), Pages::huge, -1) {}

}  // namespace assay::suite
