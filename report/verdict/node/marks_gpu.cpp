// Pass marks for GPUs' links and collectives. Those for their GEMM and memory are all baselines.
#include <numeric>

#include "report/base/text.h"
#include "report/verdict/baselines/baselines.h"
#include "report/verdict/node/gpus.h"
#include "report/verdict/node/limits.h"
#include "report/verdict/node/parts.h"
#include "report/verdict/node/pass_marks.h"

namespace assay::report {
namespace {

// A slice has the PCI id of the whole GPU, and a name of its own.
std::vector<std::string> names_of_gpu(const Gpu& gpu) {
    std::vector<std::string> names;
    if (gpu.is_nvidia() && gpu.mig != true && gpu.virtualization != "vgpu")
        names.push_back("gpu 10de:" + gpu.device_id);
    if (const MaybeText model = gpu.slice ? gpu.slice->model : gpu.model) names.push_back("gpu " + *model);
    return names;
}

std::optional<double> rate_of_one_nvlink(const Report& report, const Gpu& gpu) {
    for (const Baselines* baselines : {&report.baselines, &built_in_baselines()}) {
        for (const std::string& name : names_of_gpu(gpu)) {
            if (const Baseline* link = find_baseline(*baselines, name, "nvlink", "one-way")) return link->mark;
        }
    }
    return std::nullopt;
}

int links_to(const Gpu& gpu, const std::string& remote) {
    if (!gpu.health) return 0;
    return static_cast<int>(std::ranges::count_if(gpu.health->nvlinks, [&](const NvLink& link) {
        return link.up && link.remote.value_or("switch") == remote;
    }));
}

PassMark nvlinks_mark(const Report& report, const Gpu& gpu, int links, double share) {
    const auto rate = rate_of_one_nvlink(report, gpu);
    if (!rate || links == 0) return no_mark("the rate of this GPU's NVLinks is unknown");
    return {links * *rate, share,
            fmt::format("{} x {}", counted(static_cast<std::size_t>(links), "NVLink"),
                        scaled(*rate, Unit::bytes_per_second))};
}

// NVIDIA gives 450 GB/s each way for every model but GB10.
PcieRate c2c_rate_of(const Gpu& gpu) {
    double rate = 0;
    const GpuHealth health = gpu.health.value_or(GpuHealth());
    for (const C2cLink& link : health.c2c_links) rate += link.bytes_per_second.value_or(0);
    return {.bytes_per_second = rate > 0 ? rate : 450e9, .link = "NVLink-C2C"};
}

// A VM sees only the GPU's own link.
std::optional<PcieRate> host_link_of(const Report& report, const Gpu& gpu) {
    if (has_c2c(gpu)) return c2c_rate_of(gpu);
    if (auto rate = pcie_rate(report, gpu.subject())) return rate;
    const GpuTelemetry loaded = loaded_link(report, gpu);
    const std::optional<int> width = loaded.pcie_width ? loaded.pcie_width : gpu.pcie.max_width;
    if (!gpu.pcie.max_generation || !width) return std::nullopt;
    const int own = *gpu.pcie.max_generation;
    return pcie_rate_of(is_bare_metal(report) && gpu.pcie.slot_generation > 0
                            ? std::min(own, gpu.pcie.slot_generation.value_or(own))
                            : own,
                        *width);
}

// The fewest links that any of them has to the others. 0 unless NVLink joins every pair.
int nvlinks_among(const Report& report, const std::vector<const Gpu*>& gpus) {
    std::optional<int> fewest;
    for (const Gpu* gpu : gpus) {
        int links = links_to(*gpu, "switch");
        for (const Gpu* other : gpus) {
            if (other == gpu) continue;
            if (!nvlinks_between(report, Subject::pair(gpu->subject(), other->subject()))) return 0;
            links += links_to(*gpu, other->address);
        }
        fewest = std::min(fewest.value_or(links), links);
    }
    return fewest.value_or(0);
}

PassMark mark_within_a_host(const Report& report, const std::vector<const Gpu*>& gpus) {
    if (const int links = nvlinks_among(report, gpus); links > 0)
        return nvlinks_mark(report, *gpus.front(), links,
                            gpus.size() < 4 ? limits::nvlink_allreduce_of_few : limits::nvlink_allreduce);
    const auto link = host_link_of(report, *gpus.front());
    if (!link) return no_mark("the speed of the GPUs' PCIe links is unknown");
    return {link->bytes_per_second, limits::pcie_allreduce, link->link, true};
}

std::vector<const RdmaPort*> physical_rails(const Report& report) {
    std::vector<const RdmaPort*> rails;
    for (const RdmaPort& port : report.inventory.rdma_ports) {
        if (port.has_link() && port.is_rail() && port.address) rails.push_back(&port);
    }
    return rails;
}

bool spans_hosts(const Measurement& m) { return m.subject == "group"; }

}  // namespace

PartNames gpu_names(const Report& report, const Measurement& m) {
    if (m.subject == whole_node) return std::nullopt;
    const Gpu* gpu = find_gpu(report, m.subject);
    return gpu != nullptr ? names_of_gpu(*gpu) : std::vector<std::string>();
}

// From the other socket's memory, the link between the sockets sets the pace.
PartNames host_link_names(const Report& report, const Measurement& m) {
    if (m.params.contains("memory") && m.params.at("memory") != Scalar("local")) return std::nullopt;
    return gpu_names(report, m);
}

PartNames nvlink_names(const Report& report, const Measurement& m) {
    if (!nvlinks_between(report, m.subject)) return std::nullopt;
    return names_of_gpu(*find_gpu(report, Subject(m.subject).from()));
}

// Between hosts without RDMA, the NICs may be virtual, or not the ones that NCCL chose.
PartNames collective_names(const Report& report, const Measurement& m) {
    const std::vector<const Gpu*> gpus = usable_gpus(report);
    if (gpus.empty() || !report.run.imported.empty() || names_of_gpu(*gpus.front()).empty())
        return std::vector<std::string>();
    if (Subject(m.subject).is(SubjectKind::clique))
        return std::vector{fmt::format("gpus {} x {} in a clique", gpus.size(),
                                       names_of_gpu(*gpus.front()).front().substr(4))};
    if (spans_hosts(m) ? physical_rails(report).empty() : gpus.size() < 2) return std::nullopt;
    return std::vector{fmt::format("gpus {} x {}{}", gpus.size(), names_of_gpu(*gpus.front()).front().substr(4),
                                   spans_hosts(m) ? " between hosts" : "")};
}

// A GPU has at most seven compute slices, and eight of memory.
PassMark mig_slice_mark(const Gpu& gpu, const Measurement& m) {
    const Baseline* whole = find_baseline(built_in_baselines(), "gpu 10de:" + gpu.device_id, m.probe, m.metric);
    const std::optional<int> slices = gpu.slice.value_or(MigSlice()).compute_slices;
    if (whole == nullptr || !slices) return no_mark("the built-in baselines lack this result for this GPU");
    const PassMark mark = mark_of(*whole);
    return {mark.expected.value_or(0) * *slices / 8, mark.share,
            fmt::format("{}/8 of the {}", *slices, mark.basis), true};
}

PassMark unlisted_gpu_mark(const PassMarkInput& /*q*/) {
    return no_mark("the built-in baselines lack this result for this GPU");
}

PassMark host_link_mark(const PassMarkInput& q) {
    const Gpu& gpu = *find_gpu(q.report, q.m.subject);
    const auto link = host_link_of(q.report, gpu);
    if (!link) return no_mark("the speed of this GPU's PCIe link is unknown");
    if (has_c2c(gpu))
        return {link->bytes_per_second, limits::c2c_link, link->link, true,
                "the CPU's memory may be the limit"};
    PassMark mark{link->bytes_per_second, limits::host_link, link->link};
    if (!pcie_rate(q.report, q.m.subject))
        mark.excuse = "the PCIe links upstream of it are not visible and may be slower";
    return mark;
}

PassMark nvlink_mark(const PassMarkInput& q) {
    const Gpu& from = *find_gpu(q.report, Subject(q.m.subject).from());
    const int direct = nvlinks_between(q.report, q.m.subject).value_or(0);
    return nvlinks_mark(q.report, from, direct > 0 ? direct : links_to(from, "switch"), limits::nvlink_copy);
}

PassMark collective_mark(const PassMarkInput& q) {
    const std::vector<const Gpu*> gpus = usable_gpus(q.report);
    PassMark within = mark_within_a_host(q.report, gpus);
    if (Subject(q.m.subject).is(SubjectKind::clique))
        within.excuse = "the cause may be any host or switch in the clique";
    if (!spans_hosts(q.m)) return within;
    std::vector<double> rates;
    for (const RdmaPort* port : physical_rails(q.report))
        rates.push_back(port_rate(q.report, *port).value_or(PcieRate{}).bytes_per_second);
    // Each GPU's traffic crosses its own host link.
    const double by_gpus = static_cast<double>(gpus.size()) *
                           host_link_of(q.report, *gpus.front()).value_or(PcieRate{}).bytes_per_second;
    const double rate = std::min(std::accumulate(rates.begin(), rates.end(), 0.0), by_gpus);
    if (rate <= 0) return no_mark("the rate of the RDMA ports is unknown");
    PassMark between{rate, limits::fabric_allreduce,
                     "what " + counted(rates.size(), "RDMA port") + " can carry"};
    PassMark& lower =
        within.expected && *within.expected * within.share < rate * between.share ? within : between;
    lower.excuse = "the cause may be any host or the fabric";
    return lower;
}

}  // namespace assay::report
