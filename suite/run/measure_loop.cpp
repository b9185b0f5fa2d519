#include "suite/run/measure_loop.h"

#include "report/catalog/probe.h"
#include "suite/plan/passes.h"
#include "suite/run/named_job.h"
#include "suite/run/pass_results.h"
#include "suite/run/retest.h"

namespace assay::suite {
namespace {

std::vector<Measurement> run_and_keep_files(const Step& step, const RunStep& run, Phase phase, Report& report) {
    if (!step.recipe) return run(step);
    NamedJobResults results = run_named_job(step, run);
    for (const OutputFile& file : results.files) report.output_files.emplace_back(file).phase = phase;
    return std::move(results.measurements);
}

std::string title_of_step(const Step& step) { return step.recipe ? "job " + job_title(step) : step.probe; }

}  // namespace

void MeasureLoop::measure(const std::vector<Step>& steps, Phase phase) const {
    const std::string suffix = has_two_phases ? fmt::format(" ({})", name_of(phase)) : "";
    PassResults results(report.measurements, phase);
    for (Pass& pass : spread_into_passes(steps)) {
        if (!results.prepare(pass) || (!pass.is_full() && supervisor.is_stopping())) continue;
        const Step& step = pass.work;
        if (!supervisor.is_stopping()) {
            progress.begin((pass.is_full() ? title_of_step(step) : "a pass of " + step.probe) + suffix,
                           step.predicted_seconds(), family_of(step.probe) == Family::system);
        }
        const RunStep& run = pass.is_full() && run_full_pass ? run_full_pass : run_step;
        results.add(pass, run_and_keep_files(step, run, phase, report));
        for (const Measurement& m : step.skipped) report.measurements.emplace_back(m).phase = phase;
        supervisor.gpus().move_telemetry_to(report.gpu_telemetry, phase);
        if (advanced && pass.is_full()) advanced(report);
    }
    results.finish(precision);
}

void MeasureLoop::retest(const std::vector<Step>& steps) const {
    suite::retest(report, steps, [this](const Step& step) {
        progress.begin(title_of_step(step) + " again", step.predicted_seconds(),
                       family_of(step.probe) == Family::system);
        return step.recipe ? run_named_job(step, run_step).measurements : run_step(step);
    });
}

Scores scores_of(const std::vector<Measurement>& results, Report& report) {
    Scores scores;
    for (const Measurement& m : results) {
        if (!m.measured()) {
            report.measurements.push_back(m);
            return {};
        }
        scores[m.metric] += m.value.value_or(0);
    }
    return scores;
}

}  // namespace assay::suite
