#include "tuning/knobs/control.h"

#include <unistd.h>

#include "tuning/knobs/acs.h"
#include "tuning/knobs/gpu.h"
#include "tuning/knobs/nic.h"

namespace assay::tuning {
namespace {

constexpr std::string_view interrupts_folder = "proc/irq/";

const ControlKind* kind_of(const std::string& key) {
    static const std::vector<ControlKind> kinds{
        {"nic:", read_nic_control, write_nic_control},
        {"gpu:", read_gpu_control, write_gpu_control},
        {"driver:", read_pci_driver, write_pci_driver},
        {"acs:", read_acs_control, write_acs_control},
    };
    for (const ControlKind& kind : kinds) {
        if (key.starts_with(kind.prefix)) return &kind;
    }
    return nullptr;
}

std::string after_prefix(const std::string& key) { return key.substr(key.find(':') + 1); }

}  // namespace

bool is_control(const std::string& key) {
    if (contains(key, "..")) return false;
    if (kind_of(key) != nullptr) return !contains(key, "/");
    return key.starts_with("sys/") || key.starts_with("proc/sys/") || key.starts_with(interrupts_folder);
}

std::optional<std::string> read_control(const Root& root, const std::string& key) {
    const ControlKind* kind = kind_of(key);
    return kind != nullptr ? kind->read(root, after_prefix(key)) : root.choice(key);
}

std::error_code write_control(const Root& root, const std::string& key, const std::string& value) {
    if (const ControlKind* kind = kind_of(key)) return kind->write(root, after_prefix(key), value);
    const std::error_code error = root.write(key, value);
    // The kernel places some interrupts itself, and refuses even root: with EIO, or EPERM from Linux 6.11.
    const bool managed = error == std::errc::io_error || error == std::errc::operation_not_permitted;
    if (managed && key.starts_with(interrupts_folder) && geteuid() == 0)
        return std::make_error_code(std::errc::operation_not_supported);
    return error;
}

bool has_lapsed(const Root& root, const std::string& key) {
    return key.starts_with(interrupts_folder) && !root.exists(key);
}

std::string shown_key(const std::string& key) { return kind_of(key) != nullptr ? key : "/" + key; }

std::string key_of(const std::string& shown) { return shown.starts_with('/') ? shown.substr(1) : shown; }

}  // namespace assay::tuning
