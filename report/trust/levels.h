#pragma once

#include <set>

#include "report/base/error.h"
#include "report/trust/measured.h"

namespace assay::report {

enum class TrustLevel { intact, signer, fresh, measured };
constexpr auto names(TrustLevel) { return std::array{"intact", "signer", "fresh", "measured"}; }

// `not_shown` is weaker than `fails`: there is no evidence either way.
enum class LevelState { not_shown, holds, fails };
constexpr auto names(LevelState) { return std::array{"not-shown", "holds", "fails"}; }

struct LevelResult {
    TrustLevel level = TrustLevel::intact;
    LevelState state = LevelState::not_shown;
    bool required = false;
    std::vector<std::string> reasons;
    ASSAY_FIELDS(level, state, required, reasons)
};

struct TrustPolicy {
    std::vector<Key> keys;
    MaybeText nonce;
    std::optional<BootPolicy> boot;
    Anchors anchors;
    std::set<TrustLevel> required;
    bool all_keys = false;  // Otherwise one of `keys` is enough.
};

struct TrustResult {
    Verification verification;  // Broken, with the reasons, if a required level fails.
    std::vector<LevelResult> levels;

    ExitCode exit_code() const;
};

// Throws InputError only if `folder` is not a report folder at all.
TrustResult check_trust(const fs::path& folder, const TrustPolicy& policy);

}  // namespace assay::report
