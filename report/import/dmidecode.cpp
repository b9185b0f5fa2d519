// dmidecode: the system, its CPUs and its memory modules.
#include "report/import/evidence.h"
#include "report/verdict/node/memory_layout.h"

namespace assay::report {
namespace {

struct DmiRecord {
    std::size_t line = 0;
    int type = 0;
    std::map<std::string, std::string> fields;

    MaybeText text(const std::string& name) const {
        const std::string value = fields.contains(name) ? fields.at(name) : "";
        return value.empty() || value == "Not Specified" || value == "Unknown" || value == "--"
                   ? MaybeText()
                   : shorten(value, 120);
    }
    // "3200 MT/s"
    std::optional<int> number(const std::string& name) const {
        const std::string value = text(name).value_or("");
        const auto number = parse_number<int>(value.substr(0, value.find(' ')));
        return number > 0 && number < 1 << 24 ? number : std::nullopt;
    }
};

// Each starts with "Handle 0x1100, DMI type 17, 84 bytes".
std::vector<DmiRecord> dmi_records(const ToolOutput& output) {
    std::vector<DmiRecord> records;
    for (std::size_t i = 0; i < output.lines().size(); ++i) {
        const std::string& line = output.lines()[i];
        if (line.starts_with("Handle 0x") && contains(line, "DMI type ")) {
            records.push_back({i, parse_number<int>(word_after(line, "DMI type")).value_or(-1)});
        } else if (const auto colon = line.find(':'); colon != std::string::npos && !records.empty()) {
            records.back().fields.emplace(line.substr(0, colon), trim(line.substr(colon + 1)));
        }
    }
    return records;
}

// Nothing for an empty slot, or for flash, persistent memory or HBM.
std::optional<MemoryModule> dmi_module(const ToolOutput& output, const DmiRecord& record) {
    if (!record.fields.contains("Type Detail")) output.refuse(record.line, "this memory device is cut short");
    const std::optional<int> size = record.number("Size");
    if (!size || !contains(record.text("Type").value_or(""), "DDR") ||
        contains(record.fields.at("Type Detail"), "Non-Volatile"))
        return std::nullopt;
    const std::map<std::string, std::int64_t> units{{"MB", mib}, {"MiB", mib}, {"GB", gib}, {"GiB", gib}};
    const Words words = words_of(record.fields.at("Size"));
    if (words.size() != 2 || !units.contains(words[1]))
        output.refuse(record.line, "this memory device's size has no known unit");
    const std::optional<int> speed = record.number("Configured Memory Speed");
    return MemoryModule{.slot = record.text("Locator").value_or("unnamed"),
                        .bank = record.text("Bank Locator"),
                        .serial = record.text("Serial Number"),
                        .part_number = record.text("Part Number"),
                        .bytes = *size * units.at(words[1]),
                        .megatransfers = speed ? speed : record.number("Configured Clock Speed"),
                        .rated_megatransfers = record.number("Speed"),
                        .type = record.text("Type")};
}

void add_dmi_processor(const DmiRecord& record, Imported& imported) {
    if (!record.text("Status").value_or("").starts_with("Populated")) return;
    Processor& cpu = imported.inventory.cpu;
    cpu.model = record.text("Version");
    ++cpu.packages;
    cpu.cores += record.number("Core Enabled").value_or(0) % 4096;
    cpu.threads += record.number("Thread Count").value_or(0) % 4096;
    const std::string maker = lower(record.text("Manufacturer").value_or(""));
    const std::string signature = record.text("Signature").value_or("");
    if (contains(maker, "intel")) cpu.vendor = "GenuineIntel";
    if (contains(maker, "amd") || contains(maker, "advanced micro")) cpu.vendor = "AuthenticAMD";
    if (cpu.vendor && contains(signature, "Stepping"))
        cpu.signature = join({*cpu.vendor, word_after(signature, "Family"), word_after(signature, "Model"),
                              word_after(signature, "Stepping")},
                             "-");
    if (const auto megahertz = record.number("Current Speed");
        megahertz && megahertz < record.number("Max Speed"))
        imported.health.base_hertz = *megahertz * 1e6;
}

}  // namespace

bool import_dmidecode(const ToolOutput& output, Imported& imported) {
    const std::vector<DmiRecord> records = dmi_records(output);
    if (records.empty()) return false;
    add_source(output, "memory-map", imported);
    if (std::ranges::count(records, 1, &DmiRecord::type) > 1)
        output.refuse(records.back().line, "it describes several machines");
    std::int64_t slots = 0;
    for (const DmiRecord& record : records) {
        if (record.type == 0)
            imported.inventory.bios = {record.text("Vendor"), record.text("Version"),
                                       record.text("Release Date")};
        if (record.type == 1) {
            Platform& platform = imported.platform;
            platform.vendor = record.text("Manufacturer");
            platform.product = record.text("Product Name");
            platform.serial = record.text("Serial Number");
            note_platform(imported, is_virtual_product(platform.vendor.value_or("") + " " +
                                                       platform.product.value_or("")));
        }
        if (record.type == 4) add_dmi_processor(record, imported);
        if (record.type == 16 && record.text("Use") == "System Memory")
            slots += record.number("Number Of Devices").value_or(0);
        if (const auto module = record.type == 17 ? dmi_module(output, record) : std::nullopt) {
            imported.health.memory_modules.push_back(*module);
            imported.inventory.memory_bytes += module->bytes;
        }
    }
    // Half of a listing would look like half of the memory.
    const auto listed = std::ranges::count(records, 17, &DmiRecord::type);
    if (listed > 0 && listed < slots && records.back().type == 17)
        output.refuse(records.back().line, fmt::format("it ends after {} of {} memory slots", listed, slots));
    imported.health.memory_channels = named_channels(imported.health.memory_modules);
    return true;
}

}  // namespace assay::report
