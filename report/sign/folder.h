#pragma once

#include <map>
#include <vector>

#include "report/base/fields.h"
#include "report/sign/key.h"

namespace assay::report {

inline constexpr const char* report_file = "report.json";
inline constexpr const char* signer_file = "signer.pub";
inline constexpr const char* envelope_file = "report.dsse.json";
// In a fleet's report: the copies of all the reports that it was made from, and the evidence for the vendor.
inline constexpr const char* enclosed_folder = "reports";
inline constexpr const char* packs_folder = "tickets";

// File name to content.
using Files = std::map<std::string, std::string>;

// Throws InputError unless a report could be written at `folder` without replacing anything.
void check_destination(const fs::path& folder);
// Adds the signer's key and the envelope.
void seal(Files& files, const Key& key);
// Atomic: the folder appears complete, or not at all.
void write_folder(const fs::path& folder, const Files& files);
// Seals and writes them.
void write_signed_folder(const fs::path& folder, Files files, const Key& key);

enum class Trust { broken, signer_unknown, verified };
constexpr auto names(Trust) { return std::array{"broken", "signer-unknown", "verified"}; }

struct Signer {
    std::string fingerprint;
    bool named = false;  // Whether it is one of the keys that the reader gave.
    ASSAY_FIELDS(fingerprint, named)
};

struct Verification {
    Trust result = Trust::broken;
    std::vector<Signer> signers;
    std::vector<std::string> problems;
    std::vector<std::string> ignored;  // Unsigned files left by a file manager or a killed process.
    ASSAY_FIELDS(result, signers, problems, ignored)

    std::vector<std::string>
        strays;   // Files that the signature does not cover. Each is among the problems too.
    Files files;  // The bytes that were checked, so that callers need not read them again.
    // The SHA-256 of each. What a fleet's report encloses is too large to keep, and is only here.
    std::map<std::string, std::string> digests;
};

// By the start of its report, which is not verified.
bool holds_fleet_report(const fs::path& folder);

// Throws InputError only if `folder` is not a report folder at all.
Verification verify_folder(const fs::path& folder, const std::vector<Key>& keys);

Verification verify_files(Files files, const std::vector<Key>& keys);

enum class Signing { added, already_signed, replaced };
constexpr auto names(Signing) { return std::array{"added", "already-signed", "replaced"}; }

// Adds a signature if the existing ones are still valid. Otherwise `key` becomes the only signer of the files
// as they are.
Signing sign_folder(const fs::path& folder, const Key& key);

}  // namespace assay::report
