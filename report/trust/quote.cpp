// Checks the quote against the report, and its key against the verifier's trust anchors.
#include "report/base/json.h"
#include "report/sign/encoding.h"
#include "report/trust/certificate.h"
#include "report/trust/measured.h"
#include "report/trust/tpm_structures.h"

namespace assay::report {
namespace {

Key key_in(const std::string& pem, const char* what) {
    if (const auto key = Key::from_public_pem(pem)) return *key;
    throw InputError("the {} cannot be read", what);
}

void check_claim(const Claim& quoted, const Claim& actual) {
    if (quoted.report != actual.report) throw InputError("the quote was made for another report");
    if (quoted.signer != actual.signer) {
        throw InputError("the report was signed again: the quote names {} as its signer, not {}", quoted.signer,
                         actual.signer);
    }
    if (quoted.files != actual.files) throw InputError("a file was changed or added after the quote was made");
    if (quoted.nonce != actual.nonce) throw InputError("the quote has a different nonce from the report");
}

void check_pcrs(const Attestation& attestation, const Quote& quote) {
    if (!std::ranges::equal(quote.pcrs, quoted_pcrs))
        throw InputError("the quote does not cover the set of PCRs that Assay quotes");
    std::string values;
    for (const int pcr : quoted_pcrs) {
        const auto listed = attestation.pcrs.find(std::to_string(pcr));
        const std::string value = listed == attestation.pcrs.end() ? "" : from_hex(listed->second);
        if (value.size() != 32) throw InputError("the value of PCR {} is missing", pcr);
        values += value;
    }
    if (sha256(values) != quote.pcr_digest)
        throw InputError("the PCR values listed are not those that the TPM quoted");
}

bool is_among(const Key& key, const std::vector<Key>& keys) {
    return std::ranges::count(keys, key.fingerprint(), &Key::fingerprint) > 0;
}

// Adds to `flaws` why the key's own certificate is of no use.
bool is_certified(const Key& key, const MaybeText& own, const Anchors& anchors,
                  std::vector<std::string>& flaws) {
    if (anchors.authorities.empty()) return false;
    const auto holds = [&](const std::string& pem) { return !certificate_flaw(pem, key, anchors.authorities); };
    if (std::ranges::any_of(anchors.certificates, holds)) return true;
    const MaybeText flaw = own ? certificate_flaw(*own, key, anchors.authorities) : "the TPM holds none";
    if (flaw)
        flaws.push_back(fmt::format("no certificate of {} chains to your CA ({})", key.fingerprint(), *flaw));
    return !flaw;
}

// A TPM in software passes the challenge too, so the endorsement key needs an anchor of its own.
bool is_endorsed(const Key& key, const Endorsement& endorsement, const Anchors& anchors,
                 std::vector<std::string>& flaws) {
    const std::string signature = from_base64(endorsement.signature).value_or("");
    const auto signed_it = [&](const Key& collector) {
        return collector.verifies(endorsement.signed_bytes(), signature);
    };
    if (endorsement.attestation_key != key.fingerprint() ||
        std::ranges::none_of(anchors.collectors, signed_it)) {
        flaws.emplace_back("no collector that you named with --collector has challenged it");
        return false;
    }
    const Key endorser = key_in(endorsement.endorsement_key, "endorsement key");
    if (is_among(endorser, anchors.endorsement_keys) ||
        is_certified(endorser, endorsement.certificate, anchors, flaws))
        return true;
    flaws.push_back(
        fmt::format("its endorsement key, {}, is neither pinned nor certified", endorser.fingerprint()));
    return false;
}

}  // namespace

Attestation check_quote(const Files& files) {
    if (!files.contains(attestation_file)) throw InputError("the report has no TPM quote");
    auto attestation = from_json<Attestation>(files.at(attestation_file), attestation_file);
    if (attestation.schema != attestation_schema)
        throw InputError("{} is of a format that this release does not read", attestation_file);

    const std::string message = from_base64(attestation.quote).value_or("");
    const std::string signature = plain_signature(from_base64(attestation.signature).value_or(""));
    if (!key_in(attestation.attestation_key, "attestation key").verifies(message, signature))
        throw InputError("the quote's signature is not valid");
    const Quote quote = parse_quote(message);
    if (quote.qualifying_data != attestation.claim.digest())
        throw InputError("the quote was made for another report, signer or nonce than the one in its claim");
    check_claim(attestation.claim, Claim::about(files, key_in(files.at(signer_file), "signer's key")));
    check_pcrs(attestation, quote);
    return attestation;
}

KeyTrust trust_in_key(const Attestation& attestation, const Anchors& anchors) {
    const Key key = key_in(attestation.attestation_key, "attestation key");
    std::vector<std::string> flaws{"it is not pinned"};
    if (is_among(key, anchors.attestation_keys)) return {true, "you pinned its attestation key"};
    if (is_certified(key, attestation.certificate, anchors, flaws))
        return {true, "your CA certified its attestation key"};
    if (attestation.endorsement && is_endorsed(key, *attestation.endorsement, anchors, flaws))
        return {true, "your collector tied its attestation key to an endorsement key that you trust"};
    return {false, fmt::format("nothing shows that the attestation key {} belongs to a TPM: {}",
                               key.fingerprint(), join(flaws, "; "))};
}

}  // namespace assay::report
