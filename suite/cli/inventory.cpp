#include "report/render/render.h"
#include "suite/cli/commands.h"
#include "suite/inventory/gpu_choice.h"
#include "suite/inventory/gpus.h"

namespace assay::suite {
namespace {

struct InventoryOptions {
    bool json = false;
    Source source;
};

ExitCode inventory(const InventoryOptions& options) {
    Machine machine = read_machine(options.source);
    if (options.source.is_live()) {
        describe_gpus(machine.inventory);
        choose_gpus({}, machine.inventory.gpus);
    }
    options.json ? print_json(encode(machine)) : print(render_machine(machine));
    return exit_done;
}

}  // namespace

void add_inventory(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "inventory", "Describe this machine, or a captured one", status, inventory);
    add_source_flags(*command, options->source);
}

}  // namespace assay::suite
