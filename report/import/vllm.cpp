// vLLM's serving benchmark: `vllm bench serve`, or benchmark_serving.py.
#include "report/import/application.h"

namespace assay::report {
namespace {

class VllmLog {
public:
    bool ends_before(const std::string& line) const {
        return (is_arguments(line) && (has_table_ || started_)) || (is_title(line) && has_table_);
    }

    void read(const std::string& line) {
        if (is_arguments(line)) arguments_ = replace_all(line, "(", "( ");
        started_ = started_ || line.starts_with("Starting initial single prompt") ||
                   line.starts_with("Starting main benchmark run");
        if (contains(line, "Initial test run failed")) error_ = line;
        if (is_title(line)) {
            has_table_ = true;
        } else if (has_table_ && !finished_) {
            finished_ = line.size() >= 40 && line.find_first_not_of('=') == std::string::npos;
            const std::size_t colon = line.rfind(':');
            if (colon == std::string::npos || table_.size() > 1024) return;
            if (const auto value = parse_number<double>(trim(line.substr(colon + 1))))
                table_[lower(line.substr(0, colon))] = *value;
        }
    }

    void report(ToolOutput& output) {
        describe();
        if (!error_.empty()) return run_.add_failed(output, work_unit::tokens, error_);
        if (!has_table_ && !started_) return;
        if (!finished_) return run_.add_cut_off(output, work_unit::tokens, "before the end of its results");
        // A server that drops requests serves the others faster.
        const double served = cell("successful requests");
        const double asked =
            std::max(served + cell("failed requests"), number_after(arguments_, " num_prompts=").value_or(0));
        if (served < asked || served < 1)
            return run_.add_failed(output, work_unit::tokens,
                                   fmt::format("only {} of {} requests succeeded", served, asked));
        run_.add_rate(output, work_unit::tokens, cell("output token throughput (tok/s)"), true);
        if (const double total = cell("total token throughput (tok/s)"); total > 0)
            run_.add_rate(output, work_unit::total_tokens, total, false);
        // Its own request rate has only two decimals.
        if (const double seconds = cell("benchmark duration (s)"); seconds > 0)
            run_.add_rate(output, work_unit::requests, served / seconds, false);
        add_latencies(output);
    }

private:
    static bool is_title(const std::string& line) { return contains(line, "= Serving Benchmark Result ="); }
    static bool is_arguments(const std::string& line) {
        return line.starts_with("Namespace(") && contains(line, "num_prompts=");
    }

    double cell(const std::string& name) const { return table_.contains(name) ? table_.at(name) : 0; }
    std::string argument(const std::string& name) const {
        const Words words = split(text_after(arguments_, " " + name + "="), "',)");
        return words.empty() || words[0] == "None" || words[0] == "inf" ? "" : words[0];
    }

    void describe() {
        // A model is named by its repository or by a folder, which differs between machines.
        const Words path = split(argument("model"), "/");
        if (!path.empty()) set_text(run_.work, "model", path.back());
        const std::string dataset = argument("dataset_name");
        set_text(run_.work, "dataset", dataset);
        set_text(run_.work, "concurrency", argument("max_concurrency"));
        set_text(run_.work, "request_rate", argument("request_rate"));
        for (const auto& [label, name] : {std::pair{"maximum request concurrency", "concurrency"},
                                          {"max request concurrency", "concurrency"},
                                          {"request rate configured (rps)", "request_rate"}}) {
            if (cell(label) > 0) run_.work[name] = fmt::format("{:g}", cell(label));
        }
        if (const double served = cell("successful requests"); served >= 1 && finished_) {
            run_.work["requests"] = fmt::format("{:.0f}", served);
            run_.work["prompt"] = fmt::format("{:.0f}", cell("total input tokens") / served);
            // The length of the answers varies a little between runs of the same work.
            const double rough =
                parse_number<double>(fmt::format("{:.0e}", cell("total generated tokens") / served))
                    .value_or(0);
            const std::string asked = argument(dataset + "_output_len");
            run_.work["generated"] = asked.empty() ? fmt::format("~{:.0f}", rough) : asked;
        }
        run_.require("model");
        run_.unstated.emplace_back("precision");  // Only the server knows it.
    }

    void add_latencies(ToolOutput& output) const {
        for (const std::string name : {"ttft", "tpot", "itl", "e2el"}) {
            for (const auto& [statistic, suffix] :
                 {std::pair{"median", ""}, {"mean", "-mean"}, {"p99", "-p99"}}) {
                const double ms = cell(fmt::format("{} {} (ms)", statistic, name));
                if (ms == 0) continue;
                Measurement m = run_.result(output, (name + suffix).c_str(), work_unit::tokens);
                m.unit = Unit::seconds;
                m.headline = m.metric == job_metric::ttft_p99 || m.metric == job_metric::tpot_p99;
                output.add(std::move(m), ms / 1000);
            }
        }
    }

    ApplicationRun run_;
    std::string arguments_, error_;
    std::map<std::string, double> table_;
    bool started_ = false, has_table_ = false, finished_ = false;
};

}  // namespace

void import_vllm(ToolOutput& output) {
    if (output.line_with({"Serving Benchmark Result", "Starting initial single prompt"}))
        read_each_run<VllmLog>(output);
}

}  // namespace assay::report
