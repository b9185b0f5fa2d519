#pragma once

#include "suite/worker/harness/bench.h"
#include "suite/worker/probes/disk/area.h"

namespace assay::suite {

struct Workload {
    std::string pattern;  // fio's --rw.
    std::int64_t block_bytes;
    int depth;
    int threads = 1;
    std::vector<std::string> options;

    bool is_random() const { return pattern.starts_with("rand"); }
    bool writes() const { return pattern != "read" && pattern != "randread"; }
};

// The combined result of all the areas.
struct FioResult {
    std::vector<std::int64_t> bytes_by_area;
    std::vector<double> rates;      // Operations per second, in equal spans of the run.
    std::vector<double> latencies;  // The mean in each of fio's windows.
    Percentiles latency;
    double cpus_busy = 0;  // The CPU time of all threads, divided by the run time.
    bool from_memory = false;
    Scalars details;
};

// fio as a subprocess, on the best engine that works here. Throws ProbeFailure.
class Fio {
public:
    explicit Fio(const Bench& bench);
    FioResult run(const std::vector<const Area*>& areas, const Workload& workload, double seconds);
    // The overhead of one fio run, in addition to the requested seconds.
    double start_up_seconds() const { return start_up_; }

private:
    std::vector<std::string> arguments(const std::vector<const Area*>& areas, const Workload& workload,
                                       double seconds, const fs::path& folder) const;

    const Bench& bench_;
    std::vector<std::string> engines_{"io_uring", "libaio", "psync"};
    bool engine_proven_ = false;
    double start_up_ = 0.25;
};

}  // namespace assay::suite
