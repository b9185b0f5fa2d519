#pragma once

#include "report/record/report.h"

namespace assay::report {

// What a line of the kernel's log, or of the BMC's, tells of.
struct LogMeaning {
    std::string rule;
    std::string subject;
    std::string what;
    std::optional<Severity> during;   // Nothing if it deserves no finding.
    std::optional<Severity> earlier;  // For a line from before the run.
    std::string remedy;
};

// Nothing for a line that tells of no fault of this machine's parts.
std::optional<LogMeaning> meaning_of(const Report& report, LogOrigin origin, const std::string& line);

// What a line tells of, alike for every line of a storm. Nothing if it tells of no fault.
MaybeText topic_of(const Report& node, LogOrigin origin, const std::string& line);
// The message alone, of a record of /dev/kmsg: on one line, and short enough for a report.
std::string message_in(const std::string& record);

// An NVIDIA driver's error code, without its subject.
LogMeaning meaning_of_xid(int code, const std::string& line);

}  // namespace assay::report
