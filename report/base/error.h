#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace assay::report {

enum ExitCode : int {
    exit_done = 0,
    exit_rejected = 1,
    exit_bad_input = 2,
    exit_incomplete = 3,
    exit_fault = 4
};

// An error that the user can fix. The message names the place and the remedy.
class InputError : public std::runtime_error {
public:
    template <class... Args>
    explicit InputError(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace assay::report
