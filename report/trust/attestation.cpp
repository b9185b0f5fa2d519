#include "report/trust/attestation.h"

#include <fmt/core.h>

#include "report/record/report.h"
#include "report/sign/encoding.h"

namespace assay::report {

Claim Claim::about(const Files& files, const Key& signer) {
    // A NUL ends each name, as no name can hold one.
    std::string listing;
    for (const auto& [name, bytes] : files) {
        if (name != attestation_file && name != signer_file && name != envelope_file)
            listing += hex(sha256(bytes)) + "  " + name + '\0';
    }
    const std::string& report = files.at(report_file);
    return {hex(sha256(report)), hex(sha256(listing)), signer.fingerprint(),
            parse_report(report, report_file).run.nonce};
}

std::string Claim::digest() const {
    return sha256(fmt::format("assay quote 1\n{}\n{}\n{}\n{}\n", report, files, signer, nonce.value_or("")));
}

std::string Input::digest() const { return assay::report::sha256(assay::report::sha256(name) + sha256); }

std::string Endorsement::signed_bytes() const {
    return fmt::format("assay endorsement 1\n{}\n{}", attestation_key, endorsement_key);
}

}  // namespace assay::report
