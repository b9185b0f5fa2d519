#include "suite/run/burn_in.h"

#include <fmt/core.h>

#include "report/base/clock.h"
#include "report/catalog/probes.h"
#include "report/verdict/node/parts.h"
#include "suite/inventory/gpus.h"
#include "suite/run/run.h"
#include "suite/run/supervisor/supervisor.h"

namespace assay::suite {
namespace {

constexpr double between_readings = 1;
// One reading can be a glitch.
constexpr int hot_readings_to_stop = 3;

bool is_load(const Job& job) {
    if (job.disks.size() > 1) return false;
    return probe_named(job.probe).is_burn_in_load;
}

// A port that sent to itself would take bandwidth from the soak, whose traffic then loads it instead.
std::vector<Job> loads_of(const Settings& settings, const PlannedRun& planned) {
    std::vector<Job> jobs = burn_jobs(planned.steps, planned.plan);
    if (joins_soak(settings, planned.plan, planned.selection.stage))
        std::erase_if(jobs, [](const Job& job) { return job.probe == probes::rdma_verbs; });
    return jobs;
}

// JAX starts and compiles anew in each round. Its devices are idle meanwhile, and the other loads end early.
double seconds_under_load(const std::vector<Job>& round, double elapsed) {
    const auto xla = std::ranges::find(round, probes::xla_gemm.name, &Job::probe);
    return xla == round.end() ? elapsed : std::min(elapsed, xla->seconds);
}

ProgressSink marked_as_burn_in(const ProgressSink& sink) {
    const auto pass_on = [&sink](StageEvent stage) {
        stage.burns_in = true;
        if (sink.on_stage) sink.on_stage(stage);
    };
    return {pass_on, sink.prints};
}

}  // namespace

MaybeText unapplied_setting(const Run& run) {
    for (const std::string& problem : run.ignored_settings) {
        if (problem != earlier_burn_in_never_ended) return problem;
    }
    return std::nullopt;
}

double seconds_between_interims(const Plan& plan) { return std::min(plan.burn_seconds / 12, 600.0); }

// New workers for each round keep every deadline short, and put the memory test on other pages each time.
std::vector<Job> burn_jobs(const std::vector<Step>& steps, const Plan& plan) {
    std::vector<Job> jobs;
    for (const Step& step : steps) std::ranges::copy_if(step.jobs, std::back_inserter(jobs), is_load);
    // Two processes on one GPU only take turns on it, which would read as stalls.
    if (std::ranges::count(jobs, probes::burn_gpu.name, &Job::probe) > 0)
        std::erase_if(jobs, [](const Job& job) { return uses_xla(job.probe) && job.xla.platform == "cuda"; });
    const bool has_devices = std::ranges::any_of(
        jobs, [](const Job& job) { return job.probe != probes::burn_cpu && job.probe != probes::burn_memory; });
    // burn.gpu skips a quarter of the rounds, and still needs enough of them to show a slowdown.
    const double round = plan.burn_round_seconds() *
                         (std::ranges::count(jobs, probes::burn_nccl.name, &Job::probe) > 0 ? 0.7 : 1);
    for (Job& job : jobs) {
        job.seconds = round;
        // On cores that are all busy, starting and ending take longer than the plan allows for.
        job.deadline = 2 * job.deadline + 3 * round;
        job.precision = 0;  // Never reached, so no load ends its round early.
        job.crowded = has_devices;
        if (job.probe != probes::xla_gemm) continue;
        job.headline_only = true;
        job.metrics.resize(1);
    }
    return jobs;
}

BurnInRunner::BurnInRunner(const Settings& settings, const PlannedRun& planned, Report& report,
                           HealthWatch& health, XidWatch& xids, const RunListener& listener)
    : settings_(settings),
      planned_(planned),
      report_(report),
      health_(health),
      xids_(xids),
      listener_(listener),
      run_started_(now()) {
    if (planned.plan.burn_seconds > 0) {
        log_.emplace(report, planned.plan.burn_seconds, loads_of(settings, planned), settings.max_celsius);
        publish_interim();
    } else if (settings.max_celsius) {
        report.run.ignored_settings.emplace_back("max-temperature applies only to a burn-in. Add --duration.");
    }
}

void BurnInRunner::publish_interim() const {
    if (!listener_.interim) return;
    Report so_far = report_;
    so_far.health = health_.read();
    so_far.gpus_after = check_gpus_again(gpus_used_by(so_far), 2 * planned_.plan.grace);
    xids_.add_to(so_far.gpus_after);
    so_far.run.seconds = now() - run_started_;
    conclude(so_far, settings_);
    listener_.interim(so_far);
}

double BurnInRunner::run(Interrupts& interrupts) {
    if (!log_) return 0;
    BurnIn& burn = *report_.burn_in;
    const double start = now();
    Sensors sensors(Root(), report_.inventory);
    Progress progress(burn.planned_seconds, marked_as_burn_in(listener_.progress));
    double next_reading = 0;
    Supervisor supervisor(interrupts, [&] {
        progress.redraw();
        health_.tick();
        const double seconds = now() - start;
        if (seconds < next_reading) return;
        next_reading = seconds + 0.9 * between_readings;
        log_->add_readings(seconds, sensors.poll(seconds), hot_readings_to_stop);
        if (burn.overheat) interrupts.request();
    });

    double next_interim = 0;
    while (burn.seconds < burn.planned_seconds && !log_->jobs().empty() && !interrupts.requested()) {
        // The time that a report takes is not time under load, and does not count.
        if (burn.seconds >= next_interim) {
            publish_interim();
            next_interim = burn.seconds + seconds_between_interims(planned_.plan);
        }
        const double round_started = now();
        progress.begin(fmt::format("burn-in, {} done", spelled_seconds(burn.seconds)),
                       log_->jobs().front().seconds);
        const std::size_t failures_before = report_.measurements.size();
        const std::vector<Job> round = log_->next_round();
        std::vector<Measurement> results = supervisor.run(round);
        supervisor.gpus().move_telemetry_to(report_.gpu_telemetry, report_.final_phase());
        log_->add_round(round_started - start, burn.seconds + seconds_under_load(round, now() - round_started),
                        std::move(results));
        if (report_.measurements.size() > failures_before) next_interim = 0;  // The node may crash soon.
        if (listener_.advanced) listener_.advanced(report_);
        if (burn.overheat) interrupts.request();
    }
    burn.state = burn.seconds >= burn.planned_seconds && !interrupts.requested() ? BurnState::finished
                                                                                 : BurnState::stopped;
    return supervisor.seconds_with_workers();
}

}  // namespace assay::suite
