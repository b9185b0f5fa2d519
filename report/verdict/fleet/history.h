// A fleet is tested in rounds. A node's later report takes the place of its earlier one, but a reject outlives
// the report that raised it: it stays open as a fault of one part, until that part was both repaired and tested
// again. So a node cannot pass by being retried, and a bad part cannot pass by being moved.
#pragma once

#include <set>

#include "report/verdict/fleet/outliers.h"
#include "report/verdict/fleet/repair_log.h"
#include "report/verdict/fleet/test_scope.h"

namespace assay::report {

// Where a report came from.
struct RunOrigin {
    std::string folder;
    EnclosedReport copy;
    std::int64_t time = 0;  // In seconds since 1970; 0 if unknown.
};

// `supplements` is a shorter run of an accepted node that has not changed, as when it is a partner in the pair
// tests. Its earlier report goes on counting.
enum class Admission { counts, supplements, ignored };

class FleetHistory {
public:
    explicit FleetHistory(std::vector<Repair> repairs = {}) : repairs_(std::move(repairs)) {}

    int round() const { return round_; }
    Admission add_run(const std::string& name, const Report& report, const RunOrigin& origin);
    // A finding that stands until the node is tested again.
    void add_finding(const std::string& node, Finding finding);
    // Returns false for a copy of a run that it has.
    bool add_group(const Report& report, const RunOrigin& origin);
    // Drops the link findings that follow, until the next group.
    void ignore_group() { takes_link_findings_ = false; }
    // Of the group that was added last. It stands until a later group repeats that test.
    void add_link_finding(const std::string& node, Finding finding);
    // Parts that other fleets rejected.
    void remember(const std::vector<RejectedPart>& parts);

    // A round ends with these three, in this order. `settle` closes the faults that were repaired and retested.
    void settle();
    void find(FindingsByNode& findings) const;
    // Opens a fault for each reject among `findings`, which are all that stand now, and starts the next round.
    void record(const FindingsByNode& findings);

    // Adds the rejects of earlier rounds that are still open, and what contradicts the sheet of repairs.
    void add_open_faults(FindingsByNode& findings) const;
    // `result` has its final findings. Says why a retest did not count, and fills in its parts and its history.
    void complete(FleetNode& result) const;
    // For the node's final findings, or the fleet's own if its name is empty.
    std::vector<Ticket> tickets(const std::string& name, const std::vector<Finding>& findings) const;
    std::vector<RejectedPart> rejected_parts() const;
    const std::vector<Repair>& repairs() const { return repairs_.rows(); }

    bool was_paired(const std::string& node) const;
    bool was_retested(const std::string& node) const;
    bool was_tested_now(const std::string& node) const;

private:
    struct TestRun {
        int round = 0;
        std::int64_t time = 0;
        std::string folder, copy;
        TestScope scope;
    };
    struct GroupRun {
        TestRun run;
        std::set<std::string> hosts;
        FindingsByNode findings;
    };
    struct OpenFinding {
        Finding finding;
        TestRun run;                       // Without its scope.
        std::optional<std::size_t> group;  // Nothing if it is from the node's own report.
    };
    struct OpenFault {
        Asset part;
        std::vector<OpenFinding> findings;
        std::int64_t failed = 0;
        int repaired_in = 0;  // Set while some of the tests that it failed have not been repeated.
        MaybeText refusal;    // Why a retest did not count.
    };
    struct NodeHistory {
        TestRun run;  // The one that counts. Its round is 0 if there is none.
        std::int64_t first_time = 0, last_time = 0;
        TestScope owed;
        std::set<std::pair<std::string, std::string>> seen;  // Run ids, with their digests.
        FittedParts parts, removed;
        std::vector<Finding> findings;
        std::vector<OpenFault> faults;
        std::vector<Attempt> attempts;
        std::set<std::string> moved;  // Its parts that a later round found in another node.
        RunOrigin latest;
        int tested_in = 0, paired_in = 0, rewired_in = 0;
    };
    struct BadPart {
        Asset part;
        std::string node, reason;
        int round = 0;  // 0 if another fleet rejected it.
        std::int64_t time = 0;
    };

    void refit(NodeHistory& node, FittedParts parts) const;
    static bool only_supplements(const NodeHistory& node, const Report& report, const FittedParts& parts);
    const GroupRun* repeat_of(const GroupRun& earlier, const std::string& node) const;
    const TestRun* retest_of(const OpenFinding& open, const std::string& name) const;
    void settle_fault(const std::string& name, OpenFault& fault, const std::vector<Asset>& faulty, bool exact);
    void note_repair(const std::string& name, const OpenFault& fault, const Repair& row);
    void find_shared_serials();
    void find_moved_parts();
    void find_returned_parts(const std::string& name, NodeHistory& node);
    void find_duplicates(FindingsByNode& findings) const;
    OpenFinding origin_of(const std::string& name, const Finding& finding) const;
    void open_faults(const std::string& name, const std::vector<Finding>& findings);

    int round_ = 1;
    bool takes_link_findings_ = false;
    RepairLog repairs_;
    std::map<std::string, NodeHistory> nodes_;  // The empty name has the faults between nodes.
    std::vector<GroupRun> groups_;
    std::set<std::pair<std::string, std::string>> seen_groups_;
    std::map<std::string, BadPart> bad_parts_;  // By identity.
    std::set<std::string> shared_;              // Identities that several nodes had at once.
};

}  // namespace assay::report
