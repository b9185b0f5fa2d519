#pragma once

#include <map>

#include "report/record/report.h"
#include "tuning/host/lines.h"
#include "tuning/host/root.h"

namespace assay {

// What a line tells of, alike for every line of a storm. Nothing if it tells of no fault.
MaybeText topic_of(const Report& node, LogOrigin origin, const std::string& line);

// The message alone, of a record of /dev/kmsg, and short enough for a report.
std::string message_in(const std::string& record);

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
    // Those since the last call; of a flood, the first part.
    std::vector<std::string> new_records();
    const HealthSource& source() const { return source_; }

private:
    std::vector<std::string> read(bool during);

    Descriptor log_;
    HealthSource source_{"kernel-log"};
    LineBuffer lines_;
};

}  // namespace assay
