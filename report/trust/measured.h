#pragma once

#include "report/trust/attestation.h"

// Whether a TPM's quote shows that a published image wrote a report.
namespace assay::report {

// What the verifier expects of the boot.
struct BootPolicy {
    Published image;
    MaybeText command_line;            // Nothing if the image's built-in one is expected.
    std::vector<std::string> allowed;  // Digests of further inputs and boot programs.
};

// The trust anchors that can show that a key belongs to a TPM.
struct Anchors {
    std::vector<Key> attestation_keys, endorsement_keys, collectors;
    std::vector<std::string> authorities, certificates;  // PEM.
};

// These two throw InputError.
Published load_published(const fs::path& file);
// Returns the attestation of an intact folder, once its quote is known to cover these files and these PCRs.
Attestation check_quote(const Files& files);

// Each way in which the quoted boot differs from the policy.
std::vector<std::string> boot_differences(const Attestation& attestation, const BootPolicy& policy);

struct KeyTrust {
    bool counts = false;
    std::string reason;
};
KeyTrust trust_in_key(const Attestation& attestation, const Anchors& anchors);

}  // namespace assay::report
