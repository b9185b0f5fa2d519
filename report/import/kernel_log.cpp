// The kernel's log, as dmesg, journalctl, syslog or /dev/kmsg give it.
#include "report/import/evidence.h"
#include "report/verdict/node/log_rules.h"

namespace assay::report {
namespace {

// "[   12.345678]", "<6>[", "[Sun Feb 23 16:24:18 2025]", "kern  :warn", "host kernel: ", or
// "6,3964,206764307,-;".
bool is_kernel_line(const std::string& line) {
    const std::string start = line.substr(0, 80);
    const std::size_t bracket = start.find(']');
    const bool has_time =
        (start.starts_with('[') || start.starts_with('<')) && bracket != std::string::npos && bracket > 7 &&
        std::ranges::all_of(start.substr(bracket - 4, 4), [](char c) { return c >= '0' && c <= '9'; }) &&
        (start[bracket - 7] == '.' || start[bracket - 5] == ' ');
    const bool has_header = start.find(';') < start.find(' ') &&
                            std::ranges::count(start.substr(0, start.find(';')), ',') >= 3 &&
                            starts_with_count(start.substr(0, start.find(',')));
    return has_time || has_header || start.starts_with("kern  :") || contains(start, " kernel: ") ||
           start.starts_with("NVRM: ") || start.starts_with("Linux version ");
}

// Without what dmesg and journalctl put before it, so that the report's 300 bytes hold the message itself.
std::string without_prefix(const std::string& line) {
    if (const auto at = line.find(" kernel: "); at < 80) return line.substr(at + 9);
    if (const auto at = line.find("] "); at < 40 && (line.starts_with('[') || line.starts_with('<')))
        return line.substr(at + 2);
    return line;
}

void for_each_message(const Lines& lines, const std::function<void(const std::string&)>& visit) {
    std::string last;
    for (const std::string& line : lines.all()) {
        const std::string message = message_in(without_prefix(line));
        // NVIDIA's driver breaks this one sentence into three lines.
        if (contains(last, "NVRM: The NVIDIA GPU ") && !last.ends_with('.') && contains(message, "NVRM: ")) {
            last = shorten(last.append(" ").append(message.substr(message.find("NVRM: "))), 300);
        } else {
            visit(std::exchange(last, message));
        }
    }
    visit(last);
}

void note_machine(const std::string& message, Imported& imported) {
    if (message.starts_with("Linux version "))
        imported.inventory.kernel.release = word_after(message, "version");
    if (message.starts_with("Command line: ")) imported.inventory.kernel.command_line = message.substr(14);
    if (message.starts_with("DMI: ")) note_platform(imported, is_virtual_product(message));
    if (message.starts_with("Hypervisor detected: ")) note_platform(imported, true);
}

}  // namespace

bool import_kernel_log(const ToolOutput& output, Imported& imported) {
    // The console of a run that gave no report is not evidence about its machine.
    if (std::ranges::none_of(output.lines().all(), is_kernel_line) || output.mentions("assay: Assay "))
        return false;
    if (std::ranges::count(imported.health.sources, "kernel-log", &HealthSource::name) == 0)
        add_source(output, "kernel-log", imported);
    Report node;
    node.run.imported.emplace_back();
    std::map<std::string, LoggedEvent> events;
    for_each_message(output.lines(), [&](const std::string& message) {
        note_machine(message, imported);
        if (const auto topic = topic_of(node, LogOrigin::kernel, message))
            ++events.try_emplace(*topic, LoggedEvent{LogOrigin::kernel, message, 0}).first->second.count;
    });
    for (const auto& [topic, event] : events) imported.health.events.push_back(event);
    return true;
}

}  // namespace assay::report
