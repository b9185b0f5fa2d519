#pragma once

#include "report/record/report.h"

// What happened to a fleet between its first test and its acceptance.
namespace assay::report {

// A part that can be replaced.
struct Asset {
    std::string kind;    // node, gpu, disk, memory, nic, transceiver or device.
    std::string serial;  // Empty if unknown. A NIC's is its MAC address, and a cloud VM's its instance id.
    std::string uuid;    // Only of a GPU.
    std::string model;
    std::string slot;  // A PCI address, a memory slot or a port.
    ASSAY_FIELDS(kind, serial, uuid, model, slot)
};

enum class RepairAction { replaced, repaired };
constexpr auto names(RepairAction) { return std::array{"replaced", "repaired"}; }

// A row of the sheet of repairs.
struct Repair {
    std::string node;  // Or a switch, for a fault between nodes.
    std::string part;  // As it was written. Empty for the node as a whole.
    RepairAction action = RepairAction::repaired;
    std::string date;  // 2026-04-03, in an unknown time zone.
    std::string ticket;
    std::string place;
    std::optional<int> round;  // The round whose retest it allowed to count. Rounds start at 1.
    MaybeText new_part;        // The serial that this retest found in the place of the part.
    ASSAY_FIELDS(node, part, action, date, ticket, place, round, new_part)
};

// The text that is signed: this one finding does not stand in the way of acceptance.
struct WaiverTerms {
    std::string node;  // Empty for a finding about the whole fleet.
    std::string rule, subject;
    std::string part;  // For people.
    std::string evidence;
    std::string report;  // The digest of a report of this fleet, so that it is of no use in another.
    std::string reason;
    std::string until;  // The last day on which it holds, in UTC.
    ASSAY_FIELDS(node, rule, subject, part, evidence, report, reason, until)
};

enum class WaiverState { unused, applied, expired, signer_unknown, other_fleet };
constexpr auto names(WaiverState) {
    return std::array{"unused", "applied", "expired", "signer-unknown", "other-fleet"};
}

struct Waiver {
    WaiverTerms terms;
    std::string signer;  // A fingerprint.
    WaiverState state = WaiverState::unused;
    ASSAY_FIELDS(terms, signer, state)
};

// How a node stood after a round in which it was tested, or should have been.
struct Attempt {
    int round = 1;
    Result result = Result::incomplete;
    MaybeText report;  // Its folder within the fleet's report.
    std::string started;
    std::vector<Finding> findings;  // Without the warnings.
    ASSAY_FIELDS(round, result, report, started, findings)
};

// One faulty part, with all that was found about it.
struct Ticket {
    std::string node;  // Empty for a fault between nodes.
    Asset part;
    std::vector<Finding> findings;  // The first one's remedy is the ticket's.
    std::vector<std::string> reports;
    MaybeText pack;  // A tar file of the ticket and the node's reports.
    ASSAY_FIELDS(node, part, findings, reports, pack)
};

struct EnclosedReport {
    std::string folder;  // Within the fleet's report.
    std::string sha256;  // Of its report.json.
    ASSAY_FIELDS(folder, sha256)
};

struct FleetRound {
    std::string name;  // Of the folder that it was read from.
    MaybeText campaign;
    std::string first_day, last_day;  // Empty if no report has a date.
    int nodes = 0;                    // Those that gave a report of their own.
    ASSAY_FIELDS(name, campaign, first_day, last_day, nodes)
};

}  // namespace assay::report
