#pragma once

#include <functional>

#include "report/record/measurement.h"

namespace assay::report {

struct Dissent {
    std::string subject;  // The first part that is outvoted; the node where there is no majority.
    std::string reason;
};

// Each pair is a part and its answer to a computation that all of them did. Nothing if they agree.
std::optional<Dissent> dissent_among(const std::vector<std::pair<std::string, std::string>>& answers);

// A failure for each computation on whose digests the parts disagree. `computation_of` names the computation
// behind a result that has a digest, or returns nothing to leave it out.
std::vector<Measurement> wrong_digests_among(
    const std::vector<Measurement>& results,
    const std::function<std::optional<std::string>(const Measurement&)>& computation_of);

}  // namespace assay::report
