// nvidia-smi -q -x
#include <pugixml.hpp>

#include "report/import/evidence.h"

namespace assay::report {
namespace {

// Nothing where the driver says N/A.
MaybeText text_at(pugi::xml_node node, const char* path) {
    const std::string text = trim(node.first_element_by_path(path).child_value());
    return text.empty() || text == "N/A" || text.starts_with('[') ? std::nullopt
                                                                  : MaybeText(shorten(text, 120));
}

// "700.00 W", "16x"
std::optional<double> number_at(pugi::xml_node node, const char* path) {
    const std::string text = text_at(node, path).value_or("");
    const auto number = parse_number<double>(text.substr(0, text.find_first_of(" x")));
    return number >= 0 && number < 1e12 ? number : std::nullopt;
}

// Drivers differ in which of the counters they have.
std::optional<std::int64_t> sum_at(pugi::xml_node node, std::initializer_list<const char*> paths) {
    std::optional<std::int64_t> sum;
    for (const char* path : paths) {
        if (const auto count = number_at(node, path)) sum = sum.value_or(0) + static_cast<std::int64_t>(*count);
    }
    return sum;
}

std::optional<int> small_number_at(pugi::xml_node node, const char* path) {
    const auto number = number_at(node, path);
    return number && *number < 1000 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<bool> flag_at(pugi::xml_node node, const char* path) {
    const MaybeText text = text_at(node, path);
    return text ? std::optional(text == "Yes" || text == "Enabled" || text == "Active") : std::nullopt;
}

void read_fabric(pugi::xml_node fabric, GpuHealth& health) {
    const MaybeText state = text_at(fabric, "state");
    if (state == "In Progress") health.fabric = "in-progress";
    if (state == "Not Started") health.fabric = "not-started";
    if (state != "Completed") return;
    if (text_at(fabric, "status") != "Success") {
        health.fabric = "failed";
        return;
    }
    const auto note = [&](const char* path, const char* bad, const char* fault) {
        if (text_at(fabric.child("health"), path).value_or("").starts_with(bad))
            health.fabric_faults.emplace_back(fault);
    };
    note("bandwidth", "Degraded", "degraded-bandwidth");
    note("route_recovery_in_progress", "True", "route-recovery");
    note("route_unhealthy", "True", "route-unhealthy");
    note("access_timeout_recovery", "True", "access-timeout");
    if (text_at(fabric, "health/incorrect_configuration").value_or("None") != "None")
        health.fabric_faults.emplace_back("misconfigured");
    health.fabric = health.fabric_faults.empty() ? "ready" : "degraded";
    health.clique = sum_at(fabric, {"cliqueId"});
    if (const MaybeText cluster = text_at(fabric, "clusterUuid");
        cluster && cluster->find_first_not_of("0-") != std::string::npos)
        health.cluster = lower(*cluster);
}

GpuHealth health_of(pugi::xml_node gpu) {
    const auto corrected = [&](const char* period) {
        return sum_at(gpu.child("ecc_errors").child(period),
                      {"sram_correctable", "dram_correctable", "single_bit/total"});
    };
    const auto uncorrected = [&](const char* period) {
        return sum_at(gpu.child("ecc_errors").child(period),
                      {"sram_uncorrectable", "sram_uncorrectable_parity", "sram_uncorrectable_secded",
                       "dram_uncorrectable", "double_bit/total"});
    };
    const pugi::xml_node rows = gpu.child("remapped_rows");
    const pugi::xml_node pages = gpu.child("retired_pages");
    const std::optional<bool> row_pending = flag_at(rows, "remapped_row_pending");
    GpuHealth health{.ecc = flag_at(gpu, "ecc_mode/current_ecc"),
                     .corrected = corrected("volatile"),
                     .uncorrected = uncorrected("volatile"),
                     .lifetime_corrected = corrected("aggregate"),
                     .lifetime_uncorrected = uncorrected("aggregate"),
                     .remapped_rows = sum_at(rows, {"remapped_row_corr", "remapped_row_unc"}),
                     .remap_pending = row_pending ? row_pending : flag_at(pages, "pending_retirement"),
                     .remap_failed = flag_at(rows, "remapped_row_failure"),
                     .pcie_replays = sum_at(gpu, {"pci/replay_counter"}),
                     .remapped_uncorrected = sum_at(rows, {"remapped_row_unc"}),
                     .retired_pages = sum_at(pages, {"multiple_single_bit_retirement/retired_count",
                                                     "double_bit_retirement/retired_count"}),
                     .unrepairable_memory = flag_at(gpu, "ecc_errors/unrepairable_memory"),
                     .sram_threshold_exceeded = flag_at(gpu, "ecc_errors/aggregate/sram_threshold_exceeded")};
    if (const MaybeText action = text_at(gpu, "gpu_recovery_action"))
        health.recovery_action = join(split(lower(*action), " "), "-");
    read_fabric(gpu.child("fabric"), health);
    return health;
}

Gpu gpu_in(pugi::xml_node node) {
    // "00000000:29:00.0", and "294110DE".
    const std::string bus = lower(text_at(node, "pci/pci_bus_id").value_or(node.attribute("id").value()));
    Gpu gpu{.address = bus.substr(bus.size() - std::min<std::size_t>(bus.size(), 12)),
            .vendor = "NVIDIA",
            .device_id = lower(text_at(node, "pci/pci_device_id").value_or("")).substr(0, 4),
            .driver = "nvidia",
            .uuid = text_at(node, "uuid"),
            .model = text_at(node, "product_name"),
            .serial = text_at(node, "serial"),
            .vbios = text_at(node, "vbios_version"),
            .driver_version = text_at(node.parent(), "driver_version"),
            .cuda_version = text_at(node.parent(), "cuda_version"),
            .mig = flag_at(node, "mig_mode/current_mig"),
            .health = health_of(node)};
    if (const auto mebibytes = sum_at(node, {"fb_memory_usage/total"})) gpu.memory_bytes = *mebibytes * mib;
    if (const MaybeText mode = text_at(node, "gpu_virtualization_mode/virtualization_mode"))
        gpu.virtualization = mode == "Pass-Through" ? "passthrough"
                             : mode == "VGPU"       ? "vgpu"
                             : mode == "None"       ? "none"
                                                    : "vgpu-host";
    const bool is_recent = !node.child("gpu_power_readings").empty();
    const pugi::xml_node power = node.child(is_recent ? "gpu_power_readings" : "power_readings");
    gpu.power_limit_watts = number_at(power, is_recent ? "current_power_limit" : "power_limit");
    gpu.default_power_limit_watts = number_at(power, "default_power_limit");
    const pugi::xml_node link = node.first_element_by_path("pci/pci_gpu_link_info");
    gpu.pcie = {small_number_at(link, "pcie_gen/current_link_gen"),
                small_number_at(link, "link_widths/current_link_width"),
                small_number_at(link, "pcie_gen/max_link_gen"),
                small_number_at(link, "link_widths/max_link_width")};
    return gpu;
}

GpuTelemetry slowdowns_in(pugi::xml_node node, const Gpu& gpu) {
    GpuTelemetry moment{.gpu = gpu.subject(), .probe = "nvidia-smi's one reading", .samples = 1};
    for (const char* kind : {"event", "throttle"}) {
        for (const auto& [tag, reason] : {std::pair{"hw_thermal_slowdown", "hardware-thermal"},
                                          {"sw_thermal_slowdown", "thermal"},
                                          {"hw_power_brake_slowdown", "power-brake"},
                                          {"hw_slowdown", "hardware"}}) {
            if (flag_at(node, fmt::format("clocks_{0}_reasons/clocks_{0}_reason_{1}", kind, tag).c_str()) ==
                true)
                moment.throttled[reason] = 1;
        }
    }
    return moment;
}

}  // namespace

bool import_nvidia_smi(const ToolOutput& output, Imported& imported) {
    constexpr SizeLimit listing_limit{16, "a listing of nvidia-smi"};
    const Lines& lines = output.lines();
    const std::size_t first = lines.text().find("<nvidia_smi_log>");
    if (first == std::string_view::npos) return false;
    if (!imported.inventory.gpus.empty())
        throw InputError("{}: an earlier file lists GPUs too. Import each machine's files separately.",
                         output.name());
    const std::string_view text = lines.text().substr(first);
    listing_limit.check(output.name(), text.size());
    pugi::xml_document document;
    if (const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size()); !parsed) {
        output.refuse(lines.line_at(first + parsed.offset),
                      fmt::format("the XML is cut short or damaged ({})", parsed.description()));
    }
    const pugi::xml_node log = document.child("nvidia_smi_log");
    if (!log.next_sibling("nvidia_smi_log").empty() || log.child("gpu").empty())
        output.refuse(lines.line_at(first), "it lists no GPU, or holds several listings");
    for (const pugi::xml_node node : log.children("gpu")) {
        Gpu& gpu = imported.inventory.gpus.emplace_back(gpu_in(node));
        // People often redact the UUIDs, and the GPUs must still be told apart.
        if (std::ranges::count(imported.inventory.gpus, gpu.uuid, &Gpu::uuid) > 1 || !gpu.uuid)
            gpu.uuid = gpu.address;
        if (gpu.virtualization == "passthrough" || gpu.virtualization == "vgpu") note_platform(imported, true);
        if (GpuTelemetry moment = slowdowns_in(node, gpu); !moment.throttled.empty())
            imported.gpu_telemetry.push_back(std::move(moment));
    }
    return true;
}

}  // namespace assay::report
