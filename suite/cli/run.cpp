#include "suite/run/run.h"

#include <fmt/chrono.h>

#include <set>

#include "report/render/render.h"
#include "report/verdict/node/rules.h"
#include "report/verdict/node/verdict.h"
#include "suite/cli/commands.h"
#include "suite/cluster/group.h"
#include "suite/cluster/host_copies.h"
#include "suite/config/hosts.h"
#include "suite/config/prices.h"
#include "suite/run/events.h"
#include "suite/run/interim.h"

namespace assay::suite {
namespace {

struct RunOptions {
    bool json = false;
    SettingFlags flags;
    int repeat = 1;
    std::string events;
};

fs::path default_folder(const Node& node) {
    return fmt::format("assay-{}-{:%Y%m%d-%H%M%S}", file_safe(node.name), fmt::gmtime(std::time(nullptr)));
}

// If the folder filled up or was created by someone else during the run, the report is saved elsewhere.
fs::path save(const Files& files, const fs::path& folder, const Key& key) {
    try {
        write_signed_folder(folder, files, key);
        return folder;
    } catch (const std::runtime_error& error) {
        warn(error.what());
    }
    TempFolder fallback;
    fs::path saved = fallback.path() / "report";
    write_signed_folder(saved, files, key);
    fallback.keep();
    warn(fmt::format("The report is in {} instead. Move it before the next reboot.", saved.string()));
    return saved;
}

ExitCode run_once(const Settings& settings, const PlannedRun& planned, Interrupts& interrupts, const Key& key,
                  const fs::path& folder, bool json, const EventWriter& events) {
    Files files;
    InterimFolder interim(folder, key);
    const auto publish = [&](Files so_far) {
        if (interim.publish(std::move(so_far))) events.write(InterimEvent{});
    };
    const RunListener listener{.interim = [&](const Report& so_far) { publish(report_files(so_far)); },
                               .progress = {[&](const StageEvent& stage) { events.write(stage); }}};
    const Report report = settings.group.hosts.empty() ? run_node(settings, planned, interrupts, listener)
                                                       : run_group(settings, planned, interrupts, key, files,
                                                                   publish, listener.progress);
    files.merge(report_files(report));
    const fs::path saved = interim.finish(files) ? folder : save(files, folder, key);

    const std::string where =
        fmt::format("Report   {}\nSigner   {}{}\n", printable(saved.string()), key.fingerprint(),
                    settings.key.empty() ? " (made for this run)" : "");
    if (json) {
        print(files.at(report_file));
        std::cerr << where;
    } else {
        print(render_summary(report) + where);
    }
    return saved == folder ? exit_code(report.verdict.result) : exit_bad_input;
}

ExitCode run_all(const RunOptions& options, const EventWriter& events) {
    Settings settings = options.flags.resolve();
    add_slurm_hosts(settings.group.hosts);
    const bool group = !settings.group.hosts.empty();
    if (!group && (!settings.campaign.empty() || settings.between_only))
        throw InputError("--campaign and --stages are for a group. Name its hosts with --hosts.");
    if (!group && settings.soak.value_or(false) && !joins_soak(settings, plan_of(settings), Stage::alone))
        throw InputError("--soak is for the burn-in of a group. Name its hosts with --hosts.");
    const Key key = settings.key.empty() ? Key::generate() : Key::load_private(settings.key);
    PlannedRun planned = group ? plan_group_run(settings) : plan_run(settings);
    for (const std::string& note : apply_price_sheet(settings, planned.machine)) warn(note);
    warn_of_small_neighbour_table(settings, planned);
    const fs::path folder =
        settings.out.empty() ? default_folder(planned.machine.node) : fs::path(settings.out);
    check_destination(folder);
    const HostCopies copies(settings, warn);
    if (!copies.path().empty()) {
        settings.group.copy = copies.path();
        planned = plan_group_run(settings);
    }
    if (const MaybeText mpi = describe_mpi(planned)) warn("Using " + *mpi + ".");

    Interrupts interrupts;
    if (options.repeat == 1) return run_once(settings, planned, interrupts, key, folder, options.json, events);
    fs::create_directories(folder);
    std::set<ExitCode> statuses;
    for (int number = 1; number <= options.repeat && (number == 1 || !interrupts.requested()); ++number) {
        if (options.json) print(number == 1 ? "[\n" : ",\n");
        const std::string name = fmt::format("run-{:0{}}", number, std::to_string(options.repeat).size());
        statuses.insert(run_once(settings, planned, interrupts, key, folder / name, options.json, events));
    }
    if (options.json) print("]\n");
    if (interrupts.requested()) statuses.insert(exit_incomplete);
    // A reject takes priority, then a report that had to be saved elsewhere.
    return *std::ranges::min_element(statuses, {},
                                     [](ExitCode status) { return status == exit_done ? exit_fault : status; });
}

ExitCode run(const RunOptions& options) {
    const EventWriter events(options.events);
    try {
        return run_all(options, events);
    } catch (const std::exception& error) {
        events.write(FailedEvent{error.what()});
        throw;
    }
}

}  // namespace

void add_run(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "run", "Measure this machine and write a signed report", status, run);
    options->flags.add_to(*command);
    command->add_option("--events", options->events)->group("");  // For the image's service.
    command
        ->add_option("--repeat", options->repeat,
                     "Make this many runs, each with a report folder of its own inside --out")
        ->type_name("N")
        ->check(CLI::Range(1, 10000));
}

}  // namespace assay::suite
