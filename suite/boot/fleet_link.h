#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "report/fleet/protocol.h"
#include "suite/boot/console.h"
#include "suite/settings/settings.h"
#include "tuning/host/lines.h"

namespace assay {

// A booted node's line to its collector. It believes only answers that the pinned key has signed for that
// request, and waits by counting seconds, never by the date. Its members throw InputError.
class FleetLink {
public:
    // Takes its own settings out of `parameters`. Null if they name no collector.
    static std::unique_ptr<FleetLink> named_in(std::vector<Assignment>& parameters, const Console& console);
    FleetLink(std::string url, std::string pinned_key, std::string nonce, const Console& console);

    const std::string& url() const { return url_; }
    const std::string& nonce() const { return nonce_; }
    // Returns this node's settings, with the files that they name written to the current folder.
    std::vector<Assignment> join(const std::string& ssh_key);
    void await_turn();
    // So that the operator need not wait for the end of a burn-in to hear of them.
    void tell_problems(const std::vector<std::string>& problems);
    // Give it all that a run prints: it passes the current probe on.
    void follow(std::string_view output);
    void upload(UploadKind kind, const fs::path& folder);
    // Waits while the collector says so.
    Duty await_duty();

private:
    std::string ask(const char* method, const std::string& route, const std::string& body,
                    double patience) const;
    void tell(const std::string& doing);
    void keep_telling(const std::stop_token& stop);

    std::string url_, pinned_key_, nonce_;
    const Console& console_;
    double start_at_ = 0;
    LineBuffer lines_;
    std::mutex mutex_;
    std::condition_variable_any news_;
    std::string doing_, problems_;
    std::jthread teller_;
};

}  // namespace assay
