#include "suite/serve/server.h"

#include <fcntl.h>
#include <httplib.h>
#include <sys/resource.h>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/sign/signed_message.h"
#include "suite/serve/board.h"
#include "suite/serve/protocol/disc_note.h"
#include "suite/serve/trust_routes.h"

namespace assay::suite {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t small_body = 64 * kib;
constexpr int most_connections = 4096;

// A thread for each connection, so that a stalled client does not block the others.
class Threads : public httplib::TaskQueue {
public:
    // cpp-httplib changed this result from void to bool.
    using Accepted = decltype(std::declval<httplib::TaskQueue&>().enqueue({}));

    Accepted enqueue(std::function<void()> serve) override {
        std::unique_lock lock(mutex_);
        ended_.wait(lock, [&] { return running_ < most_connections; });
        std::thread([this, serve = std::move(serve)] {
            serve();
            const std::scoped_lock leaving(mutex_);
            --running_;
            ended_.notify_all();
        }).detach();
        ++running_;
        return static_cast<Accepted>(true);
    }

    void shutdown() override {
        std::unique_lock lock(mutex_);
        ended_.wait(lock, [&] { return running_ == 0; });
    }

private:
    std::mutex mutex_;
    std::condition_variable ended_;
    int running_ = 0;
};

template <class Body>
Body body_of(const Request& request) try {
    return from_json<Body>(request.body, "the request");
} catch (const InputError& error) {
    throw Refusal(400, error.what());
}

void send_error(Response& response, int status, const std::string& reason) {
    response.status = status;
    response.set_content(reason + "\n", "text/plain");
}

// Calls `on_progress` at the start, and then at most four times a second while the client takes data.
// `disc_note` replaces the file's own bytes at that note's place.
void send_file(const fs::path& path, Response& response, const std::function<void()>& on_progress,
               const std::string& disc_note = "") {
    const auto file = std::make_shared<Descriptor>(open_file(path, O_RDONLY));
    const auto send_block = [file, on_progress, disc_note, last_call = 0.0](
                                std::size_t offset, std::size_t length, httplib::DataSink& sink) mutable {
        if (now() > last_call + 0.25) {
            on_progress();
            last_call = now();
        }
        std::vector<char> block(std::min<std::size_t>(length, 256 * kib));
        const ssize_t count = pread(file->get(), block.data(), block.size(), static_cast<off_t>(offset));
        for (std::size_t i = 0; i < disc_note.size(); ++i) {
            if (const std::size_t at = disc_note_offset + i; at >= offset && at - offset < block.size())
                block[at - offset] = disc_note[i];
        }
        return count > 0 && sink.write(block.data(), count);
    };
    response.set_content_provider(fs::file_size(path), "application/octet-stream", send_block);
}

}  // namespace

FleetServer::FleetServer(const BootNetwork& network, Collector& collector, Key key)
    : network_(network),
      collector_(collector),
      key_(std::move(key)),
      server_(std::make_unique<httplib::Server>()) {
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 4 * most_connections));
        setrlimit(RLIMIT_NOFILE, &files);
    }
    if (const MaybeText warning = neighbour_table_warning(Root(), collector.statuses().size()))
        write_to_stderr("assay: " + *warning + "\n");
    server_->new_task_queue = [] { return new Threads(); };
    server_->set_keep_alive_max_count(1);
    server_->set_read_timeout(30);
    server_->set_write_timeout(120);  // Firmware reads slowly.
    int listener = -1;
    server_->set_socket_options([&](int socket) {
        listener = socket;
        const int on = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        const std::string device = network.interface.name.substr(0, network.interface.name.find(':'));
        setsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, device.c_str(), static_cast<socklen_t>(device.size()));
    });
    guard_requests();
    add_boot_routes();
    add_node_routes();
    add_trust_routes(*server_, key_, [this](const std::vector<std::string>& macs) {
        const MaybeText nonce = start_boot(macs);
        return nonce ? MaybeText(boot_parameters(*nonce)) : std::nullopt;
    });
    if (!server_->bind_to_port(network.address(), network.port))
        throw InputError("Cannot listen on {}. Stop what uses that port, or give another --port.",
                         network.url());
    listen(listener, most_connections);  // The library's own backlog is 5.
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();
}

FleetServer::~FleetServer() {
    server_->stop();
    thread_.join();
}

// These checks run before a body is read. Its size must be known, and only a node that has joined may send a
// large one.
void FleetServer::guard_requests() {
    server_->set_pre_routing_handler([this](const Request& request, Response& response) {
        try {
            const std::vector<std::string> parts = split(request.path, "/");
            const auto kind =
                parts.size() == 2 && request.method == "PUT" ? enum_named<UploadKind>(parts[0]) : std::nullopt;
            const std::size_t limit = kind ? collector_.upload_limit(parts[1], *kind) : small_body;
            const auto length = parse_number<std::size_t>(request.get_header_value("Content-Length"));
            if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
                (!length && request.method != "GET" && request.method != "HEAD"))
                throw Refusal(411, "a body needs a Content-Length, and no encoding");
            if (length > limit) throw Refusal(413, fmt::format("the limit is {} bytes", limit));
            return httplib::Server::HandlerResponse::Unhandled;
        } catch (const Refusal& refusal) {
            send_error(response, refusal.status, refusal.what());
            return httplib::Server::HandlerResponse::Handled;
        }
    });
    server_->set_exception_handler(
        [](const Request& /*request*/, Response& response, const std::exception_ptr& thrown) {
            try {
                std::rethrow_exception(thrown);
            } catch (const Refusal& refusal) {
                send_error(response, refusal.status, refusal.what());
            } catch (const std::exception& error) {
                // For example, a full disk. The node will retry, and the operator must be told.
                write_to_stderr("assay: " + printable(error.what()) + "\n");
                send_error(response, 500, "the collector could not handle the request");
            }
        });
}

MaybeText FleetServer::start_boot(const std::vector<std::string>& macs) {
    std::vector<std::string> valid;
    for (const std::string& text : macs) {
        if (const auto mac = canonical_mac(text)) valid.push_back(*mac);
    }
    return collector_.boot(valid);
}

std::string FleetServer::boot_parameters(const std::string& nonce) const {
    return fmt::format(
        "assay.collector={0} assay.collector-key={1} assay.nonce={2} assay.nvidia-url={0}/image/",
        network_.url(), key_.fingerprint(), nonce);
}

void FleetServer::add_boot_routes() {
    server_->Get("/boot/([^/]{1,40})", [this](const Request& request, Response& response) {
        const MaybeText nonce = start_boot({request.matches[1].str()});
        // Some firmware goes on to the next boot device only after a failure.
        response.set_content(nonce ? ipxe_script(network_, *nonce, boot_parameters(*nonce))
                                   : "#!ipxe\necho Assay has nothing to do here.\nexit 1\n",
                             "text/plain");
    });
    server_->Get(R"(/image/(?:([0-9a-f]{32})/)?(arm64/)?(assay(\.efi|\.vmlinuz|\.initrd|-nvidia\.raw)))",
                 [this](const Request& request, Response& response) {
                     const fs::path& folder =
                         request.matches[2].matched ? network_.arm_images : network_.images;
                     const fs::path file = folder / request.matches[3].str();
                     if (folder.empty() || !fs::exists(file))
                         return send_error(response, 404, "this file was not built");
                     send_file(file, response,
                               [this, nonce = request.matches[1].str()] { collector_.note_download(nonce); });
                 });
    // BMCs ask for its size with HEAD, and then read it in ranges.
    server_->Get(R"(/image/assay\.iso)", [this](const Request& /*request*/, Response& response) {
        const fs::path file = network_.images / "assay.iso";
        if (!fs::exists(file)) return send_error(response, 404, "this file was not built");
        std::string note = fmt::format("{} {} {}", disc_note_word, network_.url(), key_.fingerprint());
        note.resize(disc_note_bytes, ' ');
        response.set_header("Accept-Ranges", "bytes");
        send_file(file, response, [this] { collector_.note_media_read(); }, note);
    });
    server_->Get("/", [this](const Request& /*request*/, Response& response) {
        response.set_header("Refresh", "5");
        response.set_content(board_html(collector_.statuses()), "text/html; charset=utf-8");
    });
    server_->Get("/status.json", [this](const Request& /*request*/, Response& response) {
        response.set_content(json_text({{"nodes", encode(collector_.statuses())}}), "application/json");
    });
}

void FleetServer::add_node_routes() {
    const auto answer = [this](const Request& request, Response& response, const std::string& text) {
        response.set_content(
            sign_message(key_, answer_context(request.path, request.get_header_value(challenge_header)), text),
            "application/json");
    };
    server_->Post("/join/([0-9a-f]{32})", [this, answer](const Request& request, Response& response) {
        const auto keys = body_of<NodeKeys>(request);
        answer(request, response,
               to_json(collector_.admit_node(request.matches[1], keys, request.remote_addr)));
    });
    server_->Post("/status/([0-9a-f]{32})", [this](const Request& request, Response& /*response*/) {
        collector_.note(request.matches[1], body_of<StatusUpdate>(request));
    });
    server_->Post("/next/([0-9a-f]{32})", [this, answer](const Request& request, Response& response) {
        answer(request, response, to_json(collector_.next(request.matches[1], body_of<NextRequest>(request))));
    });
    server_->Put("/(report|interim|fabric|soak)/([0-9a-f]{32})", [this, answer](const Request& request,
                                                                                Response& response) {
        const bool is_new = collector_.upload(
            request.matches[2], enum_named<UploadKind>(request.matches[1].str()).value(), request.body);
        // If the first answer was lost, the node retries, and learns from the 409 that its report is
        // stored.
        response.status = is_new ? 201 : 409;
        answer(request, response, "stored");
    });
}

}  // namespace assay::suite
