#include "suite/config/setters.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/quantity.h"
#include "suite/config/hosts.h"
#include "suite/plan/job_recipe.h"
#include "suite/plan/schedule.h"
#include "tuning/profiles/profile.h"

namespace assay::suite {

void set_plan(Settings& settings, Text value) {
    load_plan(value);
    settings.plan = value;
}

void set_tune(Settings& settings, Text value) {
    load_profile(value);
    settings.tune = value;
}

void add_only(Settings& settings, Text value) {
    std::vector<std::string> globs = split(value, ",; ");
    if (globs.empty()) throw InputError("Name a probe; 'assay list' shows them.");
    for (const std::string& glob : globs) probes_matching(glob);
    settings.only.insert(settings.only.end(), globs.begin(), globs.end());
}

void set_currency(Settings& settings, Text value) {
    std::string code = lower(trim(value));
    if (code.size() != 3 || code.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos) {
        throw InputError("'{}' is not a currency. Give three letters, such as EUR.", value);
    }
    for (char& letter : code) letter = static_cast<char>(letter - 'a' + 'A');
    settings.currency = code;
}

void add_label(Settings& settings, Text value) {
    if (contains(lower(value), "signature=") || contains(lower(value), "&sig="))
        throw InputError(
            "A label contains a signed URL, which would be visible in the report. Put url above the first "
            "[table].");
    const auto equals = value.find('=');
    if (equals == std::string::npos || trim(value.substr(0, equals)).empty()) {
        throw InputError("'{}' is not a label. Write KEY=VALUE, such as rack=a4.", value);
    }
    settings.labels[trim(value.substr(0, equals))] = value.substr(equals + 1);
}

// JSON cannot carry stray bytes, and a nonce that was altered on the way in would never verify.
void set_nonce(Settings& settings, Text value) {
    if (printable(value) != value)
        throw InputError("A nonce must be printable text. Use hexadecimal or base64.");
    settings.nonce = value;
}

void add_serials(std::vector<std::string>& serials, Text value) {
    for (const std::string& serial : split(value, ",")) serials.push_back(trim(serial));
}

std::string one_of(Text value, const std::vector<std::string>& choices) {
    std::string word = canonical_name(trim(value));
    if (std::ranges::count(choices, word) == 0)
        throw InputError("The value cannot be '{}'. {}", value, suggest(word, choices));
    return word;
}

void add_scales(Settings& settings, const std::string& value) {
    for (const std::string& word : split(value, ",; ")) {
        const auto hosts = parse_number<int>(word);
        if (!hosts || *hosts < 2)
            throw InputError("'{}' is not a count of hosts. Give whole numbers from 2 up, such as 2,8,32.",
                             word);
        settings.scales.push_back(*hosts);
    }
}

void add_switch(Settings& settings, Text value) {
    const auto equals = std::min(value.find('='), value.size());
    std::vector<std::string> hosts;
    add_hosts(hosts, value.substr(std::min(equals + 1, value.size())));
    const std::string name = trim(value.substr(0, equals));
    if (hosts.empty() || name.empty())
        throw InputError("'{}' does not name a switch and its hosts. Write leaf1=node[1-32].", value);
    for (const std::string& host : hosts) settings.leaves[host] = name;
}

bool is_cabling_file(Text value) {
    return !value.empty() && lower(trim(value)) != "discover" && !is_none(value);
}

void set_cabling(Settings& settings, Text value) {
    if (std::error_code ignored; is_cabling_file(value) && !fs::exists(value, ignored))
        throw InputError("'{}' is not a file. Write discover, none, or the name of a file.", value);
    settings.cabling = is_cabling_file(value) ? value : is_none(value) ? "none" : lower(trim(value));
}

void add_ports(Settings& settings, Text value) {
    const std::vector<std::string> patterns = split(value, ",; ");
    if (patterns.empty()) throw InputError("Name an RDMA port; 'assay inventory' shows them.");
    settings.ports.insert(settings.ports.end(), patterns.begin(), patterns.end());
}

// "0-3" is four GPUs.
void add_gpus(Settings& settings, Text value) {
    const std::vector<std::string> names = split(value, ",; ");
    if (names.empty()) throw InputError("Name a GPU; 'nvidia-smi -L' shows them.");
    for (const std::string& name : names) {
        const auto dash = std::min(name.find('-'), name.size() - 1);
        const auto first = parse_number<std::uint8_t>(name.substr(0, dash));
        const auto last = parse_number<std::uint8_t>(name.substr(dash + 1));
        if (name[dash] != '-' || !first || !last || *last < *first) {
            settings.gpus.push_back(name);
            continue;
        }
        for (int number = *first; number <= *last; ++number) settings.gpus.push_back(std::to_string(number));
    }
}

int number_up_to(Text value, int most) {
    const auto number = parse_number<int>(trim(value));
    if (number >= 0 && number <= most) return *number;
    throw InputError("The value cannot be '{}'. Give a whole number from 0 to {}.", value, most);
}

void add_dpdk_nics(Settings& settings, Text value) {
    for (std::string nic : split(value, ",; ")) {
        if (contains(nic, "/") || contains(nic, ".."))
            throw InputError("'{}' is not a NIC. Give a name such as eth1, or a PCI address.", nic);
        if (contains(nic, ":") || lower(nic) == virtual_nic) nic = lower(nic);
        if (std::ranges::count(nic, ':') == 1) nic.insert(0, "0000:");  // As lspci prints it.
        if (std::ranges::count(settings.dpdk, nic) == 0) settings.dpdk.push_back(nic);
    }
    if (settings.dpdk.empty() ||
        (settings.dpdk.size() > 1 && std::ranges::count(settings.dpdk, virtual_nic) > 0))
        throw InputError("Give either a list of NICs or the single word 'virtual'.");
}

void set_duration(Settings& settings, Text value) {
    constexpr double four_weeks = 28 * 86400;
    settings.burn_seconds = parse_duration(value);
    if (settings.burn_seconds < 1 || settings.burn_seconds > four_weeks)
        throw InputError("A burn-in cannot last '{}'. Give a time from 1s to 28d.", value);
}

void set_burn_memory(Settings& settings, Text value) {
    settings.probe_options.burn_memory = static_cast<std::int64_t>(parse_size(value, Gigabyte::binary));
    if (settings.probe_options.burn_memory < 2 * mib)
        throw InputError("'{}' is too little to test. Give 2 MiB or more.", value);
}

void set_soak(Settings& settings, Text value) {
    settings.soak = parse_boolean(value);
    if (!settings.soak) throw InputError("The value cannot be '{}'. Give yes or no.", value);
}

void set_soak_rate(Settings& settings, Text value) {
    const Quantity rate = parse_quantity(value);
    if (rate.unit != Unit::bytes_per_second)
        throw InputError("'{}' is not a rate of data. Give one such as 10 Gb/s.", value);
    if (rate.value < 1e6) throw InputError("'{}' is too little to judge a link. Give 1 MB/s or more.", value);
    settings.probe_options.soak_rate = rate.value;
}

void set_stages(Settings& settings, Text value) {
    const std::string stages = one_of(value, {"all", "between", "soak"});
    settings.between_only = stages != "all";
    settings.soak_only = stages == "soak";
}

void add_waivers(Settings& settings, Text value) {
    const std::vector<std::string> kinds{"all",     "tpu",       "trainium", "inferentia",
                                         "amd-gpu", "intel-gpu", "gaudi",    "other"};
    for (const std::string& word : split(lower(value), ",; ")) {
        const auto colons = std::ranges::count(word, ':');
        const std::string name = colons == 0 ? canonical_name(word) : colons == 1 ? "0000:" + word : word;
        if (colons == 0 && std::ranges::count(kinds, name) == 0)
            throw InputError("'{}' is neither a kind of accelerator nor a PCI address. {}", word,
                             suggest(name, kinds));
        settings.waived.push_back(name);
    }
}

bool is_none(Text value) { return parse_boolean(value) == false || lower(trim(value)) == "none"; }

// The address may hold a secret, so no message repeats it.
std::string http_address(Text value) {
    if (!lower(value).starts_with("http://") && !lower(value).starts_with("https://"))
        throw InputError("the address must start with http:// or https://.");
    return value;
}

void set_finish(Settings& settings, Text value) {
    const std::string word = join(split(lower(value), " -_"), "");
    settings.image.finish = enum_named<Finish>(word);
    if (!settings.image.finish)
        throw InputError("The value cannot be '{}'. {}", value, suggest(word, {"poweroff", "reboot", "wait"}));
}

void set_subnet_manager(Settings& settings, Text value) {
    const std::optional<bool> on = parse_boolean(value);
    if (!on) throw InputError("The value cannot be '{}'. Give yes or no.", value);
    settings.image.subnet_manager = *on;
}

void set_group_secret(Settings& settings, Text value) {
    // Whoever sees the exchange can try guesses against it offline.
    if (value.size() < 16) throw InputError("The secret is too short. Give at least 16 random characters.");
    settings.image.rendezvous.secret = value;
}

void set_group_wait(Settings& settings, Text value) {
    const double seconds = parse_duration(value, DefaultUnit::seconds);
    if (seconds < 1 || seconds > 24 * hour_seconds)
        throw InputError("The value cannot be '{}'. Give a time from 1s to 24h.", value);
    settings.image.rendezvous.wait = seconds;
}

void set_nvidia_url(Settings& settings, Text value) {
    settings.image.nvidia.url = http_address(value) + (value.ends_with('/') ? "assay-nvidia.raw" : "");
}

void add_nvidia_options(Settings& settings, Text value) {
    for (const std::string& option : split(value, ", ")) {
        const bool is_plain =
            lower(option).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_=;:.-") == std::string::npos;
        if (!option.starts_with("NVreg_") || !contains(option, "=") || !is_plain)
            throw InputError("'{}' is not a parameter of NVIDIA's module. Write it as NVreg_NvLinkDisable=1.",
                             option);
        settings.image.nvidia.options.push_back(option);
    }
}

void set_wireserver(Settings& settings, Text value) {
    settings.image.cloud.wireserver.emplace();  // A mistyped address must not fall back to the real one.
    if (!is_none(value)) settings.image.cloud.wireserver = parse_metadata_service(value).url;
}

double seconds_or_none(Text value) {
    const double seconds = is_none(value) ? 0 : parse_duration(value, DefaultUnit::seconds);
    if (seconds > year_hours * hour_seconds)
        throw InputError("'{}' is more than a year. Give a shorter time, or none.", value);
    return seconds;
}

void set_time_limit(Settings& settings, Text value) {
    const double seconds = seconds_or_none(value);
    if (seconds > 0 && seconds < minute_seconds)
        throw InputError("The limit is under a minute. Give a unit, as in {}m.", seconds);
    settings.image.cloud.time_limit = seconds;
}

void set_console_wait(Settings& settings, Text value) {
    settings.image.cloud.console_wait = seconds_or_none(value);
}

void set_console_report(Settings& settings, Text value) {
    const std::optional<bool> on = is_none(value) ? false : parse_boolean(value);
    if (!on && lower(trim(value)) != "auto")
        throw InputError("The value cannot be '{}'. Give yes, no or auto.", value);
    settings.image.cloud.console_report = on;
}

MaybeText code_in_plan(Text value) {
    if (MaybeText ready = ready_plan_text(value)) return ready;
    // A file outside the settings' folder, such as a disk, could change before it is used.
    const bool has_job = contains(value, "/") || !load_plan(value).jobs.empty();
    return has_job ? MaybeText(read_file(value)) : std::nullopt;
}

// A profile can set kernel.core_pattern, and the like.
MaybeText code_in_profile(Text value) {
    return contains(value, "/") || fs::exists(value) ? MaybeText(read_file(value)) : std::nullopt;
}

// What lies under /usr is part of the image, or of its extension.
MaybeText code_in_library(Text value) {
    const bool is_the_images = fs::absolute(value).lexically_normal().string().starts_with("/usr/");
    return is_the_images ? std::nullopt : MaybeText(read_file(value));
}

}  // namespace assay::suite
