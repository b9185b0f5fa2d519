#pragma once

#include "report/verdict/node/rules.h"

// Compares results with their expected values, which come from baselines, identical parts and the order.
// comparison.cpp turns the comparisons into findings.
namespace assay::report {

// The measured results of one phase, or of one round of retests.
using ResultSet = std::vector<const Measurement*>;

// Fractions of the expected value. With 0, the expected value is shown but not enforced.
struct PassShares {
    double warn_below = 0;
    double fail_below = 0;
};

struct Comparison {
    const Measurement* measurement = nullptr;
    FindingSource source = FindingSource::hardware;
    std::string rule;
    std::optional<double> expected;
    std::string basis;
    PassShares tolerance;
    std::string remedy;
    MaybeText excuse;      // Why a miss may not be the hardware's fault. If set, a miss cannot reject.
    std::string identity;  // Matches this comparison to its retests. If empty, the result's name is used.
    bool coarse = false;
};
using Comparisons = std::vector<Comparison>;

ResultSet results_of_phase(const Report& report, Phase phase);
// All comparisons of the final phase.
Comparisons final_comparisons(const Report& report, Findings& problems);

void compare_with_hardware(const Report& report, const ResultSet& results, Comparisons& comparisons);
void compare_with_siblings(const Report& report, const ResultSet& results, Comparisons& comparisons);
// Floors that cannot be applied go into `problems`.
void compare_with_floors(const Report& report, const ResultSet& results, Comparisons& comparisons,
                         Findings& problems);

// False for a marked or emulated result, which may not reflect the hardware.
bool is_judgeable(const Report& report, const Measurement& m);
// "gpu.gemm bf16 mode=sustained"
std::string result_name(const Measurement& m);

enum class Quiet { assumed, must_be_shown };
// Why the CPUs or the memory might look slow though they are healthy.
MaybeText cpu_excuse(const Report& report, Quiet quiet);
// The same for a GPU.
MaybeText gpu_excuse(const Report& report, const std::string& subject);
bool is_power_capped(const Gpu& gpu);
// Whether other processes took much of that core, or of any core if the subject is the node.
bool is_busy(const Report& report, const std::string& subject);

// The most bytes a second that the PCIe links above a part can carry one way, and the narrowest of them.
struct PcieRate {
    double bytes_per_second = 0;
    std::string link;
};
std::optional<PcieRate> pcie_rate(const Report& report, const std::string& subject);
PcieRate pcie_rate_of(int generation, int lanes);
int pcie_generation(double gigatransfers);

std::vector<Expectation> expectations_in(const Comparisons& comparisons);

// The confidence interval. Fewer than six samples give none, so their range is used instead.
Interval interval_or_range(const Measurement& m);

}  // namespace assay::report
