#pragma once

#include "report/record/machine.h"
#include "report/sign/folder.h"

// The records of TPM attestation. Digests are SHA-256, in hexadecimal.
namespace assay::report {

inline constexpr const char* attestation_file = "attestation.json";
inline constexpr const char* attestation_schema = "assay.attestation/1";
inline constexpr const char* measurements_schema = "assay.measurements/1";

inline constexpr int driver_pcr = 2, boot_code_pcr = 4, image_pcr = 11, command_line_pcr = 12,
                     extension_pcr = 13, input_pcr = 15;
// Firmware (0), option ROMs (2) and the Secure Boot policy (7) are quoted for the record, and not judged.
inline constexpr std::array quoted_pcrs{0,         driver_pcr,       boot_code_pcr, 7,
                                        image_pcr, command_line_pcr, extension_pcr, input_pcr};

// What a quote is about.
struct Claim {
    std::string report;  // The digest of report.json.
    // The digest of the list of all files except the attestation, the signer's key and the envelope.
    std::string files;
    std::string signer;  // A fingerprint.
    MaybeText nonce;
    ASSAY_FIELDS(report, files, signer, nonce)

    static Claim about(const Files& files, const Key& signer);
    // The quote's qualifying data, as bytes.
    std::string digest() const;
};

// Something that the image was given, and measured before it acted on it.
struct Input {
    std::string name;  // credential:NAME, command:SETTING, or one of the two below.
    std::string sha256;
    ASSAY_FIELDS(name, sha256)

    // What the PCR is extended with, as bytes.
    std::string digest() const;
};
// These end the two lists. The first is measured before systemd starts any unit.
inline constexpr const char* end_of_credentials = "credentials";
inline constexpr const char* end_of_settings = "settings";

// A collector's signed statement that one TPM holds both keys.
struct Endorsement {
    std::string attestation_key;  // A fingerprint.
    std::string endorsement_key;  // PEM.
    MaybeText certificate;        // The endorsement key's, in PEM.
    std::string signature;        // Base64.
    ASSAY_FIELDS(attestation_key, endorsement_key, certificate, signature)

    std::string signed_bytes() const;
};

struct Attestation {
    std::string schema;
    Claim claim;
    std::string quote, signature;  // TPMS_ATTEST and TPMT_SIGNATURE, in base64.
    std::string attestation_key;   // PEM.
    MaybeText certificate;
    std::optional<Endorsement> endorsement;
    std::map<std::string, std::string> pcrs;
    std::vector<std::string> boot_code;  // What PCR 4 was extended with, according to the firmware's log.
    std::vector<Input> inputs;
    ASSAY_FIELDS(schema, claim, quote, signature, attestation_key, certificate, endorsement, pcrs, boot_code,
                 inputs)
};

// What image/build publishes. Programs are named by their Authenticode digests, as firmware measures them.
struct Published {
    std::string schema, image, uki, kernel, pcr11;
    std::map<std::string, std::string> loaders, extensions;
    ASSAY_FIELDS(schema, image, uki, kernel, pcr11, loaders, extensions)
};

// What a node shows a collector, to be challenged.
struct TpmIdentity {
    std::string attestation_area;  // TPMT_PUBLIC, in base64.
    std::string endorsement_key;   // PEM.
    MaybeText certificate;
    ASSAY_FIELDS(attestation_area, endorsement_key, certificate)
};

}  // namespace assay::report
