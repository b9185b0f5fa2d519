#pragma once

#include <cstdint>

#include "tuning/host/root.h"

// A PCI device's configuration space, and its place in the tree.
namespace assay::tuning {

// Reading past the first 64 bytes needs root privileges.
std::optional<std::uint32_t> config_word(const Root& root, const std::string& address, unsigned offset);
// The addresses from the root port down to this one.
std::vector<std::string> route_to(const Root& root, const std::string& address);

// The bits of Access Control Services (ACS) that send traffic between two devices up to the CPU.
inline constexpr unsigned acs_request_redirect = 0x04, acs_completion_redirect = 0x08;
inline constexpr unsigned acs_redirects = acs_request_redirect | acs_completion_redirect;

struct AcsRegisters {
    unsigned offset = 0;  // Of the control register; 0 if the device has no ACS.
    unsigned capable = 0;
    unsigned control = 0;
};
// Nothing if they cannot be read.
std::optional<AcsRegisters> read_acs(const Root& root, const std::string& address);
// Sets the two redirect bits to `redirects`, and changes no other.
std::error_code write_acs_redirects(const Root& root, const std::string& address, unsigned redirects);

}  // namespace assay::tuning
