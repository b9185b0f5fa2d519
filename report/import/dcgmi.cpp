// `dcgmi diag`, as a table or as JSON, of DCGM 2 to 4. Each test gives the result "passed".
#include "report/import/application.h"

namespace assay::report {
namespace {

Measurement dcgm_result(const std::string& test, const std::string& gpu, const std::string& version) {
    Measurement result{.probe = "gpu.dcgm", .metric = "passed", .unit = Unit::ratio};
    if (!gpu.empty()) result.subject = Subject::of(SubjectKind::gpu, shorten(gpu, 40));
    set_text(result.params, "test", test);
    set_text(result.details, job_detail::version, version);
    return result;
}

// A test also fails if the GPU is busy or a setting is wrong, so only its message can show a fault of the GPU.
bool dcgm_blames_hardware(const std::string& message) {
    const std::string text = lower(message);
    return std::ranges::any_of(
        std::array{"thermal violation", "double bit", "double-bit", "uncorrectable", "memory mismatch",
                   "faulty memory", "remapping failure", "pcie replay"},
        [&](const char* sign) { return contains(text, sign); });
}

void add_dcgm_status(ToolOutput& output, Measurement result, const std::string& status,
                     const std::string& message) {
    const std::string word = lower(status);
    const std::string test = result.params.contains("test") ? to_text(result.params.at("test")) : "";
    if (word == "skip" || word == "not run")
        return output.add_missing(result, Outcome::skipped, Cause::not_applicable, "DCGM skipped " + test);
    if (word != "pass" && word != "warn")
        return output.add_missing(
            result, Outcome::failed, dcgm_blames_hardware(message) ? Cause::device_error : Cause::misconfigured,
            fmt::format("{}: {}{}{}", test, status, message.empty() ? "" : ". ", message));
    set_text(result.details, "warning", message);
    output.add(std::move(result), 1, true);
}

// A string, an object that holds one, or a list of either.
std::string dcgm_warnings(const Json& json) {
    if (json.is_string()) return json;
    if (json.is_object()) return json.value("warning", "");
    Words texts;
    for (const Json& item : json) texts.push_back(dcgm_warnings(item));
    return join(texts, " ");
}

void read_dcgm_test(ToolOutput& output, const Json& test, const std::string& version) {
    const std::string name = test.at("name");
    bool has_failure = false;
    for (const Json& result : test.value("results", Json::array())) {
        const Json id = result.value("entity_id", result.value("gpu_id", result.value("gpu_ids", Json(""))));
        const std::string status = result.at("status");
        has_failure = has_failure || lower(status) == "fail";
        const bool is_gpu = result.value("entity_group", "GPU") == "GPU";
        const std::string gpu = id.is_string() ? id.get<std::string>() : json_text(id);
        add_dcgm_status(output, dcgm_result(name, is_gpu && !contains(gpu, ",") ? gpu : "", version), status,
                        dcgm_warnings(result.value("warnings", Json::array())));
    }
    const Json summary = test.value("test_summary", Json::object());
    if (!has_failure && lower(summary.value("status", "")) == "fail")
        add_dcgm_status(output, dcgm_result(name, "", version), "Fail",
                        dcgm_warnings(summary.value("warnings", Json::array())));
}

void read_dcgm_json(ToolOutput& output, const Json& json) {
    for (const char* title : {"DCGM GPU Diagnostic", "DCGM Diagnostic"}) {
        if (!json.contains(title)) continue;
        const Json& run = json.at(title);
        const std::string version = run.value(
            "version", json.value("version", json.value("metadata", Json::object()).value("version", "")));
        if (run.contains("runtime_error"))
            add_dcgm_status(output, dcgm_result("all", "", version), "Error", run.at("runtime_error"));
        for (const Json& category : run.value("test_categories", Json::array())) {
            for (const Json& test : category.at("tests")) read_dcgm_test(output, test, version);
        }
    }
}

// A test's first row names it. The rows after that have no name and give more GPUs, or hold a message that is
// wrapped in the middle of words.
class DcgmTable {
public:
    explicit DcgmTable(ToolOutput& output) : output_(output) {}

    void read(const std::string& line) {
        const std::size_t bar = line.find('|', 1);
        if (line.starts_with("+--") || line.starts_with("|--")) {
            add_test();
            if (line.find_first_not_of("+-") == std::string::npos) is_open_ = false;
        } else if (line.starts_with("| ") && bar != std::string::npos) {
            read_row(trim(line.substr(1, bar - 1)), line.substr(bar + 1, line.find('|', bar + 1) - bar - 1));
        }
    }

    void finish() {
        add_test();
        if (is_open_) add_cut_off_run(output_, dcgm_result("all", "", version_), "within its table");
    }

private:
    static bool is_status(const std::string& word) {
        return contains(" Pass Fail Skip Warn ", " " + word + " ") && !word.empty();
    }

    void read_row(const std::string& name, const std::string& cell) {
        const Words words = split(cell, " -:,");
        const bool is_message = name.starts_with("Warning") || name.starts_with("Error");
        // "GPU0: Pass", of DCGM 4.
        const bool is_of_gpu = words.size() == 2 && words[0].starts_with("GPU") && is_status(words[1]);
        if (!name.empty() || is_of_gpu) in_message_ = is_message;
        if (name == "Diagnostic" && trim(cell) == "Result") {
            finish();
            is_open_ = true;
        } else if (name == "DCGM Version") {
            version_ = trim(cell);
        } else if (in_message_) {
            constexpr std::size_t wrapped_at = 45;
            if (is_message) messages_.push_back(name.substr(std::min(name.find(' '), name.size())) + " ");
            if (!messages_.empty() && !cell.empty()) messages_.back() += cell.substr(1, wrapped_at);
            if (name.starts_with("Error") && test_.empty()) read_status("all", {"Fail"});
        } else if (!words.empty() && is_status(words[0])) {
            read_status(name, words);
        } else if (is_of_gpu) {
            statuses_[words[0].substr(3)] = words[1];
        }
    }

    // "Pass", "Pass - All" or "Fail - GPUs: 0, 3"
    void read_status(const std::string& name, const Words& words) {
        if (!name.empty() && !test_.empty()) add_test();
        if (!name.empty()) test_ = name;
        if (words.size() < 3) statuses_[""] = words[0];
        for (std::size_t i = 2; i < words.size(); ++i) statuses_[words[i]] = words[0];
    }

    // Those that name the GPU, or else those that name none.
    std::string message_about(const std::string& gpu) const {
        Words own, general;
        for (const std::string& message : messages_) {
            const Words words = words_of(replace_all(message, "GPU", "GPU "));
            const bool names_one = words.size() > 1 && words[0] == "GPU" && starts_with_count(words[1]);
            if (!names_one || words[1] == gpu || gpu.empty())
                (names_one ? own : general).push_back(join(words_of(message), " "));
        }
        return join(own.empty() ? general : own, " ");
    }

    void add_test() {
        // The first row of DCGM 4 only sums up those of its GPUs.
        const auto sum = statuses_.find("");
        if (sum != statuses_.end() && std::ranges::count(statuses_ | std::views::values, sum->second) > 1)
            statuses_.erase(sum);
        for (const auto& [gpu, status] : statuses_)
            add_dcgm_status(output_, dcgm_result(test_, gpu, version_), status, message_about(gpu));
        test_.clear();
        statuses_.clear();
        messages_.clear();
    }

    ToolOutput& output_;
    std::string version_, test_;
    std::map<std::string, std::string> statuses_;  // By GPU. The empty name stands for all of them.
    Words messages_;
    bool is_open_ = false, in_message_ = false;
};

}  // namespace

void import_dcgmi(ToolOutput& output) {
    if (output.line_with({"\"DCGM GPU Diagnostic\"", "\"DCGM Diagnostic\""})) {
        try {
            output.for_each_json_object({}, [&](const Json& json) { read_dcgm_json(output, json); });
        } catch (const Json::parse_error&) {
            add_cut_off_run(output, dcgm_result("all", "", ""), "within its JSON");
        }
    }
    if (!output.line_with({"| Diagnostic                | Result", "| Pass - GPU", "| Fail - GPU",
                           "| Pass - All", "| Fail - All"}))
        return;
    DcgmTable table(output);
    for (const std::string& line : output.lines().all()) table.read(line);
    table.finish();
}

}  // namespace assay::report
