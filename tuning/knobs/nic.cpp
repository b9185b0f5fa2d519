#include "tuning/knobs/nic.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/base/units.h"
#include "tuning/host/network.h"

namespace assay::tuning {
namespace {

// "max", or "max@eth1,10.1.0.0/16": a group run adds the networks whose traffic it measures.
std::string without_networks(const std::string& value) { return value.substr(0, value.find('@')); }

bool lies_under_networks(const Root& root, const std::string& nic, const std::string& value) {
    const std::vector<std::string> stack = with_uppers(root, nic);
    return std::ranges::any_of(split(value.substr(std::min(value.find('@'), value.size())), "@,"),
                               [&](const std::string& network) {
                                   const auto found = root.is_live() ? find_interface(network) : std::nullopt;
                                   return std::ranges::count(stack, found ? found->name : network) > 0;
                               });
}

// Only those under its networks, if `value` names any.
std::vector<std::string> linked_nics(const Root& root, const std::string& value = "") {
    std::vector<std::string> nics = root.list(net_folder);
    std::erase_if(nics, [&](const std::string& nic) {
        return !root.exists(net_folder / nic / "device") || root.text(net_folder / nic / "carrier") != "1" ||
               (contains(value, "@") && !lies_under_networks(root, nic, value));
    });
    return nics;
}

// A virtio NIC is a child of its PCI function.
fs::path function_of(const Root& root, const std::string& nic) {
    const fs::path device = root.resolve(net_folder / nic / "device");
    return device.filename().string().starts_with("virtio") ? device.parent_path() : device;
}

// One thread of each core near the NIC: its siblings would only share the core.
std::vector<std::string> local_cores(const Root& root, const std::string& nic) {
    const fs::path node =
        "sys/devices/system/node/node" + root.text(function_of(root, nic) / "numa_node").value_or("");
    const std::vector<std::string> near = root.numbered(node, "cpu");
    std::vector<std::string> cores;
    std::set<std::string> seen;
    for (const std::string& cpu : online_cpus(root)) {
        if (!near.empty() && std::ranges::count(near, cpu) == 0) continue;
        const auto siblings =
            root.text(fs::path("sys/devices/system/cpu") / cpu / "topology/thread_siblings_list");
        if (seen.insert(siblings.value_or(cpu)).second) cores.push_back(cpu.substr(3));
    }
    return cores;
}

std::vector<fs::path> affinity_files(const Root& root, const std::string& nic) {
    std::vector<fs::path> files;
    for (const std::string& number : root.numbered(function_of(root, nic) / "msi_irqs", "")) {
        const fs::path file = fs::path("proc/irq") / number / "smp_affinity_list";
        if (root.exists(file)) files.push_back(file);
    }
    return files;
}

// Any of these settings can make a driver reset the port, and place its interrupts again.
Target resetting(const Root& root, const std::string& nic, const std::string& control,
                 const std::string& wanted) {
    const std::string need = why_needed(root, nic);
    return {.name = fmt::format("nic:{}/{}", nic, control),
            .file = nic_key(root, nic, control),
            .wanted = wanted,
            .refusal = need.empty() ? "" : need + ", and this could drop its link",
            .disturbs = affinity_files(root, nic)};
}

void add_bounded(std::vector<Target>& targets, const Root& root, const std::string& nic, const char* control,
                 const std::string& value) {
    const std::int64_t most = nic_limit(root, nic, control);
    if (most == 0) return;
    const auto count = parse_number<std::int64_t>(value);
    const std::int64_t asked = count.value_or(value == "auto" ? std::ssize(local_cores(root, nic)) : most);
    targets.push_back(resetting(root, nic, control, std::to_string(std::min(asked, most))));
    if (count > most) targets.back().note = fmt::format("{} is the most that this NIC allows", most);
}

std::vector<Target> nic_rings(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const std::string& nic : linked_nics(root, value)) {
        for (const char* ring : {"rx-ring", "tx-ring"})
            add_bounded(targets, root, nic, ring, without_networks(value));
    }
    return targets;
}

std::vector<Target> nic_channels(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const std::string& nic : linked_nics(root, value))
        add_bounded(targets, root, nic, "channels", without_networks(value));
    return targets;
}

std::vector<Target> nic_coalescing(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    const std::string wanted = without_networks(value);
    for (const std::string& nic : linked_nics(root, value)) {
        targets.push_back(resetting(root, nic, "adaptive-rx", wanted == "adaptive" ? "1" : "0"));
        if (wanted != "adaptive") targets.push_back(resetting(root, nic, "rx-usecs", wanted));
    }
    return targets;
}

std::vector<Target> nic_interrupts(const Root& root, const std::string& value) {
    const bool balanced = !root.list("run/irqbalance").empty();
    std::vector<Target> targets;
    std::set<fs::path> seen;  // Ports of one function share its interrupts.
    for (const std::string& nic : linked_nics(root, value)) {
        // Moving an interrupt drops no link, but a trial changes nothing at all on a NIC that is in use.
        const std::string need = contains(value, "@") ? why_needed(root, nic) : "";
        const std::vector<std::string> cores = local_cores(root, nic);
        for (const fs::path& file : affinity_files(root, nic)) {
            if (cores.empty() || !seen.insert(file).second) continue;
            targets.push_back(
                {.name = fmt::format("nic:{}/irq:{}", nic, file.parent_path().filename().string()),
                 .file = file,
                 .wanted = cores[targets.size() % cores.size()],
                 .refusal = balanced ? "irqbalance is running, and would move it again" : need});
        }
    }
    return targets;
}

// Changes only the maximum sizes, and never lowers them.
std::vector<Target> socket_buffers(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const char* name : {"core/rmem_max", "core/wmem_max", "ipv4/tcp_rmem", "ipv4/tcp_wmem"}) {
        const fs::path file = fs::path("proc/sys/net") / name;
        std::vector<std::string> sizes = split(root.text(file).value_or(""), " \t");
        if (sizes.empty()) continue;
        sizes.back() = std::to_string(std::max(parse_number<std::int64_t>(sizes.back()).value_or(0),
                                               size_in_bytes(without_networks(value)).value_or(0)));
        targets.push_back({file.filename(), file, join(sizes, "\t")});
    }
    return targets;
}

std::vector<Target> nic_mtu(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const std::string& nic : linked_nics(root)) {
        Target& target = targets.emplace_back(resetting(root, nic, "mtu", without_networks(value)));
        if (!lies_under_networks(root, nic, value))
            target.refusal = "only a group run can verify an MTU, on the NICs that --interface names";
    }
    return targets;
}

// Never lowers the limits. Below gc_thresh2 the kernel drops no entry that is in use; at gc_thresh3 it makes no
// new one.
std::vector<Target> neighbour_table(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const char* name : {"gc_thresh3", "gc_thresh2"}) {
        const fs::path file = neighbour_limit_file.parent_path() / name;
        if (const auto held = root.number(file))
            targets.push_back(
                {name, file, std::to_string(std::max(*held, parse_number<std::int64_t>(value).value_or(0)))});
    }
    return targets;
}

bool is_in(const std::string& value, int least, int most) {
    const auto number = parse_number<int>(value);
    return number >= least && number <= most;
}

}  // namespace

std::vector<Knob> nic_knobs() {
    using Text = const std::string&;
    // Interrupts come last, as the others can make new ones.
    return {
        {"socket-buffers", "a size up to 1GiB, such as 64MiB",
         [](Text v) { return size_in_bytes(v) && size_in_bytes(v) <= gib; }, socket_buffers},
        {neighbour_knob, nullptr, [](Text v) { return is_in(v, 1, 1 << 24); }, neighbour_table},
        {"mtu", "a number of bytes from 576 to 65520", [](Text v) { return is_in(v, 576, 65520); }, nic_mtu},
        {"nic-channels", "auto, max, or a count",
         [](Text v) { return v == "auto" || v == "max" || is_in(v, 1, 4096); }, nic_channels},
        {"nic-rings", "max, or a count of descriptors",
         [](Text v) { return v == "max" || is_in(v, 1, 1 << 20); }, nic_rings},
        {"nic-coalescing", "adaptive, or whole microseconds",
         [](Text v) { return v == "adaptive" || is_in(v, 0, 100000); }, nic_coalescing},
        {"nic-interrupts", "local", [](Text v) { return v == "local"; }, nic_interrupts},
    };
}

}  // namespace assay::tuning
