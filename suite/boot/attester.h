#pragma once

#include "report/trust/attestation.h"
#include "suite/boot/console.h"
#include "suite/config/boot_plan.h"

namespace assay::suite {

// Those of the plan's settings that can run commands, and then a digest of all its flags.
std::vector<Input> inputs_of(const BootPlan& plan);

// The image's use of a TPM. Without one, reports are signed and no more. Its members throw InputError.
class Attester {
public:
    explicit Attester(const Console& console);

    // Before any of them is acted on.
    void measure_settings(const BootPlan& plan) const;
    // Has the collector at `url` tie the attestation key to the endorsement key. The network must be up.
    void seek_endorsement(const std::string& url) const;

    // The flag that gives `assay run` the key which will also sign the quote's file.
    std::string key_flag(const BootPlan& plan);
    // Only for a folder that was measured in this boot.
    void attest(const fs::path& folder);
    // Signs a part of the report, with a quote of its own if the whole had one.
    void reseal(Files& files, const BootPlan& plan);

private:
    const Console& console_;
    bool has_tpm_;
    bool attested_ = false;
    fs::path key_;
};

}  // namespace assay::suite
