#pragma once

#include <tss2/tss2_esys.h>

#include <memory>

#include "report/trust/attestation.h"
#include "suite/layer.h"

namespace assay::suite {

// A TPM 2.0, through tpm2-tss. Nothing is stored in it: its keys are derived again each time, and then flushed.
// Every method throws InputError.
class Tpm {
public:
    // "device:/dev/tpmrm0"
    explicit Tpm(const std::string& tcti);
    Tpm(const Tpm&) = delete;
    Tpm& operator=(const Tpm&) = delete;
    ~Tpm();

    void extend(int pcr, const std::string& digest);
    // Quotes the attestation's claim, and fills in the quote, the key and the PCR values.
    void quote(Attestation& attestation);

    TpmIdentity identity();
    // The secret in a challenge of tpm2_makecredential, which only the holder of both keys can read.
    std::string activate(const std::string& challenge);

private:
    struct AttestationKey {
        ESYS_TR handle;
        MaybeText certificate;
    };
    AttestationKey attestation_key();
    ESYS_TR create_primary(const TPMT_PUBLIC& pattern);
    std::string public_area(ESYS_TR key);
    // An NV index or a persistent key.
    std::optional<ESYS_TR> find(TPM2_HANDLE handle);
    std::string read_index(TPM2_HANDLE index);
    MaybeText certificate_at(TPM2_HANDLE index);

    std::unique_ptr<TSS2_TCTI_CONTEXT, void (*)(TSS2_TCTI_CONTEXT*)> tcti_;
    ESYS_CONTEXT* context_ = nullptr;
    std::vector<ESYS_TR> transient_;
};

}  // namespace assay::suite
