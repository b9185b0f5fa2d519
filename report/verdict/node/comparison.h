#pragma once

#include "report/verdict/node/rules.h"

// Figures held against what they should be. Three sources say what that is; comparison.cpp decides what
// follows.
namespace assay::report {

// The measured figures of one phase, or of one round of retests.
using ResultSet = std::vector<const Measurement*>;

// Shares of the expected value. At 0 the figure is only shown beside it.
struct Tolerance {
    double warn_below = 0;
    double fail_below = 0;
};

struct Comparison {
    const Measurement* figure = nullptr;
    FindingSource source = FindingSource::hardware;
    std::string rule;
    std::optional<double> expected;
    std::string basis;
    Tolerance tolerance;
    std::string remedy;
    MaybeText excuse;      // Why a miss need not be the hardware's. Then it is incomplete at worst.
    std::string identity;  // Finds the same comparison among retests. Empty if the figure's own name will do.
    bool coarse = false;
};
using Comparisons = std::vector<Comparison>;

ResultSet results_of_phase(const Report& report, Phase phase);
// Of the final phase, with every source.
Comparisons final_comparisons(const Report& report, Findings& problems);

void compare_with_hardware(const Report& report, const ResultSet& figures, Comparisons& comparisons);
void compare_with_siblings(const Report& report, const ResultSet& figures, Comparisons& comparisons);
// Floors that cannot be applied go into `problems`.
void compare_with_floors(const Report& report, const ResultSet& figures, Comparisons& comparisons,
                         Findings& problems);

// A marked or emulated figure is not the hardware's own.
bool is_judgeable(const Report& report, const Measurement& m);
// "gpu.gemm bf16 mode=sustained"
std::string result_name(const Measurement& m);

enum class Quiet { assumed, must_be_shown };
// Why the CPUs or the memory might look slow though they are sound.
MaybeText cpu_excuse(const Report& report, Quiet quiet);
// Why a GPU might.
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

// Under six samples give no interval, and leave no less doubt for that.
Interval interval_or_range(const Measurement& m);

}  // namespace assay::report
