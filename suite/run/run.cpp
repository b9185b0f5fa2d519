#include "suite/run/run.h"

#include <fmt/chrono.h>
#include <hwloc.h>
#include <openssl/crypto.h>

#include "report/base/clock.h"
#include "report/cost/unit_cost.h"
#include "report/render/cabling_page.h"
#include "report/render/render.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/verdict.h"
#include "suite/cabling/cabling_settings.h"
#include "suite/cabling/lldp.h"
#include "suite/health/ports.h"
#include "suite/inventory/counters.h"
#include "suite/inventory/gpus.h"
#include "suite/plan/gpu_steps.h"
#include "suite/run/dpdk_nics.h"
#include "suite/run/measure_loop.h"
#include "suite/run/progress.h"
#include "suite/run/retest.h"
#include "suite/run/supervisor/supervisor.h"
#include "tuning/journal/boot_changes.h"
#include "tuning/knobs/advice.h"
#include "tuning/profiles/trial.h"

namespace assay::suite {
namespace {

class Runner {
public:
    Runner(const PlannedRun& planned, Report& report, Interrupts& interrupts, Tuner* tuner, HealthWatch& health,
           const RunListener& listener)
        : planned_(planned),
          report_(report),
          interrupts_(interrupts),
          tuner_(tuner),
          listener_(listener),
          progress_(planned.predicted_seconds(), listener.progress),
          supervisor_(interrupts, [this, &health] {
              progress_.redraw();
              health.tick();
          }) {}

    void measure(const std::vector<Step>& steps, Phase phase) {
        last_steps_ = steps;
        loop().measure(steps, phase);
    }

    void tune_and_measure(Tuner& tuner) {
        for (const Change& change : tuner.apply(planned_.profile.settings)) report_.tuning.push_back(change);
        for (const Candidate& candidate : planned_.profile.trials) {
            if (interrupts_.requested()) return;
            report_.trials.push_back(run_trial(
                tuner, candidate, planned_.plan.trial_pairs, [&] { return score(candidate); }, report_.tuning));
        }
        if (interrupts_.requested() || !any_in_force(report_.tuning)) return;
        measure(schedule(planned_.plan, planned_.selection, current_resources(), planned_.storage),
                Phase::tuned);
    }

    void measure_again() {
        count_planned_results(report_);
        loop().retest(last_steps_);
    }

    double seconds_with_workers() const { return supervisor_.seconds_with_workers(); }

private:
    MeasureLoop loop() {
        return {.report = report_,
                .supervisor = supervisor_,
                .progress = progress_,
                .precision = planned_.plan.precision,
                .has_two_phases = planned_.selection.tuning,
                .run_step = [this](const Step& step) { return run(step); },
                .run_full_pass = [this](const Step& step) { return run_undisturbed(step); },
                .advanced = listener_.advanced};
    }

    std::vector<Measurement> run(const Step& step) {
        if (!binds_nics(step) || interrupts_.requested()) return supervisor_.run(step.jobs);
        return run_with_bound_nics(step.jobs.front(), report_.inventory, tuner_, report_.tuning,
                                   [this](const Job& job) { return supervisor_.run({job}); });
    }

    // Repeats a disturbed step, so that a brief disturbance does not spoil the run. A failed step is never
    // repeated, because its failure must be kept.
    std::vector<Measurement> run_undisturbed(const Step& step) {
        constexpr double longest_repeat = 120;
        std::vector<Measurement> results = run(step);
        const auto is_disturbed = [](const Measurement& m) { return m.has(Mark::disturbed); };
        const auto has_failed = [](const Measurement& m) {
            return !m.measured() && m.cause != Cause::not_applicable;
        };
        while (repeats_left_ > 0 && step.predicted_seconds() <= longest_repeat && !interrupts_.requested() &&
               std::ranges::any_of(results, is_disturbed) && std::ranges::none_of(results, has_failed)) {
            --repeats_left_;
            results = run(step);
        }
        return results;
    }

    // SMT changes the CPUs. Reserved hugepages leave "free" memory but are ours to use, so its size stays.
    Resources current_resources() const {
        Resources resources = read_resources();
        resources.memory_bytes = planned_.resources.memory_bytes;
        return resources;
    }

    Scores score(const Candidate& trial) {
        const Job job = trial_job(planned_.plan, current_resources());
        progress_.begin("trying " + trial.name, job.seconds);
        const bool on_gpus =
            std::ranges::all_of(trial.settings, [](const Setting& s) { return s.knob.starts_with("gpu-"); });
        return scores_of(supervisor_.run(on_gpus ? gpu_trial(job, planned_.selection) : std::vector{job}),
                         report_);
    }

    const PlannedRun& planned_;
    Report& report_;
    Interrupts& interrupts_;
    Tuner* tuner_;  // Null unless the run tunes.
    const RunListener& listener_;
    std::vector<Step> last_steps_;
    int repeats_left_ = 3;
    Progress progress_;
    Supervisor supervisor_;
};

}  // namespace

Run describe_run(const Settings& settings, const PlannedRun& planned) {
    Run run{.id = hex(random_bytes(16)),
            .nonce = settings.nonce,
            .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
            .predicted_seconds = planned.predicted_seconds(),
            .plan = planned.plan.name,
            .tune = planned.profile.name,
            .only = settings.only,
            .cores_used = static_cast<int>(one_per_core(planned.resources.cpus).size()),
            .threads_used = static_cast<int>(planned.resources.cpus.size()),
            .threads_online = planned.machine.inventory.cpu.threads,
            .cpu_quota = planned.resources.cpu_quota,
            .tuned_before = has_tuning(Root()),
            .ignored_settings = settings.ignored,
            .labels = settings.labels,
            .image = image_identity(),
            .versions = {{"assay", assay_version()},
                         {"hwloc", HWLOC_VERSION},
                         {"openssl", OpenSSL_version(OPENSSL_VERSION_STRING)}}};
    if (const MaybeText mpi = describe_mpi(planned)) run.versions["mpi"] = *mpi;
    run.between_only = settings.between_only;
    run.watched = Root().text("proc/stat").has_value();
    run.waived = settings.waived;
    run.ignored_settings.insert(run.ignored_settings.end(), planned.problems.begin(), planned.problems.end());
    for (const Step& step : planned.steps) {
        if (run.required.empty() || run.required.back() != step.probe) run.required.push_back(step.probe);
    }
    if (planned.plan.names_its_probes && run.only.empty()) {
        for (const auto& [probe, seconds] : planned.plan.seconds) run.only.push_back(probe);
    }
    return run;
}

void conclude(Report& report, const Settings& settings) {
    if (report.members.empty()) report.assessment = assess(report);
    apply_verdict(report);
    const auto nodes = static_cast<double>(std::max<std::size_t>(report.members.size(), 1));
    Price price = settings.quoted;
    price.per_hour = settings.price.value_or(0) * nodes;
    price.currency = settings.currency;
    if (settings.price) report.cost = unit_costs(report, price);
}

Report run_node(const Settings& settings, const PlannedRun& planned, Interrupts& interrupts,
                const RunListener& listener) {
    const double start = now();
    Report report{.schema = report_schema,
                  .run = describe_run(settings, planned),
                  .node = planned.machine.node,
                  .inventory = planned.machine.inventory,
                  .advice = advise(Root(), planned.machine)};
    report.tuning = boot_changes(Root());
    report.counters = read_counters(Root());
    // Taken first, so that a second run that wants to tune is turned away before it measures.
    const auto tuner = planned.selection.tuning ? std::make_unique<Tuner>(Root()) : nullptr;
    if (settings.order) report.order = order_for_node(*settings.order, report);
    report.baselines = settings.baselines;
    report.run.owed = planned_results(planned.steps);
    std::optional<LldpListener> lldp;
    if (discovers_cabling(settings, report.run.image.has_value())) lldp.emplace();
    HealthWatch health(Root(), planned.machine);
    report.health = health.at_start();
    std::vector<std::string> uuids;
    std::ranges::transform(gpus_used_by(report), back_inserter(uuids), &Gpu::subject);
    XidWatch xids(uuids, nvml_timeout);
    if (planned.plan.burn_seconds > 0 && unapplied_setting(report.run)) interrupts.request();
    BurnInRunner burn_in(settings, planned, report, health, xids, listener);
    if (listener.advanced) listener.advanced(report);
    Runner runner(planned, report, interrupts, tuner.get(), health, listener);
    {
        std::optional<TuningScope> tuning;
        if (tuner) tuning.emplace(*tuner);
        runner.measure(planned.steps, Phase::delivered);
        try {
            if (tuning && !interrupts.requested()) runner.tune_and_measure(*tuner);
            if (!interrupts.requested()) runner.measure_again();
        } catch (const std::exception& error) {
            report.run.fault = error.what();
        }
    }
    read_back(Root(), report.tuning);
    const double burn_in_seconds = burn_in.run(interrupts);
    report.health = health.read();
    read_ports(Root(), planned.machine, report.health);
    // A VM seldom hears a switch, so the image does not wait for one there.
    const bool awaits_switches =
        !interrupts.requested() && (is_metal(planned.machine) || !settings.cabling.empty());
    if (lldp) lldp->add_to(report.health, awaits_switches ? lldp_interval : 0, interrupts.descriptor());
    report.gpus_after = check_gpus_again(gpus_used_by(report), 2 * planned.plan.grace);
    xids.add_to(report.gpus_after);
    close_counters(report.counters, read_counters(Root()));

    report.run.interrupted = interrupts.requested();
    report.run.seconds = now() - start;
    report.run.overhead_seconds = report.run.seconds - runner.seconds_with_workers() - burn_in_seconds;
    report.run.overhead_bytes = Root().kilobyte_field("proc/self/status", "VmHWM").value_or(0);
    conclude(report, settings);
    return report;
}

Files report_files(const Report& report) {
    Files files{{report_file, report_json(report)},
                {"measurements.csv", render_csv(report)},
                {"report.html", render_html(report)}};
    if (report.run.tune != "none" && report.members.empty()) files["tuned.conf"] = tuned_profile(report.tuning);
    if (const std::string tree = slurm_topology(report.cabling.value_or(Cabling()), hosts_in_scope(report));
        !tree.empty())
        files["topology.conf"] = tree;
    return files;
}

}  // namespace assay::suite
