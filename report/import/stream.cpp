// McCalpin's STREAM. Its MB is a million bytes, and its rate is that of the best repetition.
#include "report/catalog/probes.h"
#include "report/import/application.h"

namespace assay::report {
namespace {

class StreamLog {
public:
    bool ends_before(const std::string& line) const {
        return (is_banner(line) && has_banner_) || ((is_banner(line) || is_header(line)) && has_header_);
    }

    void read(const std::string& line) {
        has_banner_ = has_banner_ || is_banner(line);
        has_header_ = has_header_ || is_header(line);
        if (is_banner(line)) set_text(result_.details, job_detail::version, word_after(line, "Revision"));
        if (line.starts_with("This system uses "))
            result_.params["precision"] = count_after(line, "uses") == 4 ? "single" : "double";
        if (line.starts_with("Array size") || line.starts_with("Total Aggregate Array size"))
            set_count(result_.params, "elements", count_after(line, "Array size"));
        if (line.starts_with("Number of Threads"))
            set_count(result_.details, job_detail::threads, count_after(line, "="));
        // The ranks of the MPI version may be on several hosts.
        if (const auto ranks = count_after(line, "Data is distributed across"); ranks > 1) {
            set_count(result_.params, job_detail::ranks, ranks);
            result_.subject = "group";
        }
        validates_ = validates_ || line.starts_with("Solution Validates");
        if (line.starts_with("Failed Validation") && error_.empty()) error_ = line;
        const Words words = words_of(line);
        if (has_header_ && words.size() == 5 && contains(" Copy: Scale: Add: Triad: ", " " + words[0] + " "))
            rates_[lower(words[0].substr(0, words[0].size() - 1))] = parse_number<double>(words[1]).value_or(0);
    }

    void report(ToolOutput& output) {
        if (!error_.empty()) return output.add_missing(result_, Outcome::failed, Cause::wrong_result, error_);
        if ((has_banner_ && !validates_) || (has_header_ && !rates_.contains("triad")))
            return add_cut_off_run(output, result_, "before its validation");
        for (const auto& [loop, megabytes] : rates_) {
            result_.metric = loop;
            result_.headline = loop == "triad";
            output.add(result_, megabytes * 1e6, validates_);
        }
    }

private:
    static bool is_banner(const std::string& line) { return line.starts_with("STREAM version"); }
    static bool is_header(const std::string& line) {
        return line.starts_with("Function ") &&
               (contains(line, "Best Rate MB/s") || contains(line, "Rate (MB/s)"));
    }

    Measurement result_{
        .probe = probes::memory_bandwidth.name, .metric = "triad", .unit = Unit::bytes_per_second};
    std::map<std::string, double> rates_;
    std::string error_;
    bool has_banner_ = false, has_header_ = false, validates_ = false;
};

}  // namespace

void import_stream(ToolOutput& output) {
    if (output.line_with({"STREAM version", "Best Rate MB/s"})) read_each_run<StreamLog>(output);
}

}  // namespace assay::report
