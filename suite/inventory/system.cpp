// Who made the machine, what it runs on, and how it was booted.
#include <fmt/core.h>
#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "report/sign/encoding.h"
#include "suite/inventory/parts.h"
#include "tuning/host/mounts.h"

namespace assay::suite {
namespace {

// Boards leave the factory with these in place of a value.
MaybeText unless_placeholder(const MaybeText& value) {
    const std::string text = lower(value.value_or(""));
    for (const char* filler :
         {"to be filled", "not specified", "default string", "system serial", "03000200-0400"}) {
        if (text.starts_with(filler)) return std::nullopt;
    }
    const bool blank =
        text.find_first_not_of("0-") == std::string::npos || text.find_first_not_of("f-") == std::string::npos;
    return blank || text == "none" ? std::nullopt : value;
}

MaybeText hypervisor_from_vendor(const std::string& vendor, const std::string& product) {
    if (vendor == "QEMU" || product == "KVM" || product == "Google Compute Engine") return "kvm";
    if (vendor == "Amazon EC2" && !contains(product, "metal")) return "kvm";
    if (vendor == "Microsoft Corporation" && product == "Virtual Machine") return "hyper-v";
    if (vendor == "Xen") return "xen";
    if (vendor.starts_with("VMware")) return "vmware";
    return std::nullopt;
}

void describe_platform(const Root& root, Machine& machine) {
    const fs::path dmi = root.exists("sys/class/dmi/id") ? "sys/class/dmi/id" : "sys/devices/virtual/dmi/id";
    describe_from_dmi([&](const std::string& file) { return root.text(dmi / file); }, machine);
    Platform& platform = machine.node.platform;
    // On x86 the CPU's own flag outranks DMI: a cloud's bare-metal machines carry its name too.
    if (root.field("proc/cpuinfo", "flags")) {
        if (std::ranges::count(machine.inventory.cpu.features, "hypervisor") == 0) {
            platform.hypervisor.reset();
        } else if (!platform.hypervisor) {
            platform.hypervisor = root.text("sys/hypervisor/type").value_or("unknown");
        }
    }
    if (const MaybeText named = root.is_live() ? hypervisor_from_cpuid() : std::nullopt)
        platform.hypervisor = named;
    platform.kind = platform.hypervisor ? PlatformKind::vm : PlatformKind::bare_metal;
    if (platform.hypervisor == "tcg") platform.kind = PlatformKind::emulated;
}

// Boot parameters can hold the address, and so the secret, that a report is delivered to.
MaybeText public_command_line(const Root& root) {
    std::vector<std::string> words = split(root.text("proc/cmdline").value_or(""), " ");
    for (std::string& word : words) {
        const std::string name = word.substr(0, word.find('='));
        const auto names_a = [&](const char* part) { return contains(lower(name), part); };
        const bool secret = contains(word, "://") ||
                            std::ranges::any_of(std::array{"credential", "pass", "token", "secret"}, names_a);
        if (secret && name != word) word = name + "=(withheld)";
    }
    return words.empty() ? MaybeText() : join(words, " ");
}

void describe_kernel(const Root& root, Inventory& inventory) {
    const fs::path cpus = "sys/devices/system/cpu";
    inventory.cpu.microcode = root.field("proc/cpuinfo", "microcode");
    inventory.cpu.smt = root.text(cpus / "smt/control");
    inventory.cpu.features = split(
        root.field("proc/cpuinfo", "flags").value_or(root.field("proc/cpuinfo", "Features").value_or("")), " ");
    inventory.kernel = {
        .release = root.text("proc/sys/kernel/osrelease"),
        .command_line = public_command_line(root),
        .clock_source = root.text("sys/devices/system/clocksource/clocksource0/current_clocksource")};
    // hwloc's snapshots note the page size.
    inventory.kernel.page_bytes =
        root.is_live()
            ? sysconf(_SC_PAGESIZE)
            : parse_number<std::int64_t>(root.field("proc/hwloc-nofile-info", "PageSize").value_or(""));
    for (const std::string& cpu : root.numbered(cpus, "cpu")) {
        if (!inventory.kernel.cpufreq_driver)
            inventory.kernel.cpufreq_driver = root.text(cpus / cpu / "cpufreq/scaling_driver");
    }
    const auto groups = root.list("sys/kernel/iommu_groups");
    inventory.iommu.enabled = !groups.empty();
    if (!groups.empty()) inventory.iommu.mode = root.text("sys/kernel/iommu_groups/" + groups.back() + "/type");

    for (NumaNode& node : inventory.numa_nodes) {
        const fs::path folder = fmt::format("sys/devices/system/node/node{}", node.id);
        // For a node without CPUs, hwloc reports the CPUs of its neighbour.
        if (root.exists(folder / "cpulist")) node.cpus = root.text(folder / "cpulist").value_or("");
        for (const std::string& word : split(root.text(folder / "distance").value_or(""), " ")) {
            node.distances.push_back(parse_number<int>(word).value_or(0));
        }
    }
    for (const Mount& mount : read_mounts(root)) {
        const bool stores = contains(mount.source, "/") || mount.point == "/" ||
                            mount.type.starts_with("fuse.") || mount.type == "beegfs" || mount.type == "gpfs" ||
                            mount.type == "zfs" || mount.type == "virtiofs";
        if (stores) inventory.file_systems.push_back({mount.point, mount.type, mount.source, mount.read_only});
    }
}

}  // namespace

MaybeText hypervisor_from_cpuid() {
#if defined(__x86_64__)
    std::array<unsigned, 4> words{};
    __cpuid(1, words[0], words[1], words[2], words[3]);
    if (words[2] >> 31U == 0) return std::nullopt;
    __cpuid(0x40000000, words[0], words[1], words[2], words[3]);
    std::string signature(12, '\0');
    std::memcpy(signature.data(), &words[1], signature.size());
    for (const auto& [start, name] : {std::pair{"TCGTCG", "tcg"},
                                      {"KVMKVM", "kvm"},
                                      {"Microsoft Hv", "hyper-v"},
                                      {"XenVMM", "xen"},
                                      {"VMware", "vmware"},
                                      {"VBox", "virtualbox"},
                                      {"bhyve", "bhyve"}}) {
        if (signature.starts_with(start)) return name;
    }
    return "unknown";
#else
    // Under qemu-user, /proc/cpuinfo is the host's. The implementer 0 is reserved for software.
    if ((getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return std::nullopt;
    std::uint64_t id = 0;
    asm("mrs %0, midr_el1" : "=r"(id));
    return (id >> 24U & 0xffU) == 0 ? MaybeText("tcg") : std::nullopt;
#endif
}

void describe_from_dmi(const std::function<MaybeText(const std::string&)>& dmi, Machine& machine) {
    Platform& platform = machine.node.platform;
    platform.vendor = unless_placeholder(dmi("sys_vendor"));
    platform.product = unless_placeholder(dmi("product_name"));
    platform.serial = unless_placeholder(dmi("product_serial"));
    machine.node.id = lower(unless_placeholder(dmi("product_uuid")).value_or(platform.serial.value_or("")));
    machine.inventory.bios = {dmi("bios_vendor"), dmi("bios_version"), dmi("bios_date")};

    if (platform.vendor == "Amazon EC2") platform.instance_type = platform.product;
    if (platform.vendor == "Amazon EC2" || dmi("bios_version").value_or("").ends_with(".amazon"))
        platform.provider = "aws";
    if (platform.product == "Google Compute Engine") platform.provider = "gcp";
    if (dmi("chassis_asset_tag") == "7783-7084-3265-9085-8269-3286-77") platform.provider = "azure";
    if (platform.product.value_or("").starts_with("OpenStack ")) platform.provider = "openstack";
    platform.hypervisor = hypervisor_from_vendor(platform.vendor.value_or(""), platform.product.value_or(""));
    platform.kind = platform.hypervisor ? PlatformKind::vm : PlatformKind::bare_metal;
}

void describe_system(const Root& root, Machine& machine) {
    describe_kernel(root, machine.inventory);
    describe_platform(root, machine);
    Node& node = machine.node;
    node.name = root.text("proc/sys/kernel/hostname").value_or("unknown");
    // The machine id is meant to stay on the machine, so only a digest of it is given.
    if (node.id.empty())
        node.id = hex(sha256("assay " + root.text("etc/machine-id").value_or(node.name))).substr(0, 32);
}

}  // namespace assay::suite
