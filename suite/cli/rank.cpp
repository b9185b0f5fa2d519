#include "suite/cli/commands.h"
#include "suite/group/group.h"

namespace assay {

void add_rank(CLI::App& app, int& status) {
    const auto job = std::make_shared<std::string>();
    // An empty group hides it: only a group run's mpirun calls it.
    CLI::App* command = app.add_subcommand("rank")->group("");
    command->add_option("job", *job)->required();
    command->callback([job, &status] { status = serve_rank(*job); });
}

}  // namespace assay
