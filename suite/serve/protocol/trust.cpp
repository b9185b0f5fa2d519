#include "suite/serve/protocol/trust.h"

#include <openssl/crypto.h>

#include "report/base/error.h"
#include "report/base/process.h"
#include "report/base/text.h"
#include "report/sign/encoding.h"
#include "report/trust/tpm_structures.h"

namespace assay::suite {
namespace {

PublicArea attestation_area_of(const TpmIdentity& identity) {
    PublicArea area = parse_public_area(from_base64(identity.attestation_area).value_or(""));
    if (!area.attests)
        throw InputError("the key is not an attestation key: it could sign data that the TPM did not produce");
    return area;
}

}  // namespace

Challenger::Challenger(Key key) : key_(std::move(key)), salt_(random_bytes(32)) {}

std::string Challenger::secret_for(const TpmIdentity& identity) const {
    return sha256(salt_ + sha256(identity.attestation_area) + sha256(identity.endorsement_key));
}

std::string Challenger::challenge(const TpmIdentity& identity) const {
    const PublicArea area = attestation_area_of(identity);
    const auto endorser = Key::from_public_pem(identity.endorsement_key);
    if (!endorser) throw InputError("the endorsement key cannot be read");
    if (!find_program("tpm2_makecredential"))
        throw InputError("the collector lacks tpm2_makecredential. Install tpm2-tools");
    const TempFolder folder;
    const fs::path key = folder.path() / "key", secret = folder.path() / "secret", out = folder.path() / "out";
    create_file(key, endorser->public_pem());
    create_file(secret, secret_for(identity));
    const Finished made =
        run_command({{"tpm2_makecredential", "--tcti", "none", "--key-algorithm", "rsa", "--public", key,
                      "--secret", secret, "--name", hex(area.name), "--credential-blob", out}},
                    30);
    if (!made.ok()) throw InputError("tpm2_makecredential failed: {}", shorten(trim(made.output), 200));
    return base64(read_file(out));
}

Endorsement Challenger::endorse(const ChallengeAnswer& answer) const {
    const TpmIdentity& identity = answer.identity;
    const std::string expected = secret_for(identity), given = from_hex(answer.secret);
    if (given.size() != expected.size() || CRYPTO_memcmp(given.data(), expected.data(), given.size()) != 0)
        throw InputError("that is not the challenge's secret");
    Endorsement endorsement{attestation_area_of(identity).key.fingerprint(), identity.endorsement_key,
                            identity.certificate};
    endorsement.signature = base64(key_.sign(endorsement.signed_bytes()));
    return endorsement;
}

}  // namespace assay::suite
