#include "report/render/render.h"
#include "report/render/table.h"
#include "suite/cli/commands.h"
#include "tuning/journal/tuner.h"
#include "tuning/knobs/control.h"
#include "tuning/profiles/profile.h"

namespace assay::suite {
namespace {

struct TuneOptions {
    bool json = false;
    std::string profile = "throughput";
    fs::path top = "/";

    Root root() const {
        if (Root(top).exists("sys")) return Root(top);
        throw InputError("{}: holds no sys/ folder. Give --root the top of a captured tree.", top.string());
    }
};

ExitCode tune_show(const TuneOptions& options) {
    const Root root = options.root();
    Json knobs = Json::array();
    Table table{"", {"Knob", "Value", "Targets"}, {}};
    for (const Knob& knob : all_knobs()) {
        if (knob.accepts == nullptr) continue;
        std::map<std::string, std::vector<std::string>> by_value;
        for (const Target& target : knob.targets(root, "")) {
            const MaybeText value = read_control(root, target.file);
            knobs.push_back({{"knob", knob.name},
                             {"target", target.name},
                             {"value", encode(value)},
                             {"file", shown_key(target.file)}});
            by_value[value.value_or("unreadable")].push_back(target.name);
        }
        if (by_value.empty()) table.rows.push_back({knob.name, "unsupported"});
        for (const auto& [value, targets] : by_value)
            table.rows.push_back({knob.name, value, shorten(join(targets, " "), 40)});
    }
    const bool pending = Journal::has_entries(root);
    if (options.json) {
        print_json({{"knobs", knobs}, {"changes_in_force", pending}});
    } else {
        print(as_text(table, terminal_columns) +
              (pending ? "Changes are in force; 'assay tune restore' undoes them.\n" : ""));
    }
    return exit_done;
}

ExitCode tune_apply(const TuneOptions& options) {
    const Profile profile = load_profile(options.profile);
    if (!profile.trials.empty()) {
        throw InputError(
            "Profile {0} chooses its settings by measuring. Use 'assay run --tune {0}', then apply the "
            "tuned.conf in its report.",
            profile.name);
    }
    const std::vector<Change> changes = Tuner(options.root()).apply(profile.settings);
    options.json ? print_json({{"tuning", encode(changes)}}) : print(render_changes(changes));
    return std::ranges::any_of(changes, &Change::was_refused) ? exit_incomplete : exit_done;
}

ExitCode tune_restore(const TuneOptions& options) {
    const Root root = options.root();
    std::vector<Restored> results;
    if (Journal::has_entries(root)) {
        Tuner tuner(root);
        if (!tuner.refusal().empty()) throw InputError("Assay {}. Run as root.", tuner.refusal());
        results = tuner.restore();
    }
    const auto restored = static_cast<std::size_t>(std::ranges::count_if(results, &Restored::ok));
    options.json ? print_json({{"restored", encode(results)}})
                 : print(fmt::format("Restored {}.\n", counted(restored, "setting")));
    for (const Restored& result : results) {
        if (result.ok()) continue;
        warn(fmt::format("{}: is '{}', and could not be restored to '{}'. Try again, or reboot.", result.file,
                         result.after.value_or(""), result.wanted));
    }
    return restored == results.size() ? exit_done : exit_incomplete;
}

}  // namespace

void add_tune(CLI::App& app, int& status) {
    CLI::App& tune =
        *app.add_subcommand("tune", "Show, change or restore this machine's settings")->require_subcommand(1);
    const auto apply =
        add_command(tune, "apply", "Apply a profile, until 'restore' or a reboot", status, tune_apply);
    apply.first->add_option("profile,--profile", apply.second->profile,
                            "throughput (the default), latency, or a file");
    for (const auto& [command, options] :
         {add_command(tune, "show", "Show each knob's value", status, tune_show), apply,
          add_command(tune, "restore", "Undo every change that Assay made", status, tune_restore)}) {
        command->add_option("--root", options->top, "Work on a captured tree, not on this machine")
            ->type_name("DIR");
    }
}

}  // namespace assay::suite
