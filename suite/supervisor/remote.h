#pragma once

#include "report/record/job.h"
#include "tuning/host/lines.h"
#include "tuning/host/process.h"

// A group job is one mpirun, whose every rank is `assay rank`, which supervises one worker. Rank 0's messages
// come back on mpirun's standard output, and the hosts' signs of life on its standard error.
namespace assay {

Command group_command(Job job, const fs::path& channel);

// "@assay HOST alive", "... done", or anything else, which is a complaint.
std::string roll_line(const std::string& host, std::string_view news);

// Who has been heard from, and when.
class RollCall {
public:
    explicit RollCall(std::vector<std::string> hosts) : hosts_(std::move(hosts)) {}

    // Returns the output that was not meant for it.
    std::string add(const std::string& output, double time);
    // What became of a host that has complained or fallen silent; once the job has `failed`, also of one
    // that never spoke. `other_output` is mpirun's own.
    MaybeText casualty(double time, bool failed, const std::string& other_output) const;
    // A rank that misses its peer may complain before the peer's host does, so the rest get a moment to speak.
    bool awaits_complaints(double time) const;

private:
    struct Complaint {
        std::string host;
        std::string news;
        double time = 0;
    };
    std::string describe_complaints() const;

    std::vector<std::string> hosts_;
    LineBuffer lines_;
    std::map<std::string, double> last_heard_;
    std::vector<Complaint> complaints_;  // One for each host, in the order heard.
};

}  // namespace assay
