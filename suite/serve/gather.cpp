#include "suite/serve/gather.h"

#include <fmt/chrono.h>

#include "report/base/json.h"
#include "report/load/fleet_files.h"
#include "report/sign/encoding.h"
#include "report/sign/signed_message.h"
#include "report/verdict/fleet/bmcs.h"
#include "report/verdict/fleet/fleet.h"
#include "report/verdict/node/rules.h"
#include "suite/serve/bmc_records.h"
#include "suite/serve/protocol/messages.h"

namespace assay::suite {
namespace {

// Only what is needed of a fleet's report, which can be large.
struct ListedReports {
    std::vector<EnclosedReport> reports;
    ASSAY_FIELDS(reports)
};

// Where a fleet's report keeps what a round had at `place`. Odd names are made plain, and kept apart.
std::string enclosed_place(int round, const std::string& place) {
    std::string path = fmt::format("{}/{}", enclosed_folder, round);
    for (const std::string& name : split(place, "/")) {
        const bool is_plain = !name.starts_with('.') && file_safe(name) == replace_all(name, ".", "-");
        if (name != ".")
            path += "/" + (is_plain ? name : file_safe(name) + "-" + hex(sha256(name)).substr(0, 12));
    }
    return path;
}

// Reads the folders of the rounds, one after another.
class FleetReader {
public:
    FleetReader(const FleetRequest& request, StagedFolder* out, BaselineSurvey* survey)
        : request_(request), out_(out), survey_(survey) {
        options_.order = request.inputs.order;
        options_.baselines = request.inputs.baselines;
        options_.links_by_floors = options_.keep_files = true;
        for (const std::string& pem : request.inputs.keys) {
            if (const auto key = Key::from_public_pem(pem)) options_.keys.push_back(*key);
        }
    }

    void read_round(const fs::path& folder) {
        folder_ = folder;
        std::optional<Roster> roster = read_roster(++round_);
        const bool is_listed = roster.has_value();
        if (roster) read_bmcs(*roster);
        if (round_ == 1) {
            fleet_ = Fleet(std::move(roster), request_.inputs.repairs);
        } else {
            fleet_.next_round(std::move(roster));
        }
        if (request_.kept && !fs::exists(folder)) return;
        count_ = 0;
        load_reports(
            folder, options_, [&](const LoadedReport& loaded) { add(loaded); },
            [&](const Skipped& one) { skip(one); });
        if (count_ > 0 || is_listed) return;
        if (holds_fleet_report(folder))
            throw InputError(
                "{}: is a fleet's report. Name the folders of the rounds that it was made from, or "
                "give it to 'assay judge'.",
                folder.string());
        throw InputError("{}: holds no report. Name the folder that holds the report folders.",
                         folder.string());
    }

    FleetReport conclude() {
        add_warnings();
        check_nothing_was_removed();
        FleetInputs inputs = request_.inputs;
        for (const fs::path& folder : request_.earlier) add_rejected_parts(folder, inputs.earlier);
        for (const auto& [node, findings] : request_.kept.value_or(FindingsByNode())) {
            for (const Finding& finding : findings) fleet_.add_finding(node, finding);
        }
        std::vector<Waiver> waivers;
        for (const std::string& text : inputs.waivers)
            std::ranges::move(parse_waivers(text, "the waivers"), std::back_inserter(waivers));
        const std::time_t time = std::time(nullptr);
        FleetReport report = fleet_.conclude(
            inputs.earlier, inputs.price, std::move(waivers),
            {{inputs.waiver_signers.begin(), inputs.waiver_signers.end()}, digests_, day_of(time)});
        judge_bmcs(report, bmcs_);
        report.made = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(time));
        report.reports = std::move(enclosed_);
        if (out_ != nullptr) out_->add(fleet_inputs_file, to_json(inputs, 1) + "\n");
        return report;
    }

private:
    std::optional<Roster> read_roster(int round) {
        const fs::path file = folder_ / roster_file;
        if (!fs::exists(file)) {
            if (round > 1 || request_.inputs.listed.empty()) return std::nullopt;
            return Roster{.nodes = request_.inputs.listed};
        }
        const std::string text = read_file(file);
        const auto message = open_message(roster_context, text);
        if (!message)
            throw InputError(
                "{}: its signature is not valid. Start the collector again, which rewrites the file.",
                file.string());
        if (!options_.keys.empty() &&
            std::ranges::count(options_.keys, message->signer, &Key::fingerprint) == 0)
            throw InputError("{}: is signed by {}. Give that key with --key.", file.string(), message->signer);
        if (out_ != nullptr) out_->add(enclosed_place(round, roster_file), text);
        return from_json<Roster>(message->text, file);
    }

    void read_bmcs(const Roster& roster) {
        for (const fs::path& file : read_bmc_records(folder_, roster, options_.keys, bmcs_)) {
            if (out_ != nullptr)
                out_->add(enclosed_place(round_, ".") + "/" + file.string(), read_file(folder_ / file));
        }
    }

    void add_rejected_parts(const fs::path& folder, std::vector<RejectedPart>& parts) const {
        const LoadedFleet earlier = load_fleet_report(folder);
        if (earlier.verification.result == Trust::broken)
            throw InputError("{}/{}. Restore it from a copy.", folder.string(),
                             earlier.verification.problems.front());
        // The rounds of this very fleet already say which of its parts were repaired since.
        const auto is_ours = [&](const EnclosedReport& report) { return digests_.contains(report.sha256); };
        if (!earlier.report.reports.empty() && std::ranges::all_of(earlier.report.reports, is_ours)) return;
        parts.insert(parts.end(), earlier.report.rejected_parts.begin(), earlier.report.rejected_parts.end());
    }

    // As users know it: with several rounds, a place alone would not say which.
    std::string shown(const std::string& place) const {
        return request_.rounds.size() > 1 ? (folder_ / place).lexically_normal().string() : place;
    }

    EnclosedReport note_enclosed(const LoadedReport& loaded, const std::string& inner) {
        const std::string folder = enclosed_place(round_, loaded.place) + (inner.empty() ? "" : "/" + inner);
        const std::string& digest = loaded.digests.at((inner.empty() ? "" : inner + "/") + report_file);
        digests_.insert(digest);
        return enclosed_.emplace_back(EnclosedReport{folder, digest});
    }

    void add(const LoadedReport& loaded) {
        ++count_;
        if (loaded.tampering) {
            // Nothing in it can be trusted, not even the node's name.
            const fs::path folder = fs::weakly_canonical(folder_ / loaded.place);
            return fleet_.add_finding(folder.filename(),
                                      {"tampered", Severity::incomplete, shown(loaded.place), *loaded.tampering,
                                       "Restore the report from a copy."});
        }
        ++signed_;
        for (const Signer& signer : loaded.signers) ++reports_by_signer_[signer.fingerprint];
        const EnclosedReport copy = note_enclosed(loaded, "");
        for (const auto& [name, bytes] : loaded.files) {
            if (out_ != nullptr) out_->add(copy.folder + "/" + name, bytes, loaded.digests.at(name));
        }
        add_report(loaded.report, loaded.place, copy);
        auto host = loaded.hosts.begin();
        for (const Member& member : loaded.report.members) {
            if (!member.folder || is_soak_part(loaded.report)) continue;
            const Report& own = *host++;
            loaded.report.run.between_only
                ? add_links(own, member.host, loaded.report)
                : add_report(own, loaded.place + "/" + *member.folder, note_enclosed(loaded, *member.folder));
        }
    }

    void skip(const Skipped& one) {
        const fs::path place = one.place;
        if (one.kind == Skipped::Kind::unreadable) {
            ++count_;
            fleet_.add_finding("", {"unreadable", Severity::incomplete, shown(one.place), one.reason,
                                    "Get the report again, or move it out of the folder."});
        } else if (place.filename() == roster_file && place.has_parent_path()) {
            fleet_.add_finding(
                "",
                {"roll-not-called", Severity::incomplete, place.parent_path(),
                 "This folder holds a separate campaign, whose missing and crashed nodes are not counted here",
                 "Judge that folder by itself too."});
        } else if (one.kind == Skipped::Kind::fleet_report && holds_fleet_report(folder_ / place)) {
            fleet_reports_.push_back((folder_ / place).lexically_normal());
        } else if (place != roster_file && !is_bmc_record(place)) {
            skipped_.push_back(shown(one.place));
        }
    }

    // A fleet's report among the rounds, such as the collector's own, shows which reports there once were.
    void check_nothing_was_removed() {
        for (const fs::path& folder : fleet_reports_) {
            std::vector<std::string> removed;
            try {
                const fs::path file = folder / report_file;
                for (const EnclosedReport& report :
                     from_json<ListedReports>(read_file(file, group_report_limit), file).reports) {
                    if (!digests_.contains(report.sha256)) removed.push_back(report.folder);
                }
            } catch (const InputError& error) {
                fleet_.add_finding("", {"unreadable", Severity::incomplete, folder, error.what(),
                                        "Restore it from a copy, or move it out of the folder."});
            }
            if (removed.empty()) continue;
            fleet_.add_finding(
                "", {"report-removed", Severity::incomplete, folder,
                     "This fleet's report was made from reports that are not among those given: " +
                         some_of(removed),
                     "Name every round, and put back what was removed. That report holds a copy of each."});
        }
    }

    void add_warnings() {
        const auto warn_of = [&](const char* rule, const std::string& what, const char* remedy) {
            fleet_.add_finding("", {rule, Severity::warning, "fleet", what, remedy});
        };
        if (!skipped_.empty())
            warn_of("skipped", "Skipped, as they hold no results: " + some_of(skipped_),
                    "No action is needed, unless they should be node reports.");
        if (options_.keys.empty())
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
    }

    void add_report(const Report& report, const std::string& place, const EnclosedReport& copy) {
        fleet_.add(report, place, copy);
        if (survey_ != nullptr) survey_->add(report);
    }

    // A report from the pair tests is not the node's own report, but its findings cover the host's links and
    // its health under network load.
    void add_links(const Report& host, const std::string& name, const Report& group) {
        fleet_.add_link_terms(name, host);
        for (const Finding& finding : host.verdict.findings) {
            // The rounds of pairs are measurements too, but the group's report holds them.
            if (finding.rule == "nothing-measured" && group.fabric) continue;
            if (finding.severity != Severity::warning) fleet_.add_link_finding(name, finding);
        }
    }

    const FleetRequest& request_;
    StagedFolder* out_;
    BaselineSurvey* survey_;
    LoadOptions options_;
    Fleet fleet_;
    int round_ = 0;
    fs::path folder_;
    std::vector<EnclosedReport> enclosed_;
    std::set<std::string> digests_;
    std::map<std::string, BmcRecord> bmcs_;
    std::vector<fs::path> fleet_reports_;
    std::size_t count_ = 0, signed_ = 0;
    std::map<std::string, std::size_t> reports_by_signer_;
    std::vector<std::string> skipped_;
};

}  // namespace

FleetReport judge_fleet(const FleetRequest& request, StagedFolder* out, BaselineSurvey* survey) {
    FleetReader reader(request, out, survey);
    for (const fs::path& folder : request.rounds) reader.read_round(folder);
    FleetReport report = reader.conclude();
    for (std::size_t i = 0; i < report.rounds.size(); ++i)
        report.rounds[i].name =
            (fs::absolute(request.rounds[i]) / "").lexically_normal().parent_path().filename();
    for (FleetNode& node : report.nodes) {
        const auto listed = std::ranges::find(request.inputs.listed, node.name, &RosterEntry::name);
        if (listed != request.inputs.listed.end() && !listed->columns.empty()) node.columns = listed->columns;
    }
    report.parties = request.parties;
    return report;
}

}  // namespace assay::suite
