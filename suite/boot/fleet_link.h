#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "suite/boot/console.h"
#include "suite/config/settings.h"
#include "suite/run/events.h"
#include "suite/serve/protocol/messages.h"

namespace assay::suite {

// A run goes on while its interim report is sent, and will produce a newer one, so that is not retried for
// long.
enum class Delivery { final, interim };

// A booted node's connection to its collector. It trusts only answers that the pinned key has signed for that
// request. Timeouts use elapsed time, never the date. Methods throw InputError.
class FleetLink {
public:
    // Takes the collector's settings out of `parameters`. Returns null if they name no collector.
    static std::unique_ptr<FleetLink> named_in(std::vector<Assignment>& parameters, const Console& console);
    FleetLink(std::string url, std::string pinned_key, std::string nonce, const Console& console);

    const std::string& url() const { return url_; }
    const std::string& nonce() const { return nonce_; }
    // Returns this node's settings, with the files that they name written to the current folder.
    std::vector<Assignment> join(const std::string& ssh_key);
    // These two are known once it has joined.
    const std::string& name() const { return name_; }
    bool soaks() const { return soaks_; }
    void await_turn();
    // Sends the settings that were not applied, so that the operator sees them before a long burn-in ends.
    void set_problems(const std::vector<std::string>& problems);
    // Passes the current stage of a run on to the collector.
    void follow(const RunEvent& event);
    void upload(UploadKind kind, const fs::path& folder, Delivery delivery = Delivery::final);
    NextStep ask_next_step(const NextRequest& request) const;
    // A leader sends its status every few seconds, so that the collector soon knows if it has died.
    void set_leading(bool leading);

private:
    std::string ask(const char* method, const std::string& route, const std::string& body,
                    double timeout) const;
    void set_stage(const StageEvent& stage);
    void send_status_updates(const std::stop_token& stop);

    std::string url_, pinned_key_, nonce_, name_;
    const Console& console_;
    double start_at_ = 0;
    std::mutex mutex_;
    std::condition_variable_any status_changed_;
    StatusUpdate status_;
    bool soaks_ = false, needs_quiet_ = false, leading_ = false;
    std::jthread status_thread_;
};

}  // namespace assay::suite
