#pragma once

#include "report/verdict/fleet/assets.h"

namespace assay::report {

// A node that was tested again after a fault. Times are in seconds since 1970, and 0 if unknown.
struct Retest {
    const std::string& node;
    const FittedParts& parts;
    const FittedParts& removed;  // Those that earlier rounds found in it.
    int round = 0;
    std::int64_t failed = 0, retested = 0;
};

// The sheet of repairs. A row counts if its day can lie between the failed test and the retest, in any time
// zone, and it counts for one retest only.
class RepairLog {
public:
    explicit RepairLog(std::vector<Repair> rows = {});

    // Each of these marks the row that it returns as used, and returns null if there is none.
    // A row that names the faulty part.
    const Repair* take_exact(const Asset& faulty, const Retest& retest);
    // A row that names something else, which may be the cause: a fan or a cable, or the board that the part was
    // on. `others` are the node's other faulty parts.
    const Repair* take_related(const Asset& faulty, const std::vector<Asset>& others, const Retest& retest);
    // A row for any node, which says that this very part was repaired.
    const Repair* take_own_repair(const Asset& part, const Retest& retest);
    // For a fault between nodes, which was found in the round `found_in`.
    const Repair* take_for_link(const std::string& subject, int found_in, const Retest& retest);
    // Marks the rows whose replacement the retest confirms, although no reject needed them.
    void take_confirmed(const Retest& retest);

    // Why no row counted, as a sentence.
    std::string why_refused(const Asset& faulty, const Retest& retest) const;
    // Findings about the node's unused rows that its latest report contradicts, or predates. `failed` is the
    // time of its first test, and `retested` that of its latest.
    std::vector<Finding> unconfirmed(const Retest& latest) const;

    const std::vector<Repair>& rows() const { return rows_; }

private:
    template <class Test>
    const Repair* take_first(const std::vector<std::size_t>& candidates, const Retest& retest,
                             const Test& fits);
    const std::vector<std::size_t>& rows_of(const std::string& node) const;

    std::vector<Repair> rows_;
    std::vector<std::size_t> all_;
    std::map<std::string, std::vector<std::size_t>> by_node_;
};

// "2026-04-03"
std::string day_of(std::int64_t seconds);

}  // namespace assay::report
