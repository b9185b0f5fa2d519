#include "suite/boot/fleet_link.h"

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/base/retry.h"
#include "report/sign/encoding.h"
#include "report/sign/folder.h"
#include "report/sign/signed_message.h"
#include "suite/cloud/http.h"
#include "suite/config/travelling_files.h"

namespace assay::suite {
namespace {

// Long enough for somebody to notice that the collector has stopped, and to start it again.
constexpr double a_day = 86400;

bool is_collector_setting(const std::string& name) {
    const SettingInfo* setting = find_setting(name);
    return setting != nullptr && setting->used_by == UsedBy::collector;
}

}  // namespace

std::unique_ptr<FleetLink> FleetLink::named_in(std::vector<Assignment>& parameters, const Console& console) {
    std::map<std::string, std::string> given;
    for (const Assignment& parameter : parameters) given[parameter.name] = parameter.value;
    if (!given.contains("collector")) return nullptr;
    std::erase_if(parameters, [](const Assignment& parameter) { return is_collector_setting(parameter.name); });
    if (given["collector-key"].empty() || given["nonce"].empty())
        throw InputError(
            "assay.collector: needs collector-key and nonce too. Boot with the iPXE script that assay serve "
            "provides.");
    return std::make_unique<FleetLink>(given["collector"], given["collector-key"], given["nonce"], console);
}

FleetLink::FleetLink(std::string url, std::string pinned_key, std::string nonce, const Console& console)
    : url_(std::move(url)), pinned_key_(std::move(pinned_key)), nonce_(std::move(nonce)), console_(console) {}

std::string FleetLink::ask(const char* method, const std::string& route, const std::string& body,
                           double timeout) const {
    const std::string path = fmt::format("/{}/{}", route, nonce_);
    std::string text, why;
    int failures = 0;
    const auto attempt = [&] {
        const std::string challenge = hex(random_bytes(16));
        const HttpAnswer answer = send_http({.method = method,
                                             .url = url_ + path,
                                             .headers = {fmt::format("{}: {}", challenge_header, challenge),
                                                         "Content-Type: application/json", "Expect:"},
                                             .body = body,
                                             .seconds = 60 + static_cast<double>(body.size()) / 1e5,
                                             .most_bytes = 64 * mib});
        const auto message = open_message(answer_context(path, challenge), answer.body);
        if (message && message->signer == pinned_key_) {
            text = message->text;
            return true;
        }
        why = answer.ok() ? "the answer is not signed by the collector's key"
                          : trim(answer.describe() + " " + shorten(printable(trim(answer.body)), 200));
        if (answer.status / 100 == 4) throw InputError("collector: {} failed: {}.", route, why);
        if (++failures == 3) console_.say(fmt::format("The collector does not answer: {}. Trying again.", why));
        return false;
    };
    if (retry(backoff({.timeout = timeout, .jitter = true}), attempt)) return text;
    throw InputError("collector: {} failed: {}.", route, why);
}

std::vector<Assignment> FleetLink::join(const std::string& ssh_key) {
    const Key key = Key::generate();
    const std::string key_file = "this-boot.key";
    fs::remove(key_file);
    create_file(key_file, key.private_pem(), 0600);
    const auto received = from_json<NodeSettings>(
        ask("POST", "join", to_json(NodeKeys{key.fingerprint(), ssh_key}), 3600), "collector");
    unpack_files(received.files, ".");
    start_at_ = now() + received.start_in;
    status_thread_ = std::jthread([this](const std::stop_token& stop) { send_status_updates(stop); });

    std::vector<Assignment> settings{{"key", key_file, "collector"}};
    for (const std::string& setting : received.settings)
        settings.push_back(
            {setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1), "collector"});
    for (const Assignment& setting : settings) {
        if (setting.name == "name") name_ = setting.value;
    }
    soaks_ = received.soaks;
    return settings;
}

void FleetLink::await_turn() {
    if (now() >= start_at_) return;
    set_stage({"waiting for its turn"});
    sleep_seconds(start_at_ - now());
}

void FleetLink::set_stage(const StageEvent& stage) {
    const std::scoped_lock lock(mutex_);
    status_.stage = stage.label;
    needs_quiet_ = stage.needs_quiet;
    status_changed_.notify_one();
}

void FleetLink::set_problems(const std::vector<std::string>& problems) {
    const std::scoped_lock lock(mutex_);
    status_.problems = shorten(report::join(problems, " "), 400);
    status_changed_.notify_one();
}

void FleetLink::set_leading(bool leading) {
    const std::scoped_lock lock(mutex_);
    leading_ = leading;
    status_changed_.notify_one();
}

void FleetLink::send_status_updates(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto status = [&] { return std::pair(to_json(status_), leading_); };
    while (!stop.stop_requested()) {
        const std::pair sent = status();
        lock.unlock();
        send_http({.method = "POST",
                   .url = url_ + "/status/" + nonce_,
                   .headers = {"Content-Type: application/json"},
                   .body = sent.first});
        lock.lock();
        // The jitter probes would count this thread's work as noise, so it wakes less often while they run.
        const std::chrono::seconds pause(leading_ ? 4 : needs_quiet_ ? 150 : 60);
        status_changed_.wait_for(lock, stop, pause, [&] { return status() != sent; });
    }
}

void FleetLink::follow(const RunEvent& event) {
    if (const auto* stage = std::get_if<StageEvent>(&event)) set_stage(*stage);
}

void FleetLink::upload(UploadKind kind, const fs::path& folder, Delivery delivery) {
    Upload upload;
    for (const auto& [name, bytes] : verify_folder(folder, {}).files) upload.files[name] = base64(bytes);
    ask("PUT", std::string(name_of(kind)), to_json(upload), delivery == Delivery::interim ? 10 : a_day);
    console_.say(fmt::format("The collector has stored the {}.",
                             kind == UploadKind::report ? "report" : std::string(name_of(kind)) + " report"));
    if (kind == UploadKind::report || kind == UploadKind::fabric) set_stage({});
}

NextStep FleetLink::ask_next_step(const NextRequest& request) const {
    return from_json<NextStep>(ask("POST", "next", to_json(request), a_day), "collector");
}

}  // namespace assay::suite
