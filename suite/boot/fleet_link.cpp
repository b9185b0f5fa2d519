#include "suite/boot/fleet_link.h"

#include <random>

#include "report/record/json.h"
#include "report/sign/encoding.h"
#include "report/sign/folder.h"
#include "report/sign/notice.h"
#include "suite/cloud/http.h"
#include "suite/settings/travelling_files.h"
#include "tuning/host/clock.h"

namespace assay {
namespace {

// Long enough for somebody to notice that the collector has stopped, and to start it again.
constexpr double a_day = 86400;

void pause_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

}  // namespace

std::unique_ptr<FleetLink> FleetLink::named_in(std::vector<Assignment>& parameters, const Console& console) {
    std::map<std::string, std::string> given;
    for (const Assignment& parameter : parameters) given[parameter.name] = parameter.value;
    if (!given.contains("collector")) return nullptr;
    std::erase_if(parameters,
                  [](const Assignment& parameter) { return parameter.name.starts_with("collector"); });
    if (given["collector-key"].empty() || given["nonce"].empty())
        throw InputError(
            "assay.collector: needs collector-key and nonce too. Boot by the script that assay serve gives.");
    return std::make_unique<FleetLink>(given["collector"], given["collector-key"], given["nonce"], console);
}

FleetLink::FleetLink(std::string url, std::string pinned_key, std::string nonce, const Console& console)
    : url_(std::move(url)), pinned_key_(std::move(pinned_key)), nonce_(std::move(nonce)), console_(console) {}

std::string FleetLink::ask(const char* method, const std::string& route, const std::string& body,
                           double patience) const {
    const std::string path = fmt::format("/{}/{}", route, nonce_);
    const double end = now() + patience;
    std::random_device random;
    for (double pause = 1;; pause = std::min(2 * pause, 60.0)) {
        const std::string challenge = hex(random_bytes(16));
        const HttpAnswer answer = send_http({.method = method,
                                             .url = url_ + path,
                                             .headers = {fmt::format("{}: {}", challenge_header, challenge),
                                                         "Content-Type: application/json", "Expect:"},
                                             .body = body,
                                             .seconds = 60 + static_cast<double>(body.size()) / 1e5,
                                             .most_bytes = 64 * mib});
        const auto notice = open_notice(answer_context(path, challenge), answer.body);
        if (notice && notice->signer == pinned_key_) return notice->text;
        const std::string why =
            answer.ok() ? "the answer is not signed by its key"
                        : trim(answer.describe() + " " + shorten(printable(trim(answer.body)), 200));
        if (answer.status / 100 == 4 || now() > end) throw InputError("collector: {} failed: {}.", route, why);
        if (pause == 4) console_.say(fmt::format("The collector does not answer: {}. Trying on.", why));
        // At random, so that a thousand nodes do not all come back at once.
        pause_for(std::uniform_real_distribution(pause / 2, pause)(random));
    }
}

std::vector<Assignment> FleetLink::join(const std::string& ssh_key) {
    const Key key = Key::generate();
    const std::string key_file = "this-boot.key";
    fs::remove(key_file);
    create_file(key_file, key.private_pem(), 0600);
    const auto orders = from_json<NodeOrders>(
        ask("POST", "join", to_json(Joining{key.fingerprint(), ssh_key}), 3600), "collector");
    unpack_files(orders.files, ".");
    start_at_ = now() + orders.start_in;
    teller_ = std::jthread([this](const std::stop_token& stop) { keep_telling(stop); });

    std::vector<Assignment> settings{{"key", key_file, "collector"}};
    for (const std::string& setting : orders.settings)
        settings.push_back(
            {setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1), "collector"});
    return settings;
}

void FleetLink::await_turn() {
    if (now() >= start_at_) return;
    tell("waiting for its turn");
    pause_for(start_at_ - now());
}

void FleetLink::tell(const std::string& doing) {
    const std::scoped_lock lock(mutex_);
    doing_ = doing;
    news_.notify_one();
}

void FleetLink::tell_problems(const std::vector<std::string>& problems) {
    const std::scoped_lock lock(mutex_);
    problems_ = shorten(assay::join(problems, " "), 400);
    news_.notify_one();
}

void FleetLink::keep_telling(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto status = [&] { return doing_ + "\n" + problems_; };
    while (!stop.stop_requested()) {
        const std::string told = status();
        lock.unlock();
        send_http({.method = "POST",
                   .url = url_ + "/status/" + nonce_,
                   .headers = {"Content-Type: text/plain"},
                   .body = told});
        lock.lock();
        // The probes of jitter would count this thread's work.
        const std::chrono::seconds pause(told.starts_with("system.") ? 150 : 60);
        news_.wait_for(lock, stop, pause, [&] { return status() != told; });
    }
}

// "[ 42%] 0:18 left  cpu.flops"
void FleetLink::follow(std::string_view output) {
    constexpr std::string_view before_label = " left  ";
    for (const std::string& line : lines_.add(output)) {
        if (line.starts_with('[') && contains(line, before_label))
            tell(line.substr(line.find(before_label) + before_label.size()));
    }
}

void FleetLink::upload(UploadKind kind, const fs::path& folder) {
    Upload upload;
    for (const auto& [name, bytes] : verify_folder(folder, {}).files) upload.files[name] = base64(bytes);
    // A burn-in goes on meanwhile, and brings a newer one.
    ask("PUT", std::string(name_of(kind)), to_json(upload), kind == UploadKind::interim ? 10 : a_day);
    console_.say(fmt::format("The collector has stored the {}.",
                             kind == UploadKind::report ? "report" : std::string(name_of(kind)) + " report"));
    if (kind != UploadKind::interim) tell("");
}

Duty FleetLink::await_duty() {
    for (;; pause_for(4)) {
        auto duty = from_json<Duty>(ask("POST", "next", "{}", 3600), "collector");
        if (duty.action != Action::wait) return duty;
    }
}

}  // namespace assay
