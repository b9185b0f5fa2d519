#pragma once

#include <string>
#include <string_view>
#include <vector>

// The firmware's TPM event log, in the TCG's crypto-agile format. Reading it throws InputError.
namespace assay::report {

// The SHA-256 digests that the firmware's event log gives for one PCR.
std::vector<std::string> logged_digests(std::string_view log, int pcr);
// The value of a PCR that started at zero and was extended with each digest in turn.
std::string replay(const std::vector<std::string>& digests);

}  // namespace assay::report
