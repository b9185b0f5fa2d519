#pragma once

#include "report/verdict/node/comparison.h"

// Which results are checked for each kind of part, and their pass marks.
namespace assay::report {

struct PassMark {
    std::optional<double> expected;  // Nothing if there is no mark; `basis` then says why.
    double share = 0;                // The pass mark, as a fraction of `expected`.
    std::string basis;
    bool coarse = false;
    MaybeText excuse;  // Why a miss may not be the part's fault.
};
PassMark no_mark(const std::string& why);
PassMark mark_of(const Baseline& baseline);

struct PassMarkInput {
    const Report& report;
    const ResultSet& results;
    const Measurement& m;
};

// The names under which a baseline for a result's part may be listed, the usual one first. Nothing for a result
// that is not checked, such as a virtual disk's. An empty list for a part that the report does not describe.
using PartNames = std::optional<std::vector<std::string>>;

// Whether a part can be accepted without this result.
enum class Evidence { needed, needed_if_alone, extra };

struct PartCheck {
    const char* probe;
    const char* metrics;
    const char* aspect;  // Of the part: "memory", "host link".
    Evidence evidence;
    PartNames (*names)(const Report&, const Measurement&);
    PassMark (*derive)(const PassMarkInput&);  // Where no baseline fits.
    const char* rule;
    const char* remedy;
};
// Null for a result that has none.
const PartCheck* check_for(const Measurement& m);
// The best result of each sweep over sizes or streams.
std::map<std::string, const Measurement*> checked_results(const Report& report, const ResultSet& results);

PartNames cpu_names(const Report& report, const Measurement& m);
PassMark cpu_peak_mark(const PassMarkInput& q);
PassMark cpu_gemm_mark(const PassMarkInput& q);
PassMark cpu_clock_mark(const PassMarkInput& q);
PassMark memory_mark(const PassMarkInput& q);

PartNames gpu_names(const Report& report, const Measurement& m);
PartNames host_link_names(const Report& report, const Measurement& m);
PartNames nvlink_names(const Report& report, const Measurement& m);
PartNames collective_names(const Report& report, const Measurement& m);
PassMark mig_slice_mark(const Gpu& gpu, const Measurement& m);
PassMark unlisted_gpu_mark(const PassMarkInput& q);
PassMark host_link_mark(const PassMarkInput& q);
PassMark nvlink_mark(const PassMarkInput& q);
PassMark collective_mark(const PassMarkInput& q);

PartNames xla_names(const Report& report, const Measurement& m);
PartNames xla_collective_names(const Report& report, const Measurement& m);
// For one of NVIDIA's GPUs, the pass mark of the native probe.
PassMark xla_native_mark(const PassMarkInput& q);
// Why an XLA result may miss a pass mark that was published for the vendor's own library.
MaybeText xla_excuse(const Report& report, const Measurement& m);

PartNames port_names(const Report& report, const Measurement& m);
PartNames nic_names(const Report& report, const Measurement& m);
PartNames drive_names(const Report& report, const Measurement& m);
PassMark port_mark(const PassMarkInput& q);
PassMark nic_mark(const PassMarkInput& q);
PassMark drive_mark(const PassMarkInput& q);
// In bytes a second: the lower of its line rate and its PCIe link.
std::optional<PcieRate> port_rate(const Report& report, const RdmaPort& port);

}  // namespace assay::report
