#include "report/catalog/probes.h"
#include "report/render/table.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct ListOptions {
    bool json = false;
};

Json json_of(const Probe& probe) {
    return {{"name", probe.name},
            {"worker", probe.worker},
            {"method", probe.method},
            {"metrics", probe.metric_names()},
            {"summary", probe.summary}};
}

ExitCode list(const ListOptions& options) {
    Json entries = Json::array();
    for (const Probe& probe : catalog()) entries.push_back(json_of(probe));
    Table table{"", {"Probe", "Measures", "Metrics"}, {}};
    for (const Probe& probe : catalog())
        table.rows.push_back({probe.name, probe.summary, join(probe.metric_names(), ", ")});
    options.json ? print_json({{"probes", entries}}) : print(as_text(table, terminal_columns));
    return exit_done;
}

}  // namespace

void add_list(CLI::App& app, int& status) { add_command(app, "list", "List the probes", status, list); }

}  // namespace assay::suite
