#include "suite/boot/attester.h"

#include "report/base/json.h"
#include "report/base/process.h"
#include "report/sign/encoding.h"
#include "suite/cloud/http.h"
#include "suite/plan/plan.h"
#include "suite/serve/protocol/trust.h"
#include "suite/tpm/state.h"

namespace assay::suite {
namespace {

std::string ask_tpm(const std::string& command, const std::string& argument = "-") {
    // A discrete TPM can take a minute to derive an RSA key.
    const Finished finished =
        run_command({{libexec_folder() / "assay-tpm", "device:/dev/tpmrm0", "/", command, argument}}, 300);
    if (!finished.ok())
        throw InputError("{}", finished.exit ? trim(finished.output) : "The TPM does not answer.");
    return finished.output;
}

std::string post_to_collector(const std::string& url, const std::string& json) {
    const HttpAnswer answer = send_http({.method = "POST",
                                         .url = url,
                                         .headers = {"Content-Type: application/json"},
                                         .body = json,
                                         .seconds = 60});
    if (!answer.ok())
        throw InputError("The collector did not endorse the TPM: {}. {}", answer.describe(),
                         shorten(answer.body, 200));
    return answer.body;
}

}  // namespace

std::vector<Input> inputs_of(const BootPlan& plan) {
    std::vector<Input> inputs;
    const auto add = [&](const std::string& name, const std::string& bytes) {
        inputs.push_back({name, hex(sha256(bytes))});
    };
    for (const std::string& flag : plan.run_flags) {
        const auto [setting, value] = parse_run_flag(flag);
        if (const MaybeText code = setting->code(value)) add(std::string("command:") + setting->name, *code);
    }
    // A group's leader has a root shell on each member, and trusts the reports that the members send.
    if (!plan.rendezvous.hosts.empty()) add("command:hosts", join(plan.rendezvous.hosts, ","));
    add(end_of_settings, join(plan.run_flags, "\n"));
    return inputs;
}

Attester::Attester(const Console& console) : console_(console), has_tpm_(fs::exists("/dev/tpmrm0")) {}

void Attester::measure_settings(const BootPlan& plan) const {
    if (has_tpm_) ask_tpm("measure", to_json(inputs_of(plan)));
}

void Attester::seek_endorsement(const std::string& url) const {
    if (!has_tpm_) return;
    ChallengeAnswer answer{from_json<TpmIdentity>(ask_tpm("identity"), "the TPM's keys")};
    answer.secret =
        trim(ask_tpm("activate", trim(post_to_collector(url + "/tpm/challenge", to_json(answer.identity)))));
    const auto endorsement =
        from_json<Endorsement>(post_to_collector(url + "/tpm/answer", to_json(answer)), "the endorsement");
    replace_file(Root() / endorsement_file, to_json(endorsement));
    console_.say("The collector has challenged the TPM.");
}

std::string Attester::key_flag(const BootPlan& plan) {
    for (const std::string& flag : plan.run_flags) {
        if (flag.starts_with("--key=")) key_ = flag.substr(6);
    }
    if (key_.empty()) {
        key_ = "/run/assay/this-boot.key";
        fs::remove(key_);
        create_file(key_, Key::generate().private_pem(), 0600);
    }
    return "--key=" + key_.string();
}

void Attester::attest(const fs::path& folder) {
    if (!has_tpm_) return;
    const Key key = Key::load_private(key_);
    Verification state = verify_folder(folder, {key});
    if (state.result != Trust::verified)
        throw InputError("The report has changed since this boot signed it, so the TPM will not quote it.");
    Files& files = state.files;
    files[attestation_file] = ask_tpm("quote", to_json(Claim::about(files, key)));
    seal(files, key);
    for (const char* name : {attestation_file, envelope_file}) replace_file(folder / name, files.at(name));
    attested_ = true;
    const auto quoting = Key::from_public_pem(
        from_json<Attestation>(files.at(attestation_file), attestation_file).attestation_key);
    console_.say("The TPM quoted the report, with the attestation key " + quoting.value().fingerprint());
}

void Attester::reseal(Files& files, const BootPlan& plan) {
    key_flag(plan);
    const Key key = Key::load_private(key_);
    if (attested_) files[attestation_file] = ask_tpm("quote", to_json(Claim::about(files, key)));
    seal(files, key);
}

}  // namespace assay::suite
