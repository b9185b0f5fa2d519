#pragma once

#include "report/record/tuning.h"
#include "tuning/knobs/knobs.h"

namespace assay::tuning {

// Settings that are kept only if they measure better.
struct Candidate {
    std::string name;
    std::vector<Setting> settings;

    // Whether it sets only network knobs, so that only traffic between hosts can score it.
    bool is_for_the_network() const;
};

struct Profile {
    std::string name = "none";
    std::vector<Setting> settings;
    std::vector<Candidate> trials;

    bool empty() const { return settings.empty() && trials.empty(); }
};

// "none", a built-in profile, or a file. Throws InputError.
Profile load_profile(const std::string& name);
Profile parse_profile(const std::string& text, const std::string& source);

// The changes that were kept, as a profile for the `tuned` daemon.
std::string tuned_profile(const std::vector<Change>& changes);

bool is_built_in_profile(const std::string& name);

}  // namespace assay::tuning
