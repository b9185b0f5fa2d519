#include "suite/run/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "report/base/clock.h"
#include "report/base/files.h"
#include "report/base/text.h"

namespace assay::suite {

Progress::Progress(double predicted_seconds, ProgressSink sink)
    : sink_(std::move(sink)),
      terminal_(sink_.prints && isatty(STDERR_FILENO) == 1),
      total_(std::max(predicted_seconds, 0.1)) {}

Progress::~Progress() {
    if (terminal_) write_to_stderr("\r\033[K");
}

std::string Progress::line() const {
    const double done = std::min(total_, done_ + std::min(step_, now() - step_started_));
    const auto left = static_cast<int>(std::ceil(total_ - done));
    const std::string minutes =
        left < 3600 ? std::to_string(left / 60) : fmt::format("{}:{:02}", left / 3600, left / 60 % 60);
    return shorten(
        fmt::format("[{:3.0f}%] {}:{:02} left  {}", 100 * done / total_, minutes, left % 60, printable(label_)),
        79);
}

void Progress::begin(const std::string& label, double predicted_seconds, bool needs_quiet) {
    needs_quiet_ = needs_quiet;
    done_ += step_;
    step_ = predicted_seconds;
    step_started_ = now();
    relabel(label);
}

void Progress::relabel(const std::string& label) {
    const bool is_new = std::exchange(label_, label) != label;
    if (is_new && sink_.on_stage) sink_.on_stage({label, needs_quiet_});
    if (is_new && sink_.prints && !terminal_) write_to_stderr(line() + "\n");
    redraw();
}

void Progress::redraw() const {
    if (terminal_) write_to_stderr("\r" + line() + "\033[K");
}

}  // namespace assay::suite
