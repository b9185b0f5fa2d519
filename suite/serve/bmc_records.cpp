#include "suite/serve/bmc_records.h"

#include "report/base/json.h"
#include "report/sign/signed_message.h"

namespace assay::suite {
namespace {

constexpr const char* bmc_record_context = "bmc record";

fs::path bmc_record_file(const fs::path& folder, const std::string& node) {
    return folder / "bmc" / (node + ".bmc");
}

}  // namespace

std::optional<BmcRecord> load_bmc_record(const fs::path& folder, const std::string& campaign,
                                         const std::string& node, const std::vector<Key>& keys) {
    const fs::path file = bmc_record_file(folder, node);
    const auto message = open_message(bmc_record_context, try_read_file(file).value_or(""));
    if (!message || (!keys.empty() && std::ranges::count(keys, message->signer, &Key::fingerprint) == 0))
        return std::nullopt;
    auto record = from_json<BmcRecord>(message->text, file);
    if (record.campaign != campaign || record.node != node) return std::nullopt;
    return record;
}

void save_bmc_record(const fs::path& folder, const BmcRecord& record, const Key& key) {
    fs::create_directories(folder / "bmc");
    replace_file(bmc_record_file(folder, record.node), sign_message(key, bmc_record_context, to_json(record)));
}

bool is_bmc_record(const fs::path& path) {
    return path.parent_path().filename() == "bmc" && path.extension() == ".bmc";
}

std::vector<fs::path> read_bmc_records(const fs::path& folder, const Roster& roster,
                                       const std::vector<Key>& keys,
                                       std::map<std::string, BmcRecord>& records) {
    const BmcRecord spoiled{
        .bmc = {.problems = {
                    "Its record is not signed for this campaign by a key that was named, and was ignored."}}};
    std::vector<fs::path> files;
    for (const RosterEntry& node : roster.nodes) {
        std::error_code ignored;
        if (!stays_inside(node.name) || !fs::exists(bmc_record_file(folder, node.name), ignored)) continue;
        records[node.name] = load_bmc_record(folder, roster.campaign, node.name, keys).value_or(spoiled);
        files.push_back(bmc_record_file("", node.name));
    }
    return files;
}

}  // namespace assay::suite
