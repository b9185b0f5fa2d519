// Binds a NIC to DPDK. Its driver is a knob like any other, so the journal restores it after a crash too.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "report/base/clock.h"
#include "report/base/process.h"
#include "tuning/host/network.h"
#include "tuning/knobs/acs.h"
#include "tuning/knobs/nic.h"

namespace assay::tuning {
namespace {

constexpr const char* user_driver = "vfio-pci";
// Debian's kernel has no mode of vfio that works without an IOMMU.
constexpr const char* unguarded_driver = "uio_pci_generic";
constexpr std::string_view unguarded_mark = "@unguarded";
constexpr const char* no_driver = "none";
constexpr const char* no_iommu_switch = "sys/module/vfio/parameters/enable_unsafe_noiommu_mode";

// DPDK drives these through their kernel driver.
bool stays_bound(const std::string& driver) { return driver == "mlx5_core" || driver == "mlx4_core"; }

bool has_iommu(const Root& root, const std::string& address) {
    return root.exists(pci_folder / address / "iommu_group");
}

bool has_vfio(const Root& root, const std::string& address) {
    return has_iommu(root, address) || root.text(no_iommu_switch) == "Y";
}

bool is_kernel_driver(const std::string& driver) {
    return driver != user_driver && driver != unguarded_driver && driver != no_driver;
}

// Link-local addresses do not count: the kernel assigns them again by itself.
bool has_address(const Root& root, const std::string& nic) {
    for (const std::string& line : split(root.text("proc/net/if_inet6").value_or(""), "\n")) {
        if (line.ends_with(" " + nic) && !line.starts_with("fe80")) return true;
    }
    return root.is_live() && std::ranges::any_of(list_interfaces(Links::all), [&](const Interface& interface) {
               return interface.name == nic || interface.name.starts_with(nic + ":");
           });
}

// A NIC comes back from DPDK without its configuration, so only one that has none is bound.
std::string why_not_bindable(const Root& root, const std::string& address, const std::string& driver) {
    if (!root.text(pci_folder / address / "class").value_or("").starts_with("0x02")) return "it is not a NIC";
    if (root.number(pci_folder / address / "sriov_numvfs") > 0) return "it has virtual functions";
    const std::vector<std::string> nics = interfaces_of(root, address);
    if (nics.empty() && is_kernel_driver(driver))
        return "its interface is not visible, and may be in use in another network namespace";
    for (const std::string& nic : nics) {
        if (std::string need = why_needed(root, nic); !need.empty()) return need;
        if (const auto stack = with_uppers(root, nic); stack.size() > 1) return "it belongs to " + stack[1];
        if (has_address(root, nic)) return nic + " has an address";
    }
    return "";
}

std::vector<Target> dpdk_nic_targets(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const std::string& address : split(value.substr(0, value.find('@')), ",")) {
        const std::string driver = read_pci_driver(root, address).value_or("");
        Target target{address, "driver:" + address, has_vfio(root, address) ? user_driver : unguarded_driver};
        target.refusal = driver.empty() ? "there is no such NIC" : why_not_bindable(root, address, driver);
        if (target.refusal.empty() && stays_bound(driver)) target.wanted = driver;
        if (target.refusal.empty() && target.wanted == unguarded_driver && !value.ends_with(unguarded_mark))
            target.refusal = "there is no IOMMU; enable it, or vfio's no-IOMMU mode";
        for (const std::string& nic : interfaces_of(root, address))
            target.disturbs.insert(target.disturbs.end(),
                                   {nic_key(root, nic, "up"), nic_key(root, nic, "mtu")});
        targets.push_back(target);
    }
    return targets;
}

// On each node, as the NICs of one job may sit on several.
std::vector<Target> packet_pages(const Root& root, const std::string& value) {
    const fs::path nodes = "sys/devices/system/node";
    // Each queue has its own buffers, and a machine with more CPUs runs more queues.
    const auto each = std::clamp<std::int64_t>(8 * std::ssize(online_cpus(root)), 32, 112);
    const std::int64_t needed = 32 + each * std::ssize(split(value, ","));
    std::vector<Target> targets;
    for (const std::string& node : root.numbered(nodes, "node")) {
        const fs::path pool = nodes / node / "hugepages/hugepages-2048kB";
        const auto held = root.number(pool / "nr_hugepages");
        const std::int64_t lacking =
            std::max<std::int64_t>(0, needed - root.number(pool / "free_hugepages").value_or(0));
        if (held)
            targets.push_back(
                {"numa:" + node.substr(4), pool / "nr_hugepages", std::to_string(*held + lacking)});
    }
    return targets;
}

}  // namespace

std::vector<std::string> interfaces_of(const Root& root, const std::string& address) {
    std::vector<std::string> nics = root.list(pci_folder / address / "net");
    for (const std::string& child : root.numbered(pci_folder / address, "virtio")) {
        for (const std::string& nic : root.list(pci_folder / address / child / "net")) nics.push_back(nic);
    }
    return nics;
}

std::optional<std::string> read_pci_driver(const Root& root, const std::string& address) {
    if (contains(address, "/") || !root.exists(pci_folder / address / "class")) return std::nullopt;
    return root.link_name(pci_folder / address / "driver").value_or(no_driver);
}

std::error_code write_pci_driver(const Root& root, const std::string& address, const std::string& driver) {
    const fs::path device = pci_folder / address;
    if (root.is_live() && driver != no_driver && !is_kernel_driver(driver))
        run_command({{"/sbin/modprobe", driver}}, 60);
    // The override keeps the old driver from taking the device again. It is cleared whatever happens.
    std::error_code error = root.write(device / "driver_override", driver);
    if (!error && root.exists(device / "driver")) error = root.write(device / "driver/unbind", address);
    if (!error && driver != no_driver)
        error = root.write(fs::path("sys/bus/pci/drivers") / driver / "bind", address);
    std::ignore = root.write(device / "driver_override", "");
    if (error || !root.is_live()) return error;

    // The interface appears a little later, and udev then gives it its name.
    for (const double end = now() + 20;
         is_kernel_driver(driver) && interfaces_of(root, address).empty() && now() < end;)
        usleep(50000);
    run_command({{"udevadm", "settle", "--timeout=20"}}, 25);
    return {};
}

std::vector<Knob> dpdk_binding_knobs() {
    return {{.name = "dpdk-hugepages", .targets = packet_pages},
            {.name = dpdk_nic_knob, .targets = dpdk_nic_targets}};
}

std::vector<Setting> dpdk_binding_settings(const std::vector<std::string>& addresses, bool may_tune,
                                           bool in_image) {
    const std::string all = join(addresses, ",");
    std::vector<Setting> settings{{dpdk_nic_knob, all + std::string(in_image ? unguarded_mark : "")}};
    if (may_tune || in_image) settings.push_back({"dpdk-hugepages", all});
    if (in_image) settings.push_back({dpdk_acs_knob, all});
    return settings;
}

}  // namespace assay::tuning
