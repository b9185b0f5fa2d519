#include "report/render/table.h"
#include "suite/catalog/catalog.h"
#include "suite/cli/commands.h"

namespace assay {
namespace {

struct ListOptions {
    bool json = false;
};

ExitCode list(const ListOptions& options) {
    Table table{"", {"Probe", "Measures", "Metrics"}, {}};
    for (const ProbeInfo& probe : catalog())
        table.rows.push_back({probe.name, probe.summary, join(probe.metrics, ", ")});
    options.json ? print_json({{"probes", encode(catalog())}}) : print(as_text(table));
    return exit_done;
}

}  // namespace

void add_list(CLI::App& app, int& status) { add_command(app, "list", "List the probes", status, list); }

}  // namespace assay
