#include "report/import/application.h"

#include <cmath>

#include "report/catalog/probes.h"

namespace assay::report {

Measurement ApplicationRun::result(const ToolOutput& output, const char* metric, const char* unit) const {
    const ImportHints& hints = output.hints();
    Measurement m{.probe = probes::job_command.name,
                  .metric = metric,
                  .params = work,
                  .unit = Unit::ops_per_second,
                  .details = details};
    m.params[job_param::job] = hints.job.empty() ? output.tool : hints.job;
    m.params[job_param::application] = output.tool;
    m.params[job_param::unit] = unit;
    if (hints.hosts) m.params[job_param::hosts] = *hints.hosts;
    if (number_in(details, job_detail::ranks) == 1) m.params[job_param::hosts] = 1;
    set_count(m.params, job_param::hosts, hosts);
    set_count(m.details, job_detail::ranks, details.contains(job_detail::ranks) ? std::nullopt : hints.ranks);
    if (hints.job.empty()) set_text(m.details, job_detail::unstated, join(unstated, " or "));
    return m;
}

void ApplicationRun::add_rate(ToolOutput& output, const char* unit, double per_second, bool headline) const {
    Measurement rate = result(output, job_metric::rate, unit);
    rate.headline = headline;
    output.add(std::move(rate), per_second);
}

void ApplicationRun::add_failed(ToolOutput& output, const char* unit, const std::string& why) const {
    // Bad input stops an application far more often than bad hardware does, so this is no fault of the node.
    output.add_missing(result(output, job_metric::rate, unit), Outcome::failed, Cause::misconfigured, why);
}

void ApplicationRun::add_cut_off(ToolOutput& output, const char* unit, const std::string& where) const {
    add_cut_off_run(output, result(output, job_metric::rate, unit), where);
}

void ApplicationRun::require(const std::string& name) {
    if (!work.contains(name)) unstated.push_back(name);
}

void add_cut_off_run(ToolOutput& output, const Measurement& result, const std::string& where) {
    output.add_missing(result, Outcome::crashed, Cause::interrupted,
                       fmt::format("the output of {} stops {}", output.tool, where));
}

std::optional<double> number_after(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    if (at == std::string_view::npos) return std::nullopt;
    const Words words = split(line.substr(at + label.size(), 128), " \t:=|/%;()");
    return words.empty() ? std::nullopt : parse_number<double>(replace_all(words[0], ",", ""));
}

std::optional<std::int64_t> count_after(std::string_view line, std::string_view label) {
    const double number = number_after(line, label).value_or(0);
    if (number < 1 || number > 1e15 || number != std::floor(number)) return std::nullopt;
    return static_cast<std::int64_t>(number);
}

std::string text_after(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    return at == std::string_view::npos ? "" : shorten(trim(line.substr(at + label.size())), 200);
}

void set_count(Scalars& scalars, const std::string& name, std::optional<std::int64_t> count) {
    if (count) scalars[name] = *count;
}

void set_text(Scalars& scalars, const std::string& name, const std::string& text) {
    if (!text.empty()) scalars[name] = shorten(text, 200);
}

}  // namespace assay::report
