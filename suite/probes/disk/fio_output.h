#pragma once

#include "suite/probes/disk/fio.h"

namespace assay {

struct FioSummary {
    int error = 0;  // An errno.
    FioResult result;
};

// From fio's json+ output, in which job "N" works on area N. Nothing if `text` is not that.
std::optional<FioSummary> parse_fio_json(const std::string& text, std::size_t areas);

// A line of an IOPS log gives the rate since the line before it, which is long ago after a stall. This adds
// that work into `spans`, equal parts of `seconds`, so that a stall counts for as long as it lasted.
void add_rates(const std::string& log, double seconds, std::vector<double>& spans);
std::vector<double> latencies_in(const std::string& log);

}  // namespace assay
