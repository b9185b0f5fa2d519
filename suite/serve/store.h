#pragma once

#include "report/sign/folder.h"
#include "suite/serve/protocol/messages.h"

namespace assay::suite {

// Why a request is turned down, with its HTTP status.
class Refusal : public std::runtime_error {
public:
    Refusal(int code, const std::string& reason) : std::runtime_error(reason), status(code) {}
    int status;
};

// What is kept of a node's boots.
struct BootTicket {
    std::vector<std::string> macs;
    std::string nonce;
    NodeKeys keys;  // Empty until it has joined with this nonce.
    std::string address;
    std::vector<std::string> crashes;
    ASSAY_FIELDS(macs, nonce, keys, address, crashes)
};

struct CampaignState {
    std::string id;
    std::optional<std::vector<std::string>> group;  // Once the nodes' own tests are over.
    std::string settings;                           // Their digest.
    ASSAY_FIELDS(id, group, settings)
};

struct StoredReport {
    std::string run_id;
    Result result = Result::incomplete;
};

// A report that its node's own key signed for this boot. Throws Refusal for anything else.
std::pair<Files, Report> vet_upload(const std::string& body, const BootTicket& ticket);

// A campaign's folder. Whatever a member writes is on the disk, whole, when it returns. One process has it at a
// time.
class Store {
public:
    // Throws InputError.
    Store(fs::path folder, Key key);

    const Key& key() const { return key_; }
    CampaignState campaign() const;
    std::map<std::string, BootTicket> tickets() const;
    void save(const CampaignState& campaign) const;
    void save(const std::string& node, const BootTicket& ticket) const;
    void save(const Roster& roster) const;

    std::optional<StoredReport> stored(UploadKind kind, const std::string& node) const;
    // Countersigns it. An interim report stands until a later report of the same boot does.
    void put(UploadKind kind, const std::string& node, const BootTicket& ticket, Files files) const;
    void drop_interims(const std::string& node, const BootTicket& ticket, const fs::path& but = {}) const;

private:
    fs::path place_of(UploadKind kind, const std::string& node) const;

    fs::path folder_;
    Key key_;
    Descriptor lock_;
};

}  // namespace assay::suite
