#pragma once

#include <string>
#include <vector>

#include "report/sign/key.h"

// The TPM 2.0 structures that a verifier reads, through tss2-mu. All of these throw InputError.
namespace assay::report {

struct Quote {
    std::string qualifying_data;
    std::vector<int> pcrs;  // Of the SHA-256 bank.
    std::string pcr_digest;
};
// TPMS_ATTEST
Quote parse_quote(std::string_view bytes);

// A TPMT_SIGNATURE, in the form that Key::verifies takes.
std::string plain_signature(std::string_view bytes);

struct PublicArea {
    Key key;
    std::string name;
    // The key was made in the TPM, cannot leave it, and is restricted, so it cannot sign a forged quote.
    bool attests = false;
};
// TPMT_PUBLIC
PublicArea parse_public_area(std::string_view bytes);

}  // namespace assay::report
