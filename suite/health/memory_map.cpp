// Memory modules from SMBIOS, their channels from EDAC or from the firmware's names, and the CPU's base clock.
#include <fmt/core.h>

#include "report/base/units.h"
#include "report/verdict/node/memory_layout.h"
#include "suite/health/sources.h"

namespace assay::suite {
namespace {

// A record has fixed fields, followed by the strings that those fields refer to by index.
struct SmbiosRecord {
    std::string fields;
    std::vector<std::string> strings;

    // 0 past the end, as records of older versions are shorter.
    std::int64_t number(std::size_t offset, std::size_t bytes) const {
        std::int64_t value = 0;
        for (std::size_t i = bytes; i > 0 && offset + bytes <= fields.size(); --i)
            value = value * 256 + static_cast<unsigned char>(fields[offset + i - 1]);
        return value;
    }
    MaybeText text(std::size_t offset) const {
        const auto index = static_cast<std::size_t>(number(offset, 1));
        const std::string value = index == 0 || index > strings.size() ? "" : trim(strings[index - 1]);
        return value.empty() || value == "Not Specified" || value == "Unknown" ? MaybeText() : value;
    }
};

std::vector<SmbiosRecord> smbios_records(std::string_view table) {
    constexpr std::string_view end_of_strings("\0\0", 2);
    std::vector<SmbiosRecord> records;
    while (table.size() >= 4) {
        const std::size_t length = static_cast<unsigned char>(table[1]);
        const std::size_t end = table.find(end_of_strings, length);
        if (length < 4 || end == std::string_view::npos) break;
        records.push_back({std::string(table.substr(0, length)),
                           split(table.substr(length, end - length), end_of_strings.substr(1))});
        table.remove_prefix(end + 2);
    }
    return records;
}

std::string smbios_table(const Root& root) {
    if (const auto whole = try_read_file(root / "sys/firmware/dmi/tables/DMI")) return *whole;
    std::string table;
    for (const std::string& entry : root.numbered("sys/firmware/dmi/entries", "17-"))
        table += try_read_file(root / "sys/firmware/dmi/entries" / entry / "raw").value_or("");
    return table;
}

// Nothing for an empty slot, or for flash, persistent memory or HBM.
std::optional<MemoryModule> module_in(const SmbiosRecord& record) {
    static const std::map<std::int64_t, const char*> types{
        {0x18, "DDR3"}, {0x1a, "DDR4"}, {0x1e, "LPDDR4"}, {0x22, "DDR5"}, {0x23, "LPDDR5"}};
    constexpr std::int64_t non_volatile = 0x1000;
    const std::int64_t size = record.number(0x0c, 2);
    if (record.number(0, 1) != 17 || size == 0 || size > 0x7fff) return std::nullopt;
    if (!types.contains(record.number(0x12, 1)) || (record.number(0x13, 2) & non_volatile) != 0)
        return std::nullopt;
    MemoryModule module{.slot = record.text(0x10).value_or("unnamed"),
                        .bank = record.text(0x11),
                        .serial = record.text(0x18),
                        .part_number = record.text(0x1a),
                        .bytes = (size == 0x7fff ? record.number(0x1c, 4) : size) * mib};
    if (const auto speed = record.number(0x20, 2); speed > 0 && speed < 0xffff)
        module.megatransfers = static_cast<int>(speed);
    if (const auto speed = record.number(0x15, 2); speed > 0 && speed < 0xffff)
        module.rated_megatransfers = static_cast<int>(speed);
    module.type = types.at(record.number(0x12, 1));
    return module;
}

// A module's location reads "channel 2 slot 0", or "csrow 1 channel 2".
std::map<std::string, std::int64_t> edac_channels(const Root& root) {
    std::map<std::string, std::int64_t> channels;
    const fs::path top = "sys/devices/system/edac/mc";
    for (const std::string& controller : root.numbered(top, "mc")) {
        for (const std::string& module : root.list(top / controller)) {
            const auto words = split(root.text(top / controller / module / "dimm_location").value_or(""), " ");
            const auto word = std::ranges::find(words, "channel");
            const std::int64_t megabytes = root.number(top / controller / module / "size").value_or(0);
            if (words.end() - word > 1 && megabytes > 0)
                channels[fmt::format("{}/channel{}", controller, word[1])] += megabytes * mib;
        }
    }
    return channels;
}

// Firmware gives the base clock as a processor's "current speed".
std::optional<double> smbios_clock(const std::vector<SmbiosRecord>& records) {
    for (const SmbiosRecord& record : records) {
        const std::int64_t megahertz = record.number(0x16, 2);
        const bool is_below_turbo = megahertz < record.number(0x14, 2);
        if (record.number(0, 1) == 4 && megahertz > 500 && is_below_turbo)
            return static_cast<double>(megahertz) * 1e6;
    }
    return std::nullopt;
}

std::optional<double> base_clock(const Root& root, const Processor& cpu) {
    const fs::path first = "sys/devices/system/cpu/cpu0";
    if (const auto kilohertz = root.number<double>(first / "cpufreq/base_frequency"); kilohertz > 0)
        return *kilohertz * 1e3;
    const std::vector<std::string> words = split(cpu.model.value_or("?"), " @");
    if (!words.empty() && words.back().ends_with("GHz")) {
        if (const auto gigahertz = parse_number<double>(words.back().substr(0, words.back().size() - 3)))
            return *gigahertz * 1e9;
    }
    // Firmware has been known to give this in other units.
    const auto megahertz = root.number<double>(first / "acpi_cppc/nominal_freq");
    return megahertz > 500 && megahertz < 6000 ? std::optional(*megahertz * 1e6) : std::nullopt;
}

}  // namespace

HealthSource read_memory_map(const Root& root, const Machine& machine, Health& health) {
    HealthSource source{"memory-map"};
    if (!is_metal(machine)) return source;
    health.base_hertz = base_clock(root, machine.inventory.cpu);
    const std::string table = smbios_table(root);
    const std::vector<SmbiosRecord> records = smbios_records(table);
    if (!health.base_hertz) health.base_hertz = smbios_clock(records);
    std::int64_t fitted = 0;
    for (const SmbiosRecord& record : records) {
        if (const auto module = module_in(record)) fitted += health.memory_modules.emplace_back(*module).bytes;
    }
    // EDAC lists HBM and persistent memory as well, and then its sum is not that of the modules.
    const std::map<std::string, std::int64_t> channels = edac_channels(root);
    std::int64_t counted_by_edac = 0;
    for (const auto& [name, bytes] : channels) counted_by_edac += bytes;
    for (const auto& [name, bytes] : channels) health.memory_channels.push_back({name, bytes});
    if (counted_by_edac != fitted) health.memory_channels = named_channels(health.memory_modules);

    source.before = source.after = health.memory_modules.empty() ? ReadStatus::unread : ReadStatus::read;
    if (health.memory_modules.empty())
        source.reason = table.empty() ? "the SMBIOS table cannot be read" : "SMBIOS lists no DDR modules";
    return source;
}

}  // namespace assay::suite
