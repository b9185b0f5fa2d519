#include "report/sign/folder.h"

#include <algorithm>
#include <fstream>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/record/fleet.h"
#include "report/sign/encoding.h"
#include "report/sign/envelope.h"

namespace assay::report {
namespace {

// Files that a file manager creates in the folders that it opens.
bool is_file_manager_file(const std::string& name) {
    return name == ".DS_Store" || name.starts_with("._") || lower(name) == "thumbs.db" ||
           lower(name) == "desktop.ini";
}

bool is_enclosed(const std::string& name) {
    const std::string top = name.substr(0, name.find('/'));
    return top != name && (top == enclosed_folder || top == packs_folder);
}

// Fills in the files, what was ignored, and what cannot be signed.
Verification read_folder(const fs::path& folder) {
    std::error_code error;
    if (fs::is_regular_file(folder, error))
        throw InputError("{}: is a file, not a report folder. If it is a tar, unpack it; then name the folder.",
                         folder.string());
    if (!fs::exists(folder / report_file, error) && !fs::exists(folder / envelope_file, error)) {
        throw InputError("{}: is not a report folder. Name the folder that holds {}.", folder.string(),
                         report_file);
    }
    // Sizes first, so that a folder that is too large is refused at once.
    constexpr SizeLimit folder_limit{8192, "a report's folder"};
    const bool of_fleet = holds_fleet_report(folder);
    const std::size_t most_entries = of_fleet ? 2000000 : 200000;
    const SizeLimit file_limit =
        of_fleet || fs::is_directory(folder / "nodes", error) ? group_report_limit : report_limit;
    Verification found;
    std::vector<std::string> names;
    std::size_t entries = 0, bytes = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (++entries > most_entries)
            throw InputError("{}: holds more than {} files. Name a report's own folder.", folder.string(),
                             most_entries);
        const fs::file_status status = entry.symlink_status();
        const std::string name = entry.path().lexically_relative(folder);
        // A killed process can leave a half-written file in a staging folder. It is not part of the report.
        const bool is_staged = name.starts_with(".assay-") && contains(name, "/");
        if (fs::is_directory(status)) continue;
        if (is_staged || is_file_manager_file(entry.path().filename())) {
            found.ignored.push_back(name);
        } else if (fs::is_regular_file(status)) {
            file_limit.check(entry.path(), entry.file_size());
            if (!of_fleet || !is_enclosed(name)) folder_limit.check(folder, bytes += entry.file_size());
            names.push_back(name);
        } else {
            found.problems.push_back(name + ": is not a plain file");
        }
    }
    for (const std::string& name : names) {
        std::string content = read_file(folder / name, file_limit);
        found.digests[name] = hex(sha256(content));
        if (!of_fleet || !is_enclosed(name)) found.files[name] = std::move(content);
    }
    std::ranges::sort(found.ignored);
    return found;
}

Digests digests_of(const Files& files) {
    Digests digests;
    for (const auto& [name, bytes] : files) {
        if (name != envelope_file) digests[name] = hex(sha256(bytes));
    }
    return digests;
}

void compare_digests(const Digests& promised, const Digests& found, Verification& verification) {
    std::vector<std::string>& problems = verification.problems;
    for (const auto& [name, digest] : promised) {
        if (!found.contains(name)) {
            problems.push_back(name + ": is missing");
        } else if (found.at(name) != digest) {
            problems.push_back(name + ": was changed after it was signed");
        }
    }
    for (const auto& [name, digest] : found) {
        if (promised.contains(name) || name == envelope_file) continue;
        problems.push_back(name + ": is not covered by the signature");
        verification.strays.push_back(name);
    }
}

void check_signatures(const Envelope& envelope, const std::vector<Key>& keys, Verification& verification) {
    for (const Signature& signature : envelope.signatures) {
        const bool first = &signature == envelope.signatures.data();
        const std::string& pem = first ? verification.files.at(signer_file) : signature.public_key;
        const auto key = Key::from_public_pem(pem);
        const bool holds = key && key->fingerprint() == signature.key_id &&
                           signature.public_key == (first ? "" : key->public_pem()) &&
                           key->verifies(envelope.signed_bytes(), signature.bytes);
        if (holds) {
            verification.signers.push_back(
                {signature.key_id, std::ranges::count(keys, signature.key_id, &Key::fingerprint) > 0});
        } else {
            verification.problems.push_back(
                fmt::format("{}: the signature of {} is not valid", envelope_file, signature.key_id));
        }
    }
}

void check_envelope(const std::vector<Key>& keys, Verification& verification) {
    for (const char* name : {envelope_file, signer_file, report_file}) {
        if (!verification.files.contains(name))
            verification.problems.push_back(fmt::format("{}: is missing", name));
    }
    if (!verification.problems.empty()) return;
    try {
        const Envelope envelope = Envelope::parse(verification.files.at(envelope_file), envelope_file);
        check_signatures(envelope, keys, verification);
        compare_digests(envelope.subjects(envelope_file), verification.digests, verification);
    } catch (const InputError& error) {
        verification.problems.emplace_back(error.what());
    }
    if (verification.problems.empty()) {
        const bool named = std::ranges::any_of(verification.signers, &Signer::named);
        verification.result = named ? Trust::verified : Trust::signer_unknown;
    }
}

}  // namespace

void seal(Files& files, const Key& key) {
    files[signer_file] = key.public_pem();
    Envelope envelope = Envelope::about(digests_of(files));
    envelope.add_signature(key);
    files[envelope_file] = envelope.text();
}

bool holds_fleet_report(const fs::path& folder) {
    std::error_code error;
    if (!fs::is_regular_file(folder / report_file, error)) return false;
    std::string start(64, ' ');
    std::ifstream(folder / report_file).read(start.data(), std::ssize(start));
    return is_fleet_report(start);
}

Verification verify_folder(const fs::path& folder, const std::vector<Key>& keys) {
    Verification found = read_folder(folder);
    if (found.problems.empty()) check_envelope(keys, found);
    return found;
}

Verification verify_files(Files files, const std::vector<Key>& keys) {
    Verification verification{.files = std::move(files)};
    verification.digests = digests_of(verification.files);
    check_envelope(keys, verification);
    return verification;
}

Signing sign_folder(const fs::path& folder, const Key& key) {
    const Verification state = verify_folder(folder, {key});
    if (state.result == Trust::verified) return Signing::already_signed;
    if (state.result == Trust::signer_unknown) {
        Envelope envelope = Envelope::parse(state.files.at(envelope_file), envelope_file);
        envelope.add_signature(key);
        replace_file(folder / envelope_file, envelope.text());
        return Signing::added;
    }
    // Its verdict was drawn from the files as they were, and a second party signs in trust of that.
    if (holds_fleet_report(folder))
        throw InputError(
            "{}/{}. A fleet's report that was changed is not signed. Restore it from a copy, or "
            "run 'assay fleet' again.",
            folder.string(), state.problems.front());
    Verification found = read_folder(folder);
    Files& files = found.files;
    std::vector<std::string>& problems = found.problems;
    if (!files.contains(report_file)) problems.push_back(fmt::format("{}: is missing", report_file));
    if (!problems.empty())
        throw InputError("{}/{}. Fix that, then sign again.", folder.string(), problems.front());
    seal(files, key);
    for (const char* name : {signer_file, envelope_file}) replace_file(folder / name, files.at(name));
    return Signing::replaced;
}

}  // namespace assay::report
