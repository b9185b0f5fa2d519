// GROMACS: mdrun's md.log, or what it prints to the terminal. The rate is its own "Performance" line, which
// leaves out the start-up.
#include "report/import/application.h"

namespace assay::report {
namespace {

class GromacsLog {
public:
    bool ends_before(const std::string& line) const {
        const bool has_ended = ns_per_day_ || failed_;
        return (is_banner(line) && (started_ || has_ended)) || (is_start(line) && has_ended);
    }

    void read(const std::string& line) {
        read_set_up(line);
        started_ = started_ || is_start(line);
        if (failed_ && error_.empty()) error_ = line;
        failed_ = failed_ || line == "Fatal error:" || line == "Error in user input:";
        // It then still prints a rate, of the steps so far.
        if (line.starts_with("Received the ") && contains(line, " signal")) signalled_ = true;
        if (line.starts_with("Performance:") && follows_units_) {
            const Words words = words_of(line);
            if (words.size() > 2) ns_per_day_ = parse_number<double>(words[1]);
        }
        follows_units_ = line.starts_with("(ns/day)");
    }

    void report(ToolOutput& output) {
        run_.require("atoms");
        run_.require("precision");
        if (failed_) return run_.add_failed(output, work_unit::nanoseconds, "GROMACS stopped: " + error_);
        if (signalled_) return run_.add_cut_off(output, work_unit::nanoseconds, "at a signal");
        if (!ns_per_day_) {
            if (started_) run_.add_cut_off(output, work_unit::nanoseconds, "before its Performance line");
            return;
        }
        const double ns_per_second = *ns_per_day_ / 86400;
        run_.add_rate(output, work_unit::nanoseconds, ns_per_second, true);
        if (step_ps_) run_.add_rate(output, work_unit::steps, ns_per_second * 1000 / *step_ps_, false);
    }

private:
    static bool is_banner(const std::string& line) { return line.starts_with(":-) GROMACS - "); }
    // An energy minimisation prints neither, and has no rate.
    static bool is_start(const std::string& line) {
        return line.starts_with("Started mdrun") || line.starts_with("starting mdrun '");
    }

    void read_set_up(const std::string& line) {
        if (is_banner(line)) {
            set_text(run_.details, job_detail::version, word_after(line, ","));
            run_.work["precision"] = contains(line, "double precision") ? "double" : "mixed";
        }
        if (line.starts_with("There are: ") && line.ends_with(" Atoms"))
            set_count(run_.work, "atoms", count_after(line, "There are:"));
        if (line.starts_with("Running on ") && contains(line, " node"))
            run_.hosts = count_after(line, "Running on");
        if (line.starts_with("Using ") && contains(line, " MPI ") && !contains(line, " per "))
            set_count(run_.details, job_detail::ranks, count_after(line, "Using"));
        if (line.starts_with("Using ") && contains(line, " OpenMP thread"))
            set_count(run_.details, job_detail::threads, count_after(line, "Using"));
        const Words words = words_of(line);
        if (words.size() != 3 || words[1] != "=") return;
        if (words[0] == "coulombtype" || words[0] == "rvdw" || words[0] == "integrator")
            set_text(run_.work, words[0], words[2]);
        if (words[0] == "dt" && parse_number<double>(words[2]) > 0) {
            step_ps_ = parse_number<double>(words[2]);
            run_.work["timestep_fs"] = fmt::format("{:.3g}", *step_ps_ * 1000);
        }
    }

    ApplicationRun run_;
    std::optional<double> ns_per_day_, step_ps_;
    std::string error_;
    bool started_ = false, failed_ = false, signalled_ = false, follows_units_ = false;
};

}  // namespace

void import_gromacs(ToolOutput& output) {
    if (output.line_with({":-) GROMACS - ", "Started mdrun", "(ns/day)"})) read_each_run<GromacsLog>(output);
}

}  // namespace assay::report
