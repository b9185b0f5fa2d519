// A NIC's settings that are not files: ethtool's, through its ioctl, and whether the interface is up.
#include <fmt/core.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <unistd.h>

#include <array>

#include "report/base/clock.h"
#include "report/base/retry.h"
#include "tuning/host/network.h"
#include "tuning/knobs/nic.h"

namespace assay::tuning {
namespace {

// Each of these structures is a row of 32-bit words, the first of which is the command.
using EthtoolWords = std::array<std::uint32_t, sizeof(ethtool_coalesce) / 4>;

struct EthtoolField {
    std::string_view name;
    std::uint32_t get, set;
    std::size_t offset, limit_offset;
};

constexpr std::array<EthtoolField, 5> ethtool_fields{{
    {"rx-ring", ETHTOOL_GRINGPARAM, ETHTOOL_SRINGPARAM, offsetof(ethtool_ringparam, rx_pending),
     offsetof(ethtool_ringparam, rx_max_pending)},
    {"tx-ring", ETHTOOL_GRINGPARAM, ETHTOOL_SRINGPARAM, offsetof(ethtool_ringparam, tx_pending),
     offsetof(ethtool_ringparam, tx_max_pending)},
    {"channels", ETHTOOL_GCHANNELS, ETHTOOL_SCHANNELS, offsetof(ethtool_channels, combined_count),
     offsetof(ethtool_channels, max_combined)},
    {"adaptive-rx", ETHTOOL_GCOALESCE, ETHTOOL_SCOALESCE, offsetof(ethtool_coalesce, use_adaptive_rx_coalesce)},
    {"rx-usecs", ETHTOOL_GCOALESCE, ETHTOOL_SCOALESCE, offsetof(ethtool_coalesce, rx_coalesce_usecs)},
}};

const EthtoolField* ethtool_field(const std::string& control) {
    const auto* found = std::ranges::find(ethtool_fields, control, &EthtoolField::name);
    return found == ethtool_fields.end() ? nullptr : found;
}

bool ethtool(const std::string& nic, std::uint32_t command, EthtoolWords& words) {
    words[0] = command;
    ifreq request{};
    request.ifr_data = reinterpret_cast<char*>(words.data());
    return interface_ioctl(nic, SIOCETHTOOL, request);
}

struct NicControl {
    std::string control, nic;
};

// A captured tree has no driver to ask, and its names must never reach this machine's NICs.
std::optional<NicControl> find_nic_control(const Root& root, const std::string& name) {
    const auto colon = name.find(':');
    const auto at = name.rfind('@');
    if (!root.is_live() || at == std::string::npos || colon > at) return std::nullopt;
    const std::string nic = name.substr(colon + 1, at - colon - 1);
    if (root.text(net_folder / nic / "address") != name.substr(at + 1)) return std::nullopt;
    return NicControl{name.substr(0, colon), nic};
}

bool set_up(const std::string& nic, bool up) {
    ifreq request{};
    if (!interface_ioctl(nic, SIOCGIFFLAGS, request)) return false;
    request.ifr_flags = static_cast<short>(up ? request.ifr_flags | IFF_UP : request.ifr_flags & ~IFF_UP);
    return interface_ioctl(nic, SIOCSIFFLAGS, request);
}

bool set_nic_control(const NicControl& what, int value) {
    if (what.control == "up") return set_up(what.nic, value != 0);
    if (what.control == "mtu") {
        ifreq request{};
        request.ifr_mtu = value;
        return interface_ioctl(what.nic, SIOCSIFMTU, request);
    }
    const EthtoolField* field = ethtool_field(what.control);
    EthtoolWords words{};
    errno = EINVAL;
    if (field == nullptr || !ethtool(what.nic, field->get, words)) return false;
    words.at(field->offset / 4) = static_cast<std::uint32_t>(value);
    return ethtool(what.nic, field->set, words);
}

}  // namespace

std::string nic_key(const Root& root, const std::string& nic, const std::string& control) {
    return fmt::format("nic:{}:{}@{}", control, nic, root.text(net_folder / nic / "address").value_or(""));
}

std::optional<std::string> read_nic_control(const Root& root, const std::string& name) {
    const auto what = find_nic_control(root, name);
    if (!what) return std::nullopt;
    if (what->control == "mtu") return root.text(net_folder / what->nic / "mtu");
    if (ifreq request{}; what->control == "up" && interface_ioctl(what->nic, SIOCGIFFLAGS, request))
        return (request.ifr_flags & IFF_UP) != 0 ? "1" : "0";
    const EthtoolField* field = ethtool_field(what->control);
    EthtoolWords words{};
    if (field == nullptr || !ethtool(what->nic, field->get, words)) return std::nullopt;
    return std::to_string(words.at(field->offset / 4));
}

std::error_code write_nic_control(const Root& root, const std::string& name, const std::string& value) {
    const auto what = find_nic_control(root, name);
    const auto number = parse_number<int>(value);
    if (!what || !number) return std::make_error_code(std::errc::no_such_device);
    const auto has_link = [&] { return root.text(net_folder / what->nic / "carrier") == "1"; };
    const bool had_link = has_link() && what->control != "up";
    if (!set_nic_control(*what, *number)) return last_error();
    // Many drivers reset the port, and training a fast link again takes seconds.
    if (had_link) retry(every(0.05, 30), has_link);
    return {};
}

std::int64_t nic_limit(const Root& root, const std::string& nic, const std::string& control) {
    const EthtoolField* field = ethtool_field(control);
    EthtoolWords words{};
    if (!root.is_live() || field == nullptr || !ethtool(nic, field->get, words)) return 0;
    return words.at(field->limit_offset / 4);
}

}  // namespace assay::tuning
