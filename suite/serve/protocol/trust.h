#pragma once

#include "report/trust/attestation.h"
#include "suite/layer.h"

// The messages that establish trust between a node and a collector before a run.
namespace assay::suite {

// The DHCP option that holds the collector's URL, from the site-specific range.
inline constexpr int collector_option = 229;

// GET /settings gives boot parameters, as a signed message, to an image that cannot be given a command line.
// The node's fresh challenge and its MAC addresses are signed too, so an answer cannot be replayed for another
// boot.
inline std::string settings_context(const std::string& challenge, const std::string& macs) {
    return "settings " + challenge + " " + macs;
}

struct ChallengeAnswer {
    TpmIdentity identity;
    std::string secret;  // Hexadecimal.
    ASSAY_FIELDS(identity, secret)
};

// The collector's side of the credential challenge. It keeps no state for any node. Both methods throw
// InputError.
class Challenger {
public:
    explicit Challenger(Key key);

    // In base64: a secret that only a TPM with both keys can read. Needs tpm2_makecredential.
    std::string challenge(const TpmIdentity& identity) const;
    Endorsement endorse(const ChallengeAnswer& answer) const;

private:
    std::string secret_for(const TpmIdentity& identity) const;

    Key key_;
    std::string salt_;
};

}  // namespace assay::suite
