// Messages on libfabric's reliable datagram endpoints, which is all that Amazon's EFA offers.
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include "suite/worker/harness/buffer.h"
#include "suite/worker/probes/ranks/traffic.h"

namespace assay::suite {
namespace {

struct Closer {
    template <class Object>
    void operator()(Object* object) const {
        fi_close(&object->fid);
    }
};
template <class Object>
using Open = std::unique_ptr<Object, Closer>;
using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

class Link {
public:
    static constexpr std::size_t area_bytes = 32 * mib;
    static constexpr int most_posted = 64;

    // If `device` is empty, uses the interface that leads to the peer.
    Link(const Ranks& pair, const std::string& device) : buffer_(2 * area_bytes, Pages::huge, -1) {
        std::array<char, 256> mine{};
        pair.together([&] {
            open(pair, device);
            std::size_t size = mine.size();
            expect(fi_getname(&endpoint_->fid, mine.data(), &size), "get the endpoint's address");
        });
        const auto theirs = pair.trade(mine);
        pair.together([&] {
            expect(fi_av_insert(addresses_.get(), theirs.data(), 1, &peer_, 0, nullptr) == 1 ? 0 : -FI_EINVAL,
                   "add the peer's address");
        });
    }

    Words outbox() const { return buffer_.as<std::uint64_t>().first(area_bytes / 8); }
    Words inbox() const { return buffer_.as<std::uint64_t>().subspan(area_bytes / 8, area_bytes / 8); }
    Scalars details() const {
        return {{"provider", info_->fabric_attr->prov_name}, {"domain", info_->domain_attr->name}};
    }

    // Tagged by slot, as EFA may deliver out of order.
    void send(std::size_t bytes, int slot) {
        post([&](void* context) {
            return fi_tsend(endpoint_.get(), &outbox()[slot * bytes / 8], bytes, descriptor(), peer_, slot,
                            context);
        });
    }
    void receive(std::size_t bytes, int slot) {
        post([&](void* context) {
            return fi_trecv(endpoint_.get(), &inbox()[slot * bytes / 8], bytes, descriptor(), FI_ADDR_UNSPEC,
                            slot, 0, context);
        });
    }
    void await_all() {
        while (finished_ < posted_) progress();
        finished_ = posted_ = 0;
    }

private:
    static void expect(long result, const char* what) {
        if (result == 0) return;
        throw ProbeFailure(
            Cause::misconfigured,
            fmt::format("libfabric cannot {}: {}{}", what, fi_strerror(static_cast<int>(-result)),
                        result == -FI_ENOMEM ? "; check the memlock limit" : ""));
    }

    template <class Object, class Make>
    static void make(Open<Object>& owner, const char* what, const Make& call) {
        Object* object = nullptr;
        expect(call(&object), what);
        owner.reset(object);
    }

    // A domain is named after its device: "mlx5_0", or EFA's "rdmap16s27-rdm". Providers over IP offer every
    // interface, and the first need not lead to the peer.
    static const fi_info* choose(const fi_info* offers, const Ranks& pair, const std::string& device) {
        for (const fi_info* offer = offers; offer != nullptr && !device.empty(); offer = offer->next) {
            const std::string domain = offer->domain_attr->name;
            if (domain == device || domain == device + "-rdm") return offer;
        }
        if (!device.empty())
            throw ProbeFailure(Cause::driver_missing, "libfabric offers no endpoint on " + device);
        const auto interface = interface_to_peer(pair);
        for (const fi_info* offer = offers; offer != nullptr && interface; offer = offer->next) {
            if (offer->addr_format == FI_SOCKADDR_IN && offer->domain_attr->name == interface->name)
                return offer;
        }
        return offers;
    }

    void open(const Ranks& pair, const std::string& device) {
        const std::string& provider = pair.bench().job().options.fabric_provider;
        // Over verbs, the queues are sized for this many peers. The default asks for more than some devices
        // have.
        setenv("FI_UNIVERSE_SIZE", "8", 0);
        const Info hints(fi_allocinfo(), fi_freeinfo);
        hints->caps = FI_TAGGED;
        hints->mode = FI_CONTEXT | FI_CONTEXT2;
        hints->ep_attr->type = FI_EP_RDM;
        hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
        hints->domain_attr->threading = FI_THREAD_DOMAIN;
        hints->fabric_attr->prov_name = strdup(provider.c_str());
        fi_info* found = nullptr;
        if (fi_getinfo(FI_VERSION(1, 14), nullptr, nullptr, 0, hints.get(), &found) != 0) {
            throw ProbeFailure(Cause::library_missing,
                               fmt::format("libfabric has no usable provider '{}'", provider));
        }
        const Info offers(found, fi_freeinfo);
        info_.reset(fi_dupinfo(choose(found, pair, device)));

        fi_cq_attr queue{.size = 4 * most_posted, .format = FI_CQ_FORMAT_CONTEXT};
        fi_av_attr table{.type = FI_AV_TABLE};
        make(fabric_, "open the fabric",
             [&](auto** made) { return fi_fabric(info_->fabric_attr, made, nullptr); });
        make(domain_, "open the domain",
             [&](auto** made) { return fi_domain(fabric_.get(), info_.get(), made, nullptr); });
        make(completions_, "create a completion queue",
             [&](auto** made) { return fi_cq_open(domain_.get(), &queue, made, nullptr); });
        make(addresses_, "create an address table",
             [&](auto** made) { return fi_av_open(domain_.get(), &table, made, nullptr); });
        make(region_, "register memory", [&](auto** made) {
            return fi_mr_reg(domain_.get(), outbox().data(), 2 * area_bytes, FI_SEND | FI_RECV, 0, 1, 0, made,
                             nullptr);
        });
        make(endpoint_, "create an endpoint",
             [&](auto** made) { return fi_endpoint(domain_.get(), info_.get(), made, nullptr); });
        expect(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "bind the queue");
        expect(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "bind the address table");
        expect(fi_enable(endpoint_.get()), "enable the endpoint");
    }

    void* descriptor() const { return fi_mr_desc(region_.get()); }

    // During a transfer the peer cannot be notified, so a failure ends the job.
    template <class Post>
    void post(const Post& call) {
        ssize_t result = 0;
        while ((result = call(&contexts_.at(posted_))) == -FI_EAGAIN) progress();
        if (result != 0)
            throw std::runtime_error(
                fmt::format("libfabric refused a message: {}", fi_strerror(static_cast<int>(-result))));
        ++posted_;
    }

    void progress() {
        std::array<fi_cq_entry, 16> entries{};
        const ssize_t count = fi_cq_read(completions_.get(), entries.data(), entries.size());
        if (count > 0) finished_ += count;
        if (count >= 0 || count == -FI_EAGAIN) return;
        fi_cq_err_entry error{};
        fi_cq_readerr(completions_.get(), &error, 0);
        throw std::runtime_error(fmt::format("a libfabric transfer failed: {}", fi_strerror(error.err)));
    }

    Buffer buffer_;
    Info info_{nullptr, fi_freeinfo};
    Open<fid_fabric> fabric_;
    Open<fid_domain> domain_;
    Open<fid_cq> completions_;
    Open<fid_av> addresses_;
    Open<fid_mr> region_;
    Open<fid_ep> endpoint_;
    fi_addr_t peer_ = 0;
    std::array<fi_context2, most_posted> contexts_{};
    std::size_t posted_ = 0, finished_ = 0;
};

// One call moves a window of messages, or waits for it; the other end does the opposite.
void move(Link& link, bool sends, std::size_t bytes, int window) {
    for (int slot = 0; slot < window; ++slot) sends ? link.send(bytes, slot) : link.receive(bytes, slot);
    link.await_all();
}

void exchange_messages(const Ranks& pair, const RailEnd& end) {
    Link link(pair, end.device());
    Scalars details = link.details();
    details.insert(end.details.begin(), end.details.end());
    double left = 7;
    for (const std::size_t bytes : {8, 1024, 65536}) {
        Measurement m = ping_pong(
            pair, pair.bench().budget(left--), 0.5, link.outbox().first(bytes / 8),
            link.inbox().first(bytes / 8), [&] { move(link, true, bytes, 1); },
            [&](std::uint64_t /*count*/) { move(link, false, bytes, 1); });
        m.metric = "half-round-trip";
        m.headline = bytes == 8;
        m.subject = end.subject;
        m.details = details;
        pair.emit(m);
    }
    const bool sends = pair.rank() == 0;
    for (const std::size_t bytes : {8, 4096, 65536, 1048576}) {
        const int window = static_cast<int>(std::min<std::size_t>(Link::most_posted, Link::area_bytes / bytes));
        const std::size_t words = window * bytes / 8;
        const auto rounds = [&](int count) {
            for (int round = 0; round < count; ++round) {
                move(link, sends, bytes, window);
                move(link, !sends, 0, 1);  // The acknowledgement.
            }
        };
        pair.emit(
            {.metric = bytes == 8 ? "message-rate" : "one-way",
             .subject = end.subject,
             .params = {{"bytes", static_cast<std::int64_t>(bytes)}},
             .unit = bytes == 8 ? Unit::ops_per_second : Unit::bytes_per_second,
             .headline = bytes == mib,
             .details = details,
             .samples = time_stream(pair, pair.bench().budget(left--), link.outbox().first(sends ? words : 0),
                                    link.inbox().first(sends ? 0 : words),
                                    window * (bytes == 8 ? 1 : static_cast<double>(bytes)), rounds)});
    }
}

}  // namespace

void probe_fabric_messages(Bench& bench) {
    // Otherwise the EFA provider would bypass the device between two ranks on one host.
    setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 1);
    const RdmaUse& rdma = bench.job().rdma;
    launch_pairs(bench, {.uses_nics = !rdma.ports.empty() && !rdma.efa}, [&](const Ranks& pair) {
        if (rdma.ports.empty()) return exchange_messages(pair, {.subject = whole_node});
        for_each_rail(pair, [&](const RailEnd& end) { exchange_messages(pair, end); });
    });
}

}  // namespace assay::suite
