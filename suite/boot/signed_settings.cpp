#include "suite/boot/signed_settings.h"

#include <unistd.h>

#include "report/base/json.h"
#include "report/base/retry.h"
#include "report/sign/encoding.h"
#include "report/sign/signed_message.h"
#include "report/trust/tpm_structures.h"
#include "suite/boot/fabric.h"
#include "suite/cloud/http.h"
#include "suite/serve/protocol/trust.h"

namespace assay::suite {
namespace {

constexpr const char* collector_key_file = "usr/lib/assay/collector.pub";
constexpr const char* collector_url_file = "usr/lib/assay/collector.url";

std::vector<std::string> own_macs(const Root& root) {
    std::vector<std::string> macs;
    for (const std::string& name : root.list("sys/class/net")) {
        const std::string mac = root.text("sys/class/net/" + name + "/address").value_or("");
        if (name != "lo" && mac.size() == 17) macs.push_back(mac);
    }
    return macs;
}

// The first port to get an address may not be the one on the boot network.
std::string await_collector(const Root& root) {
    if (const MaybeText built_in = root.text(collector_url_file)) return *built_in;
    MaybeText url;
    retry(every(1, 60), [&] { return (url = collector_in_leases(root)).has_value(); });
    if (url) return *url;
    throw InputError("collector: no DHCP server gave option {}. Set it to the collector's URL.",
                     collector_option);
}

}  // namespace

MaybeText collector_in_leases(const Root& root) {
    const fs::path leases = "run/systemd/netif/leases";
    const std::string start = fmt::format("OPTION_{}=", collector_option);
    for (const std::string& name : root.list(leases)) {
        for (const std::string& line : split(root.text(leases / name).value_or(""), "\n")) {
            std::string url = line.starts_with(start) ? from_hex(line.substr(start.size())) : "";
            std::erase(url, '\0');  // Some DHCP servers end the text with a NUL.
            if (url.starts_with("http://") || url.starts_with("https://")) return url;
        }
    }
    return std::nullopt;
}

std::string fetch_parameters(const std::string& url, const std::string& key,
                             const std::vector<std::string>& macs) {
    const std::string challenge = hex(random_bytes(16)), addresses = join(macs, ",");
    const HttpRequest request{.url = fmt::format("{}/settings?challenge={}&macs={}", url, challenge, addresses),
                              .seconds = 30};
    HttpAnswer answer;
    retry(listed_pauses({2, 5, 15, 30, 60}), [&] {
        answer = send_http(request);
        return answer.status != 0 && answer.status < 500;
    });
    if (!answer.ok())
        throw InputError("collector: it gave no settings: {}. Check its node list.", answer.describe());
    const auto settings = open_message(settings_context(challenge, addresses), answer.body);
    if (!settings || settings->signer != key)
        throw InputError(
            "collector: its settings are not signed for this boot by {}, the key that the image was built "
            "with or served with.",
            key);
    return settings->text;
}

void add_signed_settings(Sources& sources, std::vector<std::string>& problems, const BootMedium& medium,
                         const Console& console, const Attester& attester) {
    const Root root;
    const bool has_key = root.exists(collector_key_file);
    const std::optional<NamedCollector>& named = medium.collector();
    if (!named && (!has_key || medium.is_disk() || !sources.back().empty())) return;
    console.say("Asking the collector for settings.");
    const fs::path extra = "/run/systemd/network/50-wired.network.d";
    fs::create_directories(extra);
    replace_file(extra / "collector.conf", fmt::format("[DHCPv4]\nRequestOptions={}\n", collector_option));
    start_dhcp();
    std::string url;
    bool answered = false;
    try {
        url = named ? named->url : await_collector(root);
        while (url.ends_with('/')) url.pop_back();
        // A disc is not signed, so it cannot replace the key that the image was built with.
        const std::string key =
            has_key ? Key::load_public(root / collector_key_file).fingerprint() : named->key;
        std::ranges::copy(kernel_parameters(fetch_parameters(url, key, own_macs(root)), problems),
                          std::back_inserter(sources.back()));
        answered = true;
    } catch (const InputError& error) {
        problems.emplace_back(error.what());
    }
    try {
        if (answered) attester.seek_endorsement(url);
    } catch (const InputError& error) {
        console.say(error.what());
    }
    end_dhcp();
}

}  // namespace assay::suite
