#pragma once

#include "tuning/host/root.h"

namespace assay {

struct Setting {
    std::string knob;
    std::string value;
};

// One file that a setting comes down to on this machine.
struct Target {
    std::string name;
    fs::path file;
    std::string wanted;
    std::string note;  // Why `wanted` is less than was asked for.
};

struct Knob {
    const char* name;
    const char* accepts;  // For people.
    bool (*is_valid)(const std::string& value);
    // Enumerated at each use, since switching SMT adds and removes CPUs. An empty value only lists them.
    std::vector<Target> (*targets)(const Root& root, const std::string& value);
};

// In the order in which they must be applied.
const std::vector<Knob>& all_knobs();
const Knob* find_knob(std::string_view name);

// Each CPU's `online` file. Switching SMT on wakes every CPU, and switching it off can stop half way.
std::vector<fs::path> cpu_switches(const Root& root);
// A version 1 cpuset loses for good each CPU that goes offline.
bool has_fragile_cpusets(const Root& root);

}  // namespace assay
