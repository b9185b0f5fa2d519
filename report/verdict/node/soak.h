#pragma once

#include "report/verdict/node/rules.h"

// What a soak's events mean.
namespace assay::report {

// From `start` until the next step, a job on all hosts would have run at this share of its usual speed.
struct SpeedStep {
    double start = 0;
    double speed = 1;
};
// A synchronous job runs at the speed of its slowest link, so events that overlap are counted once.
std::vector<SpeedStep> speed_steps(const Soak& soak);
// Works out the goodput and the interruptions from the events.
void add_up_goodput(Soak& soak);

// The two hosts of a path such as a~b/eth0, or else the one host of the event, if it has one.
std::vector<std::string> hosts_of(const SoakEvent& event);
// What a host's own report keeps of its group's soak.
Soak soak_seen_from(const std::string& host, Soak soak);
// "1:02:03"
std::string soak_time(double seconds);
// "Goodput 99.2% over 48 h, with 3 interruptions: one in 16 h."
std::string describe_goodput(const Soak& soak);

// One for each part and kind of event, and, unless it is a single host's view, those about the soak as a whole.
Findings soak_findings(const Soak& soak);

}  // namespace assay::report
