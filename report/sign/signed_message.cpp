#include "report/sign/signed_message.h"

#include "report/base/json.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

struct WireMessage {
    std::string text, signer, signature;
    ASSAY_FIELDS(text, signer, signature)
};

std::string signed_bytes_of(std::string_view context, const std::string& text) {
    return fmt::format("Assay notice 1 {} {} {}", context.size(), context, text);
}

}  // namespace

std::string sign_message(const Key& key, std::string_view context, const std::string& text) {
    return to_json(WireMessage{text, key.public_pem(), base64(key.sign(signed_bytes_of(context, text)))}) +
           "\n";
}

std::optional<SignedMessage> open_message(std::string_view context, std::string_view signed_text) try {
    auto notice = from_json<WireMessage>(signed_text, "a notice");
    const auto key = Key::from_public_pem(notice.signer);
    if (!key ||
        !key->verifies(signed_bytes_of(context, notice.text), from_base64(notice.signature).value_or("")))
        return std::nullopt;
    return SignedMessage{std::move(notice.text), key->fingerprint()};
} catch (const InputError&) {
    return std::nullopt;
}

}  // namespace assay::report
