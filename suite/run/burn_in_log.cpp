#include "suite/run/burn_in_log.h"

#include <fmt/core.h>

#include <cmath>

#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/stats/vote.h"
#include "report/verdict/node/parts.h"

namespace assay::suite {
namespace {

constexpr double points_in_all = 50000;
constexpr int most_failed_rounds = 3;
constexpr double default_temperature_limit = 100;

// More digits would only be noise, and make the report larger.
double four_digits(double value) { return parse_number<double>(fmt::format("{:.4g}", value)).value_or(value); }

// A robust z-score over 3.5, and a fifth slower than the round's median.
std::int64_t stalls_among(const std::vector<double>& rates) {
    const double usual = median(rates);
    std::vector<double> deviations;
    deviations.reserve(rates.size());
    for (const double rate : rates) deviations.push_back(std::abs(rate - usual));
    const double limit = std::min(0.8 * usual, usual - 3.5 * 1.4826 * median(deviations));
    return std::ranges::count_if(rates, [&](double rate) { return rate < limit; });
}

bool is_tracked(const Measurement& m) {
    return family_of(m.probe) == Family::burn || (m.headline && m.better == Better::higher);
}

bool comes_from(const Job& job, const Measurement& m) {
    return m.probe == job.probe &&
           (job.subject == whole_node || m.subject == job.subject || m.subject == whole_node);
}

// The supervisor notes these beside each GPU result.
std::vector<SensorReading> gpu_readings_in(const std::vector<Measurement>& results) {
    std::vector<SensorReading> readings;
    for (const Measurement& m : results) {
        for (const auto& [detail, metric] :
             {std::pair{"celsius", "temperature"}, {"watts", "power"}, {"hertz", "clock"}}) {
            if (const auto value = number_in(m.details, detail))
                readings.push_back({metric, m.subject, *value});
        }
    }
    return readings;
}

// Parts in different workers ran the same computation if their results have the same `sums` detail.
MaybeText computation_id_of(const Measurement& m) {
    return m.details.contains("sums") ? MaybeText(to_text(m.details.at("sums"))) : std::nullopt;
}

}  // namespace

BurnInLog::BurnInLog(Report& report, double planned_seconds, std::vector<Job> jobs,
                     std::optional<double> temperature_limit)
    : report_(report), jobs_(std::move(jobs)), temperature_limit_(temperature_limit) {
    const Inventory& inventory = report.inventory;
    const std::size_t others =
        64 + 4 * inventory.gpus.size() + 2 * inventory.disks.size() + 2 * inventory.rdma_ports.size();
    step_ = planned_seconds /
            std::clamp(points_in_all / (report.run.cores_used + static_cast<double>(others)), 16.0, 500.0);
    report.burn_in = BurnIn{.planned_seconds = planned_seconds};
    for (const Job& job : jobs_) report.burn_in->loads.push_back({job.probe, job.subject});
}

TimeSeries& BurnInLog::add_points(const TimeSeries& name, double seconds, const std::vector<double>& values) {
    const std::string key = join({name.probe, name.metric, name.subject, to_text(name.params)}, "|");
    const auto [place, is_new] = tracks_.try_emplace(key, Track{report_.series.size()});
    if (is_new) report_.series.push_back(name);
    Track& track = place->second;
    TimeSeries& series = report_.series[track.series];
    if (is_new || seconds >= series.seconds.back() + step_) {
        series.seconds.push_back(std::floor(seconds * 10) / 10);
        for (std::vector<double>* column : {&series.low, &series.mean, &series.high})
            column->push_back(four_digits(values.front()));
        track = {track.series};
    }
    for (const double value : values) track.sum += value;
    track.in_last_point += std::ssize(values);
    series.low.back() = std::min(series.low.back(), four_digits(std::ranges::min(values)));
    series.high.back() = std::max(series.high.back(), four_digits(std::ranges::max(values)));
    series.mean.back() = four_digits(track.sum / static_cast<double>(track.in_last_point));
    series.windows += std::ssize(values);
    return series;
}

// Two processes on one GPU only take turns on it, which would read as stalls. So burn.nccl has the GPUs in
// every fourth round, from the second on, and burn.gpu in the others.
bool BurnInLog::skips_round(const Job& job) const {
    const auto runs = [&](const char* probe) { return std::ranges::count(jobs_, probe, &Job::probe) > 0; };
    if (!runs(probes::burn_gpu.name) || !runs(probes::burn_nccl.name)) return false;
    return job.probe == (report_.burn_in->rounds % 4 == 1 ? probes::burn_gpu.name : probes::burn_nccl.name);
}

std::vector<Job> BurnInLog::next_round() const {
    std::vector<Job> jobs;
    std::ranges::copy_if(jobs_, back_inserter(jobs), [&](const Job& job) { return !skips_round(job); });
    return jobs;
}

// Records the job's outcome in this round. Returns whether to drop the job from later rounds.
bool BurnInLog::record_outcome(const Job& job, double started, const std::vector<Measurement>& results) {
    if (skips_round(job)) {
        for (BurnLoad& load : report_.burn_in->loads)
            load.rounds_off += load.probe == job.probe && load.subject == job.subject ? 1 : 0;
        return false;
    }
    bool worked = false;
    bool hung = false;
    std::map<std::string, Measurement> failures;  // One for each part is enough.
    for (const Measurement& m : results) {
        if (!comes_from(job, m) || m.cause == Cause::not_applicable || m.cause == Cause::interrupted) continue;
        worked = worked || m.measured();
        hung = hung || m.outcome == Outcome::timed_out;
        if (!m.measured()) failures.emplace(m.subject, m);
    }
    for (auto& [subject, m] : failures) {
        m.phase = report_.final_phase();
        m.reason = fmt::format("{} into the burn-in, {}", spelled_seconds(started),
                               m.reason.value_or("it failed without giving a reason"));
        report_.measurements.push_back(m);
    }
    for (BurnLoad& load : report_.burn_in->loads) {
        if (load.probe == job.probe && load.subject == job.subject && worked && failures.empty()) ++load.rounds;
    }
    return hung || ((!failures.empty() || !worked) &&
                    ++failed_rounds_[job.probe + "|" + job.subject] >= most_failed_rounds);
}

void BurnInLog::add_round(double started, double ended, std::vector<Measurement> results) {
    for (const Measurement& failure : wrong_digests_among(results, computation_id_of))
        results.push_back(failure);
    for (const Measurement& m : results) {
        if (!m.measured() || m.samples.empty() || !is_tracked(m)) continue;
        TimeSeries& series = add_points({m.probe, m.metric, m.subject, m.params, std::string(name_of(m.unit))},
                                        started, m.samples);
        if (m.unit != Unit::hertz) series.stalls += stalls_among(m.samples);
    }
    const auto is_disturbed = [](const Measurement& m) { return m.details.contains(disturbed_by); };
    if (const auto first = std::ranges::find_if(results, is_disturbed); first != results.end()) {
        ++report_.burn_in->disturbed_rounds;
        report_.burn_in->disturbed_by = to_text(first->details.at(disturbed_by));
    }
    add_readings(started, gpu_readings_in(results), 1);
    std::vector<Job> remaining;
    std::ranges::copy_if(jobs_, back_inserter(remaining),
                         [&](const Job& job) { return !record_outcome(job, started, results); });
    jobs_ = std::move(remaining);
    report_.burn_in->seconds = ended;
    ++report_.burn_in->rounds;
}

void BurnInLog::add_readings(double seconds, const std::vector<SensorReading>& readings, int readings_to_stop) {
    for (const SensorReading& reading : readings) {
        const bool is_temperature = reading.metric == "temperature";
        const char* unit = is_temperature ? "C" : reading.metric == "power" ? "W" : "Hz";
        add_points({"sensor", reading.metric, reading.subject, {}, unit}, seconds, {reading.value});
        if (!is_temperature) continue;
        const double own = reading.critical.value_or(temperature_limit_.value_or(default_temperature_limit));
        const double limit = std::min(own, temperature_limit_.value_or(own));
        int& running = hot_readings_[reading.subject];
        running = reading.value >= limit ? running + 1 : 0;
        if (running < readings_to_stop || report_.burn_in->overheat) continue;
        const bool is_critical = reading.critical && reading.value >= *reading.critical;
        report_.burn_in->overheat =
            Overheat{reading.subject, reading.value, is_critical ? own : limit, is_critical};
    }
}

}  // namespace assay::suite
