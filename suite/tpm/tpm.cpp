#include "suite/tpm/tpm.h"

#include <tss2/tss2_mu.h>
#include <tss2/tss2_rc.h>
#include <tss2/tss2_tctildr.h>

#include "report/base/error.h"
#include "report/sign/encoding.h"
#include "report/trust/certificate.h"
#include "report/trust/tpm_structures.h"

namespace assay::suite {
namespace {

constexpr ESYS_TR none = ESYS_TR_NONE, password = ESYS_TR_PASSWORD;
constexpr TPM2_HANDLE endorsement_certificate = 0x01c00002;
constexpr TPM2_HANDLE google_certificate = 0x01c10002, google_template = 0x01c10003;
constexpr TPM2_HANDLE azure_certificate = 0x01c101d0, azure_key = 0x81000003;

void check(TSS2_RC code, const char* action) {
    if (code != TSS2_RC_SUCCESS) throw InputError("The TPM cannot {}: {}.", action, Tss2_RC_Decode(code));
}

// Owns a value that tpm2-tss allocated.
template <class T>
struct Reply {
    Reply() = default;
    Reply(const Reply&) = delete;
    Reply& operator=(const Reply&) = delete;
    ~Reply() { Esys_Free(value); }
    T* value = nullptr;
};

std::string bytes_of(const BYTE* data, std::size_t size) { return {data, data + size}; }

template <class T>
std::string marshalled(const T& value, TSS2_RC (*marshal)(const T*, std::uint8_t*, std::size_t, std::size_t*)) {
    std::string bytes(2 * sizeof(T), '\0');
    std::size_t size = 0;
    check(marshal(&value, writable_octets(bytes), bytes.size(), &size), "encode its answer");
    return bytes.substr(0, size);
}

constexpr TPMA_OBJECT generated_in_tpm =
    TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT | TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_RESTRICTED;

// A TPM always derives the same key from this template, so the key can be pinned.
TPMT_PUBLIC attestation_template() {
    TPMT_PUBLIC pattern{.type = TPM2_ALG_ECC,
                        .nameAlg = TPM2_ALG_SHA256,
                        .objectAttributes = generated_in_tpm | TPMA_OBJECT_SIGN_ENCRYPT |
                                            TPMA_OBJECT_USERWITHAUTH | TPMA_OBJECT_NODA};
    pattern.parameters.eccDetail = {
        .symmetric = {.algorithm = TPM2_ALG_NULL},
        .scheme = {.scheme = TPM2_ALG_ECDSA, .details = {.ecdsa = {TPM2_ALG_SHA256}}},
        .curveID = TPM2_ECC_NIST_P256,
        .kdf = {.scheme = TPM2_ALG_NULL}};
    return pattern;
}

// The TCG's template L-1, whose key the TPM's manufacturer has certified.
TPMT_PUBLIC endorsement_template() {
    TPMT_PUBLIC pattern{
        .type = TPM2_ALG_RSA,
        .nameAlg = TPM2_ALG_SHA256,
        .objectAttributes = generated_in_tpm | TPMA_OBJECT_DECRYPT | TPMA_OBJECT_ADMINWITHPOLICY,
        .authPolicy = {.size = 32}};
    std::ranges::copy(from_hex("837197674484b3f81a90cc8d46a5d724fd52d76e06520b64f2a1da1b331469aa"),
                      pattern.authPolicy.buffer);
    pattern.parameters.rsaDetail = {.symmetric = {TPM2_ALG_AES, {.aes = 128}, {.aes = TPM2_ALG_CFB}},
                                    .scheme = {.scheme = TPM2_ALG_NULL},
                                    .keyBits = 2048};
    pattern.unique.rsa = {.size = 256};
    return pattern;
}

}  // namespace

Tpm::Tpm(const std::string& tcti)
    : tcti_(nullptr, [](TSS2_TCTI_CONTEXT* open) { Tss2_TctiLdr_Finalize(&open); }) {
    TSS2_TCTI_CONTEXT* opened = nullptr;
    // Given no name, the library would search for a TPM, on TCP ports too.
    check(tcti.empty() ? TSS2_TCTI_RC_BAD_VALUE : Tss2_TctiLdr_Initialize(tcti.c_str(), &opened), "be opened");
    tcti_.reset(opened);
    check(Esys_Initialize(&context_, opened, nullptr), "be opened");
}

Tpm::~Tpm() {
    for (const ESYS_TR handle : transient_) Esys_FlushContext(context_, handle);
    Esys_Finalize(&context_);
}

void Tpm::extend(int pcr, const std::string& digest) {
    TPML_DIGEST_VALUES values{.count = 1, .digests = {{.hashAlg = TPM2_ALG_SHA256}}};
    std::ranges::copy(digest.substr(0, 32), values.digests[0].digest.sha256);
    check(Esys_PCR_Extend(context_, ESYS_TR_PCR0 + pcr, password, none, none, &values), "extend a PCR");
}

ESYS_TR Tpm::create_primary(const TPMT_PUBLIC& pattern) {
    const TPM2B_SENSITIVE_CREATE no_secret{};
    const TPM2B_PUBLIC wrapped{.publicArea = pattern};
    const TPML_PCR_SELECTION no_pcrs{};
    ESYS_TR key = none;
    check(Esys_CreatePrimary(context_, ESYS_TR_RH_ENDORSEMENT, password, none, none, &no_secret, &wrapped,
                             nullptr, &no_pcrs, &key, nullptr, nullptr, nullptr, nullptr),
          "make a key in its endorsement hierarchy");
    return transient_.emplace_back(key);
}

std::string Tpm::public_area(ESYS_TR key) {
    Reply<TPM2B_PUBLIC> area;
    check(Esys_ReadPublic(context_, key, none, none, none, &area.value, nullptr, nullptr), "read a key");
    return marshalled(area.value->publicArea, Tss2_MU_TPMT_PUBLIC_Marshal);
}

std::optional<ESYS_TR> Tpm::find(TPM2_HANDLE handle) {
    ESYS_TR found = none;
    if (Esys_TR_FromTPMPublic(context_, handle, none, none, none, &found) != TSS2_RC_SUCCESS)
        return std::nullopt;
    return found;
}

std::string Tpm::read_index(TPM2_HANDLE index) {
    const auto handle = find(index);
    if (!handle) return "";
    Reply<TPM2B_NV_PUBLIC> about;
    check(Esys_NV_ReadPublic(context_, *handle, none, none, none, &about.value, nullptr), "describe an index");
    const TPMS_NV_PUBLIC& facts = about.value->nvPublic;
    // A wrong password for the index itself would count towards the TPM's lock-out.
    const bool harmless = (facts.attributes & TPMA_NV_AUTHREAD) != 0 && (facts.attributes & TPMA_NV_NO_DA) != 0;
    std::string bytes;
    while (bytes.size() < facts.dataSize) {
        Reply<TPM2B_MAX_NV_BUFFER> part;
        const auto size = static_cast<UINT16>(std::min<std::size_t>(512, facts.dataSize - bytes.size()));
        const TSS2_RC code = Esys_NV_Read(context_, harmless ? *handle : ESYS_TR_RH_OWNER, *handle, password,
                                          none, none, size, static_cast<UINT16>(bytes.size()), &part.value);
        if (code != TSS2_RC_SUCCESS || part.value->size == 0) return "";
        bytes += bytes_of(part.value->buffer, part.value->size);
    }
    return bytes;
}

MaybeText Tpm::certificate_at(TPM2_HANDLE index) {
    const std::vector<std::string> found = certificates_in(read_index(index));
    return found.empty() ? MaybeText() : found.front();
}

// Google and Azure certify an attestation key of their own choosing.
Tpm::AttestationKey Tpm::attestation_key() {
    if (const MaybeText certificate = certificate_at(google_certificate)) {
        const std::string bytes = read_index(google_template);
        TPMT_PUBLIC pattern{};
        if (Tss2_MU_TPMT_PUBLIC_Unmarshal(octets(bytes), bytes.size(), nullptr, &pattern) == TSS2_RC_SUCCESS)
            return {create_primary(pattern), certificate};
    }
    if (const MaybeText certificate = certificate_at(azure_certificate)) {
        if (const auto key = find(azure_key)) return {*key, certificate};
    }
    return {create_primary(attestation_template())};
}

void Tpm::quote(Attestation& attestation) {
    const AttestationKey key = attestation_key();
    attestation.attestation_key = parse_public_area(public_area(key.handle)).key.public_pem();
    attestation.certificate = key.certificate;

    TPML_PCR_SELECTION selection{.count = 1, .pcrSelections = {{.hash = TPM2_ALG_SHA256, .sizeofSelect = 3}}};
    for (const int pcr : quoted_pcrs)
        selection.pcrSelections[0].pcrSelect[pcr / 8] |= static_cast<BYTE>(1U << pcr % 8);
    Reply<TPML_DIGEST> values;
    check(Esys_PCR_Read(context_, none, none, none, &selection, nullptr, nullptr, &values.value),
          "read its PCRs");
    if (values.value->count != quoted_pcrs.size())
        throw InputError("The TPM has no SHA-256 bank. Switch it on in the firmware.");
    for (std::size_t i = 0; i < quoted_pcrs.size(); ++i) {
        const TPM2B_DIGEST& value = values.value->digests[i];
        attestation.pcrs[std::to_string(quoted_pcrs.at(i))] = hex(bytes_of(value.buffer, value.size));
    }

    TPM2B_DATA claim{.size = 32};
    std::ranges::copy(attestation.claim.digest(), claim.buffer);
    const TPMT_SIG_SCHEME keys_own{.scheme = TPM2_ALG_NULL};
    Reply<TPM2B_ATTEST> quoted;
    Reply<TPMT_SIGNATURE> signature;
    check(Esys_Quote(context_, key.handle, password, none, none, &claim, &keys_own, &selection, &quoted.value,
                     &signature.value),
          "quote");
    attestation.quote = base64(bytes_of(quoted.value->attestationData, quoted.value->size));
    attestation.signature = base64(marshalled(*signature.value, Tss2_MU_TPMT_SIGNATURE_Marshal));
}

TpmIdentity Tpm::identity() {
    return {base64(public_area(attestation_key().handle)),
            parse_public_area(public_area(create_primary(endorsement_template()))).key.public_pem(),
            certificate_at(endorsement_certificate)};
}

std::string Tpm::activate(const std::string& challenge) {
    TPM2B_ID_OBJECT credential{};
    TPM2B_ENCRYPTED_SECRET seed{};
    std::size_t offset = 8;  // Past the tool's magic number and version.
    check(Tss2_MU_TPM2B_ID_OBJECT_Unmarshal(octets(challenge), challenge.size(), &offset, &credential),
          "read the challenge");
    check(Tss2_MU_TPM2B_ENCRYPTED_SECRET_Unmarshal(octets(challenge), challenge.size(), &offset, &seed),
          "read the challenge");
    const ESYS_TR key = attestation_key().handle;
    const ESYS_TR endorser = create_primary(endorsement_template());

    // The endorsement key's policy asks for the hierarchy's password, which is empty.
    const TPMT_SYM_DEF no_cipher{.algorithm = TPM2_ALG_NULL};
    ESYS_TR session = none;
    check(Esys_StartAuthSession(context_, none, none, none, none, none, nullptr, TPM2_SE_POLICY, &no_cipher,
                                TPM2_ALG_SHA256, &session),
          "start a session");
    transient_.push_back(session);
    check(Esys_PolicySecret(context_, ESYS_TR_RH_ENDORSEMENT, session, password, none, none, nullptr, nullptr,
                            nullptr, 0, nullptr, nullptr),
          "use its endorsement key");
    Reply<TPM2B_DIGEST> secret;
    // NOLINTNEXTLINE(readability-suspicious-call-argument): the library's keyHandle is the endorsement key.
    check(Esys_ActivateCredential(context_, key, endorser, password, session, none, &credential, &seed,
                                  &secret.value),
          "answer the challenge");
    return bytes_of(secret.value->buffer, secret.value->size);
}

}  // namespace assay::suite
