// gpu-burn: each GPU's rate on the last progress line, and its closing verdict. It says OK even of a GPU that
// never started, and the error count of a process that died is meaningless.
#include "report/catalog/probes.h"
#include "report/import/application.h"

namespace assay::report {
namespace {

class GpuBurnLog {
public:
    bool ends_before(const std::string& line) const {
        return tested_ &&
               (is_progress(line) || contains(line, "(UUID: ") || contains(line, "Initialized device"));
    }

    void read(const std::string& line) {
        if (contains(line, "Initialized device ")) {
            started_ = true;
            precision_ = contains(line, "DOUBLES") ? "fp64" : "fp32";
            tensor_cores_ = contains(line, "Tensor Cores");
        }
        if (is_progress(line)) read_progress(line);
        if (contains(line, "Couldn't init a GPU test") || contains(line, "Failure during compute"))
            error_ = line;
        if (line.starts_with("Tested ") && line.ends_with(" GPUs:")) tested_ = count_after(line, "Tested");
        const Words words = split(line, " \t:");
        if (!tested_ || words.size() != 3 || words[0] != "GPU" || (words[2] != "OK" && words[2] != "FAULTY"))
            return;
        if (const auto index = parse_number<std::size_t>(words[1]); index && *index < most_gpus)
            gpu(*index).verdict = words[2];
    }

    void report(ToolOutput& output) const {
        Measurement result{.probe = probes::burn_gpu.name,
                           .metric = precision_,
                           .params = {{"test", "gpu-burn"}, {"tensor_cores", tensor_cores_ ? "yes" : "no"}},
                           .unit = Unit::flops,
                           .headline = true};
        if (gpus_.empty() && !error_.empty())
            return output.add_missing(result, Outcome::failed, Cause::misconfigured, error_);
        if (gpus_.empty() && started_) return add_cut_off_run(output, result, "before any progress");
        for (std::size_t i = 0; i < gpus_.size(); ++i) {
            result.subject = Subject::of(SubjectKind::gpu, i);
            add_gpu(output, result, gpus_[i]);
        }
    }

private:
    struct Burned {
        double gigaflops = 0;
        bool had_errors = false, died = false;
        std::string verdict;
    };
    static constexpr std::size_t most_gpus = 1024;

    static bool is_progress(const std::string& line) {
        return contains(line, "proc'd: ") && contains(line, " temps:");
    }

    Burned& gpu(std::size_t index) {
        if (index >= gpus_.size()) gpus_.resize(index + 1);
        return gpus_[index];
    }

    // "... proc'd: 9 (7150 Gflop/s) - 9 (7100 Gflop/s)   errors: 0 - 12  (WARNING!)  temps: 38 C - 36 C"
    void read_progress(const std::string& line) {
        const Words words = split(line, " \t()");
        std::size_t rates = 0, counts = 0;
        bool in_errors = false;
        for (std::size_t i = 1; i < words.size() && words[i] != "temps:" && std::max(rates, counts) < most_gpus;
             ++i) {
            if (words[i] == "Gflop/s") gpu(rates++).gigaflops = parse_number<double>(words[i - 1]).value_or(0);
            if (in_errors && parse_number<std::int64_t>(words[i])) ++counts;
            if (counts > 0 && words[i] == "WARNING!") gpu(counts - 1).had_errors = true;
            if (counts > 0 && words[i] == "DIED!") gpu(counts - 1).died = true;
            in_errors = in_errors || words[i] == "errors:";
        }
    }

    void add_gpu(ToolOutput& output, const Measurement& result, const Burned& burned) const {
        if (burned.died || (burned.gigaflops == 0 && !error_.empty()))
            return output.add_missing(result, Outcome::crashed, Cause::misconfigured,
                                      error_.empty() ? "gpu-burn's process for this GPU died" : error_);
        if (burned.had_errors || burned.verdict == "FAULTY")
            return output.add_missing(result, Outcome::failed, Cause::wrong_result,
                                      "gpu-burn found wrong results on this GPU");
        if (burned.verdict.empty()) return add_cut_off_run(output, result, "before this GPU's verdict");
        output.add(result, burned.gigaflops * 1e9, true);
    }

    std::vector<Burned> gpus_;
    std::optional<std::int64_t> tested_;
    std::string precision_ = "gemm", error_;
    bool started_ = false, tensor_cores_ = false;
};

}  // namespace

void import_gpu_burn(ToolOutput& output) {
    if (output.line_with({"proc'd: ", "Couldn't init a GPU test", " MB of it), using "}))
        read_each_run<GpuBurnLog>(output);
}

}  // namespace assay::report
