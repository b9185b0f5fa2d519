#pragma once

#include "report/import/output.h"

namespace assay::report {

// The reads or the writes of one fio job.
struct FioFlow {
    double iops = 0;
    double bytes_per_second = 0;
    double latency = 0;  // The mean, in seconds.
    std::optional<Percentiles> percentiles;
};

// What is not known is empty or zero.
struct FioJob {
    std::string name;
    std::int64_t group = 0;
    std::string pattern;     // fio's `rw`.
    std::int64_t depth = 0;  // Of all its threads.
    bool buffered = false;
    bool verified = false;
    std::int64_t error = 0;
    std::string target;      // Its file or device.
    std::int64_t bytes = 0;  // Of a request, as it was asked for.
    FioFlow read, write;
    FioFlow both;  // With unified_rw_reporting, in place of those two.
};

// Adds the results of one run of fio.
void add_fio_jobs(ToolOutput& output, const std::vector<FioJob>& jobs);

}  // namespace assay::report
