#pragma once

#include <fmt/core.h>

#include <span>

#include "report/base/clock.h"
#include "report/base/files.h"
#include "suite/worker/harness/sampler.h"
#include "suite/worker/protocol/job.h"
#include "suite/worker/protocol/messages.h"

namespace assay::suite {

// Ends a probe. The metrics that it has not yet reported are recorded with this cause.
class ProbeFailure : public std::runtime_error {
public:
    ProbeFailure(Cause why, const std::string& reason, std::string where = "")
        : std::runtime_error(reason), cause(why), subject(std::move(where)) {}
    Cause cause;
    std::string subject;
};

inline std::string core_name(const Cpu& cpu) { return Subject::of(SubjectKind::core, cpu.core); }

// A probe's job, its clock, and its channel to the supervisor.
class Bench {
public:
    explicit Bench(const fs::path& job_file);

    const Job& job() const { return job_; }
    const fs::path& job_file() const { return job_file_; }
    const Resources& resources() const { return job_.resources; }
    const std::vector<Cpu>& cpus() const { return job_.resources.cpus; }
    // All the buffers of a probe must fit in this.
    std::int64_t memory_budget() const;

    // A short pass (`Job::headline_only`) must repeat the choices of the full pass. Returns false if the full
    // pass chose a different value for this detail.
    bool may_choose(const std::string& detail, const Scalar& value) const {
        return !job_.chosen.contains(detail) || job_.chosen.at(detail) == value;
    }

    double seconds_left() const;
    // Moves the end of the budget, for a probe that works in rounds.
    void end_in(double seconds) { job_.seconds = now() - job_.started + seconds; }
    // An equal share of the time left, for the next of `series_left` series.
    Budget budget(double series_left = 1) const { return budget_of(seconds_left() / series_left); }
    Budget budget_of(double seconds) const;
    // All the remaining time, and at least 50 ms even if set-up used the whole budget.
    Budget headline_budget() const { return budget_of(std::max(seconds_left(), 0.05)); }
    // The message sizes to measure: those in `few` and, in a full sweep, every power of two from 8 B to
    // `largest`. The largest comes first, and `headline` comes last.
    std::vector<std::int64_t> sizes(std::vector<std::int64_t> few, std::int64_t headline,
                                    std::int64_t largest) const;

    // The supervisor computes the value and its confidence interval from the samples.
    void emit(Measurement measurement);
    // Prints to the run's standard error. The text is not stored in the report.
    void show(const std::string& text) { send(TerminalText{text}); }
    void skip(const std::string& metric, Cause cause, const std::string& reason, const Scalars& params = {});

    std::vector<Measurement> records_of(const ProbeFailure& failure,
                                        const std::vector<std::string>& metrics) const;
    void fail(const ProbeFailure& failure);
    void finish();

private:
    void send(const WorkerMessage& message);

    fs::path job_file_;
    Job job_;
    Descriptor channel_;
    std::vector<std::string> unreported_;
};

struct ProbeEntry {
    const char* name;
    void (*run)(Bench& bench);
};

// A worker's `main`: runs the job named in its one argument.
int serve(int argc, char** argv, std::span<const ProbeEntry> probes);

}  // namespace assay::suite
