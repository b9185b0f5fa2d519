#include "report/import/runs.h"

#include <set>

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/spread.h"
#include "report/base/text.h"
#include "report/stats/estimate.h"

namespace assay::report {
namespace {

// Details that make two runs different work, so that they are not samples of one result.
constexpr std::array work_details{"ranks", "hosts", "depth",   "order",    "block",   "grid", "variant",
                                  "job",   "tool",  "threads", "settings", "version", ran_on};
constexpr double target_precision = 0.05;
// These bound the report's size.
constexpr std::size_t most_results = 65536;
constexpr std::size_t samples_in_all = 1'000'000;

std::string run_name(const Measurement& m) {
    return join({m.probe, m.metric, m.subject, to_text(m.params)}, "\n");
}

std::string detail_of(const Measurement& m, const char* detail) {
    return m.details.contains(detail) ? to_text(m.details.at(detail)) : "";
}

// Where runs of one name differ in their work, the detail that differs is added to the name.
void tell_work_apart(std::vector<Measurement>& results) {
    for (const char* detail : work_details) {
        std::map<std::string, std::set<std::string>> values;
        for (const Measurement& m : results) {
            // A run that failed may have stopped before it printed the detail.
            if (!m.samples.empty() || m.details.contains(detail))
                values[run_name(m)].insert(detail_of(m, detail));
        }
        for (Measurement& m : results) {
            const auto own = m.details.find(detail);
            if (own == m.details.end() || values[run_name(m)].size() < 2) continue;
            if (own->first == ran_on) {
                m.subject = to_text(own->second);
            } else {
                m.params.insert(*own);
            }
        }
    }
}

}  // namespace

void ImportedRuns::add(Measurement run, const std::string& file) {
    std::string key = run_name(run) + "\n" + run.reason.value_or("");
    for (const char* detail : work_details) key += "\n" + detail_of(run, detail);
    const double rate = run.samples.empty()            ? 0
                        : run.better == Better::higher ? run.samples[0]
                                                       : -run.samples[0];
    const auto [place, is_new] = places_.try_emplace(key, results_.size());
    if (is_new && results_.size() == most_results)
        throw InputError(
            "{}: takes the import over the limit of {} different results. Import fewer files at a time.", file,
            most_results);
    if (is_new) {
        if (!run.samples.empty()) run.details["slowest_in"] = fs::path(file).filename().string();
        results_.push_back(std::move(run));
        return slowest_.push_back(rate);
    }
    if (run.samples.empty()) return;
    Measurement& first = results_[place->second];
    first.samples.push_back(run.samples[0]);
    first.headline = first.headline || run.headline;
    for (const Mark mark : run.marks) first.mark(mark);
    // What was true of one run is not true of them all.
    first.histogram.reset();
    run.details["slowest_in"] = first.details["slowest_in"];
    std::erase_if(first.details, [&](const auto& d) {
        return !run.details.contains(d.first) || run.details.at(d.first) != d.second;
    });
    if (rate >= slowest_[place->second]) return;
    slowest_[place->second] = rate;
    first.details["slowest_in"] = fs::path(file).filename().string();
}

std::vector<Measurement> ImportedRuns::finish() {
    places_.clear();
    tell_work_apart(results_);
    const std::size_t most_samples = samples_in_all / std::max<std::size_t>(results_.size(), 500);
    for (Measurement& m : results_) {
        if (m.samples.size() < 2) m.details.erase("slowest_in");
        if (m.samples.empty()) continue;
        summarize(m, target_precision);
        if (m.samples.size() <= most_samples) continue;
        m.details["runs"] = std::ssize(m.samples);
        std::ranges::sort(m.samples);
        m.samples = spread(m.samples, most_samples);
    }
    return std::move(results_);
}

}  // namespace assay::report
