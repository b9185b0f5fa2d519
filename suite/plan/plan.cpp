#include "suite/plan/plan.h"

#include "report/base/error.h"
#include "report/catalog/probes.h"
#include "report/input/document.h"
#include "suite/plan/job_recipe.h"
#include "suite/plan/plan_values.h"
#include "suite/plan/ready_plans.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

// Each of the five rates gets 35 minutes or more, which outlasts the half hour of most volumes' burst credit.
Plan steady_state_plan() {
    return {.name = "steady-state",
            .seconds = {{probes::disk_iops.name, 9600}, {probes::disk_bandwidth.name, 6600}},
            .total = 16200,
            .grace = 300,
            .steady_state = true,
            .names_its_probes = true};
}

std::optional<Plan> built_in_plan(const std::string& name) {
    if (name == "steady-state") return steady_state_plan();
    if (name != "quick" && name != "standard" && name != burn_in_plan) return std::nullopt;
    const bool quick = name == "quick";
    const auto budget = quick ? &ProbeSeconds::quick : &ProbeSeconds::standard;
    // The totals leave room for overruns within the targets of one minute and five minutes.
    Plan plan{.name = name,
              .total = quick ? 48 : 275,
              .precision = quick ? 0.05 : 0.02,
              .trial_pairs = quick ? 3 : 6,
              .trial_seconds = probes::tuning_trial.seconds.*budget,
              .full_sweeps = !quick,
              .essentials_when_tuning = quick,
              .burn_seconds = name == burn_in_plan ? 3600.0 : 0};
    for (const Probe& probe : catalog()) plan.seconds[probe.name] = probe.seconds.*budget;
    return plan;
}

std::vector<std::string> probes_at(const Entry& entry, const std::string& glob) {
    try {
        return probes_matching(glob);
    } catch (const InputError& error) {
        throw InputError("{}: {}", entry.place, error.what());
    }
}

Plan base_of(const std::vector<Entry>& entries) {
    std::string name = "quick";
    for (const Entry& entry : entries) {
        if (canonical_name(join(entry.path, ".")) != "base") continue;
        name = lower(trim(entry.value));
        if (!built_in_plan(name))
            throw InputError("{}: base cannot be '{}'. Give quick, standard, burn-in or steady-state.",
                             entry.place, entry.value);
    }
    return built_in_plan(name).value_or(Plan{});
}

std::string plan_name(const std::string& written) {
    return lower(written) == "burnin" ? burn_in_plan : canonical_name(written);
}

}  // namespace

Plan parse_plan(const std::string& text, const std::string& source) {
    const std::vector<Entry> entries = parse_document(text, source);
    if (entries.empty()) throw InputError(R"({}: the file is empty. Give at least base = "quick".)", source);
    Plan plan = base_of(entries);
    plan.name = fs::path(source).filename();
    plan.total.reset();
    plan.essentials_when_tuning = false;
    std::vector<std::string> chosen;
    for (const Entry& entry : entries) {
        if (is_about_a_job(entry)) continue;
        const std::string key = canonical_name(entry.path.front());
        if (key == "seconds" && entry.path.size() > 1) {
            // Unquoted, cpu.flops is two keys to TOML.
            const std::string glob = join({entry.path.begin() + 1, entry.path.end()}, ".");
            for (const auto& probe : probes_at(entry, glob))
                plan.seconds[probe] = number_between(entry, 0.1, 86400);
        } else if (entry.path.size() > 1) {
            throw InputError(
                "{}: a plan has only the tables [seconds], [job] and [jobs.NAME]. Put its other settings above "
                "them, as name = value.",
                entry.place);
        } else if (key == "probes") {
            plan.asks_for_xla = plan.asks_for_xla || names_xla(entry.value);
            std::ranges::copy_if(
                probes_at(entry, entry.value), back_inserter(chosen),
                [&](const std::string& probe) { return probe_named(probe).is_selected_by(entry.value); });
        } else if (key == "precision") {
            plan.precision = number_between(entry, 0.0001, 0.5);
        } else if (key == "lu-order") {
            plan.lu_order = static_cast<std::int64_t>(number_between(entry, 256, 1e8));
        } else if (key == "lu-memory") {
            plan.lu_memory = number_between(entry, 0.001, 0.85);
        } else if (key == "grace") {
            plan.grace = number_between(entry, 0.1, 3600);
        } else if (key == "trial-pairs") {
            plan.trial_pairs = static_cast<int>(number_between(entry, 2, 100));
        } else if (key == "seconds") {
            for (auto& [probe, seconds] : plan.seconds) seconds = number_between(entry, 0.1, 86400);
        } else if (key != "base") {
            throw InputError("{}: a plan has no setting '{}'. {}", entry.place, entry.path.front(),
                             suggest(key, {"base", "probes", "seconds", "precision", "grace", "trial-pairs",
                                           "lu-order", "lu-memory", "job", "jobs"}));
        }
    }
    for (JobRecipe& job : parse_jobs(entries)) plan.jobs.push_back(std::make_shared<JobRecipe>(std::move(job)));
    if (!chosen.empty() && !plan.jobs.empty()) chosen.emplace_back(probes::job_command.name);
    plan.names_its_probes = plan.names_its_probes || !chosen.empty();
    if (!chosen.empty())
        std::erase_if(plan.seconds,
                      [&](const auto& row) { return std::ranges::count(chosen, row.first) == 0; });
    return plan;
}

bool is_added_by_burn_in(const std::string& probe, const Plan& plan, bool has_fabric) {
    return plan.burn_seconds > 0 &&
           (probe_named(probe).only_for_burn_in || (probe == probes::tcp_bandwidth && !has_fabric));
}

void fit_to_burn_in(Job& job) {
    if (job.probe != probes::burn_memory) return;
    constexpr double slowest_bytes_per_second = 50e6;
    const std::int64_t free = job.resources.memory_bytes;
    const std::int64_t bytes = std::min(job.options.burn_memory.value_or(free), free);
    const auto threads = static_cast<double>(std::max<std::size_t>(job.resources.cpus.size(), 1));
    job.deadline += static_cast<double>(bytes) / threads / slowest_bytes_per_second;
}

Plan load_plan(const std::string& name) {
    if (auto plan = built_in_plan(plan_name(name))) return *plan;
    if (const MaybeText text = ready_plan_text(name)) return parse_plan(*text, plan_name(name));
    if (std::error_code ignored; fs::exists(name, ignored))
        return parse_plan(read_file(name, written_limit), name);
    throw InputError(
        "'{}' is neither a plan nor a file. {}", name,
        suggest(name, {"quick", "standard", burn_in_plan, "steady-state", "gromacs", "lammps", "llama.cpp"}));
}

bool is_built_in_plan(const std::string& name) {
    return built_in_plan(plan_name(name)) || ready_plan_text(name);
}

MaybeText ready_plan_text(const std::string& name) {
    for (const auto& [ready, text] : ready_plan_files) {
        if (plan_name(name) == ready) return text;
    }
    return std::nullopt;
}

}  // namespace assay::suite
