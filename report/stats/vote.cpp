#include "report/stats/vote.h"

#include <fmt/core.h>

#include <set>

#include "report/base/text.h"

namespace assay::report {

std::optional<Dissent> dissent_among(const std::vector<std::pair<std::string, std::string>>& answers) {
    std::map<std::string, std::size_t> votes;
    for (const auto& [part, answer] : answers) ++votes[answer];
    if (votes.size() < 2) return std::nullopt;
    const auto [winner, count] =
        *std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
    const bool is_majority = 2 * count > answers.size();
    std::set<std::string> suspects;
    for (const auto& [part, answer] : answers) {
        if (!is_majority || answer != winner) suspects.insert(part);
    }
    const std::string list = shorten(join({suspects.begin(), suspects.end()}, ", "), 200);
    if (!is_majority)
        return Dissent{
            whole_node,
            list + " disagree on the same computation, and there is no majority to show which is wrong"};
    return Dissent{
        *suspects.begin(),
        fmt::format("{} got a different result than {} others did from the same computation", list, count)};
}

std::vector<Measurement> wrong_digests_among(
    const std::vector<Measurement>& results,
    const std::function<std::optional<std::string>(const Measurement&)>& computation_of) {
    std::map<std::pair<std::string, std::string>, std::vector<std::pair<std::string, std::string>>> ballots;
    for (const Measurement& m : results) {
        if (const auto computation = m.details.contains("digest") ? computation_of(m) : std::nullopt)
            ballots[{m.probe, *computation}].emplace_back(m.subject, to_text(m.details.at("digest")));
    }
    std::vector<Measurement> failures;
    for (const auto& [question, answers] : ballots) {
        if (const auto dissent = dissent_among(answers)) {
            failures.push_back({.probe = question.first,
                                .metric = "checked",
                                .subject = dissent->subject,
                                .outcome = Outcome::failed,
                                .cause = Cause::wrong_result,
                                .reason = dissent->reason});
        }
    }
    return failures;
}

}  // namespace assay::report
