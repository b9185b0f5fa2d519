#include "suite/cluster/link_watch.h"

#include "report/base/clock.h"
#include "tuning/host/network.h"

namespace assay::suite {
namespace {

constexpr double between_link_readings = 0.5;
constexpr double between_signs_of_life = 2;

std::string interface_of_rail(const std::string& network, const std::string& peer) {
    const auto address = network.empty() ? resolve_host(peer) : std::nullopt;
    const auto interface = address ? interface_towards(*address) : find_interface(network);
    // An address with a label, such as eth0:1, belongs to eth0.
    return interface ? interface->name.substr(0, interface->name.find(':')) : "";
}

}  // namespace

WatchedLink::WatchedLink(Root root, std::string port, bool rdma)
    : root_(std::move(root)), port_(std::move(port)), rdma_(rdma), totals_(read_totals()), state_{port_} {}

LinkState WatchedLink::read_totals() const {
    LinkState totals;
    if (port_.empty()) return totals;
    const auto read_errors = [&](const fs::path& folder, std::initializer_list<const char*> counters) {
        for (const char* name : counters) {
            if (const auto count = root_.number(folder / name)) totals.errors[name] = *count;
        }
    };
    const auto read_interface = [&](const std::string& name) {
        const fs::path folder = "sys/class/net/" + name;
        totals.downs = std::max(totals.downs, root_.number(folder / "carrier_down_count").value_or(0));
        read_errors(folder / "statistics", {"rx_crc_errors", "rx_frame_errors", "tx_carrier_errors"});
        return root_.number(folder / "carrier") == 1;
    };
    if (!rdma_) {
        totals.up = read_interface(port_);
        return totals;
    }
    const std::string device = port_.substr(0, port_.rfind(':')), number = port_.substr(port_.rfind(':') + 1);
    const fs::path folder = fs::path("sys/class/infiniband") / device / "ports" / number;
    totals.up = root_.text(folder / "state").value_or("").ends_with("ACTIVE");
    totals.downs = root_.number(folder / "counters/link_downed").value_or(0);
    read_errors(folder / "counters",
                {"symbol_error", "port_rcv_errors", "link_error_recovery", "local_link_integrity_errors"});
    // A RoCE port's link is that of its NIC.
    if (root_.text(folder / "link_layer") == "Ethernet") {
        if (const auto name = rdma_interface(root_, device, parse_number<int>(number).value_or(1)))
            read_interface(*name);
    }
    return totals;
}

// Only rises count, because somebody may clear a counter.
LinkState WatchedLink::read() {
    const LinkState latest = read_totals();
    state_.up = latest.up;
    state_.downs += std::max<std::int64_t>(latest.downs - std::exchange(totals_.downs, latest.downs), 0);
    for (const auto& [name, count] : latest.errors) {
        std::int64_t& before = totals_.errors.try_emplace(name, count).first->second;
        if (count > before) state_.errors[name] += count - before;
        before = count;
    }
    return state_;
}

void watch_links(const WatchRequest& request, Interrupts& interrupts,
                 const std::function<void(const HostMessage&)>& send) {
    std::vector<WatchedLink> links;
    links.reserve(request.rails.size());
    for (const std::string& rail : request.rails)
        links.emplace_back(Root(), request.rdma ? rail : interface_of_rail(rail, request.peer), request.rdma);
    std::vector<LinkState> sent;
    for (double next_sign = 0; !interrupts.requested(); sleep_seconds(between_link_readings)) {
        LinkReading reading{now()};
        for (WatchedLink& link : links) reading.links.push_back(link.read());
        if (std::exchange(sent, reading.links) == reading.links) reading.links.clear();
        if (reading.links.empty() && now() < next_sign) continue;
        send(reading);
        next_sign = now() + between_signs_of_life;
    }
}

}  // namespace assay::suite
