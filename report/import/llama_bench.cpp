// llama.cpp's llama-bench, as JSON, JSON lines or its Markdown table. Each test is a result of its own.
#include "report/import/application.h"

namespace assay::report {
namespace {

// "Q4_K - Medium", from "llama 7B Q4_K - Medium" or "llama4 17Bx16E (Scout) Q4_K - Medium".
std::string llama_precision(const std::string& type) {
    Words words = words_of(type);
    const std::size_t size_words = words.size() > 3 && words[2].starts_with('(') ? 3 : 2;
    if (words.size() > size_words) words.erase(words.begin(), words.begin() + static_cast<int>(size_words));
    return join(words, " ");
}

struct LlamaTest {
    ApplicationRun run;
    std::int64_t prompt = 0, generated = 0, depth = 0;
    std::map<std::string, std::string> settings;  // By llama-bench's own names.

    void add(ToolOutput& output, double tokens_per_second) {
        for (const auto& [name, count] :
             {std::pair{"prompt", prompt}, {"generated", generated}, {"depth", depth}}) {
            if (count > 0) run.work[name] = count;
        }
        Words others;
        for (const auto& [name, value] : settings) {
            if (name == "n_batch" || name == "n_ubatch") {
                set_count(run.work, name.substr(2), count_after(value, ""));
            } else if (name == "type_k" || name == "type_v") {
                set_text(run.work, name, value);
            } else if (name == "n_threads" || name == "threads") {
                set_count(run.details, job_detail::threads, count_after(value, ""));
            } else {
                others.push_back(fmt::format("{}:{}", name, value));
            }
        }
        set_text(run.details, "settings", join(others, ","));
        if (!contains(join(others, ","), "RPC")) run.hosts = 1;
        const char* unit = generated == 0 ? work_unit::prompt_tokens
                           : prompt == 0  ? work_unit::tokens
                                          : work_unit::total_tokens;
        run.add_rate(output, unit, tokens_per_second, generated > 0);
    }
};

void read_llama_json(ToolOutput& output, const Json& json) {
    if (!json.contains("avg_ts")) return;
    LlamaTest test{
        .prompt = json.at("n_prompt"), .generated = json.at("n_gen"), .depth = json.value("n_depth", 0)};
    Scalars& work = test.run.work;
    set_text(work, "model", fs::path(json.at("model_filename").get<std::string>()).filename().string());
    work["model_bytes"] = json.at("model_size").get<std::int64_t>();
    set_text(work, "precision", llama_precision(json.at("model_type")));
    set_text(test.run.details, job_detail::version, json.value("build_commit", ""));
    for (const char* name : {"n_batch", "n_ubatch", "type_k", "type_v", "n_threads", "backends", "n_gpu_layers",
                             "n_cpu_moe", "split_mode", "tensor_split", "no_kv_offload", "flash_attn"}) {
        if (json.contains(name))
            test.settings[name] =
                json[name].is_string() ? json[name].get<std::string>() : json_text(json[name]);
    }
    if (json.value("embeddings", Json(false)) == true) work["embeddings"] = "yes";
    test.add(output, json.at("avg_ts"));
}

Words llama_cells(const std::string& line) {
    Words cells = split(line, "|");
    for (std::string& cell : cells) cell = trim(cell);
    return cells;
}

void read_llama_row(ToolOutput& output, std::size_t line, const Words& columns, const std::string& version) {
    LlamaTest test{.settings = output.row(line, llama_cells(output.lines()[line]), columns)};
    const auto take = [&](const char* column) {
        std::string cell = test.settings[column];
        test.settings.erase(column);
        return cell;
    };
    const std::string model = take("model");
    set_text(test.run.work, "model", model);
    set_text(test.run.work, "precision", llama_precision(model));
    set_text(test.run.work, "model_size", take("size"));
    set_text(test.run.work, "parameters", take("params"));
    set_text(test.run.details, job_detail::version, version);
    // "pp512", "tg128 @ d4096" or "pp512+tg128"; in old releases, "pp 512".
    const std::string name = replace_all(take("test"), "+", " ");
    test.prompt = count_after(name, "pp").value_or(0);
    test.generated = count_after(name, "tg").value_or(0);
    test.depth = count_after(name, "@ d").value_or(0);
    if (test.prompt + test.generated == 0) output.refuse(line, "the test has an unknown name");
    test.add(output, output.number(line, word_after(take("t/s"), "")));
}

// Returns the line after the table.
std::size_t read_llama_table(ToolOutput& output, std::size_t header) {
    const Lines& lines = output.lines();
    const auto is_header = [&](std::size_t i) { return lines[i].starts_with("| model"); };
    // Messages of the backends come between the rows.
    std::size_t end = header + 1;
    while (end < lines.size() && !lines[end].starts_with("build: ") && !is_header(end)) ++end;
    const bool finished = lines[end].starts_with("build: ");
    const std::string version = finished ? word_after(lines[end], "build") : "";
    const Words columns = llama_cells(lines[header]);
    for (std::size_t i = header + 1; i < end; ++i) {
        if (lines[i].starts_with("| ") && lines[i].ends_with('|') && !lines[i].starts_with("| ---"))
            read_llama_row(output, i, columns, version);
    }
    if (!finished) ApplicationRun().add_cut_off(output, work_unit::tokens, "before its last line");
    return end;
}

}  // namespace

void import_llama_bench(ToolOutput& output) {
    if (output.mentions("\"model_filename\"")) {
        try {
            output.for_each_json_object({"samples_ns", "samples_ts"},
                                        [&](const Json& json) { read_llama_json(output, json); });
        } catch (const Json::parse_error&) {
            ApplicationRun().add_cut_off(output, work_unit::tokens, "within a test's JSON");
        }
    }
    if (output.mentions(" t/s |")) {
        for (std::size_t i = 0; i < output.lines().size();) {
            const std::string line = output.lines()[i];
            const bool is_header =
                line.starts_with("| model") && contains(line, " test |") && contains(line, " t/s |");
            i = is_header ? read_llama_table(output, i) : i + 1;
        }
    }
    if (const auto error = output.line_with(
            {": error: failed to load model", ": error: failed to create context", ": error: failed to run "}))
        ApplicationRun().add_failed(output, work_unit::tokens, *error);
}

}  // namespace assay::report
