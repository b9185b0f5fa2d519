#pragma once

#include "report/sign/folder.h"
#include "suite/serve/protocol/messages.h"

namespace assay::suite {

// Why a request is refused, with its HTTP status.
class Refusal : public std::runtime_error {
public:
    Refusal(int code, const std::string& reason) : std::runtime_error(reason), status(code) {}
    int status;
};

// The saved state of a node's boots.
struct BootTicket {
    std::vector<std::string> macs;
    std::string nonce;
    NodeKeys keys;  // Empty until it has joined with this nonce.
    std::string address;
    std::vector<std::string> crashes;
    std::int64_t booted = 0;  // In seconds since 1970.
    ASSAY_FIELDS(macs, nonce, keys, address, crashes, booted)
};

struct SoakState {
    std::optional<std::vector<std::string>> group;  // Its nodes, once chosen. The leader is first.
    double began = 0;                               // In seconds since 1970.
    double offset = 0;                              // From then to the choice of the present leader.
    std::vector<std::string> lost_leaders;
    bool over = false;
    ASSAY_FIELDS(group, began, offset, lost_leaders, over)
};

struct CampaignState {
    std::string id;
    std::optional<std::vector<std::string>> group;  // The nodes in the pair tests, once chosen.
    std::string settings;                           // A digest of the settings.
    SoakState soak;
    int term = 0;          // How many leaders have been chosen.
    int resignations = 0;  // Leaders of the present duty whose run ended without a report.
    ASSAY_FIELDS(id, group, settings, soak, term, resignations)
};

struct StoredReport {
    std::string run_id;
    Result result = Result::incomplete;
};

// Returns the report if the node's own key signed it for this boot. Throws Refusal for anything else.
std::pair<Files, Report> verify_upload(const std::string& body, const BootTicket& ticket);

// A campaign's folder. Every write is complete and on the disk when its method returns. Only one process can
// use the folder at a time.
class Store {
public:
    // Throws InputError.
    Store(fs::path folder, Key key);

    const fs::path& folder() const { return folder_; }
    const Key& key() const { return key_; }
    CampaignState campaign() const;
    std::map<std::string, BootTicket> tickets() const;
    void save(const CampaignState& campaign) const;
    void save(const std::string& node, const BootTicket& ticket) const;
    void save(const Roster& roster) const;

    std::optional<StoredReport> stored(UploadKind kind, const std::string& node) const;
    // Countersigns and stores a report. An interim report is kept until a later report of the same boot is
    // stored.
    void put(UploadKind kind, const std::string& node, const BootTicket& ticket, Files files) const;
    // Each leader's latest report of its part of the soak is kept.
    void put_soak(int term, Files files) const;
    void drop_interims(const std::string& node, const BootTicket& ticket, const fs::path& but = {}) const;

private:
    fs::path place_of(UploadKind kind, const std::string& node) const;

    fs::path folder_;
    Key key_;
    Descriptor lock_;
};

}  // namespace assay::suite
