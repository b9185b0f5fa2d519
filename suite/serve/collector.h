#pragma once

#include <deque>
#include <mutex>

#include "suite/serve/fleet_settings.h"
#include "suite/serve/store.h"

namespace assay::suite {

struct CollectorRules {
    bool any_mac = false;
    bool fabric = true;
    double stagger = 0;                // Seconds between one node's start and the next.
    double wait = 900;                 // How long a node may be silent before the others continue without it.
    std::vector<std::string> follows;  // In a retest: the earlier campaigns.
};

struct NodeStatus {
    std::string name;
    std::string state;   // not seen, booting, running, gone silent, given up, or its verdict.
    std::string detail;  // What it was last doing.
    int crashes = 0;
    std::string problem;  // A setting that it could not apply.
    ASSAY_FIELDS(name, state, detail, crashes, problem)
};

// What the control of a node's BMC needs to know.
struct NodeProgress {
    std::string boot;  // The nonce of its latest boot. Empty if it has not been seen.
    std::string stage;
    std::size_t crashes = 0;
    double last_heard = 0;
    bool joined = false;
    bool finished = false;  // It has reported, or was given up.
    bool silent = false;
    bool overdue = false;  // It has not finished, and the campaign would not wait for it any longer.
};

// A campaign's state, and what each request does to it. Any thread may call it. Methods that take a nonce throw
// Refusal.
class Collector {
public:
    Collector(std::vector<ListedNode> nodes, FleetSettings settings, const Store& store, CollectorRules rules);

    // A nonce for this boot; nothing if the machine should boot from its own disk.
    MaybeText boot(const std::vector<std::string>& macs);
    // Records that part of the image was sent for this boot. An unknown nonce is ignored.
    void note_download(const std::string& nonce);
    NodeSettings admit_node(const std::string& nonce, const NodeKeys& keys, const std::string& address);
    void note(const std::string& nonce, const StatusUpdate& status);
    std::size_t upload_limit(const std::string& nonce, UploadKind kind);
    // Returns false if the same report is already stored.
    bool upload(const std::string& nonce, UploadKind kind, const std::string& body);
    NextStep next(const std::string& nonce, const NextRequest& request);

    // Writes the roster again, with the time of each boot. That would take too long at every boot.
    void record_boots();
    // From now on the campaign does not wait for ever for its first node. `started` names a node that was
    // switched on, or is empty.
    void note_power_on(const std::string& started);
    // Records that a BMC is reading the ISO.
    void note_media_read();
    // The campaign waits for a node while it is held, because its BMC may yet start it.
    void hold(const std::string& name, bool held);
    NodeProgress progress(const std::string& name);

    std::vector<NodeStatus> statuses();
    // Also starts the soak and the pair tests when their time has come, and replaces a lost leader.
    bool is_over();

private:
    // A running node sends its status at least every 150 s.
    static constexpr double silent_after = 200;

    struct NodeState {
        ListedNode listed;
        BootTicket ticket;
        std::optional<StoredReport> report;
        std::string doing, problem;
        double last_heard = 0;
        int boots_without_joining = 0;
        bool uploading = false;
        bool held = false;
        bool burning = false;    // It has begun the burn-in of a fleet that soaks.
        bool left_soak = false;  // It has rebooted since the soak began.
    };
    NodeState& add(ListedNode node);
    NodeState& node_with_nonce(const std::string& nonce);
    void allow(const NodeState& state, UploadKind kind) const;
    void save_roster() const;
    double silence_of(const NodeState& state) const;
    bool is_silent(const NodeState& state) const;
    bool is_awaited(const NodeState& state) const;

    // These are in collector_leaders.cpp.
    bool is_soaking() const;  // From the start of the campaign until the end of its soak.
    // The nodes of the soak or the pair tests that are under way, with the leader first. Null if none are.
    const std::vector<std::string>* working_group() const;
    bool leads(const NodeState& state) const;
    bool answers(const NodeState& state) const;
    void begin_term(CampaignState campaign, std::vector<std::string> group);
    void begin_soak_when_ready();
    void begin_pair_tests();
    void replace_lost_leader();
    void accept_resignation();
    NextStep duty_of(const NodeState& state) const;

    FleetSettings settings_;
    const Store& store_;
    CollectorRules rules_;
    std::mutex mutex_;
    CampaignState campaign_;
    std::deque<NodeState> states_;
    std::map<std::string, NodeState*> by_mac_, by_name_, by_nonce_;
    std::optional<StoredReport> fabric_;
    double last_boot_ = 0;
    double last_download_ = 0;
    double next_start_ = 0;
    std::optional<double> last_power_on_;
};

}  // namespace assay::suite
