#include "report/sign/key.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/decode.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

Bio reader_of(const std::string& text) {
    return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::string drain(const Bio& bio) {
    std::string text(BIO_ctrl_pending(bio.get()), '\0');
    BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

// PEM that went through an e-mail or a web page gains indents and blank lines.
std::string tidy_pem(const fs::path& file) {
    std::string pem;
    for (const std::string& line : split(plain_text(read_file(file, written_limit)), "\n")) {
        if (!trim(line).empty()) pem += trim(line) + "\n";
    }
    return pem;
}

// A run must never stop at a prompt.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::string ssh_string(std::string_view bytes) {
    std::string wire;
    for (const unsigned shift : {24U, 16U, 8U, 0U}) wire += static_cast<char>(bytes.size() >> shift);
    return wire.append(bytes);
}

std::string big_number(const EVP_PKEY* key, const char* name, std::size_t width = 0) {
    BIGNUM* number = nullptr;
    if (EVP_PKEY_get_bn_param(key, name, &number) != 1) return {};
    // SSH's integers are signed, so a set top bit takes a zero byte before it.
    std::string bytes(width != 0 ? width : static_cast<std::size_t>(BN_num_bits(number)) / 8 + 1, '\0');
    BN_bn2binpad(number, writable_octets(bytes), static_cast<int>(bytes.size()));
    BN_free(number);
    return bytes;
}

// Null unless this is an Ed25519 key exactly as OpenSSL writes it. OpenSSL 3.0 takes a hundred times as long to
// read one, because it sets up a decoder for every kind of key, and a fleet has a key for each report.
EVP_PKEY* plain_ed25519_key(std::string_view pem) {
    constexpr std::string_view start = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA";
    constexpr std::string_view end = "\n-----END PUBLIC KEY-----\n";
    constexpr std::size_t letters = 44;
    if (pem.size() != start.size() + letters + end.size() || !pem.starts_with(start) || !pem.ends_with(end))
        return nullptr;
    const std::string raw = from_base64(pem.substr(start.size(), letters)).value_or("");
    return raw.size() == 32 ? EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, octets(raw), raw.size())
                            : nullptr;
}

}  // namespace

Key::Key(EVP_PKEY* key) : key_(key, EVP_PKEY_free) {}

Key Key::generate() {
    Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
    if (!key.key_) throw std::runtime_error("OpenSSL cannot make an Ed25519 key");
    return key;
}

Key Key::load_private(const fs::path& file) {
    // If the key itself was given as the file name, the message for a missing file would print the secret.
    const std::string name = file;
    const bool is_key =
        contains(name, "-----") || contains(name, "\n") || (name.starts_with('M') && name.size() >= 64);
    if (std::error_code ignored; is_key && !fs::exists(file, ignored))
        throw InputError("key: give the name of the key's file, not the key itself.");
    const std::string pem = tidy_pem(file);
    Key key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
    if (!key.ssh_form().empty()) return key;
    const char* problem =
        "is not an Ed25519, P-256 or RSA private key in PEM form. Make one with 'assay keygen'";
    if (contains(pem, "PUBLIC KEY")) problem = "is a public key. Signing needs the private one, NAME.key";
    if (contains(pem, "ENCRYPTED"))
        problem = "has a passphrase. Remove it with 'openssl pkey -in FILE -out NEW.key'";
    throw InputError("{}: {}.", file.string(), problem);
}

std::optional<Key> Key::from_public_pem(const std::string& pem) {
    if (EVP_PKEY* plain = plain_ed25519_key(pem)) return Key(plain);
    Key key(PEM_read_bio_PUBKEY(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
    if (key.ssh_form().empty()) return std::nullopt;
    return key;
}

Key Key::load_public(const fs::path& file) {
    const std::string pem = tidy_pem(file);
    if (auto key = from_public_pem(pem)) return *key;
    throw InputError(
        "{}: {}.", file.string(),
        contains(pem, "PRIVATE KEY")
            ? "is a private key. Verifying needs the public one, NAME.pub"
            : "is not an Ed25519, P-256 or RSA public key in PEM form. Ask the signer for NAME.pub");
}

std::string Key::private_pem() const {
    const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PrivateKey(bio.get(), key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
    return drain(bio);
}

std::string Key::public_pem() const {
    const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
    PEM_write_bio_PUBKEY(bio.get(), key_.get());
    return drain(bio);
}

std::string Key::ssh_form() const {
    const EVP_PKEY* key = key_.get();
    if (key == nullptr) return {};
    if (EVP_PKEY_is_a(key, "ED25519") == 1) {
        std::string raw(32, '\0');
        std::size_t size = raw.size();
        EVP_PKEY_get_raw_public_key(key, writable_octets(raw), &size);
        return ssh_string("ssh-ed25519") + ssh_string(raw);
    }
    if (EVP_PKEY_is_a(key, "RSA") == 1 && EVP_PKEY_get_bits(key) >= 2048) {
        return ssh_string("ssh-rsa") + ssh_string(big_number(key, OSSL_PKEY_PARAM_RSA_E)) +
               ssh_string(big_number(key, OSSL_PKEY_PARAM_RSA_N));
    }
    std::array<char, 64> curve{};
    EVP_PKEY_get_group_name(key, curve.data(), curve.size(), nullptr);
    if (std::string_view(curve.data()) != "prime256v1") return {};
    return ssh_string("ecdsa-sha2-nistp256") + ssh_string("nistp256") +
           ssh_string("\x04" + big_number(key, OSSL_PKEY_PARAM_EC_PUB_X, 32) +
                      big_number(key, OSSL_PKEY_PARAM_EC_PUB_Y, 32));
}

std::string Key::fingerprint() const {
    const std::string digest = base64(sha256(ssh_form()));
    return "SHA256:" + digest.substr(0, digest.find('='));
}

const char* Key::digest() const { return EVP_PKEY_is_a(key_.get(), "ED25519") == 1 ? nullptr : "SHA256"; }

std::string Key::sign(std::string_view message) const {
    const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    std::string signature(static_cast<std::size_t>(EVP_PKEY_get_size(key_.get())), '\0');
    std::size_t size = signature.size();
    if (EVP_DigestSignInit_ex(context.get(), nullptr, digest(), nullptr, nullptr, key_.get(), nullptr) != 1 ||
        EVP_DigestSign(context.get(), writable_octets(signature), &size, octets(message), message.size()) !=
            1) {
        throw std::runtime_error("OpenSSL cannot sign with this key");
    }
    signature.resize(size);
    return signature;
}

bool Key::verifies(std::string_view message, std::string_view signature) const {
    const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    return EVP_DigestVerifyInit_ex(context.get(), nullptr, digest(), nullptr, nullptr, key_.get(), nullptr) ==
               1 &&
           EVP_DigestVerify(context.get(), octets(signature), signature.size(), octets(message),
                            message.size()) == 1;
}

}  // namespace assay::report
