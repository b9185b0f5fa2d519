#pragma once

#include "suite/worker/probes/disk/fio.h"

namespace assay::suite {

struct FioSummary {
    int error = 0;  // An errno.
    double operations = 0;
    double mean_rate = 0;
    FioResult result;
};

// Parses fio's json+ output, in which job "N" works on area N. Returns nothing if `text` is not in that format.
std::optional<FioSummary> parse_fio_json(const std::string& text, std::size_t areas);

struct LogSpans {
    std::size_t count;
    double width;   // In seconds.
    double window;  // The seconds between the lines of a log.
};

// Operations per second in each span, from the IOPS logs of all jobs. A gap in a log has two possible causes: a
// stall, because fio writes no line for an empty window, or late logging, in which case the next rate applies
// to the whole gap. So gaps get only those of the run's `operations` that the logged windows do not account
// for.
std::vector<double> rates_in(const std::vector<std::string>& logs, const LogSpans& spans, double operations);
// Merges adjacent samples until none is zero and the median is within 10% of the mean. Otherwise, for a disk
// that works in bursts, the median would describe only its bursts or only its pauses.
std::vector<double> without_stalls(std::vector<double> rates);
std::vector<double> latencies_in(const std::string& log);

}  // namespace assay::suite
