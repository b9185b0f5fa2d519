#pragma once

#include <string>
#include <vector>

#include "report/record/machine.h"
#include "suite/layer.h"

namespace assay::suite {

struct Settings;

// A member that a row of the table cannot leave out: a wrong default would fail silently.
template <class T>
struct Required {
    constexpr Required(T given) : value(given) {}
    constexpr operator T() const { return value; }
    T value;
};

enum class UsedBy {
    run,        // A flag of `assay run`. The image passes it on.
    image,      // The image's service.
    cloud,      // The same, before it reads a cloud's user data.
    collector,  // The same. `assay serve` puts it on the kernel's command line.
};

// Who gets the setting in a run with --hosts.
enum class InGroup { every_host, leader };

// Who gets the setting when it is in the configuration of `assay serve`.
enum class InFleet {
    nodes,                 // Each node's own run.
    nodes_and_pair_tests,  // Those, and the group run between the nodes that follows.
    pair_tests,            // That group run alone.
    pair_tests_or_nodes,   // That group run, or each node's own if there is none.
    per_node,              // Refused: it belongs in the node list.
    set_by_collector,      // Refused.
    refused,
};

// What the image does with a setting of `assay run`.
enum class InImage { passed_on, names_the_group, needs_a_folder };

// When the image cannot use all its settings, it runs with fewer. Each level also keeps those after it.
enum class Fallback {
    none,
    after_refusal,   // `assay run` refused the settings.
    unattested,      // The TPM could not measure the settings, so nothing of the user's may run.
    without_probes,  // The image cannot drive the node's GPUs, and only says so.
};

enum class Pricing { none, price, sheet_option };

// The bytes of the user's code that a value would make the run execute, if any. The image measures them into
// the TPM.
using CodeOf = MaybeText (*)(const std::string& value);

struct SettingInfo {
    const char* name;
    const char* placeholder;
    const char* help;
    const char* default_value = "";
    bool repeats = false;  // It may be given several times, and its values add up.
    UsedBy used_by = UsedBy::run;
    Required<InGroup> in_group;
    Required<InFleet> in_fleet;
    const char* why_refused = "";  // With InFleet::refused.
    InImage in_image = InImage::passed_on;
    Fallback survives = Fallback::none;  // The last level that keeps it.
    Pricing pricing = Pricing::none;
    Required<CodeOf> code;
    // Whether a value names a file whose contents go with it to other machines. Null if none does.
    bool (*is_file)(const std::string& value) = nullptr;
    // Throws InputError, without a place: the caller knows it.
    void (&apply)(Settings& settings, const std::string& value);

    bool sends_file(const std::string& value) const { return is_file != nullptr && is_file(value); }
};

// Every setting, whether it is given as a flag, in a file, on the kernel's command line or in a cloud's user
// data.
const std::vector<SettingInfo>& setting_table();
const SettingInfo* find_setting(std::string_view name);
// For a name that is known to be in the table.
const SettingInfo& setting_named(std::string_view name);

}  // namespace assay::suite
