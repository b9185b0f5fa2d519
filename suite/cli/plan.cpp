#include <cmath>

#include "report/render/sections.h"
#include "report/render/table.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/rules.h"
#include "suite/cli/commands.h"
#include "suite/cluster/group.h"
#include "suite/config/hosts.h"
#include "suite/config/prices.h"
#include "suite/plan/job_recipe.h"
#include "suite/run/named_job.h"
#include "suite/run/supervisor/mpirun.h"
#include "suite/run/supervisor/needs.h"

namespace assay::suite {
namespace {

struct PlanOptions {
    bool json = false;
    SettingFlags flags;
    Source source;
};

struct PlannedJob {
    std::size_t step;  // Jobs of one step run at the same time.
    std::string probe;
    std::string subject;
    double seconds = 0;
    std::vector<int> cpus;
    std::vector<DiskTarget> disks;
    std::vector<Mark> marks;
    MaybeText skipped, remedy;
    MaybeText job;  // Which of the plan's named jobs it is.
    ASSAY_FIELDS(step, probe, subject, seconds, cpus, disks, marks, skipped, remedy, job)
};

void describe_named_job(const Step& step, PlannedJob& row) {
    row.job = job_title(step);
    const std::vector<std::string> missing = missing_for_job(step);
    if (missing.empty()) return;
    row.skipped = "it lacks " + join(missing, ", ");
    row.remedy =
        step.recipe->install.empty() ? fmt::format("Install {}.", join(missing, ", ")) : step.recipe->install;
    if (missing.back() == "mpirun") *row.remedy += " mpirun is Open MPI's: apt install openmpi-bin.";
}

std::vector<PlannedJob> planned_jobs(const std::vector<Step>& steps) {
    std::vector<PlannedJob> jobs;
    std::map<std::string, std::optional<MissingSoftware>> lacks;
    for (std::size_t number = 1; const Step& step : steps) {
        for (const Job& job : step.jobs) {
            PlannedJob& row = jobs.emplace_back(
                PlannedJob{number, job.probe, job.subject, step.predicted_seconds(), {}, job.disks, job.marks});
            for (const Cpu& cpu : job.resources.cpus) row.cpus.push_back(cpu.id);
            if (step.recipe) describe_named_job(step, row);
            if (!job.has_worker()) continue;
            if (!lacks.contains(job.worker)) lacks[job.worker] = missing_software_of(job);
            if (const std::optional<MissingSoftware>& lack = lacks.at(job.worker)) {
                row.skipped = lack->what;
                row.remedy = lack->remedy;
            }
        }
        for (const Measurement& m : step.skipped) {
            const bool repeats = !jobs.empty() && jobs.back().step == number && jobs.back().skipped == m.reason;
            if (!repeats)
                jobs.push_back({.step = number,
                                .probe = m.probe,
                                .subject = m.subject,
                                .skipped = m.reason,
                                .remedy = remedy_for(m)});
        }
        ++number;
    }
    return jobs;
}

std::string note_on(const PlannedJob& job) {
    if (job.skipped) return (job.job ? *job.job + ", " : "") + "skipped: " + *job.skipped;
    if (job.job) return *job.job;
    if (job.disks.size() > 1) return counted(job.disks.size(), "disk") + " at once";
    if (job.disks.empty()) return {};
    const std::array verbs{"a temporary file in ", "reads ", "OVERWRITES, if it is blank, "};
    return verbs.at(static_cast<std::size_t>(job.disks[0].access)) + job.disks[0].path;
}

void print_remedies(const std::vector<PlannedJob>& jobs) {
    std::map<std::string, std::vector<std::string>> probes;
    for (const PlannedJob& job : jobs) {
        if (job.remedy && std::ranges::count(probes[*job.remedy], job.probe) == 0)
            probes[*job.remedy].push_back(job.probe);
    }
    for (const auto& [remedy, names] : probes)
        print(wrap(printable(fmt::format("For {}: {}", some_of(names), remedy)), 2));
}

// The launch command of the first probe that measures MPI, or else of any that runs between the hosts.
std::vector<std::string> launch_line(const std::vector<Step>& steps) {
    const Job* shown = nullptr;
    for (const Step& step : steps) {
        for (const Job& job : step.jobs) {
            const auto merit = [](const Job& one) { return std::pair(one.measures_mpi, one.has_worker()); };
            if (job.is_remote() && (shown == nullptr || merit(job) > merit(*shown))) shown = &job;
        }
    }
    return shown == nullptr ? std::vector<std::string>() : group_command(*shown, "/tmp").arguments;
}

// In sbatch's format. A burn-in takes a fixed time. The rest can take twice as long, because of retests and
// extra campaign rounds.
std::string slurm_time_limit(const PlannedRun& planned) {
    const double seconds = 2 * planned.predicted_seconds() - planned.plan.burn_seconds + 300;
    const auto minutes = static_cast<long>(std::ceil(seconds / 60));
    return fmt::format("{}-{:02}:{:02}:00", minutes / 1440, minutes / 60 % 24, minutes % 60);
}

ExitCode plan(const PlanOptions& options) {
    Settings settings = options.flags.resolve();
    if (options.source.is_live()) add_slurm_hosts(settings.group.hosts);
    const PlannedRun planned =
        settings.group.hosts.empty() ? plan_run(settings, options.source) : plan_group_run(settings);
    for (const std::string& note : apply_price_sheet(settings, planned.machine)) warn(note);
    const std::vector<PlannedJob> jobs = planned_jobs(planned.steps);
    std::vector<std::string> trials;
    std::ranges::transform(planned.profile.trials, back_inserter(trials), &Candidate::name);
    const bool group = !settings.group.hosts.empty();
    if (group) std::ranges::transform(planned.network_trials, back_inserter(trials), &Candidate::name);
    warn_of_small_neighbour_table(settings, planned);
    std::vector<std::string> launch = launch_line(planned.steps);
    const MaybeText mpi = describe_mpi(planned);
    if (options.json) {
        print_json({{"plan", planned.plan.name},
                    {"tune", planned.profile.name},
                    {"predicted_seconds", planned.predicted_seconds()},
                    {"slurm_time", slurm_time_limit(planned)},
                    {"launch", encode(launch)},
                    {"mpi", encode(mpi)},
                    {"trials", encode(trials)},
                    {"resources", encode(planned.resources)},
                    {"jobs", encode(jobs)}});
        return exit_done;
    }
    const Report machine{.inventory = planned.machine.inventory};
    Table table{"", {"Step", "Probe", "Subject", "Seconds", "Note"}, {}};
    for (const PlannedJob& job : jobs) {
        table.rows.push_back({std::to_string(job.step), job.probe, short_subject(job.subject, machine),
                              fmt::format("{:.1f}", job.seconds), note_on(job)});
    }
    print(as_text(table, terminal_columns));
    print_remedies(jobs);
    if (mpi) print(wrap(printable("The probes use " + *mpi + "."), 2));
    if (planned.selection.tuning) {
        print(wrap(printable(fmt::format("The run then tunes the machine ({}; trials: {}), repeats the steps "
                                         "if that changed anything, and restores the settings.",
                                         planned.profile.name, trials.empty() ? "none" : join(trials, ", "))),
                   2));
    }
    std::ranges::transform(launch, launch.begin(), shell_word);
    if (group)
        print("If the hosts are like this machine, MPI starts with:\n  " + printable(join(launch, " ")) + "\n");
    print(wrap(fmt::format("Plan {} takes about {} on {}. Under Slurm, allow --time={}.",
                           printable(planned.plan.name), spelled_seconds(planned.predicted_seconds()),
                           group ? counted(settings.group.hosts.size(), "host")
                                 : counted(planned.resources.cpus.size(), "CPU"),
                           slurm_time_limit(planned)),
               2));
    return exit_done;
}

}  // namespace

void add_plan(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "plan", "Show what a run would do, and for how long", status, plan);
    options->flags.add_to(*command);
    add_source_flags(*command, options->source);
}

}  // namespace assay::suite
