#pragma once

#include "report/record/fleet.h"
#include "suite/layer.h"

// The messages between a booted node and its collector. The operator's key signs each answer, and the signature
// is valid only for that one request.
namespace assay::suite {

inline constexpr const char* challenge_header = "Assay-Challenge";
inline std::string answer_context(const std::string& path, const std::string& challenge) {
    return "answer " + path + " " + challenge;
}

// POST /join/NONCE. A nonce is bound to the first keys that are sent with it.
struct NodeKeys {
    std::string signer;  // The fingerprint of the key that will sign its reports.
    std::string ssh_key;
    ASSAY_FIELDS(signer, ssh_key)
};

struct NodeSettings {
    std::vector<std::string> settings;  // NAME=VALUE
    std::map<std::string, std::string> files;
    double start_in = 0;
    bool soaks = false;  // It is to ask for its duty as soon as its burn-in begins.
    ASSAY_FIELDS(settings, files, start_in, soaks)
};

// POST /status/NONCE.
struct StatusUpdate {
    std::string stage;
    std::string problems;  // The settings that it could not apply.
    ASSAY_FIELDS(stage, problems)
};

// PUT /report/NONCE, /interim/NONCE, /fabric/NONCE and /soak/NONCE.
enum class UploadKind { report, interim, fabric, soak };
constexpr auto names(UploadKind) { return std::array{"report", "interim", "fabric", "soak"}; }

struct Upload {
    std::map<std::string, std::string> files;  // In base64.
    ASSAY_FIELDS(files)
};

// POST /next/NONCE, every few seconds from the start of a soak's burn-in, or else from the node's report.
struct NextRequest {
    int term_led = -1;  // The last term in which this node led a run. That run is over.
    ASSAY_FIELDS(term_led)
};

enum class Action { wait, finish, lead, serve };
constexpr auto names(Action) { return std::array{"wait", "finish", "lead", "serve"}; }

struct Peer {
    std::string name, address, ssh_key;
    ASSAY_FIELDS(name, address, ssh_key)
};

struct NextStep {
    Action action = Action::wait;
    std::vector<Peer> peers;               // The leader first.
    std::vector<std::string> settings;     // For the leader's group run.
    UploadKind duty = UploadKind::fabric;  // What the leader's run is, and is uploaded as.
    int term = 0;                          // It rises with each new leader.
    ASSAY_FIELDS(action, peers, settings, duty, term)
};

inline constexpr const char* roster_file = "roster.json";
inline constexpr const char* roster_context = "roster";

}  // namespace assay::suite
