// Memory is interleaved over channels, so one that is empty or larger than the rest slows all of it.
#include "report/verdict/node/memory_layout.h"

#include <fmt/core.h>

#include <regex>
#include <set>

#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/baselines/cpu_families.h"
#include "report/verdict/node/acceptance.h"
#include "report/verdict/node/parts.h"

namespace assay::report {
namespace {

constexpr const char* fill_evenly =
    "Populate every memory channel of every socket equally, and reseat any module that is not detected.";

Finding uneven_memory(const std::string& subject, const std::string& what) {
    return {"memory-uneven", Severity::reject, subject, what, fill_evenly, FindingSource::siblings};
}

// "CPU1_DIMM_A1", "P2-DIMMA1", "PROC 1 DIMM 3", or a bank such as "SOCKET 0 CHANNEL 1". Empty if the names do
// not say.
std::string socket_of(const MemoryModule& module) {
    static const std::regex socket(R"((?:^|[^a-z])(?:cpu|proc|socket|p) ?([0-9]+))");
    for (const std::string& name :
         {lower(shorten(module.slot, 80)), lower(shorten(module.bank.value_or(""), 80))}) {
        if (std::smatch found; std::regex_search(name, found, socket)) return found[1];
    }
    return {};
}

void check_sockets(const Report& report, Findings& findings) {
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    const auto sockets = static_cast<std::size_t>(std::max(report.inventory.cpu.packages, 1));
    std::map<std::string, std::int64_t> bytes;
    for (const MemoryModule& module : modules) bytes[socket_of(module)] += module.bytes;
    std::set<std::int64_t> sizes;
    for (const auto& [socket, held] : bytes) sizes.insert(held);
    // CPUs have had 2, 3, 4, 6, 8, 12 or 16 channels.
    if (modules.size() % sockets != 0 ||
        (modules.size() > 1 && modules.size() % 2 != 0 && modules.size() % 3 != 0)) {
        findings.push_back(uneven_memory(
            whole_node, fmt::format("{} cannot fill the channels of {} evenly",
                                    counted(modules.size(), "memory module"), counted(sockets, "socket"))));
    } else if (!bytes.contains("") && bytes.size() <= sockets && (sizes.size() > 1 || bytes.size() < sockets)) {
        findings.push_back(uneven_memory(
            whole_node,
            fmt::format("One socket has {} of memory, but another has {}", scaled_bytes(*sizes.rbegin()),
                        scaled_bytes(bytes.size() < sockets ? 0 : *sizes.begin()))));
    }
}

bool orders_modules(const Report& report) {
    return report.order && std::ranges::any_of(report.order->parts, [](const OrderedParts& table) {
               return table.kind == "memory" &&
                      std::ranges::count(table.properties, "modules", &OrderedProperty::name) > 0;
           });
}

// Checks the modules against the number of channels in the CPU's family.
void check_population(const Report& report, Findings& findings) {
    const CpuFamily* family = family_of(report.inventory.cpu);
    if (family == nullptr || family->channels == 0 || report.inventory.cpu.packages <= 0) return;
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    const std::size_t channels = static_cast<std::size_t>(family->channels) * report.inventory.cpu.packages;
    std::map<std::int64_t, std::size_t> by_size;
    for (const MemoryModule& module : modules) ++by_size[module.bytes];
    const bool fills_all =
        std::ranges::all_of(by_size, [&](const auto& size) { return size.second % channels == 0; });
    if (!fills_all && by_size.size() > 1 && report.health.memory_channels.empty()) {
        return findings.push_back(uneven_memory(
            whole_node, fmt::format("Memory modules of {} and {} do not fill the {} channels equally",
                                    scaled_bytes(by_size.begin()->first), scaled_bytes(by_size.rbegin()->first),
                                    channels)));
    }
    if (fills_all || orders_modules(report)) return;
    findings.push_back({"memory-channels", Severity::incomplete, whole_node,
                        fmt::format("This node has {} for the {} channels of its {} CPUs, so {}",
                                    counted(modules.size(), "memory module"), channels, family->name,
                                    modules.size() < channels ? "some channels are empty"
                                                              : "some channels hold more than others"),
                        fill_evenly, FindingSource::hardware});
}

void check_channels(const Health& health, Findings& findings) {
    const std::vector<MemoryChannel>& channels = health.memory_channels;
    if (channels.empty()) return;
    const std::int64_t usual =
        std::ranges::max(channels, {}, [&](const MemoryChannel& channel) {
            return std::pair(std::ranges::count(channels, channel.bytes, &MemoryChannel::bytes), channel.bytes);
        }).bytes;
    for (const MemoryChannel& channel : channels) {
        if (channel.bytes == usual) continue;
        findings.push_back(
            uneven_memory(channel.name, fmt::format("This memory channel holds {}, but others hold {}",
                                                    scaled_bytes(channel.bytes), scaled_bytes(usual))));
    }
}

// The kernel and the firmware take a few GiB, mostly of the first node. Only a difference of about a whole
// module is significant.
void check_numa_sizes(const Report& report, Findings& findings) {
    std::vector<NumaNode> nodes = report.inventory.numa_nodes;
    std::erase_if(nodes, [](const NumaNode& node) { return node.cpus.empty(); });
    if (nodes.size() < 2) return;
    const std::int64_t most = std::ranges::max(nodes, {}, &NumaNode::memory_bytes).memory_bytes;
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    const std::int64_t significant = modules.empty() || modules.front().is_soldered()
                                         ? most / 5
                                         : std::ranges::min(modules, {}, &MemoryModule::bytes).bytes / 10 * 8;
    for (const NumaNode& node : nodes) {
        if (most - node.memory_bytes < std::max(significant, 6 * gib)) continue;
        findings.push_back({"memory-uneven", modules.empty() ? Severity::incomplete : Severity::reject,
                            Subject::of(SubjectKind::numa, node.id),
                            fmt::format("This NUMA node has {} of memory, but another has {}",
                                        scaled_bytes(node.memory_bytes), scaled_bytes(most)),
                            fill_evenly, FindingSource::siblings});
    }
}

}  // namespace

std::vector<MemoryChannel> named_channels(const std::vector<MemoryModule>& modules) {
    std::map<std::string, std::int64_t> sizes;
    for (const MemoryModule& module : modules) {
        const std::string bank = module.bank.value_or("");
        const auto channel = lower(bank).find("channel");
        if (channel == std::string::npos) return {};
        const std::string name = bank.substr(0, lower(bank).find("dimm", channel));
        sizes[name.substr(0, name.find_last_not_of(" _-") + 1)] += module.bytes;
    }
    std::vector<MemoryChannel> channels;
    channels.reserve(sizes.size());
    for (const auto& [name, bytes] : sizes) channels.push_back({name, bytes});
    return channels;
}

void check_memory_layout(const Report& report, Findings& findings) {
    if (!is_bare_metal(report)) return;
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    if (!modules.empty() && !modules.front().is_soldered()) {
        const std::size_t before = findings.size();
        check_sockets(report, findings);
        check_channels(report.health, findings);
        if (findings.size() == before) check_population(report, findings);
    }
    check_numa_sizes(report, findings);
    std::int64_t fitted = 0;
    for (const MemoryModule& module : modules) fitted += module.bytes;
    if (report.inventory.memory_bytes < fitted / 10 * 9 - 4 * gib) {
        findings.push_back({"memory-hidden", Severity::incomplete, whole_node,
                            fmt::format("{} of memory is installed, but the kernel sees only {}",
                                        scaled_bytes(fitted), scaled_bytes(report.inventory.memory_bytes)),
                            "Check the firmware for disabled modules, memory mirroring or sparing.",
                            FindingSource::hardware});
    }
}

}  // namespace assay::report
