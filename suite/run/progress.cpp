#include "suite/run/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "report/record/text.h"
#include "tuning/host/clock.h"
#include "tuning/host/files.h"

namespace assay {

Progress::Progress(double predicted_seconds)
    : terminal_(isatty(STDERR_FILENO) == 1), total_(std::max(predicted_seconds, 0.1)) {}

Progress::~Progress() {
    if (terminal_) write_to_stderr("\r\033[K");
}

std::string Progress::line() const {
    const double done = std::min(total_, done_ + std::min(step_, now() - step_started_));
    const auto left = static_cast<int>(std::ceil(total_ - done));
    return shorten(fmt::format("[{:3.0f}%] {}:{:02} left  {}", 100 * done / total_, left / 60, left % 60,
                               printable(label_)),
                   79);
}

void Progress::begin(const std::string& label, double predicted_seconds) {
    done_ += step_;
    step_ = predicted_seconds;
    step_started_ = now();
    const bool is_new = label != label_;
    label_ = label;
    if (!terminal_ && is_new) write_to_stderr(line() + "\n");
    redraw();
}

void Progress::redraw() const {
    if (terminal_) write_to_stderr("\r" + line() + "\033[K");
}

}  // namespace assay
