#pragma once

#include "report/trust/attestation.h"
#include "suite/boot/console.h"
#include "suite/config/boot_plan.h"

namespace assay::suite {

// What is measured into the TPM: each setting that can run commands, and then a digest of all the flags.
std::vector<Input> inputs_of(const BootPlan& plan);

// Attests the image's reports with the TPM. Without a TPM, reports are only signed. Methods throw InputError.
class Attester {
public:
    explicit Attester(const Console& console);

    // Call this before any setting takes effect.
    void measure_settings(const BootPlan& plan) const;
    // Asks the collector at `url` to certify that the attestation key and the endorsement key are in the same
    // TPM. The network must be up.
    void seek_endorsement(const std::string& url) const;

    // The --key flag for `assay run`. The same key later signs the file that holds the quote.
    std::string key_flag(const BootPlan& plan);
    // Adds a TPM quote to the report. Use it only for a report that was measured in this boot.
    void attest(const fs::path& folder);
    // Signs a subset of the report's files. The subset gets its own quote if the full report had one.
    void reseal(Files& files, const BootPlan& plan);

private:
    const Console& console_;
    bool has_tpm_;
    bool attested_ = false;
    fs::path key_;
};

}  // namespace assay::suite
