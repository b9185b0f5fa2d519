#include "report/import/output.h"

#include <cmath>

#include "report/catalog/probes.h"

namespace assay::report {
namespace {

// The length of the object that `text` starts with; all of it, if that is cut short.
std::size_t object_length(std::string_view text, const std::string& file) {
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"') {
            for (++i; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
            continue;
        }
        depth += static_cast<int>(text[i] == '{' || text[i] == '[') -
                 static_cast<int>(text[i] == '}' || text[i] == ']');
        // Ordered objects copy their members as they grow, which a very deep one would not survive.
        if (depth > 64) throw InputError("{}: is nested too deeply. Give the file as the tool wrote it.", file);
        if (depth == 0) return i + 1;
    }
    return text.size();
}

}  // namespace

ToolOutput::ToolOutput(std::string name, std::string text, ImportHints hints, ImportedRuns& runs)
    : name_(std::move(name)), hints_(std::move(hints)), lines_(std::move(text)), runs_(runs) {}

std::optional<std::string> ToolOutput::line_with(std::initializer_list<std::string_view> texts) const {
    std::size_t first = std::string_view::npos;
    for (const std::string_view text : texts) first = std::min(first, lines_.text().find(text));
    if (first == std::string_view::npos) return std::nullopt;
    return lines_[lines_.line_at(first)];
}

void ToolOutput::for_each_json_object(const Words& skipped,
                                      const std::function<void(const Json&)>& visit) const {
    constexpr std::size_t most_values = 2'000'000;
    const std::string_view text = lines_.text();
    for (std::size_t at = 0; (at = text.find('{', at)) != std::string_view::npos; ++at) {
        if (at > 0 && text[at - 1] != '\n') continue;
        const std::string_view object = text.substr(at, object_length(text.substr(at), name_));
        std::size_t values = 0;
        int skipping_below = 0;
        visit(Json::parse(object, [&](int depth, Json::parse_event_t event, const Json& parsed) {
            if (skipping_below > 0 && depth > skipping_below) return false;
            if (event == Json::parse_event_t::key)
                skipping_below =
                    std::ranges::count(skipped, parsed.get_ref<const std::string&>()) > 0 ? depth : 0;
            if (event == Json::parse_event_t::object_end || event == Json::parse_event_t::array_end)
                skipping_below = 0;
            if (++values > most_values)
                throw InputError("{}: has a JSON object of over {} values. Give the file as the tool wrote it.",
                                 name_, most_values);
            return true;
        }));
        at += object.size() - 1;
    }
}

void ToolOutput::refuse(std::size_t line, const std::string& why) const {
    throw InputError("{}:{}: {}. Nothing was imported. Give the complete output, as the tool wrote it.", name_,
                     line + 1, why);
}

double ToolOutput::number(std::size_t line, const std::string& word) const {
    const auto value = parse_number<double>(word);
    if (!value) refuse(line, fmt::format("'{}' is not a number", shorten(word, 40)));
    return *value;
}

std::int64_t ToolOutput::whole(std::size_t line, const std::string& word) const {
    const auto value = parse_number<std::int64_t>(word);
    if (!value) refuse(line, fmt::format("'{}' is not a whole number", shorten(word, 40)));
    return *value;
}

Words ToolOutput::columns(std::size_t line, std::string_view header, const Words& known) const {
    Words found;
    for (std::string rest = join(words_of(header), " ") + " "; rest.size() > 1;
         rest.erase(0, found.back().size() + 1)) {
        const auto column =
            std::ranges::find_if(known, [&](const std::string& name) { return rest.starts_with(name + " "); });
        if (column == known.end())
            refuse(line, fmt::format("the column at '{}' has an unknown layout", shorten(trim(rest), 40)));
        found.push_back(*column);
    }
    return found;
}

std::map<std::string, std::string> ToolOutput::row(std::size_t line, const Words& columns) const {
    return row(line, words_of(lines_[line]), columns);
}

std::map<std::string, std::string> ToolOutput::row(std::size_t line, const Words& words,
                                                   const Words& columns) const {
    if (words.size() != columns.size())
        refuse(line, fmt::format("the row has {}, and its header {}", counted(words.size(), "column"),
                                 columns.size()));
    std::map<std::string, std::string> cells;
    for (std::size_t i = 0; i < words.size(); ++i) cells[columns[i]] = words[i];
    return cells;
}

void ToolOutput::add(Measurement result, double value, bool checked) {
    if (!std::isfinite(value) || value < 0 || (value == 0 && result.unit != Unit::ratio))
        return add_missing(std::move(result), Outcome::failed, Cause::protocol,
                           fmt::format("the tool printed {}", value));
    if (result.unit == Unit::seconds) result.better = Better::lower;
    result.mark(Mark::imported);
    if (!checked) result.mark(Mark::unchecked);
    // JSON cannot represent infinity or NaN.
    const auto is_not_finite = [](const Scalar& detail) {
        return std::holds_alternative<double>(detail) && !std::isfinite(std::get<double>(detail));
    };
    std::erase_if(result.details, [&](const auto& detail) { return is_not_finite(detail.second); });
    if (const auto& h = result.histogram; h && !std::isfinite(h->p50 + h->p99 + h->p999 + h->max))
        result.histogram.reset();
    result.samples = {value};
    keep(std::move(result));
}

void ToolOutput::add_missing(Measurement result, Outcome outcome, Cause cause, const std::string& reason) {
    if (result.unit == Unit::seconds) result.better = Better::lower;
    result.outcome = outcome;
    result.cause = cause;
    result.reason = shorten(reason, 300);
    result.headline = false;
    result.histogram.reset();
    std::erase_if(result.details,
                  [](const auto& detail) { return std::holds_alternative<double>(detail.second); });
    result.mark(Mark::imported);
    keep(std::move(result));
}

void ToolOutput::keep(Measurement result) {
    result.details["tool"] = tool;
    if (hints_.hosts && (family_of(result.probe) == Family::mpi || family_of(result.probe) == Family::nccl))
        result.details.emplace("hosts", *hints_.hosts);
    ++added_;
    last_ = {.probe = result.probe, .metric = result.metric, .unit = result.unit};
    runs_.add(std::move(result), name_);
}

// No row of any tool is longer, and a word takes many times its length in memory.
Words words_of(std::string_view line) { return split(line.substr(0, 1 << 20), " \t"); }

bool starts_with_count(std::string_view line) {
    return parse_number<std::uint64_t>(line.substr(0, line.find_first_of(" \t"))).has_value();
}

std::string word_after(std::string_view line, std::string_view label) {
    const auto at = line.find(label);
    const Words words =
        at == std::string_view::npos ? Words() : split(line.substr(at + label.size(), 4096), " \t:=,'");
    return words.empty() ? "" : words[0];
}

void name_collective(Measurement& result, const std::string& family, const std::string& operation) {
    result.probe = family + (operation == "all-reduce" ? ".allreduce" : ".collectives");
    result.metric = "time";
    if (operation != "all-reduce") result.params["operation"] = operation;
    // Our own probes and nccl-tests give the size of the whole buffer; the MPI benchmarks may give one rank's
    // part.
    if (family == "mpi" &&
        !contains(" all-reduce reduce broadcast barrier reduce-scatter ", " " + operation + " "))
        result.params["size_of"] = "one-rank";
}

}  // namespace assay::report
