// assay-tpm TCTI ROOT COMMAND...: the image's TPM operations. They run in a separate process, which the caller
// can abandon if the TPM hangs.
#include "report/base/json.h"
#include "report/sign/encoding.h"
#include "report/trust/event_log.h"
#include "report/trust/tpm_structures.h"
#include "suite/tpm/state.h"
#include "suite/tpm/tpm.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

std::vector<Input> measured_inputs(const Root& root) {
    return from_json<std::vector<Input>>(root.text(inputs_file).value_or("[]"), inputs_file);
}

void measure(Tpm& tpm, const Root& root, const std::vector<Input>& inputs) {
    std::vector<Input> log = measured_inputs(root);
    for (const Input& input : inputs) {
        tpm.extend(input_pcr, input.digest());
        log.push_back(input);
    }
    fs::create_directories((root / inputs_file).parent_path());
    replace_file(root / inputs_file, to_json(log));
}

// systemd takes these from the firmware or the hypervisor, and some of them are units that it will run.
std::vector<Input> credentials_of(const Root& root) {
    std::vector<Input> inputs;
    for (const fs::path folder : {"run/credentials/@system", "run/credentials/@encrypted"}) {
        for (const std::string& name : root.list(folder))
            inputs.push_back({"credential:" + printable(name),
                              hex(sha256(try_read_file(root / (folder / name)).value_or("")))});
    }
    if (const auto options = try_read_file(
            root / "sys/firmware/efi/efivars/SystemdOptions-8cf2644b-4b0b-428f-9387-6d876050dc67"))
        inputs.push_back({"efi:SystemdOptions", hex(sha256(*options))});
    inputs.push_back({end_of_credentials, hex(sha256(""))});
    return inputs;
}

Attestation attest(Tpm& tpm, const Root& root, const Claim& claim) {
    Attestation attestation{.schema = attestation_schema, .claim = claim, .inputs = measured_inputs(root)};
    if (const auto log = try_read_file(root / "sys/kernel/security/tpm0/binary_bios_measurements");
        log && !log->empty()) {
        for (const std::string& digest : logged_digests(*log, boot_code_pcr))
            attestation.boot_code.push_back(hex(digest));
    }
    if (const MaybeText text = root.text(endorsement_file))
        attestation.endorsement = from_json<Endorsement>(*text, endorsement_file);
    tpm.quote(attestation);
    return attestation;
}

std::string answer(const std::vector<std::string>& words) {
    constexpr const char* usage =
        "usage: assay-tpm TCTI ROOT credentials | measure JSON | quote JSON | identity | activate BASE64";
    if (words.size() != 3 && words.size() != 4) throw InputError("{}", usage);
    const Root root(words[1]);
    const std::string& command = words[2];
    const std::string& argument = words.back();
    Tpm tpm(words[0]);
    if (command == "quote") return to_json(attest(tpm, root, from_json<Claim>(argument, "the claim")), 1);
    if (command == "identity") return to_json(tpm.identity());
    if (command == "activate") return hex(tpm.activate(from_base64(argument).value_or("")));
    if (command != "credentials" && command != "measure") throw InputError("{}", usage);
    measure(
        tpm, root,
        command == "measure" ? from_json<std::vector<Input>>(argument, "the inputs") : credentials_of(root));
    return "";
}

}  // namespace
}  // namespace assay::suite

int main(int count, char** words) try {
    setenv("TSS2_LOG", "all+none", 1);  // The library would log each absent index as an error.
    std::puts(assay::suite::answer({words + 1, words + count}).c_str());
    return assay::report::exit_done;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return assay::report::exit_bad_input;
}
