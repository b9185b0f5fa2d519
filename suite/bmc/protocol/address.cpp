#include "suite/bmc/protocol/address.h"

#include <arpa/inet.h>

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"

namespace assay::suite {
namespace {

bool is_one_host(const std::string& host) {
    in6_addr bytes{};
    if (host.starts_with('['))
        return host.ends_with(']') && inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &bytes) == 1;
    const std::vector<std::string> labels = split(host, ".");
    if (labels.empty() || host.size() > 253 || host[0] == '-') return false;
    // Resolvers read 010.0.0.5 as octal, and 10.5 as 10.0.0.5, and would contact a machine that is not listed.
    if (labels.back().starts_with("0x") || labels.back().find_first_not_of("0123456789") == std::string::npos)
        return inet_pton(AF_INET, host.c_str(), &bytes) == 1;
    return host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
}

bool is_loopback_host(const std::string& host) {
    in_addr bytes{};
    return host == "localhost" || host == "[::1]" ||
           (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &bytes) == 1);
}

// Nothing unless the path is that of a Redfish service, which gives an empty text, or of one of its systems.
std::optional<std::string> system_named_by(std::string path) {
    while (path.ends_with('/')) path.pop_back();
    const std::string systems = "/redfish/v1/systems/";
    if (systems.starts_with(lower(path) + "/")) return "";
    const bool is_plain = path.find_first_of(" ?#%") == std::string::npos && printable(path) == path;
    if (lower(path).starts_with(systems) && is_plain && stays_inside(path.substr(1))) return path;
    return std::nullopt;
}

}  // namespace

std::string BmcAddress::authority() const { return port == 0 ? host : fmt::format("{}:{}", host, port); }

BmcAddress parse_bmc_address(const std::string& text) {
    if (contains(text, "@"))
        throw InputError(
            "A BMC's address must not hold a login. Set ASSAY_BMC_USER and ASSAY_BMC_PASSWORD, or give "
            "--bmc-credentials.");
    BmcAddress address;
    std::string rest = trim(text);
    if (const std::size_t end = rest.find("://"); end != std::string::npos) {
        address.scheme = lower(rest.substr(0, end));
        rest.erase(0, end + 3);
    }
    if (address.scheme == "redfish") address.scheme = "https";
    const std::size_t slash = std::min(rest.find('/'), rest.size());
    const std::optional<std::string> system = system_named_by(rest.substr(slash));
    address.host = lower(rest.substr(0, slash));
    if (is_one_host("[" + address.host + "]")) address.host = "[" + address.host + "]";
    std::optional<int> port = address.is_ipmi() ? 623 : address.scheme == "http" ? 80 : 443;
    const int usual_port = *port;
    if (const std::size_t colon = address.host.rfind(':');
        colon != std::string::npos && !address.host.ends_with(']')) {
        port = parse_number<int>(address.host.substr(colon + 1));
        address.host.resize(colon);
    }
    const bool is_known = address.scheme == "https" || address.scheme == "http" || address.is_ipmi();
    if (!is_known || !is_one_host(address.host) || port < 1 || port > 65535 || !system ||
        (address.is_ipmi() && !system->empty()))
        throw InputError(
            "This is not a BMC's address. Write HOST or https://HOST[:PORT] for Redfish, or "
            "ipmi://HOST[:PORT], "
            "with no leading zeros in an IP address.");
    if (address.scheme == "http" && !is_loopback_host(address.host))
        throw InputError("Plain HTTP would show the BMC's password to the network. Write https://{}.",
                         address.host);
    address.port = port == usual_port ? 0 : *port;
    address.system = *system;
    return address;
}

}  // namespace assay::suite
