// An OpenFOAM solver's log. The rate runs from the end of the first step, which includes the start-up, to the
// end of the last.
#include "report/import/application.h"

namespace assay::report {
namespace {

class OpenFoamLog {
public:
    bool ends_before(const std::string& line) const {
        return (is_header(line, "Build") && (in_loop_ || steps_ > 0 || has_header_)) ||
               (line == "Starting time loop" && in_loop_);
    }

    void read(const std::string& line) {
        read_header(line);
        in_loop_ = in_loop_ || line == "Starting time loop";
        if (failed_ && error_.empty()) error_ = line;
        failed_ = failed_ || contains(line, "--> FOAM FATAL");
        finished_ = finished_ || (line == "End" && in_loop_);
        if (!line.starts_with("ExecutionTime = ") || !line.ends_with(" s") || finished_) return;
        const auto cpu = number_after(line, "ExecutionTime");
        const auto wall = number_after(line, "ClockTime");
        if (!cpu || !wall) return;
        last_ = {*cpu, *wall};
        if (++steps_ == 1) first_ = last_;
    }

    void report(ToolOutput& output) {
        run_.unstated = {"mesh"};
        if (failed_) return run_.add_failed(output, work_unit::steps, "OpenFOAM stopped: " + error_);
        // The utilities that prepare a case print times too.
        if (!in_loop_ && (has_header_ || steps_ < 2)) return;
        if (in_loop_ && !finished_)
            return run_.add_cut_off(output, work_unit::steps, "after " + counted(steps_, "step"));
        if (steps_ < 2)
            return run_.add_failed(output, work_unit::steps,
                                   "a rate needs two steps, as the first includes the start-up");
        // ExecutionTime is CPU time, and ClockTime has only whole seconds. The clock counts where it shows that
        // the solver waited, as it does for a slow file system.
        const double cpu = last_.cpu - first_.cpu;
        const double wall = last_.wall - first_.wall;
        run_.details["steps"] = static_cast<std::int64_t>(steps_);
        run_.details["execution_seconds"] = last_.cpu;
        run_.add_rate(output, work_unit::steps, static_cast<double>(steps_ - 1) / (wall > cpu + 1 ? wall : cpu),
                      true);
    }

private:
    struct Clocks {
        double cpu = 0, wall = 0;
    };

    static bool is_header(const std::string& line, std::string_view name) {
        return line.starts_with(name) && trim(line.substr(name.size(), 8)).starts_with(':');
    }

    void read_header(const std::string& line) {
        if (is_header(line, "Build")) {
            has_header_ = true;
            set_text(run_.details, job_detail::version, text_after(line, ":"));
        }
        if (is_header(line, "Exec")) {
            // The Foundation's releases run every solver as foamRun.
            const std::string solver = word_after(line, " -solver ");
            set_text(run_.work, "solver",
                     solver.empty() ? fs::path(word_after(line, "Exec")).filename().string() : solver);
        }
        if (is_header(line, "Arch") && contains(line, "scalar="))
            run_.work["precision"] = contains(line, "scalar=32") ? "single" : "double";
        if (is_header(line, "nProcs")) set_count(run_.details, job_detail::ranks, count_after(line, "nProcs"));
        if (in_hosts_ && line.starts_with('(') && line.ends_with(')')) run_.hosts = run_.hosts.value_or(0) + 1;
        in_hosts_ = is_header(line, "Hosts") || (in_hosts_ && line.starts_with('('));
    }

    ApplicationRun run_;
    Clocks first_, last_;
    std::size_t steps_ = 0;
    std::string error_;
    bool has_header_ = false, in_hosts_ = false, in_loop_ = false, failed_ = false, finished_ = false;
};

}  // namespace

void import_openfoam(ToolOutput& output) {
    if (output.line_with({"Starting time loop", "ExecutionTime = ", "--> FOAM FATAL"}))
        read_each_run<OpenFoamLog>(output);
}

}  // namespace assay::report
