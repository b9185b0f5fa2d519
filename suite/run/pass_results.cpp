#include "suite/run/pass_results.h"

#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/stats/fall.h"

namespace assay::suite {

bool PassResults::prepare(Pass& pass) {
    if (pass.is_full()) return true;
    for (Job& job : pass.work.jobs) {
        const auto found = headlines_.find({pass.step, job.subject, job.metrics.front()});
        if (found == headlines_.end()) continue;
        if (const auto place = found->second.place) job.chosen = measurements_[*place].details;
    }
    return !given_up_.contains(pass.step);
}

void PassResults::add(const Pass& pass, const std::vector<Measurement>& results) {
    for (const Measurement& m : results) {
        const bool has_failed = !m.measured() && m.cause != Cause::not_applicable;
        // In the pauses between passes, a disk whose rate has fallen would regain its burst credit.
        if (has_failed || m.metric.ends_with("-burst")) given_up_.insert(pass.step);
        if (m.measured() && m.headline) {
            Headline& headline = headlines_[{pass.step, m.subject, m.metric}];
            headline.is_repeated = headline.is_repeated || !pass.is_full();
            if (pass.is_full()) headline.place = measurements_.size();
            if (!pass.is_full() && m.has(Mark::disturbed)) {
                headline.disturbed.push_back(m);
            } else {
                headline.values.push_back(m.value.value_or(0));
            }
        }
        // A failure in any pass is recorded. Skips are recorded only from the full pass.
        if (pass.is_full() || (has_failed && m.outcome != Outcome::skipped))
            measurements_.emplace_back(m).phase = phase_;
    }
}

void PassResults::finish(double precision) {
    for (auto& [name, headline] : headlines_) finish(headline, precision);
}

void PassResults::finish(Headline& headline, double precision) {
    // A burst credit that runs out between passes more than halves the rate. A busy host seldom does.
    constexpr double fall = 0.4;
    if (!headline.place || !headline.is_repeated) return;
    Measurement& m = measurements_[*headline.place];
    std::vector<double>& values = headline.values;
    if (headline.disturbed.size() >= values.size()) {
        m.mark(Mark::disturbed);
        m.details[disturbed_by] = headline.disturbed.front().details[disturbed_by];
    }
    if (values.size() < 2) return;
    const auto set_samples = [&](Measurement& result, std::vector<double> samples) {
        result.samples = std::move(samples);
        result.details["passes"] = std::ssize(result.samples);
        summarize(result, precision);
        const auto [least, most] = std::ranges::minmax(result.samples);
        if (!result.interval) result.noisy = most - least > 2 * precision * result.value.value_or(0);
        if (!result.interval && result.samples.size() > 1) result.interval = {least, most};
    };
    const auto fell = family_of(m.probe) == Family::disk ? find_fall(values, fall) : std::nullopt;
    const auto split = values.begin() + static_cast<std::ptrdiff_t>(fell.value_or(0));
    set_samples(m, {split, values.end()});
    if (!fell) return;
    Measurement burst = m;
    burst.metric += "-burst";
    burst.headline = false;
    set_samples(burst, {values.begin(), split});
    measurements_.push_back(burst);
}

}  // namespace assay::suite
