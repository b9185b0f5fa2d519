#pragma once

#include "report/trust/attestation.h"

// Whether a TPM's quote shows that a published image wrote a report.
namespace assay::report {

// What the verifier expects of the boot.
struct BootPolicy {
    Published image;
    MaybeText command_line;            // Nothing for the image's own.
    std::vector<std::string> allowed;  // Digests of further inputs and boot programs.
};

// Whom the verifier trusts to say that a key is a TPM's.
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

struct Standing {
    bool counts = false;
    std::string reason;
};
Standing standing_of_key(const Attestation& attestation, const Anchors& anchors);

}  // namespace assay::report
