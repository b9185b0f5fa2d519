#include "suite/cli/commands.h"
#include "suite/cluster/group.h"

namespace assay::suite {

void add_rank(CLI::App& app, int& status) {
    // An empty group hides it: only a group run's mpirun calls it.
    app.add_subcommand("rank")->group("")->callback([&status] { status = serve_rank(); });
}

}  // namespace assay::suite
