#pragma once

#include "suite/config/rail.h"

namespace assay::suite {

enum class Finish { poweroff, reboot, wait };
constexpr auto names(Finish) { return std::array{"poweroff", "reboot", "wait"}; }

struct NvidiaPlan {
    std::string when = "auto";  // Where there is an NVIDIA GPU; or always, or never.
    std::string url;
    std::vector<std::string> options;  // For the kernel module, as NAME=VALUE.
};

struct Rendezvous {
    std::vector<std::string> hosts;  // IPv4 addresses. The first is the leader.
    std::string secret;
    double wait = 900;
    int port = 7429;
};

struct MetadataService {
    std::string provider;  // If empty, it is detected from DMI.
    std::string url;       // Without a slash at its end.
};

// "http://HOST" or "aws=http://HOST". Throws InputError, without a place.
MetadataService parse_metadata_service(const std::string& value);

struct CloudSettings {
    bool asks = true;  // Whether any metadata service may be asked.
    std::optional<MetadataService> metadata;
    MaybeText wireserver;              // Empty for none.
    std::optional<double> time_limit;  // Seconds since power-on; 0 for none.
    std::optional<bool> console_report;
    double console_wait = 1800;
};

// The settings that the image's service reads itself, and does not pass on to `assay run`.
struct ImageSettings {
    std::string url;
    std::optional<Finish> finish;
    std::vector<Rail> rails;
    bool subnet_manager = false;
    NvidiaPlan nvidia;
    Rendezvous rendezvous;  // Without hosts, unless this is a group run.
    CloudSettings cloud;
};

}  // namespace assay::suite
