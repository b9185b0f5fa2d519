#pragma once

#include "suite/config/rail.h"
#include "suite/config/settings.h"

namespace assay::suite {

struct BootPlan : ImageSettings {
    std::vector<std::string> run_flags;  // For `assay run`, each as --NAME=VALUE, and all known to be valid.
    std::vector<std::string> problems;   // One for each setting that was left out.

    // Drops the flags whose settings do not survive that fallback.
    void fall_back(Fallback level);
};

// The setting and the value in one of `BootPlan::run_flags`.
std::pair<const SettingInfo*, std::string> parse_run_flag(const std::string& flag);

// For GPUs that the image has no working driver for: replaces a run that would need them with one that ends at
// once, and says why. Returns whether it did.
bool cut_short_for_gpus(BootPlan& plan, const std::string& why);

// Kernel parameters given to the image replace its built-in ones. Returns a warning if that drops a parameter
// whose absence no rule would detect.
MaybeText missing_kernel_parameter(std::string_view command_line);

// The assay.NAME=VALUE words of a kernel command line. Near misses of the prefix go into `problems`.
std::vector<Assignment> kernel_parameters(std::string_view command_line, std::vector<std::string>& problems);

// A TOML file's settings; none, and a problem, if it cannot be read.
std::vector<Assignment> file_parameters(const std::string& bytes, const std::string& source,
                                        std::vector<std::string>& problems);

// Later sources override earlier ones. A bad setting never stops the run: nobody may be there to fix it.
BootPlan plan_boot(const std::vector<std::vector<Assignment>>& sources, std::vector<std::string> problems);

}  // namespace assay::suite
