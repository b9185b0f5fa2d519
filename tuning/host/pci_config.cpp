#include "tuning/host/pci_config.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace assay::tuning {
namespace {

fs::path pci_device_folder(const std::string& address) { return "sys/bus/pci/devices/" + address; }

}  // namespace

// Some devices hang on a read of registers that they lack, so only the words that are wanted are read.
std::optional<std::uint32_t> config_word(const Root& root, const std::string& address, unsigned offset) {
    const Descriptor config = open_file(root / pci_device_folder(address) / "config", O_RDONLY);
    std::uint32_t word = 0;
    if (pread(config.get(), &word, sizeof word, offset) != sizeof word) return std::nullopt;
    return word;
}

// Intel's VMD starts a domain of its own part of the way along.
std::vector<std::string> route_to(const Root& root, const std::string& address) {
    std::vector<std::string> route;
    for (const fs::path& part : root.resolve(pci_device_folder(address))) {
        const std::string name = part;
        if (name.starts_with("pci")) {
            route.clear();
        } else if (std::ranges::count(name, ':') == 2) {
            route.push_back(name);
        }
    }
    return route;
}

std::optional<AcsRegisters> read_acs(const Root& root, const std::string& address) {
    constexpr unsigned acs_capability = 0x000d;
    unsigned offset = 0x100;
    for (int steps = 0; steps < 480 && offset >= 0x100; ++steps) {
        const auto header = config_word(root, address, offset);
        if (!header) return std::nullopt;
        if ((*header & 0xffffU) == acs_capability) {
            const auto both = config_word(root, address, offset + 4);
            // A device that has stopped answering reads as all ones.
            if (!both || *both == 0xffffffffU) return std::nullopt;
            return AcsRegisters{.offset = offset + 6, .capable = *both & 0xffffU, .control = *both >> 16U};
        }
        offset = *header >> 20U & 0xffcU;
    }
    return AcsRegisters{};
}

std::error_code write_acs_redirects(const Root& root, const std::string& address, unsigned redirects) {
    const fs::path file = pci_device_folder(address) / "config";
    if (!root.holds(file)) return std::make_error_code(std::errc::cross_device_link);
    const auto acs = read_acs(root, address);
    if (!acs || acs->offset == 0) return std::make_error_code(std::errc::no_such_device);
    // Two bytes at an even offset reach the device as one write, of this register alone.
    const auto control =
        static_cast<std::uint16_t>((acs->control & ~acs_redirects) | (redirects & acs_redirects));
    const Descriptor config = open_file(root / file, O_WRONLY);
    if (!config || pwrite(config.get(), &control, sizeof control, acs->offset) < 0) return last_error();
    return {};
}

}  // namespace assay::tuning
