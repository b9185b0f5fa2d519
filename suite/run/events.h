#pragma once

#include "report/base/process.h"
#include "suite/run/supervisor/host_messages.h"

// How `assay run --events FILE` tells the program that started it what is happening: a line of JSON for each
// event. What it prints is for people, and no program reads that.
namespace assay::suite {

// The report's folder now holds an interim report.
struct InterimEvent {
    static constexpr const char* tag = "interim";
};

// The run has ended with this error, such as a setting that it refused.
struct FailedEvent {
    static constexpr const char* tag = "failed";
    std::string message;
    ASSAY_FIELDS(message)
};

using RunEvent = std::variant<StageEvent, InterimEvent, FailedEvent>;

class EventWriter {
public:
    // With an empty name, events go nowhere. Throws InputError.
    explicit EventWriter(const std::string& file);
    void write(const RunEvent& event) const;

private:
    Descriptor file_;
};

// Runs `assay run` to its end, and passes on what it prints and each of its events. It needs no deadline, as
// every job inside has one.
Exit run_with_events(Command command, const std::function<void(std::string_view)>& on_output,
                     const std::function<void(const RunEvent&)>& on_event);

}  // namespace assay::suite
