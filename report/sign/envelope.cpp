#include "report/sign/envelope.h"

#include "report/base/json.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

constexpr std::string_view payload_type = "application/vnd.in-toto+json";
constexpr const char* statement_type = "https://in-toto.io/Statement/v1";
constexpr const char* predicate_type = "urn:assay:report:1";

std::string decoded(const Json& text) { return from_base64(text.get<std::string>()).value_or(""); }

}  // namespace

Envelope Envelope::about(const Digests& files) {
    Json subjects = Json::array();
    for (const auto& [name, digest] : files)
        subjects.push_back({{"name", name}, {"digest", {{"sha256", digest}}}});
    const Json statement{{"_type", statement_type},
                         {"subject", subjects},
                         {"predicateType", predicate_type},
                         {"predicate", Json::object()}};
    return {json_text(statement), {}};
}

Envelope Envelope::parse(std::string_view text, const std::string& source) {
    const Json json = parse_json(text, source);
    Envelope envelope;
    try {
        envelope.payload = decoded(json.at("payload"));
        for (const Json& entry : json.at("signatures")) {
            envelope.signatures.push_back(
                {entry.at("keyid").get<std::string>(), decoded(entry.at("sig")), entry.value("publicKey", "")});
        }
    } catch (const Json::exception&) {
        throw InputError("{}: is not a DSSE envelope", source);
    }
    if (envelope.text() != text) throw InputError("{}: was changed after it was written", source);
    if (envelope.signatures.empty()) throw InputError("{}: holds no signature", source);
    return envelope;
}

std::string Envelope::text() const {
    Json entries = Json::array();
    for (const Signature& signature : signatures) {
        entries.push_back({{"keyid", signature.key_id}, {"sig", base64(signature.bytes)}});
        if (!signature.public_key.empty()) entries.back()["publicKey"] = signature.public_key;
    }
    return json_text({{"payloadType", payload_type}, {"payload", base64(payload)}, {"signatures", entries}}) +
           "\n";
}

Digests Envelope::subjects(const std::string& source) const {
    const Json statement = parse_json(payload, source);
    try {
        Digests digests;
        for (const Json& subject : statement.at("subject")) {
            digests[subject.at("name").get<std::string>()] =
                subject.at("digest").at("sha256").get<std::string>();
        }
        if (statement.at("_type") == statement_type && statement.at("predicateType") == predicate_type)
            return digests;
    } catch (const Json::exception&) {
        throw InputError("{}: holds no in-toto Statement", source);
    }
    throw InputError("{}: holds a statement about something other than an Assay report", source);
}

std::string Envelope::signed_bytes() const {
    return fmt::format("DSSEv1 {} {} {} {}", payload_type.size(), payload_type, payload.size(), payload);
}

void Envelope::add_signature(const Key& key) {
    signatures.push_back(
        {key.fingerprint(), key.sign(signed_bytes()), signatures.empty() ? "" : key.public_pem()});
}

}  // namespace assay::report
