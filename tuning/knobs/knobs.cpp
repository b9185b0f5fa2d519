#include "tuning/knobs/knobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/base/error.h"
#include "report/base/units.h"
#include "report/input/quantity.h"
#include "tuning/host/mounts.h"
#include "tuning/knobs/acs.h"
#include "tuning/knobs/gpu.h"
#include "tuning/knobs/nic.h"

namespace assay::tuning {
namespace {

constexpr const char* cpu_folder = "sys/devices/system/cpu";
constexpr std::int64_t hugepage_bytes = 2 * mib;

bool is_switch(const std::string& value) { return value == "on" || value == "off"; }
bool is_word(const std::string& value) {
    return !value.empty() &&
           value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}
bool is_count(const std::string& value) { return parse_number<unsigned>(value).has_value(); }
bool is_thp_mode(const std::string& value) {
    return value == "always" || value == "madvise" || value == "never";
}

// "2GiB", "512 M"; or "auto", which sets no bound but free memory.
std::optional<std::int64_t> reserve_bytes(const std::string& value) {
    if (value == "auto") return INT64_MAX;
    if (value == "0") return 0;
    return size_in_bytes(value);
}

std::vector<Target> per_cpu(const Root& root, const char* file, const std::string& value) {
    std::vector<Target> targets;
    for (const std::string& cpu : online_cpus(root)) {
        const fs::path path = fs::path(cpu_folder) / cpu / file;
        if (root.exists(path)) targets.push_back({"cpu:" + cpu.substr(3), path, value});
    }
    return targets;
}

std::vector<Target> single(const Root& root, const fs::path& file, const std::string& value) {
    if (!root.exists(file)) return {};
    return {{"node", file, value}};
}

// A version 1 cpuset permanently loses each CPU that goes offline.
bool has_fragile_cpusets(const Root& root) {
    return std::ranges::any_of(read_mounts(root), [&](const Mount& mount) {
        if (mount.type != "cgroup" || !contains(mount.options, "cpuset") ||
            contains(mount.options, "cpuset_v2_mode"))
            return false;
        return std::ranges::any_of(root.list(mount.point), [&](const std::string& child) {
            return root.exists(mount.point / child / "tasks");
        });
    });
}

// Switching SMT on wakes every CPU, and switching it off can stop half way.
std::vector<fs::path> cpu_switches(const Root& root) {
    std::vector<fs::path> files;
    for (const std::string& cpu : root.numbered(cpu_folder, "cpu")) {
        const fs::path file = fs::path(cpu_folder) / cpu / "online";
        if (root.text(file)) files.push_back(file);
    }
    return files;
}

std::vector<Target> smt(const Root& root, const std::string& value) {
    const fs::path file = fs::path(cpu_folder) / "smt/control";
    // Else "forceoff", "notsupported" or "notimplemented", which cannot be changed at run time.
    if (!is_switch(root.text(file).value_or(""))) return {};
    return {{.name = "node",
             .file = file,
             .wanted = value,
             .refusal = has_fragile_cpusets(root) ? "version 1 cpusets would not get their CPUs back" : "",
             .disturbs = cpu_switches(root)}};
}

std::vector<Target> energy_preference(const Root& root, const std::string& value) {
    return per_cpu(root, "cpufreq/energy_performance_preference", value);
}

std::vector<Target> governor(const Root& root, const std::string& value) {
    return per_cpu(root, "cpufreq/scaling_governor", value);
}

std::vector<Target> boost(const Root& root, const std::string& value) {
    auto inverted = single(root, fs::path(cpu_folder) / "intel_pstate/no_turbo", value == "on" ? "0" : "1");
    if (!inverted.empty()) return inverted;
    return single(root, fs::path(cpu_folder) / "cpufreq/boost", value == "on" ? "1" : "0");
}

std::vector<Target> idle_latency(const Root& root, const std::string& value) {
    const auto limit = parse_number<std::int64_t>(value).value_or(0);
    std::vector<Target> targets;
    for (const Target& cpu : per_cpu(root, "cpuidle", "")) {
        for (const std::string& state : root.numbered(cpu.file, "state")) {
            if (root.number(cpu.file / state / "latency").value_or(0) <= limit) continue;
            const std::string name = root.text(cpu.file / state / "name").value_or(state);
            targets.push_back({cpu.name + "/" + name, cpu.file / state / "disable", "1"});
        }
    }
    return targets;
}

std::vector<Target> transparent_hugepages(const Root& root, const std::string& value) {
    return single(root, "sys/kernel/mm/transparent_hugepage/enabled", value);
}

// A node that gives all its memory to hugepages starves everything else, so the limit is a third.
std::vector<Target> hugepages(const Root& root, const std::string& value) {
    const fs::path nodes = "sys/devices/system/node";
    std::vector<Target> targets;
    for (const std::string& node : root.numbered(nodes, "node")) {
        const fs::path file = nodes / node / "hugepages/hugepages-2048kB/nr_hugepages";
        if (!root.exists(file)) continue;
        const std::string id = node.substr(4);
        const std::int64_t free =
            root.kilobyte_field(nodes / node / "meminfo", "Node " + id + " MemFree").value_or(0);
        const std::int64_t held = root.number(file).value_or(0);
        const std::int64_t most = std::max(held, (free / hugepage_bytes + held) / 3);
        std::int64_t asked = reserve_bytes(value).value_or(0) / hugepage_bytes;
        if (value == "auto") asked = std::max(held, std::min(most, 8 * gib / hugepage_bytes));
        Target target{"numa:" + id, file, std::to_string(std::min(asked, most))};
        if (asked > most)
            target.note = fmt::format("{} pages were asked for; the limit is a third of free memory", asked);
        targets.push_back(target);
    }
    return targets;
}

std::vector<Target> numa_balancing(const Root& root, const std::string& value) {
    return single(root, "proc/sys/kernel/numa_balancing", value == "on" ? "1" : "0");
}

std::vector<Target> io_scheduler(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const std::string& disk : root.list("sys/block")) {
        const fs::path folder = fs::path("sys/block") / disk;
        // Loop, RAID and mapper devices have no hardware behind them; a spinning disk needs its elevator.
        const bool solid = root.exists(folder / "device") && root.text(folder / "queue/rotational") != "1";
        if (solid && root.exists(folder / "queue/scheduler")) {
            targets.push_back({"disk:" + disk, folder / "queue/scheduler", value});
        }
    }
    return targets;
}

std::vector<Knob> machine_knobs() {
    // SMT comes first, as it decides which CPUs there are. The energy preference precedes the governor, as
    // the performance governor locks it.
    return {
        {"smt", "on or off", is_switch, smt},
        {"energy-preference", "a name such as performance", is_word, energy_preference},
        {"governor", "a name such as performance", is_word, governor},
        {"boost", "on or off", is_switch, boost},
        {"idle-latency", "the longest wake-up allowed, in whole microseconds", is_count, idle_latency},
        {"transparent-hugepages", "always, madvise or never", is_thp_mode, transparent_hugepages},
        {"hugepages", "auto, 0, or a size for each NUMA node such as 2GiB",
         [](const std::string& value) { return reserve_bytes(value).has_value(); }, hugepages},
        {"numa-balancing", "on or off", is_switch, numa_balancing},
        {"io-scheduler", "a name such as none", is_word, io_scheduler},
    };
}

}  // namespace

const std::vector<Knob>& all_knobs() {
    static const std::vector<Knob> knobs = [] {
        std::vector<Knob> all;
        // ACS comes after the DPDK binding, as it depends on the driver that the NIC then has.
        for (const auto& family :
             {machine_knobs(), nic_knobs(), gpu_knobs(), dpdk_binding_knobs(), acs_knobs()})
            all.insert(all.end(), family.begin(), family.end());
        return all;
    }();
    return knobs;
}

const Knob* find_knob(std::string_view name) {
    const auto found = std::ranges::find_if(all_knobs(), [&](const Knob& knob) { return name == knob.name; });
    return found == all_knobs().end() ? nullptr : &*found;
}

// An offline CPU keeps its cpufreq files, and they fail when read.
std::vector<std::string> online_cpus(const Root& root) {
    std::vector<std::string> cpus = root.numbered(cpu_folder, "cpu");
    std::erase_if(cpus,
                  [&](const auto& cpu) { return root.text(fs::path(cpu_folder) / cpu / "online") == "0"; });
    return cpus;
}

std::optional<std::int64_t> size_in_bytes(const std::string& value) try {
    return static_cast<std::int64_t>(parse_size(value, Gigabyte::binary));
} catch (const InputError&) {
    return std::nullopt;
}

}  // namespace assay::tuning
