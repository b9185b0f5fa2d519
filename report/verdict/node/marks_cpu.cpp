// Pass marks for the CPUs and the memory. In a VM they are coarse: a vCPU may be half a core, and the memory's
// channels are shared with other tenants.
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/verdict/baselines/cpu_families.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/pass_marks.h"

namespace assay::report {
namespace {

bool has_feature(const Processor& cpu, const char* feature) {
    return std::ranges::count(cpu.features, feature) > 0;
}

// A hypervisor may hide the family, or the wider instructions. These are the lowest values for any core with
// the given features.
int fp64_per_cycle_in_a_vm(const Processor& cpu) {
    if (cpu.is_arm() && family_of(cpu) != nullptr) return 8;
    if (has_feature(cpu, "avx512f")) return 16;
    return has_feature(cpu, "fma") ? 8 : 4;
}

PassMark cores_at(const PassMarkInput& q, double hertz, int fp64_per_cycle, double share) {
    const int cores = q.report.run.cores_used;
    if (cores == 0) return no_mark("the number of cores is unknown");
    const int per_cycle = fp64_per_cycle * (q.m.metric == "fp32" ? 2 : 1);
    return {cores * hertz * per_cycle, share,
            fmt::format("{} x {} x {} FLOP per cycle", counted(static_cast<std::size_t>(cores), "core"),
                        scaled(hertz, Unit::hertz), per_cycle),
            !is_bare_metal(q.report)};
}

double base_clock_of(const Report& report, const CpuFamily& family) {
    return report.health.base_hertz.value_or(family.base_hertz);
}

PassMark unknown_family() { return no_mark("this CPU's family is not in the built-in baselines"); }

PassMark memory_by_cores(const Report& report, double each, double most) {
    const int cores = report.run.cores_used;
    if (cores == 0) return no_mark("the number of cores is unknown");
    return {std::min(cores * each, most), 1,
            fmt::format("{} for each of {}, up to {}", scaled(each, Unit::bytes_per_second),
                        counted(static_cast<std::size_t>(cores), "core"), scaled(most, Unit::bytes_per_second)),
            true};
}

}  // namespace

PartNames cpu_names(const Report& report, const Measurement& m) {
    if (m.subject != whole_node) return std::nullopt;
    if (report.run.cores_used == 0) return std::vector<std::string>();
    return std::vector{fmt::format("cpu {} x {}{}", report.run.cores_used,
                                   report.inventory.cpu.model.value_or("unknown"),
                                   is_bare_metal(report) ? "" : " in a VM")};
}

PassMark cpu_peak_mark(const PassMarkInput& q) {
    const Processor& cpu = q.report.inventory.cpu;
    if (!is_bare_metal(q.report))
        return cores_at(q, limits::lowest_base_hertz, fp64_per_cycle_in_a_vm(cpu), limits::vm_cpu_peak);
    const CpuFamily* family = family_of(cpu);
    if (family == nullptr) return unknown_family();
    const auto clock = std::ranges::find_if(q.results, [](const Measurement* m) {
        return m->probe == probes::cpu_flops && m->metric == "clock" && m->subject == whole_node;
    });
    if (clock == q.results.end()) return no_mark("the clock was not measured");
    return cores_at(q, (*clock)->value.value_or(0), family->fp64_per_cycle, limits::cpu_peak);
}

PassMark cpu_gemm_mark(const PassMarkInput& q) {
    const Processor& cpu = q.report.inventory.cpu;
    if (!is_bare_metal(q.report))
        return cores_at(q, limits::lowest_base_hertz, fp64_per_cycle_in_a_vm(cpu), limits::vm_cpu_gemm);
    const CpuFamily* family = family_of(cpu);
    if (family == nullptr) return unknown_family();
    // An OpenBLAS that is older than the CPU runs narrower kernels than it could.
    const std::string kernel = q.m.details.contains("kernel") ? lower(to_text(q.m.details.at("kernel"))) : "";
    const bool is_wide =
        kernel.empty() || kernel == "skylakex" || kernel == "cooperlake" || kernel == "sapphirerapids";
    const int per_cycle = is_wide ? family->fp64_per_cycle : std::min(family->fp64_per_cycle, 16);
    // A family whose clock falls further under vector load gives less of its base-clock peak.
    const double share = std::min(limits::cpu_gemm, limits::cpu_gemm / limits::cpu_peak * family->loaded_clock);
    PassMark mark = cores_at(q, base_clock_of(q.report, *family), per_cycle, share);
    if (cpu.is_arm()) {
        mark.excuse = "no published result shows what OpenBLAS reaches on this CPU";
    } else if (!is_wide && kernel != "haswell" && kernel != "zen") {
        mark.excuse = "OpenBLAS used the kernels for an older CPU, " + kernel;
    }
    return mark;
}

PassMark cpu_clock_mark(const PassMarkInput& q) {
    const CpuFamily* family = family_of(q.report.inventory.cpu);
    if (!is_bare_metal(q.report)) return no_mark("a VM's base clock is unknown");
    if (family == nullptr) return unknown_family();
    return {base_clock_of(q.report, *family), family->loaded_clock,
            q.report.health.base_hertz ? "the base clock" : "the lowest base clock of " + family->name};
}

PassMark memory_mark(const PassMarkInput& q) {
    const Report& report = q.report;
    if (!is_bare_metal(report) || report.run.threads_used < report.run.threads_online)
        return memory_by_cores(report, limits::vcpu_memory_rate, limits::vm_memory_rate);
    const std::vector<MemoryModule>& modules = report.health.memory_modules;
    const CpuFamily* family = family_of(report.inventory.cpu);
    if (family != nullptr && family->soldered_rate > 0) {
        const auto sockets = static_cast<std::size_t>(report.inventory.cpu.packages);
        return {static_cast<double>(sockets) * family->soldered_rate, limits::soldered_memory,
                fmt::format("{} x {} of LPDDR5", counted(sockets, "socket"),
                            scaled(family->soldered_rate, Unit::bytes_per_second))};
    }
    if (!modules.empty() && modules.front().is_soldered()) return unknown_family();
    std::size_t channels = report.health.memory_channels.size();
    if (channels == 0 && family != nullptr)
        channels = static_cast<std::size_t>(family->channels) * report.inventory.cpu.packages;
    std::optional<double> speed;
    if (!modules.empty()) {
        channels = std::min(channels, modules.size());
        speed = std::ranges::min(modules, {}, &MemoryModule::megatransfers).megatransfers;
    }
    if (channels == 0 || (!speed && (family == nullptr || family->megatransfers == 0)))
        return no_mark("the number of memory channels or their speed is unknown");
    const double transfers = speed ? *speed : family->megatransfers * limits::unread_memory_speed;
    PassMark mark{static_cast<double>(channels) * transfers * 8e6, limits::memory_channels,
                  fmt::format("{} x {:.0f} MT/s x 8 B", counted(channels, "channel"), transfers), !speed};
    if (!speed) mark.excuse = "the memory module list could not be read, so some channels may be empty";
    // A few cores cannot fill many channels, however healthy both are.
    const double by_channels = mark.expected.value_or(0) * mark.share;
    return report.run.cores_used * limits::core_memory_rate < by_channels
               ? memory_by_cores(report, limits::core_memory_rate, by_channels)
               : mark;
}

}  // namespace assay::report
