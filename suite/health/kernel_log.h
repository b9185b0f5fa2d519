#pragma once

#include <map>

#include "report/base/lines.h"
#include "report/record/report.h"
#include "report/verdict/node/log_rules.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

// The numbers of the first and the last of the newest records that have no gap between them.
struct LogSpan {
    std::int64_t first = 0, last = 0;
    ASSAY_FIELDS(first, last)

    // False if the kernel has dropped records since `earlier` was read, or has started again.
    bool continues(const LogSpan& earlier) const { return first - 1 <= earlier.last && last >= earlier.last; }
};
LogSpan unbroken_span_of(const std::vector<std::string>& records);

// Reads /dev/kmsg from its oldest record on.
class KernelLog {
public:
    explicit KernelLog(const Root& root);

    std::vector<std::string> earlier_records();
    // The records since the last call. If the log is flooded, only the first of them.
    std::vector<std::string> new_records();
    const HealthSource& source() const { return source_; }

private:
    std::vector<std::string> read(bool during);

    Descriptor log_;
    HealthSource source_{"kernel-log"};
    LineBuffer lines_;
};

}  // namespace assay::suite
