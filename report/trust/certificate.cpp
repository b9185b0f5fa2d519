#include "report/trust/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509_vfy.h>

#include "report/base/error.h"
#include "report/input/decode.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

using MemoryBio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

MemoryBio bio_over(const std::string& text) {
    return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

Certificate next_certificate(const MemoryBio& bio) {
    return {PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr), X509_free};
}

template <class T>
std::string written_by(int (*write)(BIO*, const T*), const T* object) {
    const MemoryBio bio(BIO_new(BIO_s_mem()), BIO_free);
    if (object != nullptr) write(bio.get(), object);
    std::string text(BIO_ctrl_pending(bio.get()), '\0');
    BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

}  // namespace

std::string pem_of(const EVP_PKEY* key) { return written_by(PEM_write_bio_PUBKEY, key); }

std::vector<std::string> certificates_in(const std::string& bytes) {
    const unsigned char* start = octets(bytes);
    if (const Certificate der(d2i_X509(nullptr, &start, static_cast<long>(bytes.size())), X509_free); der)
        return {written_by(PEM_write_bio_X509, der.get())};
    std::vector<std::string> found;
    const std::string text = plain_text(bytes);
    const MemoryBio bio = bio_over(text);
    while (const Certificate next = next_certificate(bio))
        found.push_back(written_by(PEM_write_bio_X509, next.get()));
    return found;
}

std::vector<std::string> load_certificates(const fs::path& file) {
    std::vector<std::string> found = certificates_in(read_file(file, written_limit));
    if (found.empty())
        throw InputError("{}: holds no X.509 certificate. Give one in PEM or DER.", file.string());
    return found;
}

std::optional<std::string> certificate_flaw(const std::string& certificate, const Key& key,
                                            const std::vector<std::string>& authorities) {
    const Certificate leaf = next_certificate(bio_over(certificate));
    if (!leaf) return "it cannot be read";
    const auto subject = Key::from_public_pem(pem_of(X509_get0_pubkey(leaf.get())));
    if (!subject || subject->fingerprint() != key.fingerprint()) return "it is for another key";

    const std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store(X509_STORE_new(), X509_STORE_free);
    for (const std::string& pem : authorities)
        X509_STORE_add_cert(store.get(), next_certificate(bio_over(pem)).get());
    // The verifier may name an intermediate. A report outlives certificates, and no clock here proves its date.
    X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME);
    const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> context(X509_STORE_CTX_new(),
                                                                                  X509_STORE_CTX_free);
    X509_STORE_CTX_init(context.get(), store.get(), leaf.get(), nullptr);
    if (X509_verify_cert(context.get()) == 1) return std::nullopt;
    return X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get()));
}

}  // namespace assay::report
