#pragma once

#include "suite/config/settings.h"

// The functions of the settings table that are too long to write inline. They throw InputError, without a
// place.
namespace assay::suite {

using Text = const std::string&;

void set_plan(Settings& settings, Text value);
void set_tune(Settings& settings, Text value);
void add_only(Settings& settings, Text value);
void set_currency(Settings& settings, Text value);
void add_label(Settings& settings, Text value);
void set_nonce(Settings& settings, Text value);
void add_serials(std::vector<std::string>& serials, Text value);
std::string one_of(Text value, const std::vector<std::string>& choices);
void add_scales(Settings& settings, const std::string& value);
void add_switch(Settings& settings, Text value);
bool is_cabling_file(Text value);
void set_cabling(Settings& settings, Text value);
void add_ports(Settings& settings, Text value);
void add_gpus(Settings& settings, Text value);
int number_up_to(Text value, int most);
void add_dpdk_nics(Settings& settings, Text value);
void set_duration(Settings& settings, Text value);
void set_soak(Settings& settings, Text value);
void set_soak_rate(Settings& settings, Text value);
void set_stages(Settings& settings, Text value);
void set_burn_memory(Settings& settings, Text value);
void add_waivers(Settings& settings, Text value);
bool is_none(Text value);
std::string http_address(Text value);
void set_finish(Settings& settings, Text value);
void set_subnet_manager(Settings& settings, Text value);
void set_group_secret(Settings& settings, Text value);
void set_group_wait(Settings& settings, Text value);
void set_nvidia_url(Settings& settings, Text value);
void add_nvidia_options(Settings& settings, Text value);
void set_wireserver(Settings& settings, Text value);
void set_time_limit(Settings& settings, Text value);
void set_console_wait(Settings& settings, Text value);
void set_console_report(Settings& settings, Text value);
MaybeText code_in_plan(Text value);
MaybeText code_in_profile(Text value);
MaybeText code_in_library(Text value);

}  // namespace assay::suite
