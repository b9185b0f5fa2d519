#pragma once

#include "report/record/report.h"

namespace assay::report {

// The fault that a line of the kernel log or the BMC's log reports.
struct LogMeaning {
    std::string rule;
    std::string subject;
    std::string what;
    std::optional<Severity> during;   // Nothing if it deserves no finding.
    std::optional<Severity> earlier;  // For a line from before the run.
    std::string remedy;
};

// Nothing for a line that reports no fault in this machine's parts.
std::optional<LogMeaning> meaning_of(const Report& report, LogOrigin origin, const std::string& line);

// A key that is the same for all repeats of one fault, so that a flood of lines can be grouped. Nothing if the
// line reports no fault.
MaybeText topic_of(const Report& node, LogOrigin origin, const std::string& line);
// The message text of a /dev/kmsg record, on one line, and short enough for a report.
std::string message_in(const std::string& record);

// An NVIDIA driver's error code, without its subject.
LogMeaning meaning_of_xid(int code, const std::string& line);

}  // namespace assay::report
