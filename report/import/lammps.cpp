// LAMMPS: its screen output or log.lammps. Of an input's several `run` commands, the one with the most steps
// counts, so that a warm-up does not.
#include "report/import/application.h"

namespace assay::report {
namespace {

// The number before `unit` on the Performance line.
std::optional<double> lammps_figure(const Words& words, const std::string& unit) {
    const auto found = std::ranges::find(words, unit);
    return found == words.begin() || found == words.end() ? std::nullopt : parse_number<double>(*(found - 1));
}

// Without the suffix of an accelerator package, which does the same work.
std::string lammps_style(std::string style) {
    for (const std::string_view suffix : {"/kk", "/omp", "/gpu", "/intel", "/opt"}) {
        if (style.ends_with(suffix)) style.resize(style.size() - suffix.size());
    }
    return style;
}

class LammpsLog {
public:
    bool ends_before(const std::string& line) const { return is_banner(line) && (has_banner_ || longest_); }

    void read(const std::string& line) {
        if (is_banner(line)) {
            has_banner_ = true;
            set_text(next_.run.details, job_detail::version, line.substr(8, line.size() - 9));
        }
        if (line.starts_with("ERROR:") || line.starts_with("ERROR on proc"))
            error_ = error_.empty() ? line : error_;
        finished_ = finished_ || line.starts_with("Total wall time:");
        if (line.starts_with("(1) pair "))
            set_text(next_.run.work, "potential", lammps_style(word_after(line, "pair")));
        if (line.starts_with("PPPM initialization")) next_.run.work["kspace"] = "pppm";
        if (line.starts_with("Ewald initialization")) next_.run.work["kspace"] = "ewald";
        read_precision(lower(line));
        if (line.starts_with("Loop time of ")) read_loop(line);
        if (line.starts_with("Performance:") && contains(line, "timesteps/s") && next_.seconds > 0) {
            next_.figures = split(line, " ,");
            if (!longest_ || next_.steps >= longest_->steps) longest_ = next_;
            next_.seconds = 0;
        }
    }

    void report(ToolOutput& output) {
        const ApplicationRun& run = longest_ ? longest_->run : next_.run;
        if (!error_.empty() && has_banner_) return run.add_failed(output, work_unit::steps, error_);
        if (has_banner_ && !finished_) return run.add_cut_off(output, work_unit::steps, "before the run's end");
        if (longest_) add_rates(output, *longest_);
    }

private:
    struct Loop {
        ApplicationRun run{.work = {{"precision", "double"}}};
        double steps = 0, seconds = 0;
        Words figures;
    };

    static bool is_banner(const std::string& line) {
        return line.starts_with("LAMMPS (") && line.ends_with(')');
    }

    // Only the GPU and INTEL packages, and some builds of KOKKOS, compute in less than double precision.
    void read_precision(const std::string& line) {
        for (const std::string precision : {"single", "mixed"}) {
            if (line == "precision: " + precision || contains(line, "(" + precision + " precision)") ||
                (contains(line, "using " + precision + " precision") && !contains(line, "fft") &&
                 !contains(line, "mkl")))
                next_.run.work["precision"] = precision;
        }
    }

    void read_loop(const std::string& line) {
        next_.seconds = number_after(line, "Loop time of").value_or(0);
        next_.steps = number_after(line, " for ").value_or(0);
        set_count(next_.run.details, job_detail::ranks, count_after(line, " on "));
        set_count(next_.run.work, "atoms", count_after(line, " with "));
    }

    // LAMMPS prints three decimals, so a rate under 1 is worked out from a figure that has more digits.
    static void add_rates(ToolOutput& output, Loop& loop) {
        const auto figure = [&](const char* unit) { return lammps_figure(loop.figures, unit).value_or(0); };
        const double steps = figure("timesteps/s") >= 1 ? figure("timesteps/s") : loop.steps / loop.seconds;
        const double ns = figure("hours/ns") > std::max(figure("ns/day"), 24.0)
                              ? 1 / (3600 * figure("hours/ns"))
                              : figure("ns/day") / 86400;
        ApplicationRun& run = loop.run;
        run.require("potential");
        run.details["loop_seconds"] = loop.seconds;
        if (ns > 0) {
            // The factor keeps a step such as 0.125 fs from rounding up in one run and down in the next.
            run.work["timestep_fs"] = fmt::format("{:.2g}", ns * 1e6 * loop.seconds / loop.steps * 1.002);
            run.add_rate(output, work_unit::nanoseconds, ns, true);
        }
        run.add_rate(output, work_unit::steps, steps, ns <= 0);
        const double printed =
            figure("katom-step/s") * 1e3 + figure("Matom-step/s") * 1e6 + figure("Gatom-step/s") * 1e9;
        if (const auto atoms = number_in(run.work, "atoms"))
            run.add_rate(output, work_unit::atom_steps, printed > 0 ? printed : steps * *atoms, false);
    }

    Loop next_;
    std::optional<Loop> longest_;
    std::string error_;
    bool has_banner_ = false, finished_ = false;
};

}  // namespace

void import_lammps(ToolOutput& output) {
    if (output.line_with({"LAMMPS (", "Loop time of "})) read_each_run<LammpsLog>(output);
}

}  // namespace assay::report
