#include "suite/run/planned_run.h"

#include "report/base/error.h"
#include "report/record/fleet.h"
#include "report/verdict/node/gpus.h"
#include "suite/config/cloud.h"
#include "suite/config/unmet_order.h"
#include "suite/inventory/gpu_choice.h"
#include "suite/inventory/gpus.h"
#include "suite/inventory/rails.h"
#include "suite/plan/passes.h"
#include "suite/plan/xla_steps.h"
#include "suite/run/supervisor/mpi_choice.h"
#include "suite/run/supervisor/worker_start.h"
#include "tuning/host/network.h"
#include "tuning/knobs/gpu.h"
#include "tuning/profiles/trial.h"

namespace assay::suite {
namespace {

Storage storage_for(const Settings& settings, const Source& source, const Machine& machine) {
    StorageRequest request = settings.storage;
    if (!source.is_live()) {
        // This machine's folders say nothing about another's disks.
        request.scratch.clear();
        if (request.read_disks.empty()) request.read_disks = {"all"};
        return choose_storage(request, machine);
    }
    const char* home = std::getenv("HOME");
    request.default_scratch = {".", "/var/tmp", home != nullptr ? home : "/", "/tmp"};
    Storage storage = choose_storage(request, machine);
    // The image runs unattended, so there a wrong name becomes a finding.
    if (image_identity()) return storage;
    for (const Unusable& disk : storage.unusable) {
        if (disk.misnamed) throw InputError("Cannot measure a disk: {}.", disk.reason);
    }
    if (std::error_code ignored; !storage.shared.empty() && !fs::is_directory(storage.shared, ignored)) {
        throw InputError("{}: is not a folder. Give --shared a folder on the shared file system.",
                         storage.shared);
    }
    return storage;
}

// Switching SMT takes each sibling down or up in turn, at some 30 ms apiece.
double hotplug_seconds(const PlannedRun& planned) {
    const auto switches_smt = [](const std::vector<Setting>& settings) {
        return std::ranges::count(settings, "smt", &Setting::knob) > 0;
    };
    int switches = switches_smt(planned.profile.settings) ? 2 : 0;
    for (const Candidate& trial : planned.profile.trials)
        switches += switches_smt(trial.settings) ? planned.plan.trial_pairs + 2 : 0;
    return 0.03 * switches * planned.machine.inventory.cpu.cores;
}

// EFA has no reliable-connected queue pairs. A port that is down may simply have no cable.
RdmaUse own_rails(const Inventory& inventory, bool efa) {
    RdmaUse use{.efa = efa};
    for (const RdmaPort& port : ports_by_place(inventory)) {
        if (port.has_link() && port.is_rail() && port.is_efa() == efa) use.ports.push_back(port.name());
        use.others_left_out = use.others_left_out || (port.has_link() && port.left_out);
    }
    return use;
}

void sort_out_trials(const Source& source, PlannedRun& planned) {
    Profile& profile = planned.profile;
    std::ranges::copy_if(profile.trials, back_inserter(planned.network_trials), &Candidate::is_for_the_network);
    std::erase_if(profile.trials, [](const Candidate& trial) { return trial.is_for_the_network(); });
    if (!source.topology.empty()) return;
    const Root root(source.root.empty() ? "/" : source.root);
    if (profile.settings.empty())
        std::erase_if(profile.trials,
                      [&](const Candidate& trial) { return !would_change(root, trial.settings); });
    planned.may_change = !profile.trials.empty() || would_change(root, profile.settings);
}

void select_for_xla(const Settings& settings, const Inventory& inventory, Selection& selection) {
    select_xla_devices(inventory.gpus, selection);
    // An order for several kinds of node may have XLA floors for only one of them.
    selection.asks_for_xla = settings.order && !selection.gpus.empty() && settings.order->kinds.empty() &&
                             std::ranges::any_of(catalog(), [&](const Probe& probe) {
                                 return uses_xla(probe) && asks_for(*settings.order, probe.name);
                             });
}

// A short run reports these where it meets them. A burn-in must not take days to do so.
void add_burn_in_problems(const Settings& settings, PlannedRun& planned) {
    if (planned.plan.burn_seconds <= 0) return;
    for (const Unusable& disk : planned.storage.unusable) {
        if (disk.misnamed) planned.problems.push_back(fmt::format("Cannot measure a disk: {}.", disk.reason));
    }
    if (!joins_soak(settings, planned.plan, planned.selection.stage)) return;
    for (const std::string& network : split(settings.group.interface, ",")) {
        if (!find_interface(network))
            planned.problems.push_back(
                fmt::format("interface: no interface that is up with an IPv4 address matches {}.", network));
    }
}

}  // namespace

bool joins_soak(const Settings& settings, const Plan& plan, Stage stage) {
    const bool is_in_fleet = settings.soak && settings.labels.contains(campaign_label);
    return wants_soak(settings, plan) && (stage == Stage::member || is_in_fleet);
}

double PlannedRun::predicted_seconds() const {
    if (selection.stage == Stage::group) return assay::suite::predicted_seconds(steps);
    // A burn-in finishes its last round, so on average it overruns by half a round.
    const double burn = plan.burn_seconds > 0 ? plan.burn_seconds + plan.burn_round_seconds() / 2 : 0;
    double measuring = 0;
    for (const Pass& pass : spread_into_passes(steps)) measuring += pass.work.predicted_seconds();
    return measuring * (selection.tuning && may_change ? 2 : 1) + selection.trial_seconds + burn;
}

void use_rails(RdmaUse verbs, RdmaUse efa, const Settings& settings, Selection& selection) {
    verbs.traffic_class = settings.traffic_class;
    verbs.service_level = settings.service_level;
    selection.verbs = std::move(verbs);
    selection.efa = std::move(efa);
    if (selection.fabric_provider.empty() && !selection.efa.ports.empty()) selection.fabric_provider = "efa";
}

PlannedRun plan_run(const Settings& settings, const Source& source, Stage stage) {
    if (!settings.cabling_plan.empty() && settings.group.hosts.empty())
        throw InputError("--cabling-plan is for a group. Add --hosts, or give the plan to 'assay topology'.");
    PlannedRun planned{.machine = read_machine(source),
                       .resources = read_resources(source),
                       .plan = plan_of(settings),
                       .profile = load_profile(settings.tune)};
    const bool tunes = !planned.profile.empty();
    Inventory& inventory = planned.machine.inventory;
    planned.problems = choose_rails(settings.ports, inventory);
    if (source.is_live()) {
        describe_gpus(inventory, 2 * planned.plan.grace);
        std::ranges::copy(choose_gpus(settings.gpus, inventory.gpus), back_inserter(planned.problems));
    }
    waive_accelerators(settings.waived, inventory);
    restrict_to_gpus(inventory.gpus, planned.profile.settings);
    for (Candidate& trial : planned.profile.trials) restrict_to_gpus(inventory.gpus, trial.settings);
    sort_out_trials(source, planned);
    // Trials are scored in a host's own run, which `between_only` skips.
    if (settings.between_only) planned.profile.trials.clear();
    // The image and a group's hosts run unattended, so there a wrong name becomes a finding.
    if (!planned.problems.empty() && stage == Stage::alone && !image_identity())
        throw InputError("{}", planned.problems.front());
    if (!settings.name.empty()) planned.machine.node.name = settings.name;
    if (Platform& platform = planned.machine.node.platform; !settings.metadata.empty() && source.is_live()) {
        platform.instance = ask_metadata_service(settings.metadata, platform.provider).instance;
        if (platform.instance && platform.instance->type) platform.instance_type = platform.instance->type;
    }
    planned.storage = storage_for(settings, source, planned.machine);
    planned.selection = {.only = settings.only,
                         .tuning = tunes,
                         .stage = stage,
                         .fabric_provider = settings.probe_options.fabric_provider,
                         .dpdk = settings.dpdk};
    std::ranges::copy_if(inventory.gpus, back_inserter(planned.selection.gpus), &Gpu::is_in_scope);
    select_for_xla(settings, inventory, planned.selection);
    planned.selection.needs_gpudirect =
        needs_gpudirect(inventory, planned.machine.node.platform.kind, std::nullopt) ||
        (settings.order && asks_for(*settings.order, probes::nccl_gpudirect.name));
    use_rails(own_rails(inventory, false), own_rails(inventory, true), settings, planned.selection);
    const double each = trial_job(planned.plan, planned.resources).seconds;
    planned.selection.trial_seconds =
        each * 2 * planned.plan.trial_pairs * static_cast<double>(planned.profile.trials.size());
    planned.selection.trial_seconds += hotplug_seconds(planned);
    planned.steps = schedule(planned.plan, planned.selection, planned.resources, planned.storage);
    add_burn_in_problems(settings, planned);
    if (settings.between_only) {
        planned.plan.burn_seconds = 0;
        planned.steps.clear();
        planned.selection.tuning = false;
    }
    return planned;
}

MaybeText describe_mpi(const PlannedRun& planned) {
    const auto needs_mpi = [](const Step& step) {
        return std::ranges::any_of(
            step.jobs, [](const Job& job) { return job.is_remote() || worker_uses_mpi(job.worker); });
    };
    if (!movable_installation() || std::ranges::none_of(planned.steps, needs_mpi)) return std::nullopt;
    return chosen_mpi().description;
}

std::optional<ImageIdentity> image_identity() {
    std::map<std::string, std::string> release;
    for (const std::string& line : split(Root().text("etc/os-release").value_or(""), "\n")) {
        const auto words = split(line, "=\"");
        if (words.size() == 2) release[words[0]] = words[1];
    }
    if (release["IMAGE_ID"] != "assay") return std::nullopt;
    return ImageIdentity{release["IMAGE_ID"], release["IMAGE_VERSION"]};
}

}  // namespace assay::suite
