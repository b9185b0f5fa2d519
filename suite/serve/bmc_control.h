#pragma once

#include <set>

#include "suite/bmc/protocol/call.h"
#include "suite/serve/collector.h"

namespace assay::suite {

struct BmcRules {
    BmcAccess access;
    bool power_on = false;
    bool reboot_running = false;  // Nodes that are on at the start, and have not booted into this campaign.
    bool cycle_silent = false;
    std::string image;   // The URL of an ISO to boot, in place of the network.
    double stagger = 0;  // Seconds between the starts of two nodes.
    std::function<void(const std::string&)> say;
};

// Drives the listed BMCs during a campaign. It has no thread: each request is a process, which `poll` starts
// and collects. A BMC has one request at a time.
class BmcControl {
public:
    // Contacts nothing. Without `power_on`, a BMC that has no login is left alone. Throws InputError.
    BmcControl(const std::vector<ListedNode>& nodes, const BmcLogins& logins, BmcRules rules,
               const Store& store);

    // Asks the BMCs for the MAC addresses that the list lacks, and waits for their answers.
    void find_macs(std::vector<ListedNode>& nodes);
    // Does not block. Call it before each Collector::is_over.
    void poll(Collector& collector);
    void watch(std::vector<pollfd>& descriptors) const;
    // Takes back every change, after which no node is started. Unless `is_stopped`, it also reads what the
    // records still lack.
    void finish(Collector& collector, const std::function<bool()>& is_stopped);

private:
    enum class Undo { nothing, boot, all };
    struct Node {
        BmcAddress address;
        BmcLogin login;
        BmcRecord record;
        std::unique_ptr<BmcCall> call;
        NodeProgress progress;
        // What is still to be done.
        bool wants_start = false, wants_snapshot = false, wants_identity = true, wants_power = true;
        Undo undo = Undo::nothing;
        bool restart = false, refused = false, powered = false, bootable = true;
        int cycles = 0, power_failures = 0;
        std::string boot_before;  // The nonce of the boot that the last start was to replace.
        double next_sample = 0;
        std::string power_source, sampled_stage;
    };
    fs::path journal_of(const Node& node) const;
    bool may_cycle(const Node& node) const;
    void follow(Node& node, const NodeProgress& progress) const;
    std::optional<BmcTask> next_task(Node& node);
    bool may_call(const Node& node) const;
    void launch(Node& node, BmcTask task);
    void end_call(Node& node);
    std::optional<BmcResponse> collect(Node& node);
    void take(Node& node, BmcTask task, const BmcResponse& response, Collector& collector);
    void note_problem(Node& node, const std::string& problem) const;
    void save(Node& node) const;
    void await_any() const;
    void warn_of_leftovers() const;

    BmcRules rules_;
    const Store& store_;
    std::map<std::string, Node> nodes_;
    std::vector<std::string> order_;  // Of the node list.
    std::set<std::string> calling_;   // The BMCs that have a call in progress.
    std::size_t turn_ = 0;
    double next_start_ = 0;
    bool begun_ = false, ending_ = false;
};

}  // namespace assay::suite
