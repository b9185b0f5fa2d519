#include "suite/worker/protocol/job.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"

namespace assay::suite {

bool RdmaUse::joins(const std::vector<std::string>& hosts) const {
    return std::ranges::all_of(hosts, [&](const std::string& host) {
        return !std::ranges::all_of(ports_of(host), &std::string::empty);
    });
}

RdmaUse RdmaUse::on(const std::string& host) const {
    return {ports_of(host), {}, efa, others_left_out, traffic_class, service_level};
}

int ring_rounds(int hosts) { return hosts <= 2 ? 1 : 2 + hosts % 2; }

std::vector<std::pair<int, int>> ring_pairs(int hosts, int round) {
    if (round == 2) return {{hosts - 1, 0}};
    std::vector<std::pair<int, int>> pairs;
    pairs.reserve(hosts / 2);
    for (int i = 0; i < hosts / 2; ++i) pairs.emplace_back(2 * i + round, (2 * i + round + 1) % hosts);
    return pairs;
}

Measurement missing_result(const Job& job, const std::string& metric, Outcome outcome, Cause cause,
                           const std::string& reason) {
    return {.probe = job.probe,
            .metric = metric,
            .subject = job.subject,
            .method = job.method,
            .outcome = outcome,
            .cause = cause,
            .reason = reason};
}

}  // namespace assay::suite
