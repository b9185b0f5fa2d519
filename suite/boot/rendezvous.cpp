#include "suite/boot/rendezvous.h"

#include <httplib.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <condition_variable>
#include <mutex>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/base/retry.h"
#include "report/sign/encoding.h"
#include "suite/cloud/http.h"

namespace assay::suite {
namespace {

constexpr std::size_t hmac_digits = 64;

std::string hmac_of(const Rendezvous& rendezvous, const std::string& context, const std::string& text) {
    const std::string message = context + "\n" + text;
    std::string digest(hmac_digits / 2, '\0');
    HMAC(EVP_sha256(), rendezvous.secret.data(), static_cast<int>(rendezvous.secret.size()), octets(message),
         message.size(), writable_octets(digest), nullptr);
    return hex(digest);
}

std::string with_hmac(const Rendezvous& rendezvous, const std::string& context, const std::string& text) {
    return hmac_of(rendezvous, context, text) + text;
}

std::optional<std::string> authenticated_text(const Rendezvous& rendezvous, const std::string& context,
                                              const std::string& body) {
    if (body.size() < hmac_digits) return std::nullopt;
    std::string text = body.substr(hmac_digits);
    if (CRYPTO_memcmp(body.data(), hmac_of(rendezvous, context, text).data(), hmac_digits) != 0)
        return std::nullopt;
    return text;
}

}  // namespace

std::map<std::string, JoinRequest> gather_members(const Rendezvous& rendezvous, const std::string& leader_key) {
    std::map<std::string, JoinRequest> members;
    std::mutex mutex;
    std::condition_variable arrival;
    httplib::Server server;
    server.set_payload_max_length(65536);
    server.Post("/join", [&](const httplib::Request& request, httplib::Response& response) {
        response.status = 403;
        const auto text = authenticated_text(rendezvous, "greeting", request.body);
        if (!text) return;
        const auto join_request = from_json<JoinRequest>(*text, "a join request");
        if (std::count(rendezvous.hosts.begin() + 1, rendezvous.hosts.end(), join_request.host) == 0) return;
        response.status = 200;
        response.set_content(with_hmac(rendezvous, "welcome " + join_request.host_key, leader_key),
                             "text/plain");
        const std::scoped_lock lock(mutex);
        members[join_request.host] = join_request;
        arrival.notify_one();
    });
    int listener = -1;
    server.set_socket_options([&](int socket) {
        listener = socket;
        const int on = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    if (!server.bind_to_port(rendezvous.hosts.front(), rendezvous.port))
        throw InputError("hosts: cannot listen on {}, port {}.", rendezvous.hosts.front(), rendezvous.port);
    listen(listener, SOMAXCONN);  // The library's own backlog is 5, and all members may be waiting.
    std::thread serving([&] { server.listen_after_bind(); });
    while (!server.is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    {
        std::unique_lock lock(mutex);
        arrival.wait_for(lock, std::chrono::duration<double>(rendezvous.wait),
                         [&] { return members.size() + 1 == rendezvous.hosts.size(); });
    }
    server.stop();
    serving.join();
    return members;
}

std::string join_leader(const Rendezvous& rendezvous, const JoinRequest& join_request) {
    const std::string& leader = rendezvous.hosts.front();
    const HttpRequest request{.method = "POST",
                              .url = fmt::format("http://{}:{}/join", leader, rendezvous.port),
                              .headers = {"Content-Type: text/plain"},
                              .body = with_hmac(rendezvous, "greeting", to_json(join_request)),
                              .seconds = 30};
    HttpAnswer answer;
    const auto gets_an_answer = [&] {
        answer = send_http(request);
        return answer.status != 0;
    };
    if (retry(every(0.5, rendezvous.wait), gets_an_answer)) {
        if (auto key = authenticated_text(rendezvous, "welcome " + join_request.host_key, answer.body))
            return *key;
        throw InputError(
            "hosts: {} refused to let this node join. Give every node the same hosts and group-secret.",
            leader);
    }
    throw InputError("hosts: the leader, {}, did not answer within {:.0f} s. Boot it, or raise group-wait.",
                     leader, rendezvous.wait);
}

}  // namespace assay::suite
