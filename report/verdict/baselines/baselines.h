#pragma once

#include "report/record/order.h"

// Pass marks for models of parts, as data. docs/baselines.md gives the format.
namespace assay::report {

using Baselines = std::vector<Baseline>;

// The probes and metrics that can have a baseline, for each kind of part (the first word of its name).
struct BaselineKind {
    const char* part;
    const char* probe;
    const char* metrics;
    Unit unit;
};
const std::vector<BaselineKind>& baseline_kinds();

// These throw InputError, naming the line.
Baselines parse_baselines(const std::string& text, const std::string& source);
Baselines load_baselines(const std::string& file);
std::string baselines_text(const Baselines& baselines);

const Baselines& built_in_baselines();
// The name that gpus.toml gives to a PCI id such as "10de:2330". Empty if it does not list that id.
std::optional<std::string> built_in_gpu_model(const std::string& pci_id);
// The last baseline that matches, or null.
const Baseline* find_baseline(const Baselines& baselines, const std::string& part, const std::string& probe,
                              const std::string& metric);

// Above half of the best healthy result, and safely below the lowest.
double mark_between(double lowest, double best);

}  // namespace assay::report
