#include "report/trust/levels.h"

#include "report/base/json.h"
#include "report/record/fleet.h"
#include "report/record/report.h"

namespace assay::report {
namespace {

LevelResult outcome_of(TrustLevel level, LevelState state, const std::string& reason) {
    return {.level = level, .state = state, .reasons = {reason}};
}

struct EnclosedReports {
    std::vector<EnclosedReport> reports;
    ASSAY_FIELDS(reports)
};

// Whoever removes a report can sign the rest again, so the fleet's own list of them is checked too.
std::size_t check_enclosed(Verification& verification) {
    const auto fleet = from_json<EnclosedReports>(verification.files.at(report_file), report_file);
    for (const EnclosedReport& report : fleet.reports) {
        const auto found = verification.digests.find(report.folder + "/" + report_file);
        if (found == verification.digests.end() || found->second != report.sha256)
            verification.problems.push_back(report.folder +
                                            ": is not the report that this fleet was judged by");
    }
    return fleet.reports.size();
}

LevelResult check_signer(const Verification& verification, const TrustPolicy& policy) {
    for (const Key& key : policy.keys) {
        if (policy.all_keys &&
            std::ranges::count(verification.signers, key.fingerprint(), &Signer::fingerprint) == 0)
            return outcome_of(TrustLevel::signer, LevelState::not_shown,
                              key.fingerprint() + " has not signed it");
    }
    if (verification.result == Trust::verified)
        return outcome_of(
            TrustLevel::signer, LevelState::holds,
            policy.all_keys ? "every key that you named has signed it" : "a key that you named has signed it");
    return outcome_of(TrustLevel::signer, LevelState::not_shown,
                      policy.keys.empty() ? "name a public key that you trust with --key"
                                          : "no key that you named has signed it");
}

LevelResult check_fresh(const MaybeText& nonce, const TrustPolicy& policy) {
    const auto result = [](LevelState state, const std::string& reason) {
        return outcome_of(TrustLevel::fresh, state, reason);
    };
    if (!nonce)
        return result(policy.nonce ? LevelState::fails : LevelState::not_shown, "the report has no nonce");
    if (!policy.nonce) return result(LevelState::not_shown, "give the nonce that you chose with --nonce");
    if (nonce == policy.nonce) return result(LevelState::holds, "it carries your nonce");
    return result(LevelState::fails, fmt::format("the nonce is '{}', not '{}'", *nonce, *policy.nonce));
}

LevelResult check_measured(const Files& files, const TrustPolicy& policy) {
    const auto result = [](LevelState state, const std::string& reason) {
        return outcome_of(TrustLevel::measured, state, reason);
    };
    if (!policy.boot && !files.contains(attestation_file))
        return result(LevelState::not_shown, "the report has no TPM quote");
    try {
        const Attestation attestation = check_quote(files);
        if (!policy.boot)
            return result(LevelState::not_shown,
                          "it has a TPM quote; give the image's published measurements with --measurements");
        if (auto differences = boot_differences(attestation, *policy.boot); !differences.empty())
            return {
                .level = TrustLevel::measured, .state = LevelState::fails, .reasons = std::move(differences)};
        const KeyTrust key_trust = trust_in_key(attestation, policy.anchors);
        if (!key_trust.counts)
            return result(LevelState::not_shown, "the quote matches the image, but " + key_trust.reason);
        return result(LevelState::holds, fmt::format("a TPM quoted it after booting image {}, and {}",
                                                     policy.boot->image.image, key_trust.reason));
    } catch (const InputError& error) {
        return result(LevelState::fails, error.what());
    }
}

}  // namespace

ExitCode TrustResult::exit_code() const {
    if (verification.result == Trust::broken) return exit_rejected;
    const auto is_met = [](const LevelResult& result) {
        return !result.required || result.state == LevelState::holds;
    };
    return std::ranges::all_of(levels, is_met) ? exit_done : exit_incomplete;
}

TrustResult check_trust(const fs::path& folder, const TrustPolicy& policy) {
    TrustResult result{verify_folder(folder, policy.keys)};
    Verification& verification = result.verification;
    MaybeText nonce;
    std::string intact = "every file is as it was signed";
    try {
        // A valid signature means nothing if the signed file is not a report.
        if (verification.problems.empty() && is_fleet_report(verification.files.at(report_file))) {
            if (const std::size_t count = check_enclosed(verification); count > 0)
                intact += fmt::format(", with the {} that it was made from", counted(count, "report"));
        } else if (verification.problems.empty()) {
            nonce = parse_report(verification.files.at(report_file), report_file).run.nonce;
        }
    } catch (const InputError& error) {
        verification.problems.emplace_back(error.what());
    }
    if (verification.problems.empty()) {
        result.levels = {outcome_of(TrustLevel::intact, LevelState::holds, intact),
                         check_signer(verification, policy), check_fresh(nonce, policy),
                         check_measured(verification.files, policy)};
    } else {
        result.levels = {{.state = LevelState::fails, .reasons = std::exchange(verification.problems, {})}};
        for (const TrustLevel level : {TrustLevel::signer, TrustLevel::fresh, TrustLevel::measured})
            result.levels.push_back(outcome_of(level, LevelState::not_shown, "the report is not intact"));
    }
    for (LevelResult& level : result.levels) {
        level.required = level.level == TrustLevel::intact || policy.required.contains(level.level);
        if (!level.required || level.state != LevelState::fails) continue;
        verification.result = Trust::broken;
        verification.problems.insert(verification.problems.end(), level.reasons.begin(), level.reasons.end());
    }
    return result;
}

}  // namespace assay::report
