#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "report/cost/demand.h"

// What the readers of demand share.
namespace assay::report {

inline constexpr double most_gpus = 2e6;
inline constexpr const char* gpu_columns =
    "gpus gpu gpucount numgpus numgpu ngpus gpusinuse gpusused gpudemand demand";

// Turns a file's times into seconds on one axis.
class Timeline {
public:
    explicit Timeline(const DemandOptions& options);

    struct Moment {
        std::int64_t seconds = 0;
        std::int64_t later = 0;  // Differs in an hour that the clocks repeated.
        bool floating = false;   // On a clock whose zone is not known.
    };
    Moment read(const std::string& text, Decimal decimal = Decimal::usual);
    std::string shown(std::int64_t seconds) const;
    // Clips `stretches`, which start at `origin`, to --from and --to.
    void keep_window(std::vector<Stretch>& stretches, std::int64_t origin);
    void add_notes(std::vector<std::string>& notes) const;
    bool is_floating() const { return floating_; }
    // Whether the times were counts from some start, not dates.
    bool is_counted() const { return counted_; }

    DateOrder order = DateOrder::unknown;
    std::optional<double> unit_hours;

private:
    const DemandOptions& options_;
    std::optional<Zone> zone_;
    std::set<std::int64_t> offsets_;
    bool counted_ = false, floating_ = false;
};

// One row of a table of jobs.
struct JobRecord {
    std::string id;  // With its cluster; empty if the table has none.
    bool step = false;
    std::optional<Timeline::Moment> start, end;
    std::optional<std::int64_t> seconds;  // How long the scheduler says that it ran.
    double gpus = 0;
    bool uncounted = false;  // Its cell for GPUs is empty.
};

// Adds up jobs, each once. It keeps a few dozen bytes for each, whatever the width of the rows.
class JobLog {
public:
    JobLog(const DemandOptions& options, Timeline& timeline) : options_(options), timeline_(timeline) {}

    // The GPUs in "cpu=4,gres/gpu:a100=2,gres/gpu=2" or "gpu:a100:2".
    double gpus_in(std::string_view resources);
    void add(const JobRecord& job);
    Demand finish();

private:
    struct GpuAllocation {
        std::int64_t start = 0;
        std::optional<std::int64_t> end;
        double gpus = 0;
    };
    std::optional<std::int64_t> end_of(const JobRecord& job, std::int64_t start);
    std::vector<std::string> notes() const;

    const DemandOptions& options_;
    Timeline& timeline_;
    std::unordered_map<std::size_t, GpuAllocation> allocations_;  // By a hash of the id and the start.
    std::unordered_set<std::size_t> ids_;
    std::unordered_map<std::size_t, double> step_hours_;  // For jobs whose own row has not come.
    std::set<std::string> types_;
    std::optional<std::int64_t> first_, last_;
    std::size_t jobs_ = 0, steps_ = 0, repeats_ = 0, waiting_ = 0, running_ = 0, shifted_ = 0, disputed_ = 0,
                uncounted_ = 0;
};

bool is_job_header(const Cells& header);
bool is_hourly_header(const Cells& header);
Demand read_job_table(Sheet& sheet, const DemandOptions& options);
Demand read_keyed_jobs(TextFile& file, const DemandOptions& options);
Demand read_json_jobs(TextFile& file, const DemandOptions& options);
Demand read_hourly_table(Sheet& sheet, const DemandOptions& options);

}  // namespace assay::report
