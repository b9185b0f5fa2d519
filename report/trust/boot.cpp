// Checks the quoted PCRs against the published image.
#include "report/base/json.h"
#include "report/input/decode.h"
#include "report/sign/encoding.h"
#include "report/trust/event_log.h"
#include "report/trust/measured.h"
#include "report/trust/tpm_structures.h"

namespace assay::report {
namespace {

using Differences = std::vector<std::string>;

std::string pcr_of(const Attestation& attestation, int pcr) {
    return from_hex(attestation.pcrs.at(std::to_string(pcr)));
}

bool is_allowed(const BootPolicy& policy, const std::string& digest) {
    return std::ranges::count(policy.allowed, digest) > 0;
}

// PCR 11 alone proves nothing: any program that boots first can extend it as the image would.
void check_boot_code(const Attestation& attestation, const BootPolicy& policy, Differences& differences) {
    std::vector<std::string> digests(attestation.boot_code.size());
    std::ranges::transform(attestation.boot_code, digests.begin(), from_hex);
    if (replay(digests) != pcr_of(attestation, boot_code_pcr)) {
        differences.emplace_back("the firmware's event log does not match PCR 4");
        return;
    }

    const Published& image = policy.image;
    const std::string separator = hex(sha256(std::string(4, '\0')));
    const std::array actions{hex(sha256("Calling EFI Application from Boot Option")),
                             hex(sha256("Returning from EFI Application from Boot Option")), separator};
    const auto& code = attestation.boot_code;
    const auto uki = std::find(std::ranges::find(code, separator), code.end(), image.uki);
    if (uki == code.end()) {
        differences.emplace_back("the firmware started an image other than the published one (PCR 4)");
        return;
    }

    bool has_loader = false;
    for (auto step = code.begin(); step != code.end(); ++step) {
        const auto is_this = [&](const auto& loader) { return loader.second == *step; };
        const bool is_loader = step < uki && std::ranges::any_of(image.loaders, is_this);
        has_loader = has_loader || is_loader;
        const bool expected = step < uki ? is_loader || std::ranges::count(actions, *step) > 0
                                         : *step == image.uki || *step == image.kernel;
        if (!expected && !is_allowed(policy, *step))
            differences.push_back(
                fmt::format("the boot ran a program that is not published (PCR 4, {})", *step));
    }
    // iPXE could have loaded the image, dropped it, and started its kernel with another initrd. Under Secure
    // Boot it cannot, and there the firmware does not measure the kernel separately.
    if (has_loader && std::count(uki, code.end(), image.kernel) > 0)
        differences.emplace_back(
            "a loader ran with Secure Boot off, and so could have replaced the initrd (PCR 4)");
}

// As systemd-stub measures it: in UTF-16, with its terminator.
std::string measured_command_line(const MaybeText& text) {
    if (!text) return replay({});
    std::string wide;
    for (const char letter : *text + '\0') wide += {letter, '\0'};
    return replay({sha256(wide)});
}

void check_inputs(const Attestation& attestation, const BootPolicy& policy, Differences& differences) {
    const std::vector<Input>& inputs = attestation.inputs;
    std::vector<std::string> digests(inputs.size());
    std::ranges::transform(inputs, digests.begin(), &Input::digest);
    if (replay(digests) != pcr_of(attestation, input_pcr)) {
        differences.emplace_back("the list of measured settings does not match PCR 15");
        return;
    }
    for (const char* end : {end_of_credentials, end_of_settings}) {
        if (std::ranges::count(inputs, end, &Input::name) == 0)
            differences.push_back(fmt::format("the {} were not measured", end));
    }
    for (const Input& input : inputs) {
        // Assay's own credentials are settings, and the settings that can run commands are listed separately.
        const bool harmless = input.name == end_of_credentials || input.name == end_of_settings ||
                              input.name.starts_with("credential:assay.");
        if (!harmless && !is_allowed(policy, input.sha256)) {
            differences.push_back(fmt::format(
                "{} can run commands in the image; if it is yours, add --allow {}", input.name, input.sha256));
        }
    }
}

}  // namespace

Published load_published(const fs::path& file) {
    auto published = from_json<Published>(plain_text(read_file(file, written_limit)), file.string());
    const auto is_digest = [](const std::string& text) { return from_hex(text).size() == 32; };
    if (published.schema != measurements_schema || !is_digest(published.uki) || !is_digest(published.pcr11))
        throw InputError("{}: is not an image's measurements. Give the assay.measurements.json of image/build.",
                         file.string());
    return published;
}

std::vector<std::string> boot_differences(const Attestation& attestation, const BootPolicy& policy) {
    Differences differences;
    if (pcr_of(attestation, image_pcr) != from_hex(policy.image.pcr11))
        differences.emplace_back(
            "the image's kernel, root or built-in command line is not the published one (PCR 11)");
    check_boot_code(attestation, policy, differences);
    if (pcr_of(attestation, command_line_pcr) != measured_command_line(policy.command_line)) {
        differences.emplace_back(
            policy.command_line
                ? "the command line is not the one that you gave (PCR 12)"
                : "the command line was changed, or the boot partition added to the image (PCR 12)");
    }
    if (pcr_of(attestation, extension_pcr) != replay({}))
        differences.emplace_back("the boot partition added an extension that is not published (PCR 13)");
    // A boot variable can name a driver, which then runs before the image. Without any, only a separator is
    // here.
    const std::string drivers = pcr_of(attestation, driver_pcr);
    if (drivers != replay({}) && drivers != replay({sha256(std::string(4, '\0'))}) &&
        !is_allowed(policy, hex(drivers))) {
        differences.push_back(
            fmt::format("the firmware ran drivers or option ROMs (PCR 2); if you trust them, add --allow {}",
                        hex(drivers)));
    }
    check_inputs(attestation, policy, differences);
    return differences;
}

}  // namespace assay::report
