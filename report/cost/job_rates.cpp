#include "report/cost/job_rates.h"

#include "report/catalog/probes.h"

namespace assay::report {

std::optional<int> hosts_of_job(const Measurement& m, const Report& report) {
    if (const auto hosts = number_in(m.params, job_param::hosts); hosts >= 1 && hosts <= 1e9)
        return static_cast<int>(*hosts);
    if (!report.run.imported.empty()) return std::nullopt;
    return std::max(static_cast<int>(report.members.size()), 1);
}

std::vector<JobRate> job_rates(const Report& report) {
    std::vector<JobRate> rates;
    std::map<Scalars, std::size_t> places;
    std::vector<const Measurement*> results = report.results(probes::job_command, job_metric::rate);
    std::ranges::copy(report.results(probes::xla_step, job_metric::rate), back_inserter(results));
    for (const Measurement* m : results) {
        // A host's copy of a group's job has another subject, and counts in the group's report.
        if (m->subject != whole_node || m->value <= 0) continue;
        const auto param = [&](const char* name, const std::string& otherwise) {
            return m->params.contains(name) ? to_text(m->params.at(name)) : otherwise;
        };
        JobRate rate{.rate = m,
                     .job = param(job_param::job, param("program", "job")),
                     .unit = param(job_param::unit, "units"),
                     .hosts = hosts_of_job(*m, report),
                     .work = m->params};
        rate.work.erase(job_param::hosts);
        if (m->details.contains(job_detail::unstated))
            rate.unstated = to_text(m->details.at(job_detail::unstated));
        places[m->params] = rates.size();
        rates.push_back(std::move(rate));
    }
    for (const auto& [metric, latency] : {std::pair{job_metric::ttft, &JobRate::ttft},
                                          {job_metric::ttft_p99, &JobRate::ttft_p99},
                                          {job_metric::tpot, &JobRate::tpot},
                                          {job_metric::tpot_p99, &JobRate::tpot_p99}}) {
        for (const Measurement* m : report.results(probes::job_command, metric)) {
            const auto place = places.find(m->params);
            if (place != places.end() && m->subject == whole_node) rates[place->second].*latency = m->value;
        }
    }
    return rates;
}

MaybeText shown_job_rate(std::string_view probe, std::string_view metric, const Scalars& params, double value) {
    const bool is_job = probe == probes::job_command || probe == probes::xla_step;
    if (!is_job || metric != job_metric::rate || !params.contains(job_param::unit)) return std::nullopt;
    const std::string unit = to_text(params.at(job_param::unit));
    if (unit == work_unit::flop || unit == work_unit::bytes) return std::nullopt;
    if (unit == work_unit::nanoseconds) return significant(value * 86400, 3) + " ns/day";
    return value < 1e6 ? fmt::format("{} {}/s", significant(value, 3), unit)
                       : fmt::format("{} million {}/s", significant(value / 1e6, 3), unit);
}

}  // namespace assay::report
