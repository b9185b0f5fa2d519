#pragma once

#include <algorithm>
#include <map>
#include <variant>
#include <vector>

#include "report/base/units.h"
#include "report/record/subject.h"

namespace assay::report {

using Scalar = std::variant<std::int64_t, double, std::string>;
using Scalars = std::map<std::string, Scalar>;

std::string to_text(const Scalar& scalar);
// "bytes=4096 pages=huge"
std::string to_text(const Scalars& scalars);
std::optional<double> number_in(const Scalars& scalars, const std::string& name);

enum class Phase { delivered, tuned };
constexpr auto names(Phase) { return std::array{"delivered", "tuned"}; }

enum class Outcome { measured, skipped, failed, crashed, timed_out };
constexpr auto names(Outcome) { return std::array{"measured", "skipped", "failed", "crashed", "timed-out"}; }
constexpr Outcome if_unknown(Outcome) { return Outcome::failed; }

// Why a result has no value. Only `wrong_result` and `device_error` are faults of the node.
enum class Cause {
    not_applicable,
    not_built,
    library_missing,
    driver_missing,
    device_absent,
    permission,
    resources,
    refused,
    interrupted,
    protocol,
    misconfigured,
    peer_lost,
    internal,
    wrong_result,
    device_error,
};
constexpr auto names(Cause) {
    return std::array{"not-applicable", "not-built", "library-missing", "driver-missing", "device-absent",
                      "permission",     "resources", "refused",         "interrupted",    "protocol",
                      "misconfigured",  "peer-lost", "internal",        "wrong-result",   "device-error"};
}
constexpr Cause if_unknown(Cause) { return Cause::internal; }

// Why a result may not show the hardware's real performance. A marked result is not judged, with the exceptions
// in `doubts`.
enum class Mark {
    emulated,
    unwritten_blocks,
    buffered,
    fits_cache,
    shared_link,
    cpu_quota,
    cpu_bound,
    short_stroke,
    imported,
    unchecked,
    disturbed,
    short_run,
    cpu_device,
    unknown  // A mark that this release does not know.
};
constexpr auto names(Mark) {
    return std::array{"emulated",  "unwritten-blocks", "buffered",     "fits-cache", "shared-link",
                      "cpu-quota", "cpu-bound",        "short-stroke", "imported",   "unchecked",
                      "disturbed", "short-run",        "cpu-device",   "unknown"};
}
constexpr Mark if_unknown(Mark) { return Mark::unknown; }

// The detail that names what took CPU time from a disturbed measurement.
inline constexpr const char* disturbed_by = "disturbed_by";
// The detail that gives how many CPUs other processes used, if that was too few to disturb the measurement.
inline constexpr const char* other_cpus_used = "other_cpus";

struct Interval {
    double low = 0;
    double high = 0;
    ASSAY_FIELDS(low, high)
};

struct Percentiles {
    std::int64_t count = 0;
    double p50 = 0;
    double p99 = 0;
    double p999 = 0;
    double max = 0;
    ASSAY_FIELDS(count, p50, p99, p999, max)
};

struct Measurement {
    static constexpr const char* tag = "measurement";  // As a message from a worker.

    std::string probe;
    std::string metric;
    std::string subject = whole_node;
    Scalars params;  // What was asked for: part of the result's identity.
    Phase phase = Phase::delivered;
    int method = 1;
    Unit unit = Unit::seconds;
    Better better = Better::higher;
    Outcome outcome = Outcome::measured;
    std::optional<Cause> cause;
    std::optional<std::string> reason;
    std::optional<double> value;
    std::optional<Interval> interval;
    bool noisy = false;
    bool headline = false;
    std::vector<Mark> marks;
    std::optional<Percentiles> histogram;
    Scalars details;  // What was chosen or achieved: may differ between runs of the same measurement.
    std::vector<double> samples;
    ASSAY_FIELDS(probe, metric, subject, params, phase, method, unit, better, outcome, cause, reason, value,
                 interval, noisy, headline, marks, histogram, details, samples)

    bool measured() const { return outcome == Outcome::measured && value.has_value(); }
    bool has(Mark mark) const { return std::ranges::find(marks, mark) != marks.end(); }
    // The marks that keep this result from being judged or compared. An imported result, or a disk result that
    // may be a burst, can still be judged, with its mark shown beside it.
    std::vector<Mark> doubts() const {
        std::vector<Mark> others = marks;
        std::erase_if(
            others, [](Mark m) { return m == Mark::imported || m == Mark::unchecked || m == Mark::short_run; });
        return others;
    }
    bool doubtful() const { return !doubts().empty(); }
    void mark(Mark mark) {
        if (!has(mark)) marks.push_back(mark);
    }
};

}  // namespace assay::report
