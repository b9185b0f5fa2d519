// The logs of Megatron-LM and torchtitan. A run's speed is the median of its logged steps, without the first,
// which includes compilation and warm-up.
#include <cmath>

#include "report/import/application.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

// What the two have in common. Several ranks may print each step.
struct TrainingRun {
    ApplicationRun run;
    bool has_set_up = false, finished = false;
    std::int64_t first_step = 0, last_step = 0, total_steps = 0;
    std::string error;
    std::map<std::string, std::vector<double>> figures;

    void note_step(std::int64_t step, std::optional<double> loss) {
        if (first_step == 0) first_step = step;
        // With no set-up before it, a later step is from an excerpt, and is not the run's first.
        const bool first_warmed_up = has_set_up || first_step == 1;
        if (last_step == first_step && step > first_step && first_warmed_up) figures.clear();
        last_step = std::max(last_step, step);
        if (loss && !std::isfinite(*loss) && error.empty())
            error = fmt::format("the loss is {} at step {}", *loss, step);
    }

    void note_figure(const std::string& name, std::int64_t step, std::optional<double> value) {
        if (value > 0 && std::isfinite(*value) && (step != first_step || last_step == first_step))
            figures[name].push_back(*value);
    }

    // Python's last line of a traceback, such as "torch.OutOfMemoryError: CUDA out of memory".
    void note_exception(const std::string& line) {
        if (contains(line, "Error: ") && exception.empty() && in_traceback) exception = line;
        in_traceback = in_traceback || contains(line, "Traceback (most recent call last)");
    }

    std::optional<double> usual(const std::string& name) const {
        return figures.contains(name) ? std::optional(median(figures.at(name))) : std::nullopt;
    }

    // Adds the failure, if the run has no speed to report.
    bool has_speed(ToolOutput& output) const {
        const bool is_whole = finished || (total_steps > 0 ? last_step >= total_steps : !has_set_up);
        if (!has_set_up && last_step == 0) return false;
        if (!error.empty() || (!is_whole && !exception.empty())) {
            run.add_failed(output, work_unit::tokens, error.empty() ? exception : error);
        } else if (!is_whole) {
            run.add_cut_off(output, work_unit::tokens,
                            last_step == 0 ? "before the first step" : fmt::format("at step {}", last_step));
        } else if (last_step == first_step && (has_set_up || first_step == 1)) {
            run.add_failed(output, work_unit::tokens,
                           "a rate needs two logged steps, as the first includes the start-up");
        } else {
            return true;
        }
        return false;
    }

    void add_figure(ToolOutput& output, const char* metric, Unit unit, double scale) const {
        const auto value = usual(metric);
        if (!value) return;
        Measurement m = run.result(output, metric, work_unit::tokens);
        m.unit = unit;
        output.add(std::move(m), *value * scale);
    }

    std::string exception;
    bool in_traceback = false;
};

class MegatronLog {
public:
    bool ends_before(const std::string& line) const { return is_set_up(line) && training_.last_step > 0; }

    void read(const std::string& line) {
        training_.has_set_up = training_.has_set_up || is_set_up(line);
        training_.finished = training_.finished || contains(line, "[after training is done]") ||
                             contains(line, "[exiting program at iteration") ||
                             contains(line, "[exiting program after ");
        if (contains(line, "[exiting program after receiving SIGTERM")) training_.finished = false;
        training_.note_exception(line);
        if (const auto hosts = count_after(line, " nnodes=")) training_.run.hosts = hosts;
        if (const std::size_t dots = line.find(" ..."); dots != std::string::npos && training_.has_set_up) {
            const Words before = words_of(line.substr(0, dots));
            const Words after = words_of(line.substr(dots));
            if (!before.empty() && after.size() == 2 && arguments_.size() < 4096)
                arguments_.try_emplace(before.back(), after[1]);
        }
        // A whole line ends with a bar.
        if (contains(line, "elapsed time per iteration (ms)") && line.ends_with('|')) read_step(line);
    }

    void report(ToolOutput& output) {
        describe();
        training_.run.details["steps"] = training_.last_step;
        if (!training_.has_speed(output)) return;
        const ApplicationRun& run = training_.run;
        const double steps = 1000 / training_.usual("ms").value_or(HUGE_VAL);
        const double tokens =
            number_in(run.work, "batch").value_or(0) * number_in(run.work, "sequence").value_or(0);
        if (tokens > 0) run.add_rate(output, work_unit::tokens, tokens * steps, true);
        run.add_rate(output, work_unit::steps, steps, tokens == 0);
        training_.add_figure(output, "flops-per-gpu", Unit::flops, 1e12);
    }

private:
    static bool is_set_up(const std::string& line) { return contains(line, "------ arguments ------"); }

    void read_step(const std::string& line) {
        const auto step = count_after(line, "iteration ");
        if (!step) return;
        training_.total_steps = count_after(line.substr(line.find("iteration ")), "/").value_or(0);
        training_.note_step(*step, number_after(line, "lm loss"));
        if (count_after(line, "number of nan iterations") && training_.error.empty())
            training_.error = fmt::format("the loss was not a number by step {}", *step);
        // While the batch ramps up, the steps are other work.
        Scalars& work = training_.run.work;
        const auto batch = count_after(line, "global batch size");
        if (batch && number_in(work, "batch") != static_cast<double>(*batch)) training_.figures.clear();
        set_count(work, "batch", batch);
        set_count(work, "sequence", count_after(line, "actual seqlen"));
        training_.note_figure("ms", *step, number_after(line, "elapsed time per iteration (ms)"));
        for (const char* label : {"(TFLOP/s/GPU)", "TFLOPs"})
            training_.note_figure("flops-per-gpu", *step, number_after(line, label));
    }

    std::string argument(const std::string& name) const {
        const auto found = arguments_.find(name);
        const bool is_set = found != arguments_.end() && found->second != "None" && found->second != "False";
        return is_set ? found->second : "";
    }

    void describe() {
        ApplicationRun& run = training_.run;
        Words shape;
        for (const auto& [name, word] : {std::pair{"num_layers", "layers"},
                                         {"hidden_size", "hidden"},
                                         {"ffn_hidden_size", "ffn"},
                                         {"num_attention_heads", "heads"},
                                         {"num_query_groups", "groups"},
                                         {"num_experts", "experts"},
                                         {"moe_router_topk", "top"}}) {
            if (!argument(name).empty()) shape.push_back(word + argument(name));
        }
        set_text(run.work, "model", join(shape, "-"));
        const bool is_fp8 = !(argument("fp8") + argument("fp8_e4m3") + argument("fp8_hybrid")).empty();
        set_text(run.work, "precision",
                 !argument("fp4").empty() ? "fp4"
                 : is_fp8                 ? "fp8"
                                          : replace_all(argument("params_dtype"), "torch.", ""));
        if (!run.work.contains("sequence"))
            set_count(run.work, "sequence", count_after(argument("seq_length"), ""));
        set_count(run.details, job_detail::ranks, count_after(argument("world_size"), ""));
        for (const char* name :
             {"micro_batch_size", "tensor_model_parallel_size", "pipeline_model_parallel_size"})
            set_count(run.details, name, count_after(argument(name), ""));
        run.require("model");
        run.require("precision");
    }

    TrainingRun training_;
    std::map<std::string, std::string> arguments_;
};

class TorchtitanLog {
public:
    bool ends_before(const std::string& line) const { return is_set_up(line) && training_.last_step > 0; }

    void read(const std::string& line) {
        training_.has_set_up = training_.has_set_up || is_set_up(line);
        training_.finished = training_.finished || contains(line, "Training completed");
        training_.note_exception(line);
        read_set_up(line);
        const auto step = count_after(line, "step:");
        if (!step || !contains(line, " tps:") || !contains(line, "mfu:") || contains(line, "validate")) return;
        training_.note_step(*step, number_after(line, "loss:"));
        training_.note_figure("tokens-per-gpu", *step, number_after(line, " tps:"));
        training_.note_figure("flops-per-gpu", *step, number_after(line, "tflops:"));
        if (contains(line.substr(line.find("mfu:")), "%"))
            training_.note_figure("mfu", *step, number_after(line, "mfu:"));
    }

    void report(ToolOutput& output) {
        ApplicationRun& run = training_.run;
        if (!run.details.contains(job_detail::ranks))
            set_count(run.details, job_detail::ranks, output.hints().ranks);
        // It logs a precision only if that is below 16 bits.
        for (const char* name : {"model", "batch", "precision"}) run.require(name);
        if (!training_.has_speed(output)) return;
        if (const auto gpus = number_in(run.details, job_detail::ranks)) {
            const double tokens = *gpus * training_.usual("tokens-per-gpu").value_or(0);
            const double in_a_step =
                number_in(run.work, "batch").value_or(0) * number_in(run.work, "sequence").value_or(0);
            run.add_rate(output, work_unit::tokens, tokens, true);
            if (in_a_step > 0) run.add_rate(output, work_unit::steps, tokens / in_a_step, false);
        } else {
            output.note(
                "does not say how many GPUs trained, so it gives no rate of the whole job. Add --ranks.");
        }
        training_.add_figure(output, "tokens-per-gpu", Unit::ops_per_second, 1);
        training_.add_figure(output, "flops-per-gpu", Unit::flops, 1e12);
        training_.add_figure(output, "mfu", Unit::ratio, 0.01);
    }

private:
    static bool is_set_up(const std::string& line) {
        return contains(line, " device mesh with ") || contains(line, "Trainer is initialized") ||
               contains(line, "Training starts at step");
    }

    // "... with parallelism: pp=1, dp_replicate=1, dp_shard=8, cp=1, tp=2, ep=4", in which the experts reuse
    // the other dimensions' GPUs; or "... with ['dp_shard', 'tp'], [8, 2]".
    static double gpus_in_mesh(const std::string& line) {
        double gpus = 1;
        if (contains(line, "parallelism:")) {
            for (const char* dimension : {" pp=", " dp_replicate=", " dp_shard=", " cp=", " tp="})
                gpus *= number_after(line, dimension).value_or(1);
            return gpus;
        }
        if (!line.ends_with(']') || !contains(line, "], [")) return 0;
        for (const std::string& size : split(line.substr(line.rfind('[')), "[], "))
            gpus *= parse_number<double>(size).value_or(0);
        return gpus;
    }

    void read_set_up(const std::string& line) {
        ApplicationRun& run = training_.run;
        if (contains(line, " device mesh with ")) {
            if (const double gpus = gpus_in_mesh(line); gpus >= 1 && gpus < 1e9)
                run.details[job_detail::ranks] = static_cast<std::int64_t>(gpus);
        }
        if (contains(line, "total parameters") && contains(line, "Model ")) {
            const std::string model = text_after(line, "Model ");
            set_text(run.work, "model", model.substr(0, model.find(" size:")));
            set_count(run.work, "parameters", count_after(line, " size:"));
        }
        if (contains(line, "Swapped to Float8Linear")) run.work["precision"] = "fp8";
        if (contains(line, "Swapped to MXLinear")) run.work["precision"] = "mx";
        if (!contains(line, "global batch size")) return;
        set_count(run.work, "batch", count_after(line, "global batch size"));
        set_count(run.work, "sequence", count_after(line, "sequence length"));
        training_.total_steps = count_after(line, "total steps").value_or(0);
    }

    TrainingRun training_;
};

}  // namespace

void import_megatron(ToolOutput& output) {
    if (output.line_with({"elapsed time per iteration (ms)", "------ arguments ------"}))
        read_each_run<MegatronLog>(output);
}

void import_torchtitan(ToolOutput& output) {
    if (output.line_with({" tps: ", "Trainer is initialized", "Training starts at step"}))
        read_each_run<TorchtitanLog>(output);
}

}  // namespace assay::report
