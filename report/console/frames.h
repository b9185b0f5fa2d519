#pragma once

#include <string>

// Bytes as numbered, checksummed lines:  @assay1 ID NUMBER/COUNT BASE64 CHECK
namespace assay::report {

inline constexpr std::string_view frame_mark = "@assay1 ";

std::string as_frames(const std::string& bytes);
// The bytes of the last set of frames in `log`. Throws InputError, naming `source`, unless all of them are
// there.
std::string from_frames(const std::string& log, const std::string& source);

}  // namespace assay::report
