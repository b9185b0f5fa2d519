#pragma once

#include "suite/worker/probes/lu/panel.h"

namespace assay::suite {

// A right-looking LU with partial pivoting on a block-cyclic grid, and a look-ahead of one panel: the processes
// that hold the next panel update and factor it first, so that it travels while all update the rest.
class LuSolver {
public:
    explicit LuSolver(const LuMatrix& a);

    // Collective. Overwrites the matrix, and returns all of x on every rank.
    std::vector<double> solve();

private:
    void update(const Panel& panel, int first_column, int width, Panel* travelling);
    void interchange_rows(const Panel& panel, int first_column, int width);
    std::vector<double> substitute_back() const;

    const LuMatrix& a_;
    std::array<Panel, 2> panels_;
    Buffer u_;  // The block row of U, over the columns that are being updated.
    Buffer in_transit_;
};

}  // namespace assay::suite
