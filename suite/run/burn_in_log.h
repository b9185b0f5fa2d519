#pragma once

#include "report/record/report.h"
#include "suite/health/sensors.h"
#include "suite/worker/protocol/job.h"

namespace assay::suite {

// Accumulates a burn-in's results in its report, whose size does not depend on how long it runs. It reads no
// clock: every `seconds` counts from the start of the load.
class BurnInLog {
public:
    // Without a `temperature_limit`, each part is checked against its own limit.
    BurnInLog(Report& report, double planned_seconds, std::vector<Job> jobs,
              std::optional<double> temperature_limit);

    // The jobs that still run. A job that keeps failing, or has hung, is dropped.
    const std::vector<Job>& jobs() const { return jobs_; }
    std::vector<Job> next_round() const;
    void add_round(double started, double ended, std::vector<Measurement> results);
    // Sets the report's `overheat` once a part has been at its limit for `readings_to_stop` readings in a row.
    void add_readings(double seconds, const std::vector<SensorReading>& readings, int readings_to_stop);

private:
    struct Track {
        std::size_t series = 0;
        std::int64_t in_last_point = 0;
        double sum = 0;
    };

    TimeSeries& add_points(const TimeSeries& name, double seconds, const std::vector<double>& values);
    bool skips_round(const Job& job) const;
    bool record_outcome(const Job& job, double started, const std::vector<Measurement>& results);

    Report& report_;
    std::vector<Job> jobs_;
    std::optional<double> temperature_limit_;
    double step_;  // The seconds that one point covers.
    std::map<std::string, Track> tracks_;
    std::map<std::string, int> failed_rounds_;
    std::map<std::string, int> hot_readings_;
};

}  // namespace assay::suite
