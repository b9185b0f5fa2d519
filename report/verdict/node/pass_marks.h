#pragma once

#include "report/verdict/node/comparison.h"

// Which results stand for which parts, and what each must reach.
namespace assay::report {

struct PassMark {
    std::optional<double> expected;  // Nothing if there is no mark; `basis` then says why.
    double share = 0;                // Of `expected`.
    std::string basis;
    bool coarse = false;
    MaybeText excuse;  // Why a miss need not be the part's own.
};
PassMark no_mark(const std::string& why);
PassMark mark_of(const Baseline& baseline);

struct MarkQuestion {
    const Report& report;
    const ResultSet& figures;
    const Measurement& m;
};

// The names by which a baseline can stand for the part that gave a result, the usual one first. Nothing for a
// result that is not checked, such as a virtual disk's; and no names for a part that the report does not
// describe.
using PartNames = std::optional<std::vector<std::string>>;

// Whether a part can be accepted without this result.
enum class Evidence { needed, needed_if_alone, extra };

struct PartCheck {
    const char* probe;
    const char* metrics;
    const char* aspect;  // Of the part: "memory", "host link".
    Evidence evidence;
    PartNames (*names)(const Report&, const Measurement&);
    PassMark (*derive)(const MarkQuestion&);  // Where no baseline fits.
    const char* rule;
    const char* remedy;
};
// Null for a result that has none.
const PartCheck* check_for(const Measurement& m);
// Of each sweep over sizes or streams, the best result.
std::map<std::string, const Measurement*> checked_results(const Report& report, const ResultSet& figures);

PartNames cpu_names(const Report& report, const Measurement& m);
PassMark cpu_peak_mark(const MarkQuestion& q);
PassMark cpu_gemm_mark(const MarkQuestion& q);
PassMark cpu_clock_mark(const MarkQuestion& q);
PassMark memory_mark(const MarkQuestion& q);

PartNames gpu_names(const Report& report, const Measurement& m);
PartNames host_link_names(const Report& report, const Measurement& m);
PartNames nvlink_names(const Report& report, const Measurement& m);
PartNames collective_names(const Report& report, const Measurement& m);
PassMark mig_slice_mark(const Gpu& gpu, const Measurement& m);
PassMark unlisted_gpu_mark(const MarkQuestion& q);
PassMark host_link_mark(const MarkQuestion& q);
PassMark nvlink_mark(const MarkQuestion& q);
PassMark collective_mark(const MarkQuestion& q);

PartNames port_names(const Report& report, const Measurement& m);
PartNames nic_names(const Report& report, const Measurement& m);
PartNames drive_names(const Report& report, const Measurement& m);
PassMark port_mark(const MarkQuestion& q);
PassMark nic_mark(const MarkQuestion& q);
PassMark drive_mark(const MarkQuestion& q);
// In bytes a second: the lower of its line rate and its PCIe link.
std::optional<PcieRate> port_rate(const Report& report, const RdmaPort& port);

}  // namespace assay::report
