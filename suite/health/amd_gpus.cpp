// The error counters, retired pages and temperatures of AMD's GPUs. The kernel's amdgpu RAS pages give the
// formats.
#include "suite/health/amd_gpus.h"

#include <fmt/core.h>

#include "report/base/clock.h"
#include "suite/health/detached.h"

namespace assay::suite {
namespace {

bool is_amds(const Gpu& gpu) { return gpu.vendor == "AMD" && gpu.driver == "amdgpu" && !gpu.left_out; }
fs::path folder_of(const Gpu& gpu) { return "sys/bus/pci/devices/" + gpu.address; }

// Each block of the chip has a file of "ue: 0", "ce: 0" and perhaps "de: 0": BLOCK_err_count, or aca_BLOCK
// where the firmware collects the errors. While the GPU resets, the file has a sentence instead.
void read_error_counts(const Root& root, const Gpu& gpu, HealthReading& reading) {
    const fs::path folder = folder_of(gpu) / "ras";
    std::map<std::string, std::int64_t> counts;
    for (const std::string& file : root.list(folder)) {
        const bool is_aca = file.starts_with("aca_");
        if (!is_aca && !file.ends_with("_err_count")) continue;
        if (is_aca && root.exists(folder / (file.substr(4) + "_err_count"))) continue;
        const std::string text = root.text(folder / file).value_or("");
        const std::vector<std::string> words = split(text, ": \n");
        if (words.size() < 4 || words[0] != "ue")
            reading.fail(fmt::format("{} of GPU {} cannot be read", file, gpu.address));
        const std::map<std::string, const char*> kinds{
            {"ue", "uncorrected"}, {"ce", "corrected"}, {"de", "deferred"}};
        for (std::size_t i = 0; i + 1 < words.size() && kinds.contains(words[i]); i += 2) {
            counts[fmt::format("amdgpu.{}{}", contains(file, "xgmi") ? "xgmi-" : "", kinds.at(words[i]))] +=
                parse_number<std::int64_t>(words[i + 1]).value_or(0);
        }
    }
    if (counts.empty() && gpu.xla_platform) reading.fail("GPU " + gpu.address + " has no error counters");
    for (const auto& [name, count] : counts) reading.note(name, gpu.address, count);
}

// "0x00000001 : 0x00001000 : R", where the page is reserved, pending, or failed to be reserved.
void read_bad_pages(const Root& root, const Gpu& gpu, HealthReading& reading) {
    const fs::path file = folder_of(gpu) / "ras/gpu_vram_bad_pages";
    if (!root.exists(file)) return;
    const std::vector<std::string> words = split(root.text(file).value_or(""), ": \n");
    const auto pages = [&](const char* state) { return std::ranges::count(words, state); };
    reading.note("amdgpu.bad-pages", gpu.address, pages("R") + pages("P") + pages("F"));
    reading.note("amdgpu.pending-pages", gpu.address, pages("P"));
    reading.note("amdgpu.unretired-pages", gpu.address, pages("F"));
}

// The edge, the junction and the memory each have a limit of their own. MI300 has no sensor at the edge.
HealthReading read_temperatures(const Root& root, const std::vector<Gpu>& gpus) {
    HealthReading reading;
    for (const Gpu& gpu : gpus) {
        std::optional<std::int64_t> hottest;
        std::int64_t at_limit = 0;
        for (const std::string& chip : root.numbered(folder_of(gpu) / "hwmon", "hwmon")) {
            for (const std::string sensor : {"temp1", "temp2", "temp3"}) {
                const fs::path start = folder_of(gpu) / "hwmon" / chip / sensor;
                const std::int64_t reads = root.number(start.string() + "_input").value_or(0);
                const std::int64_t limit = root.number(start.string() + "_crit").value_or(0);
                if (reads <= 0 || reads >= 150000) continue;
                hottest = std::max(hottest.value_or(0), reads / 1000);
                if (limit > 0 && reads >= limit) at_limit = 1;
            }
        }
        reading.note("amdgpu.celsius", gpu.address, hottest);
        reading.note("amdgpu.hot-readings", gpu.address, at_limit);
    }
    return reading;
}

}  // namespace

HealthReading read_amd_gpus(const Root& root, const Machine& machine) {
    HealthReading reading;
    for (const Gpu& gpu : machine.inventory.gpus) {
        if (!is_amds(gpu)) continue;
        read_error_counts(root, gpu, reading);
        read_bad_pages(root, gpu, reading);
    }
    return reading;
}

AmdTemperatures::AmdTemperatures(Root root, const std::vector<Gpu>& gpus) : root_(std::move(root)) {
    std::ranges::copy_if(gpus, back_inserter(gpus_), is_amds);
    sample();
}

void AmdTemperatures::sample() {
    if (gpus_.empty() || now() < next_sample_ || (answer_.valid() && !collect(std::chrono::seconds(0)))) return;
    next_sample_ = now() + 0.9;
    answer_ = detached([root = root_, gpus = gpus_] { return read_temperatures(root, gpus); });
}

bool AmdTemperatures::collect(std::chrono::seconds timeout) {
    if (answer_.wait_for(timeout) != std::future_status::ready) return false;
    const HealthReading reading = answer_.get();
    for (const auto& [key, value] : reading.values) {
        const bool is_count = key.first == "amdgpu.hot-readings";
        Counter& gauge =
            gauges_.try_emplace(key, Counter{key.first, key.second, is_count ? 0 : value}).first->second;
        gauge.after = is_count ? gauge.after.value_or(0) + value : std::max(gauge.after.value_or(0), value);
    }
    return true;
}

std::vector<Counter> AmdTemperatures::gauges() {
    sample();
    if (answer_.valid()) collect(std::chrono::seconds(5));
    std::vector<Counter> kept;
    for (const auto& [key, gauge] : gauges_) {
        if (gauge.after > 0) kept.push_back(gauge);
    }
    return kept;
}

}  // namespace assay::suite
