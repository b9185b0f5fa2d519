#include "suite/cli/commands.h"

#include <unistd.h>

#include "suite/cluster/group.h"
#include "suite/config/cloud.h"
#include "suite/config/unmet_order.h"

namespace assay::suite {

void SettingFlags::add_to(CLI::App& command) {
    command.add_option("--config", config, "A TOML file of these settings; flags override it")
        ->type_name("FILE");
    for (const SettingInfo& setting : setting_table()) {
        if (setting.used_by != UsedBy::run) continue;
        const std::string_view usual = setting.default_value;
        const std::string help =
            usual.empty() ? setting.help : fmt::format("{} (default: {})", setting.help, usual);
        CLI::Option* option = command.add_option(std::string("--") + setting.name, values[setting.name], help);
        option->type_name(setting.placeholder)->expected(1)->allow_extra_args(false);
        option->multi_option_policy(setting.repeats ? CLI::MultiOptionPolicy::TakeAll
                                                    : CLI::MultiOptionPolicy::TakeLast);
    }
}

Settings SettingFlags::resolve() const {
    std::vector<Assignment> assignments;
    if (!config.empty()) assignments = assignments_in(parse_document(read_file(config, written_limit), config));
    if (!config.empty() && assignments.empty())
        throw InputError("{}: holds no setting. Add some, or leave --config out.", config);
    std::vector<Assignment> flags;
    for (const auto& [name, given] : values) {
        for (const std::string& value : given) flags.push_back({name, value, "--" + name});
    }
    override_with(assignments, flags);
    if (std::ranges::count(assignments, "metadata", &Assignment::name) > 0)
        add_user_data(assignments, read_machine().node.platform.provider);
    Settings settings;
    for (const Assignment& assignment : assignments) apply_setting(settings, assignment);
    if (const auto why = why_order_is_unmet(settings)) warn("This run cannot be accepted, because " + *why);
    return settings;
}

void add_source_flags(CLI::App& command, Source& source) {
    auto* root =
        command.add_option("--root", source.root, "Read a captured sys/ and proc/ tree")->type_name("DIR");
    command.add_option("--topology", source.topology, "Read an hwloc XML file")
        ->type_name("FILE.xml")
        ->excludes(root);
}

void print(std::string_view text) {
    const std::error_code error = write_all(STDOUT_FILENO, text);
    // It is not an error if the reader, such as head, closes the pipe early.
    if (error && error != std::errc::broken_pipe) {
        throw InputError("Cannot write to standard output: {}. Send it somewhere else.", error.message());
    }
}

void print_json(const Json& json) { print(json_text(json, 2) + "\n"); }

void warn(std::string_view message) {
    const std::string line = "assay: " + printable(message);
    write_to_stderr(isatty(STDERR_FILENO) == 1 ? wrap(line, 2) : line + "\n");
}

void warn_of_small_neighbour_table(const Settings& settings, const PlannedRun& planned) {
    const auto entries =
        settings.group.hosts.empty() ? std::nullopt : needed_neighbour_table_size(settings.group);
    if (!entries || planned.selection.tuning) return;
    warn(fmt::format(
        "If all these hosts are on one subnet, they overflow the neighbour table. Add --tune, or run "
        "'sysctl net.ipv4.neigh.default.gc_thresh3={}' on each.",
        *entries));
}

}  // namespace assay::suite
