#include "suite/config/setting_table.h"

#include <stdexcept>

#include "report/cost/unit_cost.h"
#include "report/input/quantity.h"
#include "report/verdict/baselines/baselines.h"
#include "suite/config/hosts.h"
#include "suite/config/order_file.h"
#include "suite/config/setters.h"
#include "tuning/profiles/profile.h"

namespace assay::suite {
namespace {

MaybeText no_code(Text /*value*/) { return std::nullopt; }
MaybeText is_command(Text value) { return value; }
bool always(Text /*value*/) { return true; }

// The link to the collector takes these off the kernel's command line before any setting is applied.
void only_from_collector(Settings& /*settings*/, Text /*value*/) {
    throw InputError("only 'assay serve' sets this, on the kernel's command line. Remove it.");
}

}  // namespace

const std::vector<SettingInfo>& setting_table() {
    using enum InGroup;
    using enum InFleet;
    using enum InImage;
    using enum Fallback;
    constexpr const char* is_for_clouds =
        "it applies only to cloud instances, not to a fleet's nodes. Remove it";
    constexpr const char* needs_a_lasting_node =
        "a fleet's nodes do not stay up, so none of them can manage the subnet. Run OpenSM on a switch or a "
        "head node";
    // clang-format off
    static const std::vector<SettingInfo> table{
        // What to run
        {.name = "plan", .placeholder = "NAME|FILE",
         .help = "The plan: quick, standard, burn-in, steady-state, gromacs, lammps, llama.cpp, or a plan file",
         .default_value = "standard", .in_group = every_host, .in_fleet = nodes_and_pair_tests,
         .survives = after_refusal, .code = code_in_plan,
         .is_file = [](Text v) { return !is_built_in_plan(v); }, .apply = set_plan},
        {.name = "expect", .placeholder = "FILE",
         .help = "The order to check against: its parts, probes and floors",
         .in_group = every_host, .in_fleet = nodes_and_pair_tests, .code = no_code, .is_file = always,
         .apply = *[](Settings& s, Text v) { s.order = load_order(v); }},
        {.name = "baselines", .placeholder = "FILE",
         .help = "Your own baselines, in addition to the built-in ones",
         .in_group = every_host, .in_fleet = nodes, .code = no_code, .is_file = always,
         .apply = *[](Settings& s, Text v) { s.baselines = load_baselines(v); }},
        {.name = "duration", .placeholder = "TIME",
         .help = "Burn in for this long after the probes, such as 48h",
         .default_value = "1h in plan burn-in", .in_group = every_host, .in_fleet = nodes, .code = no_code,
         .apply = set_duration},
        {.name = "burn-memory", .placeholder = "SIZE",
         .help = "The maximum amount of memory that the memory test uses",
         .default_value = "90% of free memory", .in_group = every_host, .in_fleet = nodes, .code = no_code,
         .apply = set_burn_memory},
        {.name = "max-temperature", .placeholder = "CELSIUS",
         .help = "Stop a burn-in when any part reaches this temperature",
         .default_value = "each part's own limit", .in_group = every_host, .in_fleet = nodes, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.max_celsius = parse_celsius(v); }},
        {.name = "soak", .placeholder = "yes|no",
         .help = "Load the network between the hosts of a group or a fleet during their burn-in",
         .default_value = "yes, unless only some probes are selected", .in_group = every_host,
         .in_fleet = nodes, .code = no_code, .apply = set_soak},
        {.name = "soak-rate", .placeholder = "RATE",
         .help = "The most that a soak's pairs send on a link in each direction, such as 10 Gb/s",
         .default_value = "no limit", .in_group = every_host, .in_fleet = nodes_and_pair_tests,
         .code = no_code, .apply = set_soak_rate},
        {.name = "only", .placeholder = "GLOB",
         .help = "Run only these probes; the verdict requires all of them",
         .repeats = true, .in_group = every_host, .in_fleet = nodes_and_pair_tests, .survives = unattested,
         .code = no_code, .apply = add_only},
        {.name = "tune", .placeholder = "NAME|FILE",
         .help = "The tuning profile: none, throughput, latency, auto, or a profile file",
         .default_value = "none; auto in the image", .in_group = every_host, .in_fleet = nodes_and_pair_tests,
         .survives = after_refusal, .code = code_in_profile,
         .is_file = [](Text v) { return !is_built_in_profile(v); }, .apply = set_tune},

        // Prices
        {.name = "price", .placeholder = "PER_HOUR",
         .help = "The price of the machine per hour",
         .in_group = every_host, .in_fleet = nodes_and_pair_tests, .pricing = Pricing::price, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.price = parse_price(v); }},
        {.name = "prices", .placeholder = "FILE",
         .help = "A price sheet, matched by the labels provider, instance-type and region",
         .in_group = leader, .in_fleet = nodes, .pricing = Pricing::price, .code = no_code, .is_file = always,
         .apply = *[](Settings& s, Text v) { s.prices = v; }},
        {.name = "price-mode", .placeholder = "NAME",
         .help = "Which of the price sheet's purchase options to use",
         .default_value = "on-demand", .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option,
         .code = no_code, .apply = *[](Settings& s, Text v) { s.price_mode = v; }},
        {.name = "column", .placeholder = "OURS=THEIRS",
         .help = "The price sheet's name for a column; ignore=NAME ignores a column",
         .repeats = true, .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option,
         .code = no_code, .apply = *[](Settings& s, Text v) { s.sheet.add_column(v); }},
        {.name = "decimal", .placeholder = "point|comma",
         .help = "The price sheet's decimal separator, if it is ambiguous",
         .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.sheet.set_decimal(v); }},
        {.name = "dates", .placeholder = "dmy|mdy",
         .help = "The order of day and month in the price sheet's dates, if it is ambiguous",
         .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.sheet.set_dates(v); }},
        {.name = "stored-gb", .placeholder = "GB",
         .help = "How much data the node stores, for the price sheet's storage price",
         .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.stored_gb = read_number(v); }},
        {.name = "egress-gb", .placeholder = "GB",
         .help = "How much data the node sends per month, for the price sheet's egress price",
         .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.egress_gb = read_number(v); }},
        {.name = "exchange", .placeholder = "CODE=RATE",
         .help = "The value of one unit of another currency that the price sheet uses",
         .repeats = true, .in_group = leader, .in_fleet = nodes, .pricing = Pricing::sheet_option,
         .code = no_code, .apply = *[](Settings& s, Text v) { s.exchange.push_back(v); }},
        {.name = "currency", .placeholder = "CODE",
         .help = "The currency of the price",
         .default_value = "USD", .in_group = every_host, .in_fleet = nodes_and_pair_tests, .code = no_code,
         .apply = set_currency},

        // The report
        {.name = "label", .placeholder = "KEY=VALUE",
         .help = "A label to record in the report",
         .repeats = true, .in_group = every_host, .in_fleet = nodes_and_pair_tests, .survives = without_probes,
         .code = no_code, .apply = add_label},
        {.name = "name", .placeholder = "TEXT",
         .help = "The node's name in the report",
         .default_value = "its host name", .in_group = leader, .in_fleet = per_node,
         .survives = without_probes, .code = no_code, .apply = *[](Settings& s, Text v) { s.name = v; }},
        {.name = "key", .placeholder = "FILE",
         .help = "The private key to sign with",
         .default_value = "a new key, generated for this run", .in_group = leader, .in_fleet = set_by_collector,
         .survives = without_probes, .code = no_code, .apply = *[](Settings& s, Text v) { s.key = v; }},
        {.name = "nonce", .placeholder = "TEXT",
         .help = "Text to sign with the report, to show that the report is fresh",
         .in_group = every_host, .in_fleet = set_by_collector, .survives = without_probes, .code = no_code,
         .apply = set_nonce},

        // Disks
        {.name = "scratch", .placeholder = "DIR",
         .help = "Measure the disk that holds this folder, using a temporary file",
         .repeats = true, .in_group = every_host, .in_fleet = nodes, .in_image = needs_a_folder,
         .code = no_code, .apply = *[](Settings& s, Text v) { s.storage.scratch.push_back(v); }},
        {.name = "disk", .placeholder = "SERIAL|all",
         .help = "Measure this disk, read-only",
         .repeats = true, .in_group = every_host, .in_fleet = nodes, .survives = unattested, .code = no_code,
         .apply = *[](Settings& s, Text v) { add_serials(s.storage.read_disks, v); }},
        {.name = "write-disk", .placeholder = "SERIAL",
         .help = "Measure this blank disk, OVERWRITING it",
         .repeats = true, .in_group = every_host, .in_fleet = per_node, .code = no_code,
         .apply = *[](Settings& s, Text v) { add_serials(s.storage.write_disks, v); }},
        {.name = "shared", .placeholder = "DIR",
         .help = "Measure this shared file system with MPI ranks",
         .in_group = every_host, .in_fleet = nodes, .in_image = needs_a_folder, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.storage.shared = v; }},

        // Groups and networks
        {.name = "hosts", .placeholder = "A,B,...",
         .help = "Measure these hosts, such as gpu[001-064], and the network between them",
         .repeats = true, .in_group = leader, .in_fleet = set_by_collector, .in_image = names_the_group,
         .survives = after_refusal, .code = no_code,
         .apply = *[](Settings& s, Text v) { add_hosts(s.group.hosts, v); }},
        {.name = "hostfile", .placeholder = "FILE",
         .help = "A file of hosts to measure, one on each line",
         .in_group = leader, .in_fleet = set_by_collector, .in_image = names_the_group, .code = no_code,
         .apply = *[](Settings& s, Text v) { add_hosts_from_file(s.group.hosts, v); }},
        {.name = "campaign", .placeholder = "rounds|all-pairs",
         .help = "Test the hosts in rounds of pairs, to locate a faulty node, port or link",
         .in_group = every_host, .in_fleet = pair_tests, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.campaign = one_of(v, {"rounds", "all-pairs"}); }},
        {.name = "scales", .placeholder = "N,...",
         .help = "Run all-reduce on sets of this many hosts too, such as 2,8,32",
         .default_value = "those of the order's floors", .repeats = true, .in_group = leader,
         .in_fleet = pair_tests, .code = no_code, .apply = add_scales},
        {.name = "switch", .placeholder = "NAME=HOST,...",
         .help = "The hosts on one switch, for a campaign; overrides what the cabling shows",
         .repeats = true, .in_group = leader, .in_fleet = per_node, .code = no_code, .apply = add_switch},
        {.name = "cabling", .placeholder = "discover|none|FILE",
         .help = "Ask the fabric how it is cabled, or read saved ibnetdiscover output or a topology.conf",
         .default_value = "discover in the image; Slurm's topology.conf in a job", .in_group = leader,
         .in_fleet = nodes_and_pair_tests, .survives = without_probes, .code = no_code, .is_file = is_cabling_file,
         .apply = set_cabling},
        {.name = "cabling-plan", .placeholder = "FILE.csv",
         .help = "The cables that a group's fabric should have",
         .in_group = leader, .in_fleet = pair_tests, .code = no_code, .is_file = always,
         .apply = *[](Settings& s, Text v) { s.cabling_plan = v; }},
        {.name = "stages", .placeholder = "all|between|soak",
         .help = "'between' runs only the tests between hosts, and 'soak' only the soak",
         .default_value = "all", .in_group = every_host, .in_fleet = set_by_collector, .code = no_code,
         .apply = set_stages},
        {.name = "remote-shell", .placeholder = "COMMAND",
         .help = "The command that Open MPI uses to log in to a host",
         .default_value = "ssh", .in_group = every_host, .in_fleet = nodes, .code = is_command,
         .apply = *[](Settings& s, Text v) { s.group.remote_shell = v; }},
        {.name = "copy-to", .placeholder = "DIR|none",
         .help = "Where the tarball's Assay copies itself for a run, if a host lacks it",
         .default_value = "/var/tmp", .in_group = leader, .in_fleet = refused,
         .why_refused = "a fleet's nodes all boot the image, and need no copy. Remove it", .code = no_code,
         .apply = *[](Settings& s, Text v) { s.copy_to = is_none(v) ? "" : fs::absolute(v).string(); }},
        {.name = "interface", .placeholder = "NAME|SUBNET,...",
         .help = "The networks for TCP, UDP and MPI over TCP",
         .default_value = "the network that the host names resolve to", .in_group = every_host,
         .in_fleet = nodes_and_pair_tests, .survives = after_refusal, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.group.interface = join(split(v, ",; "), ","); }},
        {.name = "ports", .placeholder = "PORT,...|all",
         .help = "The RDMA ports to measure, by device, interface or PCI address",
         .default_value = "the ports of the compute fabric", .repeats = true, .in_group = every_host,
         .in_fleet = nodes_and_pair_tests, .survives = after_refusal, .code = no_code, .apply = add_ports},
        {.name = "traffic-class", .placeholder = "0-255",
         .help = "The traffic class of RoCE packets: four times the DSCP, plus ECN",
         .default_value = "0", .in_group = every_host, .in_fleet = nodes_and_pair_tests,
         .survives = after_refusal, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.traffic_class = number_up_to(v, 255); }},
        {.name = "service-level", .placeholder = "0-15",
         .help = "The service level of RDMA packets",
         .default_value = "0", .in_group = every_host, .in_fleet = nodes_and_pair_tests,
         .survives = after_refusal, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.service_level = number_up_to(v, 15); }},
        {.name = "dpdk", .placeholder = "NIC,...|virtual",
         .help = "Bind these idle NICs, by name or PCI address, to DPDK for the DPDK probe",
         .repeats = true, .in_group = every_host, .in_fleet = pair_tests_or_nodes, .code = no_code,
         .apply = add_dpdk_nics},
        {.name = "fabric-provider", .placeholder = "NAME",
         .help = "The libfabric provider to measure",
         .default_value = "efa, if the machine has EFA", .in_group = every_host,
         .in_fleet = nodes_and_pair_tests, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.probe_options.fabric_provider = lower(trim(v)); }},

        // Accelerators
        {.name = "gpus", .placeholder = "GPU,...|all",
         .help = "The GPUs to measure, by number, UUID or PCI address; or one MIG slice",
         .default_value = "all that the process may use", .repeats = true, .in_group = every_host,
         .in_fleet = nodes_and_pair_tests, .survives = after_refusal, .code = no_code, .apply = add_gpus},
        {.name = "nccl-plugin", .placeholder = "FILE",
         .help = "NCCL's network plug-in, for EFA or TCPX; at the same path on every host",
         .in_group = every_host, .in_fleet = nodes_and_pair_tests, .code = code_in_library,
         .apply = *[](Settings& s, Text v) { s.probe_options.nccl_plugin = fs::absolute(v); }},
        {.name = "python", .placeholder = "PROGRAM",
         .help = "The Python that has JAX, for the xla probes; at the same path on every host",
         .default_value = "python3 on the path", .in_group = every_host, .in_fleet = nodes_and_pair_tests,
         .code = is_command,
         .apply = *[](Settings& s, Text v) { s.probe_options.python = contains(v, "/") ? fs::absolute(v).string() : v; }},
        {.name = "waive", .placeholder = "KIND|ADDRESS",
         .help = "Judge the node without this accelerator, unless it is one of NVIDIA's",
         .repeats = true, .in_group = every_host, .in_fleet = nodes_and_pair_tests, .code = no_code,
         .apply = add_waivers},

        // Launching
        {.name = "metadata", .placeholder = "[CLOUD=]URL",
         .help = "Read instance details and settings from this metadata service",
         .in_group = every_host, .in_fleet = nodes, .code = no_code,
         .apply = *[](Settings& s, Text v) { parse_metadata_service(v); s.metadata = v; }},
        {.name = "out", .placeholder = "DIR",
         .help = "The report folder to create",
         .default_value = "assay-NODE-TIME", .in_group = leader, .in_fleet = nodes, .in_image = needs_a_folder,
         .code = no_code, .apply = *[](Settings& s, Text v) { s.out = v; }},
        {.name = "ignored-setting", .placeholder = "TEXT",
         .help = "For launchers: a setting that was not applied. It makes the verdict incomplete",
         .repeats = true, .in_group = every_host, .in_fleet = nodes, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.ignored.push_back(v); }},

        // The image
        {.name = "url", .placeholder = "URL",
         .help = "Where to upload the report",
         .used_by = UsedBy::image, .in_group = leader, .in_fleet = set_by_collector, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.image.url = http_address(v); }},
        {.name = "finish", .placeholder = "poweroff|reboot|wait",
         .help = "What to do after the run",
         .default_value = "poweroff once the report is delivered, otherwise wait", .used_by = UsedBy::image,
         .in_group = leader, .in_fleet = nodes, .code = no_code, .apply = set_finish},
        {.name = "rail", .placeholder = "NIC,ADDRESS,...",
         .help = "A network to bring up, such as eth1+eth2,10.1.0.5/24,vlan=100,mtu=9000",
         .repeats = true, .used_by = UsedBy::image, .in_group = leader, .in_fleet = nodes, .code = no_code,
         .apply = *[](Settings& s, Text v) { s.image.rails.push_back(parse_rail(v)); }},
        {.name = "subnet-manager", .placeholder = "yes|no",
         .help = "Run OpenSM on this node, or on its group's leader",
         .default_value = "no", .used_by = UsedBy::image, .in_group = leader, .in_fleet = refused,
         .why_refused = needs_a_lasting_node, .code = no_code, .apply = set_subnet_manager},
        {.name = "group-secret", .placeholder = "TEXT",
         .help = "A secret of 16 characters or more, the same on every host of a group",
         .used_by = UsedBy::image, .in_group = leader, .in_fleet = set_by_collector, .code = no_code,
         .apply = set_group_secret},
        {.name = "group-wait", .placeholder = "TIME",
         .help = "How long the hosts of a group wait for each other; a bare number is seconds",
         .default_value = "15min", .used_by = UsedBy::image, .in_group = leader, .in_fleet = nodes,
         .code = no_code, .apply = set_group_wait},
        {.name = "nvidia", .placeholder = "auto|always|never",
         .help = "When to load NVIDIA's driver; auto loads it if there is an NVIDIA GPU",
         .default_value = "auto", .used_by = UsedBy::image, .in_group = leader, .in_fleet = nodes,
         .code = no_code,
         .apply = *[](Settings& s, Text v) { s.image.nvidia.when = one_of(v, {"auto", "always", "never"}); }},
        {.name = "nvidia-url", .placeholder = "URL",
         .help = "The URL of assay-nvidia.raw for a network boot; a final / gets that name appended",
         .used_by = UsedBy::image, .in_group = leader, .in_fleet = nodes, .code = no_code,
         .apply = set_nvidia_url},
        {.name = "nvidia-options", .placeholder = "NAME=VALUE,...",
         .help = "Parameters for NVIDIA's kernel module, such as NVreg_NvLinkDisable=1",
         .repeats = true, .used_by = UsedBy::image, .in_group = leader, .in_fleet = nodes, .code = no_code,
         .apply = add_nvidia_options},
        {.name = "time-limit", .placeholder = "TIME|none",
         .help = "Power off this long after boot, whatever is running",
         .default_value = "on a cloud, 2h plus twice the plan's predicted time", .used_by = UsedBy::cloud,
         .in_group = leader, .in_fleet = refused, .why_refused = is_for_clouds, .code = no_code,
         .apply = set_time_limit},
        {.name = "console-report", .placeholder = "yes|no|auto",
         .help = "Print the report on the serial console; auto prints it if it was not delivered",
         .default_value = "auto", .used_by = UsedBy::cloud, .in_group = leader, .in_fleet = refused,
         .why_refused = is_for_clouds, .code = no_code, .apply = set_console_report},
        {.name = "console-wait", .placeholder = "TIME|none",
         .help = "How long an instance stays up after printing its report",
         .default_value = "30min", .used_by = UsedBy::cloud, .in_group = leader, .in_fleet = refused,
         .why_refused = is_for_clouds, .code = no_code, .apply = set_console_wait},
        {.name = "wireserver", .placeholder = "URL|none",
         .help = "Where an Azure VM reports that it is ready",
         .default_value = "Azure's standard address, or the metadata URL if that is set",
         .used_by = UsedBy::cloud, .in_group = leader, .in_fleet = refused, .why_refused = is_for_clouds,
         .code = no_code, .apply = set_wireserver},
        {.name = "collector", .placeholder = "URL",
         .help = "The address of the collector; assay serve sets this itself",
         .used_by = UsedBy::collector, .in_group = leader, .in_fleet = set_by_collector, .code = no_code,
         .apply = only_from_collector},
        {.name = "collector-key", .placeholder = "FINGERPRINT",
         .help = "The key that signs the collector's responses",
         .used_by = UsedBy::collector, .in_group = leader, .in_fleet = set_by_collector, .code = no_code,
         .apply = only_from_collector},
    };
    // clang-format on
    return table;
}

const SettingInfo* find_setting(std::string_view name) {
    const auto found = std::ranges::find(setting_table(), name, &SettingInfo::name);
    return found == setting_table().end() ? nullptr : &*found;
}

const SettingInfo& setting_named(std::string_view name) {
    if (const SettingInfo* setting = find_setting(name)) return *setting;
    throw std::logic_error(fmt::format("the setting '{}' is not in the table", name));
}

}  // namespace assay::suite
