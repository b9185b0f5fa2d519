#pragma once

#include <string>
#include <string_view>
#include <vector>

// The firmware's TPM event log, in the TCG's crypto-agile format. Reading it throws InputError.
namespace assay::report {

// The SHA-256 digests that the firmware's event log gives for one PCR.
std::vector<std::string> logged_digests(std::string_view log, int pcr);
// A PCR that started at zero, after it was extended with each.
std::string replay(const std::vector<std::string>& digests);

}  // namespace assay::report
