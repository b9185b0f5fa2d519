#include "suite/serve/gather.h"

#include <fmt/chrono.h>

#include "report/base/json.h"
#include "report/render/fleet_page.h"
#include "report/sign/folder.h"
#include "report/sign/signed_message.h"
#include "report/verdict/fleet/fleet.h"
#include "report/verdict/node/rules.h"
#include "suite/serve/protocol/messages.h"

namespace assay::suite {
namespace {

std::optional<Roster> roster_of(const FleetRequest& request) {
    const fs::path file = request.folder / roster_file;
    if (!fs::exists(file)) {
        if (request.listed.empty()) return std::nullopt;
        Roster roster;
        for (const std::string& name : request.listed) roster.nodes.push_back({name});
        return roster;
    }
    const auto message = open_message(roster_context, read_file(file));
    if (!message)
        throw InputError("{}: its signature is not valid. Start the collector again, which rewrites the file.",
                         file.string());
    if (!request.load.keys.empty() &&
        std::ranges::count(request.load.keys, message->signer, &Key::fingerprint) == 0)
        throw InputError("{}: is signed by {}. Give that key with --key.", file.string(), message->signer);
    return from_json<Roster>(message->text, file);
}

std::vector<RejectedPart> rejected_earlier(const FleetRequest& request) {
    std::vector<RejectedPart> parts;
    for (const fs::path& folder : request.earlier) {
        const Verification verification = verify_folder(folder, {});
        if (verification.result == Trust::broken)
            throw InputError("{}/{}. Restore it from a copy.", folder.string(), verification.problems.front());
        if (!is_fleet_report(verification.files.at(report_file)))
            throw InputError("{}: is not a fleet report. Give --earlier a folder that assay fleet wrote.",
                             folder.string());
        const auto earlier = from_json<FleetReport>(verification.files.at(report_file), folder);
        parts.insert(parts.end(), earlier.rejected_parts.begin(), earlier.rejected_parts.end());
    }
    return parts;
}

class FleetReader {
public:
    FleetReader(Fleet& fleet, const FleetRequest& request, BaselineSurvey* survey)
        : fleet_(fleet), request_(request), survey_(survey) {}

    void add(const LoadedReport& loaded) {
        ++count_;
        if (loaded.tampering) {
            // Nothing in it can be trusted, not even the node's name.
            const fs::path folder = fs::weakly_canonical(request_.folder / loaded.place);
            return fleet_.add_finding(folder.filename(),
                                      {"tampered", Severity::incomplete, loaded.place, *loaded.tampering,
                                       "Get the report again, or run this node again."});
        }
        ++signed_;
        for (const Signer& signer : loaded.signers) ++reports_by_signer_[signer.fingerprint];
        add_report(loaded.report, loaded.place);
        auto host = loaded.hosts.begin();
        for (const Member& member : loaded.report.members) {
            if (!member.folder) continue;
            const Report& own = *host++;
            loaded.report.run.between_only ? add_links(own, member.host, loaded.report)
                                           : add_report(own, loaded.place + "/" + *member.folder);
        }
    }

    void skip(const Skipped& one) {
        const fs::path place = one.place;
        if (one.kind == Skipped::Kind::unreadable) {
            ++count_;
            fleet_.add_finding("", {"unreadable", Severity::incomplete, one.place, one.reason,
                                    "Get the report again, or move it out of the folder."});
        } else if (place.filename() == roster_file && place.has_parent_path()) {
            fleet_.add_finding(
                "",
                {"roll-not-called", Severity::incomplete, place.parent_path(),
                 "This folder holds a separate campaign, whose missing and crashed nodes are not counted here",
                 "Judge that folder by itself too."});
        } else if (place != roster_file) {
            skipped_.push_back(one.place);
        }
    }

    // Returns whether any report was found, even an unreadable one.
    bool finish() {
        const auto warn_of = [&](const char* rule, const std::string& what, const char* remedy) {
            fleet_.add_finding("", {rule, Severity::warning, "fleet", what, remedy});
        };
        if (!skipped_.empty())
            warn_of("skipped", "Skipped, as they hold no results: " + some_of(skipped_),
                    "No action is needed, unless they should be node reports.");
        if (request_.load.keys.empty())
            warn_of("signers-unchecked", "The reports are intact, but anybody could have signed them",
                    "Name the operator's public key with --key.");
        const bool share_one = std::ranges::any_of(
            reports_by_signer_, [&](const auto& signer) { return signer.second >= signed_; });
        if (signed_ > 0 && !share_one) {
            warn_of("signers-mixed",
                    fmt::format("No single key signed all the reports; they were signed with {}",
                                counted(reports_by_signer_.size(), "key")),
                    "Check who made each, or have them all signed with one key.");
        }
        return count_ > 0;
    }

private:
    void add_report(const Report& report, const std::string& place) {
        fleet_.add(report, place);
        if (survey_ != nullptr) survey_->add(report);
    }

    // A report from the pair tests is not the node's own report, but its findings cover the host's links and
    // its health under network load.
    void add_links(const Report& host, const std::string& name, const Report& group) {
        for (const Finding& finding : host.verdict.findings) {
            // The rounds of pairs are measurements too, but the group's report holds them.
            if (finding.rule == "nothing-measured" && group.fabric) continue;
            if (finding.severity != Severity::warning) fleet_.add_finding(name, finding);
        }
    }

    Fleet& fleet_;
    const FleetRequest& request_;
    BaselineSurvey* survey_;
    std::size_t count_ = 0, signed_ = 0;
    std::map<std::string, std::size_t> reports_by_signer_;
    std::vector<std::string> skipped_;
};

}  // namespace

FleetReport judge_fleet(const FleetRequest& request, BaselineSurvey* survey) {
    const std::vector<RejectedPart> earlier = rejected_earlier(request);
    const std::optional<Roster> roster = roster_of(request);
    Fleet fleet(roster);
    FleetReader reader(fleet, request, survey);
    LoadOptions options = request.load;
    options.links_by_floors = true;
    load_reports(
        request.folder, options, [&](const LoadedReport& loaded) { reader.add(loaded); },
        [&](const Skipped& one) { reader.skip(one); });
    if (!reader.finish() && !roster)
        throw InputError("{}: holds no report. Name the folder that holds the report folders.",
                         request.folder.string());
    FleetReport report = fleet.conclude(earlier, request.price);
    report.made = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
    return report;
}

void write_fleet_report(const FleetReport& fleet, const fs::path& folder, const Key& key) {
    const Page page = fleet_page(fleet);
    write_signed_folder(folder,
                        {{report_file, to_json(fleet, 1) + "\n"},
                         {"report.html", page_html(page)},
                         {"rejects.csv", table_csv(page.data)},
                         {"rejects.hosts", slurm_host_list(nodes_with(fleet, Result::reject)) + "\n"}},
                        key);
}

}  // namespace assay::suite
