#include "report/trust/tpm_structures.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <tss2/tss2_mu.h>

#include <map>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/sign/encoding.h"
#include "report/trust/certificate.h"

namespace assay::report {
namespace {

template <class T, class Free>
std::unique_ptr<T, Free> owned(T* pointer, Free free) {
    return {pointer, free};
}

BIGNUM* number_of(const std::string& bytes) {
    return BN_bin2bn(octets(bytes), static_cast<int>(bytes.size()), nullptr);
}

Key key_from(const char* type, OSSL_PARAM_BLD* builder) {
    const auto parameters = owned(OSSL_PARAM_BLD_to_param(builder), OSSL_PARAM_free);
    const auto context = owned(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr), EVP_PKEY_CTX_free);
    EVP_PKEY* made = nullptr;
    EVP_PKEY_fromdata_init(context.get());
    EVP_PKEY_fromdata(context.get(), &made, EVP_PKEY_PUBLIC_KEY, parameters.get());
    if (const auto key = Key::from_public_pem(pem_of(owned(made, EVP_PKEY_free).get()))) return *key;
    throw InputError("the TPM's key is neither P-256 nor RSA of 2,048 bits or more");
}

void expect_of(const char* what, bool holds, const char* otherwise) {
    if (!holds) throw InputError("{} {}", what, otherwise);
}

// `bytes` must be one whole structure.
template <class Structure>
Structure unmarshal(TSS2_RC (*read)(const std::uint8_t*, std::size_t, std::size_t*, Structure*),
                    std::string_view bytes, const char* what) {
    setenv("TSS2_LOG", "all+none", 0);  // Otherwise the library logs its own errors for bad input.
    Structure structure{};
    std::size_t offset = 0;
    const TSS2_RC result = read(octets(bytes), bytes.size(), &offset, &structure);
    expect_of(what, result == TSS2_RC_SUCCESS, "is cut short or malformed");
    expect_of(what, offset == bytes.size(), "is too long");
    return structure;
}

// Of any TPM2B structure.
template <class Sized>
std::string bytes_of(const Sized& sized) {
    return {std::begin(sized.buffer), std::begin(sized.buffer) + sized.size};
}

Key rsa_key_of(const TPMT_PUBLIC& area) {
    const std::uint32_t exponent = area.parameters.rsaDetail.exponent;
    const auto modulus = owned(number_of(bytes_of(area.unique.rsa)), BN_free);
    const auto builder = owned(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_uint32(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent == 0 ? 65537 : exponent);
    return key_from("RSA", builder.get());
}

Key ecc_key_of(const TPMT_PUBLIC& area) {
    const TPMS_ECC_PARMS& curve = area.parameters.eccDetail;
    const std::string x = bytes_of(area.unique.ecc.x), y = bytes_of(area.unique.ecc.y);
    expect_of("the TPM's key",
              curve.curveID == TPM2_ECC_NIST_P256 && curve.kdf.scheme == TPM2_ALG_NULL && x.size() <= 32 &&
                  y.size() <= 32,
              "is not on the curve P-256");
    const std::string point =
        "\x04" + std::string(32 - x.size(), '\0') + x + std::string(32 - y.size(), '\0') + y;
    const auto builder = owned(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, "prime256v1", 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
    return key_from("EC", builder.get());
}

}  // namespace

Quote parse_quote(std::string_view bytes) {
    constexpr const char* what = "the quote";
    const auto attest = unmarshal(Tss2_MU_TPMS_ATTEST_Unmarshal, bytes, what);
    expect_of(what, attest.magic == TPM2_GENERATED_VALUE && attest.type == TPM2_ST_ATTEST_QUOTE,
              "is not one that a TPM made");
    const TPMS_QUOTE_INFO& info = attest.attested.quote;
    const TPMS_PCR_SELECTION& bank = info.pcrSelect.pcrSelections[0];
    expect_of(what, info.pcrSelect.count == 1 && bank.hash == TPM2_ALG_SHA256,
              "does not use only the SHA-256 bank");
    Quote quote{.qualifying_data = bytes_of(attest.extraData), .pcr_digest = bytes_of(info.pcrDigest)};
    for (unsigned pcr = 0; pcr < 8U * bank.sizeofSelect; ++pcr) {
        if ((bank.pcrSelect[pcr / 8] >> pcr % 8 & 1U) != 0) quote.pcrs.push_back(static_cast<int>(pcr));
    }
    return quote;
}

std::string plain_signature(std::string_view bytes) {
    constexpr const char* what = "the quote's signature";
    const auto [scheme, signature] = unmarshal(Tss2_MU_TPMT_SIGNATURE_Unmarshal, bytes, what);
    expect_of(
        what,
        (scheme == TPM2_ALG_RSASSA || scheme == TPM2_ALG_ECDSA) && signature.any.hashAlg == TPM2_ALG_SHA256,
        "is neither RSASSA nor ECDSA with SHA-256");
    if (scheme == TPM2_ALG_RSASSA) return bytes_of(signature.rsassa.sig);
    const auto pair = owned(ECDSA_SIG_new(), ECDSA_SIG_free);
    ECDSA_SIG_set0(pair.get(), number_of(bytes_of(signature.ecdsa.signatureR)),
                   number_of(bytes_of(signature.ecdsa.signatureS)));
    std::string der(static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)), '\0');
    unsigned char* end = writable_octets(der);
    i2d_ECDSA_SIG(pair.get(), &end);
    return der;
}

PublicArea parse_public_area(std::string_view bytes) {
    constexpr const char* what = "the TPM's key";
    const auto area = unmarshal(Tss2_MU_TPMT_PUBLIC_Unmarshal, bytes, what);
    expect_of(what, (area.type == TPM2_ALG_RSA || area.type == TPM2_ALG_ECC) && area.nameAlg == TPM2_ALG_SHA256,
              "is of an unknown kind");
    constexpr TPMA_OBJECT wanted = TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT |
                                   TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_RESTRICTED |
                                   TPMA_OBJECT_SIGN_ENCRYPT;
    return {area.type == TPM2_ALG_RSA ? rsa_key_of(area) : ecc_key_of(area),
            std::string("\0\x0b", 2) + sha256(bytes),
            (area.objectAttributes & (wanted | TPMA_OBJECT_DECRYPT)) == wanted};
}

}  // namespace assay::report
