#pragma once

#include <string>

namespace assay {

// On standard error: one line that redraws on a terminal, else a line for each step.
class Progress {
public:
    explicit Progress(double predicted_seconds);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void begin(const std::string& label, double predicted_seconds);
    void redraw() const;

private:
    std::string line() const;

    bool terminal_;
    double total_;
    double done_ = 0;  // In predicted seconds, as is `step_`.
    double step_ = 0;
    double step_started_ = 0;
    std::string label_;
};

}  // namespace assay
