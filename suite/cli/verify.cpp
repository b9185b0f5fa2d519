#include "report/sign/folder.h"
#include "suite/cli/commands.h"

namespace assay {
namespace {

struct VerifyOptions {
    bool json = false;
    fs::path folder;
    std::vector<std::string> keys;
    MaybeText nonce;
};

// A signature over something that is no report vouches for nothing.
void check_content(const VerifyOptions& options, Verification& verification) {
    try {
        const Report report = parse_report(verification.files.at(report_file), report_file);
        if (!options.nonce || report.run.nonce == options.nonce) return;
        verification.problems.push_back(
            report.run.nonce ? fmt::format("the nonce is '{}', not '{}'", *report.run.nonce, *options.nonce)
                             : "the report has no nonce");
    } catch (const InputError& error) {
        verification.problems.emplace_back(error.what());
    }
    verification.result = Trust::broken;
}

std::string verification_text(const Verification& verification) {
    if (verification.result == Trust::broken) {
        std::string text = "FAILED: do not rely on this report.\n";
        for (const std::string& problem : verification.problems) text += "  " + printable(problem) + "\n";
        return text;
    }
    std::string text = verification.result == Trust::verified
                           ? "Verified: intact, and signed by a key that you named.\n"
                           : "Report intact, signer unknown. Name a public key that you trust with --key.\n";
    for (const Signer& signer : verification.signers) {
        text += fmt::format("  signed by {}{}\n", signer.fingerprint, signer.named ? " (named)" : "");
    }
    return text;
}

ExitCode verify(const VerifyOptions& options) {
    std::vector<Key> keys;
    keys.reserve(options.keys.size());
    for (const std::string& file : options.keys) keys.push_back(Key::load_public(file));
    Verification verification = verify_folder(options.folder, keys);
    if (verification.result != Trust::broken) check_content(options, verification);
    options.json ? print_json(encode(verification)) : print(verification_text(verification));
    if (verification.result == Trust::broken) return exit_rejected;
    return verification.result == Trust::verified ? exit_done : exit_incomplete;
}

}  // namespace

void add_verify(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "verify", "Check a report's files and signatures", status, verify);
    command->add_option("folder", options->folder, "The report folder")->type_name("DIR")->required();
    command->add_option("--key", options->keys, "A public key that you trust")
        ->type_name("FILE.pub")
        ->allow_extra_args(false);
    command->add_option_function<std::string>(
        "--nonce", [nonce = &options->nonce](const std::string& text) { *nonce = text; },
        "The nonce that the run was given");
}

}  // namespace assay
