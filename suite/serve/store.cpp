#include "suite/serve/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include "report/base/json.h"
#include "report/sign/encoding.h"
#include "report/sign/envelope.h"
#include "report/sign/signed_message.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

constexpr const char* tickets_folder = ".state/tickets";
constexpr const char* campaign_file = ".state/campaign.json";

bool is_report_file_name(const std::string& name) {
    const std::vector<std::string> parts = split(name, "/");
    const auto is_plain = [](const std::string& part) {
        return part.size() < 128 && !part.starts_with('.') &&
               lower(part).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
    };
    return stays_inside(name) && parts.size() <= 3 && std::ranges::all_of(parts, is_plain);
}

void countersign_upload(Files& files, const Key& key) {
    Envelope envelope = Envelope::parse(files.at(envelope_file), envelope_file);
    envelope.add_signature(key);
    files[envelope_file] = envelope.text();
}

}  // namespace

std::pair<Files, Report> verify_upload(const std::string& body, const BootTicket& ticket) try {
    Files files;
    const auto upload = from_json<Upload>(body, "the upload");
    for (const auto& [name, text] : upload.files) {
        if (!is_report_file_name(name))
            throw Refusal(400, fmt::format("'{}' is not a plain file name", shorten(printable(name), 80)));
        auto bytes = from_base64(text);
        if (!bytes) throw Refusal(400, name + " is not in base64");
        files[name] = std::move(*bytes);
    }
    Verification verification = verify_files(std::move(files), {});
    if (verification.result == Trust::broken) throw Refusal(400, verification.problems.front());
    if (verification.signers.front().fingerprint != ticket.keys.signer)
        throw Refusal(403, "it is not signed by the key that this boot joined with");
    Report report = parse_report(verification.files.at(report_file), report_file);
    if (report.run.nonce != ticket.nonce) throw Refusal(403, "it does not carry this boot's nonce");
    return {std::move(verification.files), std::move(report)};
} catch (const InputError& error) {
    throw Refusal(400, error.what());
}

Store::Store(fs::path folder, Key key) : folder_(std::move(folder)), key_(std::move(key)) {
    if (fs::exists(folder_) && !fs::is_empty(folder_) && !fs::exists(folder_ / ".state"))
        throw InputError(
            "{}: holds other files. Name a new folder with --out, or the folder of the campaign that you want "
            "to resume.",
            folder_.string());
    for (const char* name : {tickets_folder, "nodes", "interim"}) fs::create_directories(folder_ / name);
    fs::permissions(folder_ / ".state", fs::perms::owner_all);
    for (const fs::path& made : {folder_ / ".state", folder_, folder_ / ".."}) sync_folder(made);
    lock_ = open_file(folder_ / ".state/lock", O_RDWR | O_CREAT, 0600);
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0)
        throw InputError("{}: another collector is using it. Stop that one first.", folder_.string());
    const auto roster = open_message(roster_context, try_read_file(folder_ / roster_file).value_or(""));
    if (roster && roster->signer != key_.fingerprint())
        throw InputError("{}: was started with the key {}. Give that --key, or a new --out.", folder_.string(),
                         roster->signer);
    // Remove partial writes that a killed collector left behind.
    for (const fs::path& parent : {folder_, folder_ / "nodes", folder_ / "soak"}) {
        for (const std::string& name : Root(parent).list("")) {
            if (name.starts_with(".assay-")) fs::remove_all(parent / name);
        }
    }
}

CampaignState Store::campaign() const {
    if (fs::exists(folder_ / campaign_file))
        return from_json<CampaignState>(read_file(folder_ / campaign_file), folder_ / campaign_file);
    CampaignState fresh{hex(random_bytes(8))};
    save(fresh);
    return fresh;
}

std::map<std::string, BootTicket> Store::tickets() const {
    std::map<std::string, BootTicket> tickets;
    for (const std::string& name : Root(folder_).list(tickets_folder)) {
        const fs::path file = folder_ / tickets_folder / name;
        if (file.extension() == ".json" && !name.starts_with('.'))
            tickets[file.stem()] = from_json<BootTicket>(read_file(file), file);
    }
    return tickets;
}

void Store::save(const CampaignState& campaign) const {
    replace_file(folder_ / campaign_file, to_json(campaign));
}

void Store::save(const std::string& node, const BootTicket& ticket) const {
    replace_file(folder_ / tickets_folder / (node + ".json"), to_json(ticket));
}

void Store::save(const Roster& roster) const {
    replace_file(folder_ / roster_file, sign_message(key_, roster_context, to_json(roster)));
}

fs::path Store::place_of(UploadKind kind, const std::string& node) const {
    if (kind == UploadKind::fabric) return folder_ / "fabric";
    return folder_ / (kind == UploadKind::report ? "nodes" : "interim") / node;
}

std::optional<StoredReport> Store::stored(UploadKind kind, const std::string& node) const {
    const fs::path file = place_of(kind, node) / report_file;
    if (!fs::exists(file)) return std::nullopt;
    try {
        const Report report = parse_report(read_file(file), file);
        return StoredReport{report.run.id, report.verdict.result};
    } catch (const InputError&) {
        return StoredReport{"", Result::incomplete};  // The fleet's report will name it.
    }
}

void Store::put(UploadKind kind, const std::string& node, const BootTicket& ticket, Files files) const {
    countersign_upload(files, key_);
    fs::path place = place_of(kind, node);
    if (kind == UploadKind::interim)
        place /= fmt::format("boot{}-{}", ticket.crashes.size() + 1, hex(random_bytes(4)));
    write_folder(place, files);
    if (kind == UploadKind::interim) sync_folder(folder_ / "interim");
    if (kind != UploadKind::fabric) drop_interims(node, ticket, place);
}

void Store::put_soak(int term, Files files) const {
    countersign_upload(files, key_);
    const fs::path parts = folder_ / "soak";
    const std::string prefix = fmt::format("leader{}-", term), latest = prefix + hex(random_bytes(4));
    write_folder(parts / latest, files);
    sync_folder(folder_);
    for (const std::string& name : Root(parts).list("")) {
        if (name.starts_with(prefix) && name != latest) fs::remove_all(parts / name);
    }
}

void Store::drop_interims(const std::string& node, const BootTicket& ticket, const fs::path& but) const {
    const fs::path interims = place_of(UploadKind::interim, node);
    for (const std::string& name : Root(interims).list("")) {
        if (name.starts_with(fmt::format("boot{}-", ticket.crashes.size() + 1)) && interims / name != but)
            fs::remove_all(interims / name);
    }
}

}  // namespace assay::suite
