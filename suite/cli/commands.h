#pragma once

#include <CLI/CLI.hpp>

#include "report/base/json.h"
#include "suite/inventory/inventory.h"
#include "suite/run/planned_run.h"

namespace assay::suite {

// Each adds a subcommand, whose callback leaves its exit code in `status`.
void add_run(CLI::App& app, int& status);
void add_list(CLI::App& app, int& status);
void add_plan(CLI::App& app, int& status);
void add_inventory(CLI::App& app, int& status);
void add_topology(CLI::App& app, int& status);
void add_tune(CLI::App& app, int& status);
void add_keygen(CLI::App& app, int& status);
void add_sign(CLI::App& app, int& status);
void add_verify(CLI::App& app, int& status);
void add_show(CLI::App& app, int& status);
void add_judge(CLI::App& app, int& status);
void add_explain(CLI::App& app, int& status);
void add_expect(CLI::App& app, int& status);
void add_export(CLI::App& app, int& status);
void add_serve(CLI::App& app, int& status);
void add_bmc(CLI::App& app, int& status);
void add_fleet(CLI::App& app, int& status);
void add_waive(CLI::App& app, int& status);
void add_compare(CLI::App& app, int& status);
void add_decide(CLI::App& app, int& status);
void add_import(CLI::App& app, int& status);
void add_cost(CLI::App& app, int& status);
void add_manual(CLI::App& app, int& status);
void add_rank(CLI::App& app, int& status);

// Adds a subcommand with --json. Its options live in a new `Options`, which has a `json` member.
template <class Options>
std::pair<CLI::App*, Options*> add_command(CLI::App& app, const char* name, const char* help, int& status,
                                           ExitCode (*action)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App* command = app.add_subcommand(name, help);
    command->add_flag("--json", options->json, "Print the result as JSON");
    command->callback([options, action, &status] { status = action(*options); });
    return {command, options.get()};
}

// The flags of `run` and `plan`: one for each setting, and --config.
struct SettingFlags {
    std::string config;
    std::map<std::string, std::vector<std::string>> values;

    void add_to(CLI::App& command);
    Settings resolve() const;
};

void add_source_flags(CLI::App& command, Source& source);

void print(std::string_view text);
void print_json(const Json& json);
// On standard error, and safe for a terminal. It wraps only on a terminal, so a log has one line per message.
void warn(std::string_view message);
// Silent with --tune, because the run then enlarges the table on the hosts itself.
void warn_of_small_neighbour_table(const Settings& settings, const PlannedRun& planned);

}  // namespace assay::suite
