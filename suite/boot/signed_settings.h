#pragma once

#include "suite/boot/attester.h"
#include "suite/boot/boot_medium.h"
#include "suite/boot/cloud_settings.h"

// Under Secure Boot the image ignores its loader's command line, and an ISO has none that a collector could add
// to. So the image fetches those parameters itself.
namespace assay::suite {

// The collector's URL, from systemd-networkd's DHCP leases.
MaybeText collector_in_leases(const Root& root);

// Throws InputError unless the key with this fingerprint signed the parameters for this request.
std::string fetch_parameters(const std::string& url, const std::string& key,
                             const std::vector<std::string>& macs);

// Adds the fetched parameters to `sources`, if a collector provided the ISO, or if the image was built with a
// collector's key and was given no parameters.
void add_signed_settings(Sources& sources, std::vector<std::string>& problems, const BootMedium& medium,
                         const Console& console, const Attester& attester);

}  // namespace assay::suite
