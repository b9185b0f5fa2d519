#include "report/sign/encoding.h"
#include "report/trust/certificate.h"
#include "report/trust/levels.h"
#include "report/trust/tpm_structures.h"
#include "report/verdict/node/rules.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct VerifyOptions {
    bool json = false, all_keys = false;
    fs::path folder;
    std::vector<std::string> keys, required, allowed;
    std::vector<std::string> attestation_keys, endorsement_keys, collectors, authorities, certificates;
    MaybeText nonce, measurements, command_line;
};

std::vector<Key> public_keys_in(const std::vector<std::string>& files) {
    std::vector<Key> keys;
    keys.reserve(files.size());
    for (const std::string& file : files) keys.push_back(Key::load_public(file));
    return keys;
}

std::vector<std::string> all_certificates_in(const std::vector<std::string>& files) {
    std::vector<std::string> all;
    for (const std::string& file : files) std::ranges::copy(load_certificates(file), std::back_inserter(all));
    return all;
}

// A level is required whenever the user gives the key, nonce or measurements to check it.
std::set<TrustLevel> required_levels(const VerifyOptions& options) {
    std::set<TrustLevel> levels;
    const std::vector<std::string> known{"intact", "signer", "fresh", "measured"};
    for (const std::string& word : split(lower(join(options.required, ",")), ",; ")) {
        const auto level = enum_named<TrustLevel>(word);
        if (!level) throw InputError("--require: there is no level '{}'. {}", word, suggest(word, known));
        levels.insert(*level);
    }
    if (levels.contains(TrustLevel::fresh) && !options.nonce)
        throw InputError("--require fresh: give the nonce that you chose with --nonce.");
    if (levels.contains(TrustLevel::measured) && !options.measurements)
        throw InputError("--require measured: name the image's assay.measurements.json with --measurements.");
    if (!options.keys.empty() || (levels.empty() && !options.measurements)) levels.insert(TrustLevel::signer);
    if (options.nonce) levels.insert(TrustLevel::fresh);
    if (options.measurements) levels.insert(TrustLevel::measured);
    return levels;
}

TrustPolicy policy_of(const VerifyOptions& options) {
    TrustPolicy policy{
        .keys = public_keys_in(options.keys),
        .nonce = options.nonce,
        .anchors = {public_keys_in(options.attestation_keys), public_keys_in(options.endorsement_keys),
                    public_keys_in(options.collectors), all_certificates_in(options.authorities),
                    all_certificates_in(options.certificates)},
        .required = required_levels(options),
        .all_keys = options.all_keys};
    if (!options.measurements) return policy;
    policy.boot = {load_published(*options.measurements), options.command_line};
    for (const std::string& given : options.allowed)
        policy.boot->allowed.push_back(from_hex(given).size() == 32 ? lower(given)
                                                                    : hex(sha256(read_file(given))));
    return policy;
}

const char* trust_headline(const TrustResult& result) {
    if (result.exit_code() == exit_rejected) return "FAILED: do not rely on this report.";
    const bool named = result.verification.result == Trust::verified;
    const LevelResult& measured = result.levels.back();
    if (result.exit_code() == exit_done) {
        if (named) return "Verified: intact, and signed by a key that you named.";
        if (measured.state == LevelState::holds) return "Verified: intact, and quoted by a TPM that you trust.";
        return "Report intact, signer unknown. You did not require a known signer.";
    }
    if (measured.required && measured.state != LevelState::holds)
        return "Report intact, TPM unknown. Name a key that you trust with --attestation-key, --ca or "
               "--collector.";
    if (named) return "Report intact, but not every key that you named has signed it.";
    return "Report intact, signer unknown. Name a public key that you trust with --key.";
}

std::string trust_text(const TrustResult& result) {
    std::string text = wrap(trust_headline(result), 2);
    constexpr std::array titles{"1 Intact", "2 Known signer", "3 Fresh", "4 Measured boot"};
    constexpr std::array states{"not shown", "yes", "NO"};
    for (const LevelResult& level : result.levels) {
        std::string start = fmt::format("{:<17}{}", titles.at(static_cast<std::size_t>(level.level)),
                                        states.at(static_cast<std::size_t>(level.state)));
        for (const std::string& reason : level.reasons)
            text += wrap(fmt::format("  {:<28}{}", std::exchange(start, ""), printable(reason)), 30);
    }
    if (result.levels.front().state != LevelState::holds) return text;
    for (const Signer& signer : result.verification.signers)
        text += fmt::format("  signed by {}{}\n", signer.fingerprint, signer.named ? " (named)" : "");
    if (!result.verification.ignored.empty())
        text +=
            wrap(fmt::format("  NOT signed, and not part of the report: {}. Delete what you did not put there.",
                             printable(some_of(result.verification.ignored))),
                 4);
    return text;
}

ExitCode verify(const VerifyOptions& options) {
    const TrustResult result = check_trust(options.folder, policy_of(options));
    Json json = encode(result.verification);
    json["levels"] = encode(result.levels);
    options.json ? print_json(json) : print(trust_text(result));
    return result.exit_code();
}

}  // namespace

void add_verify(CLI::App& app, int& status) {
    const auto added =
        add_command(app, "verify", "Check a report's files, signatures and TPM quote", status, verify);
    CLI::App& command = *added.first;
    VerifyOptions& options = *added.second;
    const auto many = [&](const char* name, const char* type, std::vector<std::string>& values,
                          const char* help) {
        return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
    };
    const auto one = [&](const char* name, const char* type, MaybeText& value, const char* help) {
        const auto keep = [&value](const std::string& text) { value = text; };
        return command.add_option_function<std::string>(name, keep, help)->type_name(type);
    };
    command.add_option("folder", options.folder, "The report folder")->type_name("DIR")->required();
    CLI::Option* key = many("--key", "FILE.pub", options.keys, "A public key that you trust");
    command.add_flag("--all-keys", options.all_keys, "Require a signature by every --key, not only by one")
        ->needs(key);
    one("--nonce", "TEXT", options.nonce, "The nonce that the run was given");
    many("--require", "LEVEL,...", options.required,
         "The levels that must hold: intact, signer, fresh or measured");
    CLI::Option* measurements =
        one("--measurements", "FILE", options.measurements, "The boot measurements that image/build published");
    for (CLI::Option* option :
         {many("--attestation-key", "FILE.pub", options.attestation_keys,
               "A TPM's attestation key that you trust"),
          many("--ca", "FILE", options.authorities, "An authority that you trust to certify a TPM's keys"),
          many("--certificate", "FILE", options.certificates,
               "A certificate of a TPM's key, if the report lacks it"),
          many("--collector", "FILE.pub", options.collectors, "A collector that you trust to challenge a TPM"),
          many("--endorsement-key", "FILE.pub", options.endorsement_keys,
               "A TPM's endorsement key that you trust"),
          many("--allow", "FILE|SHA256", options.allowed,
               "A plan, credential or boot program of yours that runs code"),
          one("--command-line", "TEXT", options.command_line,
              "The kernel command line, if you replaced the image's own")})
        option->needs(measurements);
}

}  // namespace assay::suite
