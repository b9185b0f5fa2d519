#pragma once

#include "report/record/fleet.h"
#include "suite/layer.h"

// What a booted node and its collector say to each other. Every answer is a notice, signed by the operator's
// key for that one request.
namespace assay::suite {

inline constexpr const char* challenge_header = "Assay-Challenge";
inline std::string answer_context(const std::string& path, const std::string& challenge) {
    return "answer " + path + " " + challenge;
}

// POST /join/NONCE. The first keys that come with a nonce are its only ones.
struct NodeKeys {
    std::string signer;  // The fingerprint of the key that will sign its reports.
    std::string ssh_key;
    ASSAY_FIELDS(signer, ssh_key)
};

struct NodeSettings {
    std::vector<std::string> settings;  // NAME=VALUE
    std::map<std::string, std::string> files;
    double start_in = 0;
    ASSAY_FIELDS(settings, files, start_in)
};

// POST /status/NONCE.
struct StatusUpdate {
    std::string stage;
    std::string problems;  // The settings that it could not apply.
    ASSAY_FIELDS(stage, problems)
};

// PUT /report/NONCE, /interim/NONCE and /fabric/NONCE.
enum class UploadKind { report, interim, fabric };
constexpr auto names(UploadKind) { return std::array{"report", "interim", "fabric"}; }

struct Upload {
    std::map<std::string, std::string> files;  // In base64.
    ASSAY_FIELDS(files)
};

// POST /next/NONCE, once its report is in.
enum class Action { wait, finish, lead, serve };
constexpr auto names(Action) { return std::array{"wait", "finish", "lead", "serve"}; }

struct Peer {
    std::string name, address, ssh_key;
    ASSAY_FIELDS(name, address, ssh_key)
};

struct NextStep {
    Action action = Action::wait;
    std::vector<Peer> peers;            // The leader first.
    std::vector<std::string> settings;  // The leader's, for the group run.
    ASSAY_FIELDS(action, peers, settings)
};

inline constexpr const char* roster_file = "roster.json";
inline constexpr const char* roster_context = "roster";

}  // namespace assay::suite
