#pragma once

#include <string_view>

#include "suite/layer.h"

// An ISO has no command line that a collector could add to. So, as it serves the ISO, the collector writes
// "assay-collector URL FINGERPRINT" into the 512 bytes that ISO 9660's primary volume descriptor leaves to
// applications. The image reads them from the drive, and asks that collector for its parameters.
namespace assay::suite {

inline constexpr std::size_t volume_descriptor_offset = 32768;
inline constexpr std::string_view volume_descriptor_start = "\001CD001";
inline constexpr std::size_t disc_note_offset = volume_descriptor_offset + 883;
inline constexpr std::size_t disc_note_bytes = 512;
inline constexpr std::string_view disc_note_word = "assay-collector";

}  // namespace assay::suite
