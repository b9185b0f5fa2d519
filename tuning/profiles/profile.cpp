#include "tuning/profiles/profile.h"

#include "report/base/error.h"
#include "report/input/document.h"
#include "tuning/knobs/nic.h"
#include "tuning/profiles/built_in.h"

namespace assay::tuning {
namespace {

void add_setting(std::vector<Setting>& settings, const Entry& entry) {
    const std::string name = canonical_name(entry.path.back());
    const Knob* knob = find_knob(name);
    if (knob == nullptr || knob->accepts == nullptr) {
        std::vector<std::string> known;
        for (const Knob& other : all_knobs()) {
            if (other.accepts != nullptr) known.emplace_back(other.name);
        }
        throw InputError("{}: there is no knob '{}'. {}", entry.place, entry.path.back(), suggest(name, known));
    }
    std::string value = lower(trim(entry.value));
    // Many knobs take 0 and 1 as numbers.
    if (const auto on = parse_boolean(value); on && !parse_number<int>(value)) value = *on ? "on" : "off";
    if (!knob->is_valid(value)) {
        throw InputError("{}: {} cannot be '{}'. Give {}.", entry.place, name, entry.value, knob->accepts);
    }
    if (std::ranges::count(settings, name, &Setting::knob) > 0) {
        throw InputError("{}: {} has two values. Keep one.", entry.place, name);
    }
    settings.push_back({name, value});
}

// The options of tuned's net plug-in, for each NIC.
std::string net_sections(const std::vector<Change>& changes) {
    static const std::map<std::string, std::pair<std::string, std::string>> spellings{
        {"rx-ring", {"ring", "rx "}},
        {"tx-ring", {"ring", "tx "}},
        {"channels", {"channels", "combined "}},
        {"adaptive-rx", {"coalesce", "adaptive-rx "}},
        {"rx-usecs", {"coalesce", "rx-usecs "}},
        {"mtu", {"mtu", ""}}};
    std::map<std::string, std::map<std::string, std::vector<std::string>>> nics;
    for (const Change& change : changes) {
        if (!change.kept || !change.took_effect() || !change.file.starts_with("nic:")) continue;
        const std::vector<std::string> parts = split(change.file, ":@");
        const auto& [option, word] = spellings.at(parts.at(1));
        std::string value = change.after.value_or(change.wanted);
        if (parts[1] == "adaptive-rx") value = value == "0" ? "off" : "on";
        nics[parts.at(2)][option].push_back(word + value);
    }
    std::string text;
    for (const auto& [nic, options] : nics) {
        text += fmt::format("\n[net_{0}]\ntype=net\ndevices={0}\n", nic);
        for (const auto& [option, words] : options) text += fmt::format("{}={}\n", option, join(words, " "));
    }
    return text;
}

}  // namespace

bool Candidate::is_for_the_network() const {
    const std::vector<Knob> knobs = nic_knobs();
    return std::ranges::all_of(settings, [&](const Setting& setting) {
        return std::ranges::count(knobs, setting.knob, &Knob::name) > 0;
    });
}

Profile parse_profile(const std::string& text, const std::string& source) {
    Profile profile{.name = source};
    for (const Entry& entry : parse_document(text, source)) {
        const std::string table = canonical_name(entry.path.front());
        if (entry.path.size() == 1 || (entry.path.size() == 2 && table == "settings")) {
            add_setting(profile.settings, entry);
        } else if (entry.path.size() == 3 && table == "trials") {
            if (profile.trials.empty() || profile.trials.back().name != entry.path[1]) {
                profile.trials.push_back({entry.path[1], {}});
            }
            add_setting(profile.trials.back().settings, entry);
        } else {
            throw InputError("{}: '{}' is not in a known table. Put it under [settings] or [trials.NAME].",
                             entry.place, join(entry.path, "."));
        }
    }
    if (profile.empty())
        throw InputError("{}: sets no knob. Add one, such as governor = \"performance\".", source);
    return profile;
}

Profile load_profile(const std::string& name) {
    if (lower(name) == "none") return {};
    std::vector<std::string> known{"none"};
    for (const auto& [built_in, text] : built_in_profiles) {
        if (lower(name) == built_in) return parse_profile(text, built_in);
        known.emplace_back(built_in);
    }
    if (std::error_code ignored; !fs::exists(name, ignored)) {
        throw InputError("'{}' is neither a tuning profile nor a file. {}", name, suggest(name, known));
    }
    return parse_profile(read_file(name, written_limit), name);
}

// tuned's sysfs plug-in takes the same files that were written, so the profile reproduces the changes exactly.
// Interrupts are left out: their numbers change at each boot.
std::string tuned_profile(const std::vector<Change>& changes) {
    std::string sysfs;
    std::string sysctl;
    for (const Change& change : changes) {
        if (!change.kept || !change.took_effect()) continue;
        const std::string value = change.after.value_or(change.wanted);
        if (change.file.starts_with("/proc/sys/")) {
            sysctl += fmt::format("{}={}\n", join(split(change.file.substr(10), "/"), "."), value);
        } else if (change.file.starts_with("/sys/")) {
            sysfs += fmt::format("{}={}\n", change.file, value);
        }
    }
    std::string text = "[main]\nsummary=The settings that Assay kept on this machine\n";
    if (!sysfs.empty()) text += "\n[sysfs]\n" + sysfs;
    if (!sysctl.empty()) text += "\n[sysctl]\n" + sysctl;
    return text + net_sections(changes);
}

bool is_built_in_profile(const std::string& name) {
    return lower(name) == "none" || std::ranges::any_of(built_in_profiles, [&](const auto& profile) {
               const auto& [built_in, text] = profile;
               return lower(name) == built_in;
           });
}

}  // namespace assay::tuning
