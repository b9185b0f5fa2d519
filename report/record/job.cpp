#include "report/record/job.h"

#include <set>

namespace assay {

std::vector<Cpu> one_per_core(const std::vector<Cpu>& cpus) {
    std::set<int> seen;
    std::vector<Cpu> firsts;
    for (const Cpu& cpu : cpus) {
        if (seen.insert(cpu.core).second) firsts.push_back(cpu);
    }
    return firsts;
}

Measurement missing_figure(const Job& job, const std::string& metric, Outcome outcome, Cause cause,
                           const std::string& reason) {
    return {.probe = job.probe,
            .metric = metric,
            .subject = job.subject,
            .method = job.method,
            .outcome = outcome,
            .cause = cause,
            .reason = reason};
}

}  // namespace assay
