// HPCG: the summary file, in the form of 3.0 or of 3.1, or what NVIDIA's older binaries print.
#include "report/import/application.h"

namespace assay::report {
namespace {

class HpcgLog {
public:
    bool ends_before(const std::string& line) const { return is_banner(line) && (started_ || gigaflops_); }

    void read(const std::string& line) {
        started_ = started_ || is_banner(line);
        if (started_ && (line.starts_with("version=") || line.starts_with("HPCG-Benchmark version")))
            set_text(run_.details, job_detail::version, word_after(line, "version"));
        set_count(run_.details, job_detail::ranks, count_after(line, "Distributed Processes"));
        set_count(run_.details, job_detail::threads, count_after(line, "Threads per processes"));
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (const auto points = number_after(line, fmt::format("Global n{}", "xyz"[axis])))
                global_.at(axis) = *points;
        }
        if (line.ends_with(" process grid")) processes_ = sides_of(line);
        if (line.ends_with(" local domain")) read_domain(sides_of(line));
        if (contains(line, "HPCG result is") && contains(line, "INVALID")) invalid_ = true;
        // The rating is the last thing on its line, so only a later line shows that it is whole.
        if (rating_ && !line.empty()) std::tie(gigaflops_, checked_) = std::pair(rating_, true);
        rating_ = number_after(line, "HPCG result is VALID with a GFLOP/s rating of");
        if (started_ && line.starts_with("final =") && contains(line, " GF"))
            gigaflops_ = number_after(line, "final");
    }

    void report(ToolOutput& output) {
        if (global_[0] > 0) run_.work["input"] = fmt::format("{}x{}x{}", global_[0], global_[1], global_[2]);
        run_.work["precision"] = "double";
        run_.require("input");
        Measurement rate = run_.result(output, job_metric::rate, work_unit::flop);
        rate.unit = Unit::flops;
        rate.headline = true;
        if (invalid_)
            return output.add_missing(rate, Outcome::failed, Cause::wrong_result,
                                      "HPCG says that its result is invalid");
        if (gigaflops_) return output.add(rate, *gigaflops_ * 1e9, checked_);
        if (started_ || rating_) add_cut_off_run(output, rate, "before the end of its summary");
    }

private:
    using Sides = std::array<double, 3>;

    static bool is_banner(const std::string& line) {
        return line == "HPCG-Benchmark" || line.starts_with("HPCG-Benchmark version") ||
               line.starts_with("start of application (");
    }

    // "2x2x2 process grid"
    static Sides sides_of(const std::string& line) {
        const Words words = split(line, "x ");
        Sides sides{};
        for (std::size_t axis = 0; axis < std::min(words.size(), sides.size()); ++axis)
            sides.at(axis) = std::clamp(parse_number<int>(words[axis]).value_or(0), 0, 1 << 16);
        return sides;
    }

    void read_domain(const Sides& local) {
        for (std::size_t axis = 0; axis < 3; ++axis) global_.at(axis) = local.at(axis) * processes_.at(axis);
        if (const double ranks = processes_[0] * processes_[1] * processes_[2]; ranks > 0)
            run_.details[job_detail::ranks] = static_cast<std::int64_t>(ranks);
    }

    ApplicationRun run_;
    Sides global_{}, processes_{};
    std::optional<double> gigaflops_, rating_;
    bool started_ = false, checked_ = false, invalid_ = false;
};

}  // namespace

void import_hpcg(ToolOutput& output) {
    if (output.line_with({"HPCG-Benchmark", "HPCG result is", " local domain"})) read_each_run<HpcgLog>(output);
}

}  // namespace assay::report
