#pragma once

#include "suite/worker/probes/disk/fio.h"

namespace assay::suite {

struct FioSummary {
    int error = 0;  // An errno.
    double operations = 0;
    double mean_rate = 0;
    FioResult result;
};

// From fio's json+ output, in which job "N" works on area N. Nothing if `text` is not that.
std::optional<FioSummary> parse_fio_json(const std::string& text, std::size_t areas);

struct LogSpans {
    std::size_t count;
    double width;   // In seconds.
    double window;  // The seconds between the lines of a log.
};

// Operations per second in each span, from the IOPS logs of all jobs. A gap in a log is either a stall, as fio
// writes no line for an empty window, or a late logger, whose next rate holds for the whole gap. So gaps get
// only those of the run's `operations` that the windows do not account for.
std::vector<double> rates_in(const std::vector<std::string>& logs, const LogSpans& spans, double operations);
// Merges neighbours until none is empty and the median is within a tenth of the mean. Else the median of a disk
// that works in bursts would be that of its bursts, or of its pauses.
std::vector<double> without_stalls(std::vector<double> rates);
std::vector<double> latencies_in(const std::string& log);

}  // namespace assay::suite
