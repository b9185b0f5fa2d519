#include "tuning/knobs/advice.h"

#include <fmt/core.h>

#include <algorithm>

namespace assay::tuning {
namespace {

void advise_on_firmware(const Root& root, const Inventory& inventory, std::vector<Advice>& advice) {
    const Processor& cpu = inventory.cpu;
    if (!inventory.kernel.cpufreq_driver) {
        advice.push_back({"firmware",
                          "The firmware controls the CPU's frequency, so the operating system cannot.",
                          "Choose its maximum-performance profile, or hand control to the operating system."});
    }
    if (cpu.smt == "notsupported" && std::ranges::count(cpu.features, "ht") > 0) {
        advice.push_back({"firmware", "SMT is absent or switched off in firmware, so it cannot be tried.",
                          "If this CPU model has SMT, switch it on in firmware."});
    }
    if (cpu.packages > std::ssize(inventory.numa_nodes)) {
        advice.push_back({"firmware",
                          fmt::format("{} packages show as {}, so memory cannot be kept local.", cpu.packages,
                                      counted(inventory.numa_nodes.size(), "NUMA node")),
                          "Switch node interleaving off in firmware, and boot without numa=off."});
    }
    const fs::path cpufreq = "sys/devices/system/cpu/cpufreq";
    for (const std::string& policy : root.numbered(cpufreq, "policy")) {
        const auto limit = root.number(cpufreq / policy / "bios_limit");
        const auto fastest =
            split(root.text(cpufreq / policy / "scaling_available_frequencies").value_or("0"), " ");
        if (!limit || *limit >= parse_number<std::int64_t>(fastest.at(0)).value_or(0)) continue;
        advice.push_back({"firmware", fmt::format("The firmware caps the CPU at {} MHz.", *limit / 1000),
                          "Check its power cap, the power supplies and the cooling."});
        break;
    }
}

}  // namespace

std::vector<Advice> advise(const Root& root, const Machine& machine) {
    const Inventory& inventory = machine.inventory;
    std::vector<Advice> advice;
    if (machine.node.platform.kind == PlatformKind::bare_metal) {
        advise_on_firmware(root, inventory, advice);
        if (inventory.iommu.enabled && inventory.iommu.mode == "DMA") {
            advice.push_back({"kernel-parameter",
                              "The IOMMU flushes on every transfer, which slows NICs and disks.",
                              "Where devices are trusted, boot with iommu.strict=0 or iommu=pt."});
        }
    }
    if (inventory.cpu.smt == "forceoff") {
        advice.push_back(
            {"kernel-parameter", "SMT is forced off, so it cannot be tried.", "Boot without nosmt=force."});
    }
    const std::string clock = inventory.kernel.clock_source.value_or("");
    if ((clock == "hpet" || clock == "acpi_pm") && machine.node.platform.kind != PlatformKind::emulated) {
        advice.push_back({"kernel-parameter",
                          fmt::format("The clock source is {}, which is slow to read.", clock),
                          "Boot with clocksource=tsc, and look in the kernel log for why it was dropped."});
    }
    return advice;
}

}  // namespace assay::tuning
