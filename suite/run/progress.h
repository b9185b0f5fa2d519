#pragma once

#include <functional>
#include <string>

#include "suite/run/supervisor/host_messages.h"

namespace assay::suite {

struct ProgressSink {
    std::function<void(const StageEvent&)> on_stage;  // Called with each new label. May be empty.
    bool prints = true;
};

// On standard error: one line that redraws on a terminal, and otherwise a line for each step.
class Progress {
public:
    explicit Progress(double predicted_seconds, ProgressSink sink = {});
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void begin(const std::string& label, double predicted_seconds, bool needs_quiet = false);
    // Changes the label of the current step.
    void relabel(const std::string& label);
    void redraw() const;

private:
    std::string line() const;

    ProgressSink sink_;
    bool terminal_;
    double total_;
    double done_ = 0;  // In predicted seconds, as is `step_`.
    double step_ = 0;
    double step_started_ = 0;
    std::string label_;
    bool needs_quiet_ = false;
};

}  // namespace assay::suite
