#include "suite/run/measure_loop.h"

#include "report/catalog/probe.h"
#include "suite/plan/passes.h"
#include "suite/run/pass_results.h"
#include "suite/run/retest.h"

namespace assay::suite {

void MeasureLoop::measure(const std::vector<Step>& steps, Phase phase) const {
    const std::string suffix = has_two_phases ? fmt::format(" ({})", name_of(phase)) : "";
    PassResults results(report.measurements, phase);
    for (Pass& pass : spread_into_passes(steps)) {
        if (!results.prepare(pass) || (!pass.is_full() && supervisor.is_stopping())) continue;
        const Step& step = pass.work;
        if (!supervisor.is_stopping()) {
            progress.begin((pass.is_full() ? step.probe : "a pass of " + step.probe) + suffix,
                           step.predicted_seconds(), family_of(step.probe) == Family::system);
        }
        results.add(pass, pass.is_full() && run_full_pass ? run_full_pass(step) : run_step(step));
        for (const Measurement& m : step.skipped) report.measurements.emplace_back(m).phase = phase;
        supervisor.gpus().move_telemetry_to(report.gpu_telemetry, phase);
        if (advanced && pass.is_full()) advanced(report);
    }
    results.finish(precision);
}

void MeasureLoop::retest(const std::vector<Step>& steps) const {
    suite::retest(report, steps, [this](const Step& step) {
        progress.begin(step.probe + " again", step.predicted_seconds(),
                       family_of(step.probe) == Family::system);
        return run_step(step);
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
