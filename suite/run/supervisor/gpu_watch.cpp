#include "suite/run/supervisor/gpu_watch.h"

#include <cmath>

namespace assay::suite {
namespace {

void merge_telemetry(std::vector<GpuTelemetry>& all, const GpuTelemetry& next) {
    const auto found = std::ranges::find_if(all, [&](const GpuTelemetry& t) {
        return t.gpu == next.gpu && t.probe == next.probe && t.phase == next.phase;
    });
    if (found == all.end()) return all.push_back(next);
    GpuTelemetry& sum = *found;
    const bool busy = sum.busy_samples + next.busy_samples > 0;
    const double old_weight = busy ? sum.busy_samples : sum.samples;
    const double new_weight = busy ? next.busy_samples : next.samples;
    for (const auto mean :
         {&GpuTelemetry::mean_sm_hz, &GpuTelemetry::mean_memory_hz, &GpuTelemetry::mean_watts}) {
        if (!(next.*mean) || new_weight == 0) continue;
        const double old = (sum.*mean).value_or(*(next.*mean));
        sum.*mean = (old * old_weight + *(next.*mean) * new_weight) / (old_weight + new_weight);
    }
    if (next.min_sm_hz && new_weight > 0 && (old_weight == 0 || next.min_sm_hz < sum.min_sm_hz))
        sum.min_sm_hz = next.min_sm_hz;
    sum.add_link(next);
    sum.max_watts = std::max(sum.max_watts, next.max_watts);
    sum.max_celsius = std::max(sum.max_celsius, next.max_celsius);
    sum.max_memory_celsius = std::max(sum.max_memory_celsius, next.max_memory_celsius);
    for (const auto& [reason, samples] : next.throttled) sum.throttled[reason] += samples;
}

void annotate(Measurement& m, const GpuTelemetry& telemetry) {
    const std::map<std::string, std::optional<double>> facts{
        {"celsius", telemetry.max_celsius},
        {"memory_celsius", telemetry.max_memory_celsius},
        {"watts", telemetry.mean_watts},
        {"hertz", telemetry.mean_sm_hz},
        {"power_limit_watts", telemetry.power_limit_watts}};
    for (const auto& [name, value] : facts) {
        if (value) m.details[name] = std::round(*value);
    }
}

}  // namespace

std::vector<Job> GpuWatch::begin(const std::vector<Job>& jobs, std::vector<Measurement>& results) {
    std::vector<Job> runnable;
    std::set<std::string> used;
    probes_.clear();
    for (const Job& asked : jobs) {
        Job job = asked;
        job.gpus.clear();
        for (const std::string& gpu : asked.gpus) {
            if (!hung_.contains(gpu)) {
                job.gpus.push_back(gpu);
                used.insert(gpu);
                probes_.emplace(gpu, job.probe);
                continue;
            }
            for (const std::string& metric : job.metrics) {
                results.push_back(missing_result(job, metric, Outcome::skipped, Cause::internal,
                                                 "it hung in an earlier probe, so it is not used again"));
                results.back().subject = gpu;
            }
        }
        if (asked.gpus.empty() || !job.gpus.empty()) runnable.push_back(job);
    }

    // The sampler is kept from one GPU probe to the next.
    if (std::exchange(watched_, used) != used) sampler_.reset();
    if (!sampler_ && !used.empty() && !sampler_failed_)
        sampler_.emplace("watch", std::vector(used.begin(), used.end()));
    next_summary(nvml_timeout);
    return runnable;
}

void GpuWatch::end(std::vector<Measurement>& results) {
    for (const Measurement& m : results) {
        if (m.outcome == Outcome::timed_out && probes_.contains(m.subject)) hung_.insert(m.subject);
    }
    for (GpuTelemetry& telemetry : next_summary(5)) {
        telemetry.probe = probes_[telemetry.gpu];
        merge_telemetry(sampled_, telemetry);
        for (Measurement& m : results) {
            if (m.measured() && m.subject == telemetry.gpu) annotate(m, telemetry);
        }
    }
}

void GpuWatch::move_telemetry_to(std::vector<GpuTelemetry>& telemetry, Phase phase) {
    for (GpuTelemetry& next : std::exchange(sampled_, {})) {
        next.phase = phase;
        merge_telemetry(telemetry, next);
    }
}

std::vector<GpuTelemetry> GpuWatch::next_summary(double seconds) {
    if (!sampler_) return {};
    if (auto summary = sampler_->ask<GpuTelemetry>(seconds)) return std::move(*summary);
    // The verdict then says that throttling was not read.
    sampler_.reset();
    sampler_failed_ = true;
    return {};
}

}  // namespace assay::suite
