#pragma once

#include "report/input/document.h"
#include "report/input/sheet.h"
#include "report/record/report.h"
#include "suite/config/image_settings.h"
#include "suite/config/setting_table.h"
#include "suite/plan/plan.h"
#include "suite/plan/storage.h"

namespace assay::suite {

// All the settings of a run, whether from flags, files or boot parameters.
struct Settings {
    std::string plan = "standard";
    std::vector<std::string> only;
    std::optional<Order> order;
    std::vector<Baseline> baselines;
    std::optional<double> burn_seconds, max_celsius;
    std::string tune = "none";
    std::optional<double> price;
    std::string currency = "USD";
    std::string prices, price_mode;
    std::vector<std::string> exchange;
    SheetOptions sheet;
    std::optional<double> stored_gb, egress_gb;
    Price quoted;  // The row of the price sheet that `price` came from.
    std::map<std::string, std::string> labels;
    std::string name;
    std::string key;
    MaybeText nonce;
    StorageRequest storage;
    Group group;
    std::string copy_to = "/var/tmp";  // Empty for no copy.
    std::vector<std::string> ports;
    std::vector<std::string> gpus;
    std::optional<int> traffic_class, service_level;
    std::vector<std::string> dpdk;
    std::string campaign;                       // Empty for none.
    std::map<std::string, std::string> leaves;  // Each host's switch.
    std::vector<int> scales;                    // Counts of hosts at which all-reduce runs too.
    std::string cabling;                        // "discover", "none" or a file. Empty for the default.
    std::string cabling_plan;
    bool between_only = false;
    bool soak_only = false;    // Of what runs between the hosts.
    std::optional<bool> soak;  // Nothing for the default.
    std::vector<std::string> waived;
    std::string metadata;
    ProbeOptions probe_options;
    ImageSettings image;
    std::string out;
    std::vector<std::string> ignored;
    std::vector<std::pair<std::string, std::string>> given;  // Every name and value, in order.
};

// A name and a value, and where they were found.
struct Assignment {
    std::string name;
    std::string value;
    std::string place;
};

// [labels] rack = "a" becomes label = "rack=a"; the tables [run] and [assay] are the same as none.
std::vector<Assignment> assignments_in(const std::vector<Entry>& entries);
// Each name in `later` replaces that name in `earlier`; labels add up.
void override_with(std::vector<Assignment>& earlier, const std::vector<Assignment>& later);
// Throws InputError, naming the place, if there is no such setting or `program` does not take it.
enum class Program { assay_run, image };
const SettingInfo& setting_for(const Assignment& assignment, Program program);
// Throws InputError, naming the place.
void apply_setting(Settings& settings, const Assignment& assignment, Program program = Program::assay_run);

// The named plan, with the burn-in and the probes' options that the settings ask for.
Plan plan_of(const Settings& settings);
// Whether the hosts of a group or a fleet with these settings load the network between them while they burn in.
bool wants_soak(const Settings& settings, const Plan& plan);

}  // namespace assay::suite
