#include "report/import/job_output.h"

#include "report/catalog/probes.h"
#include "report/import/application.h"
#include "report/input/decode.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

void read_job_run(const ToolReader& reader, ToolOutput& output) {
    output.tool = reader.name;
    const auto fail = [&](const std::string& why) {
        output.add_missing(ApplicationRun().result(output, job_metric::rate, "units"), Outcome::failed,
                           Cause::misconfigured, why);
    };
    try {
        reader.read(output);
    } catch (const InputError& error) {
        return fail(error.what());
    } catch (const Json::exception& error) {
        return fail(fmt::format("the JSON of {} has an unknown layout: {}", reader.name, error.what()));
    }
    if (output.added() == 0) fail(fmt::format("the job printed no result of {}", reader.name));
}

// A benchmark's result would otherwise be taken for that of Assay's own probe.
void make_result_of_job(Measurement& m) {
    if (m.probe == probes::job_command) return;
    m.probe = probes::job_command.name;
    if (m.unit == Unit::ratio) return;
    m.params["test"] = std::exchange(m.metric, job_metric::rate);
    m.params[job_param::unit] = m.unit == Unit::flops ? work_unit::flop : work_unit::bytes;
}

// gpu-burn has a rate for each GPU, and the job's rate is their sum.
void add_sum_of_gpus(std::vector<Measurement>& results) {
    const auto is_gpus_rate = [](const Measurement& m) {
        return m.measured() && m.metric == job_metric::rate && Subject(m.subject).is(SubjectKind::gpu);
    };
    if (results.empty() || !std::ranges::all_of(results, is_gpus_rate)) return;
    Measurement sum = results.front();
    sum.subject = whole_node;
    for (const Measurement& m : results | std::views::drop(1)) {
        if (m.samples.size() != sum.samples.size()) return;
        std::ranges::transform(sum.samples, m.samples, sum.samples.begin(), std::plus());
    }
    summarize(sum, 0.05);
    results.push_back(std::move(sum));
}

}  // namespace

std::vector<std::string> job_readers() {
    std::vector<std::string> names;
    names.reserve(application_readers.size());
    for (const ToolReader& reader : application_readers) names.emplace_back(reader.name);
    return names;
}

std::vector<Measurement> read_job_output(const JobRun& run, const std::vector<std::string>& outputs) {
    const auto* reader = std::ranges::find_if(application_readers,
                                              [&](const ToolReader& one) { return one.name == run.reader; });
    if (reader == application_readers.end())
        throw InputError("There is no reader '{}'. {}", run.reader, suggest(run.reader, job_readers()));
    ImportedRuns runs;
    for (const std::string& text : outputs) {
        ToolOutput output("the job's output", plain_text(text), {.hosts = run.hosts, .job = run.job}, runs);
        read_job_run(*reader, output);
    }
    std::vector<Measurement> results = runs.finish();
    std::erase_if(results, [](const Measurement& m) { return m.outcome == Outcome::skipped; });
    for (Measurement& m : results) {
        make_result_of_job(m);
        m.params[job_param::job] = run.job;
        m.params[job_param::application] = run.reader;
        m.params[job_param::hosts] = run.hosts;
        std::erase_if(m.marks, [](Mark mark) { return mark == Mark::imported || mark == Mark::unchecked; });
        for (const char* detail : {"tool", "slowest_in", job_detail::unstated}) m.details.erase(detail);
    }
    add_sum_of_gpus(results);
    return results;
}

}  // namespace assay::report
