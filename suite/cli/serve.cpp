#include "report/base/clock.h"
#include "report/input/quantity.h"
#include "report/input/sheet.h"
#include "suite/cli/bmc.h"
#include "suite/cli/retest.h"
#include "suite/run/supervisor/interrupts.h"
#include "suite/serve/board.h"
#include "suite/serve/server.h"

namespace assay::suite {
namespace {

struct ServeOptions {
    bool json = false, any_mac = false, no_fabric = false, snippet = false;
    std::string interface, nodes, config, key, dhcp, stagger, wait = "15min";
    PowerFlags power;
    fs::path out = "assay-campaign";
    std::vector<fs::path> images;
    int port = 8629;
    RetestFlags retest;
};

double flag_seconds(const char* flag, const std::string& text) {
    return at_place(flag, [&] { return parse_duration(text, DefaultUnit::seconds); });
}

BootNetwork boot_network(const ServeOptions& options) {
    const auto interface = find_interface(options.interface);
    if (!interface)
        throw InputError("--interface: '{}' is not up with an IPv4 address. Give it one on the boot network.",
                         options.interface);
    const fs::path beside = this_program().parent_path().parent_path() / "image";
    // A site that boots from virtual media may allow no PXE.
    const std::string usual_dhcp = options.power.virtual_media ? "off" : "proxy";
    BootNetwork network{.interface = *interface,
                        .port = options.port,
                        .dhcp = options.dhcp.empty() ? usual_dhcp : lower(options.dhcp),
                        .any_mac = options.any_mac,
                        .virtual_media = options.power.virtual_media};
    use_images(options.images.empty() ? std::vector{beside} : options.images, network);
    return network;
}

// A collector that is started again must have the same key, so one that is made here is kept.
Key operator_key(const ServeOptions& options) {
    if (!options.key.empty()) return Key::load_private(options.key);
    if (const std::string first = options.retest.first_key(); !first.empty()) return Key::load_private(first);
    if (!options.retest.rounds.empty())
        throw InputError("--retest: give the key of the earlier rounds with --key.");
    const fs::path folder = fs::weakly_canonical(fs::absolute(options.out));
    const std::string stem = folder.has_filename() ? folder : folder.parent_path();
    if (!fs::exists(stem + ".key")) {
        const Key key = Key::generate();
        fs::create_directories(fs::path(stem).parent_path());
        replace_file(stem + ".pub", key.public_pem());
        create_file(stem + ".key", key.private_pem(), 0600);
        warn(fmt::format("Made the key {0}.key. Verify the reports with {0}.pub.", stem));
    }
    return Key::load_private(stem + ".key");
}

// Returns false if a signal came first.
bool watch_nodes(Collector& collector, BmcControl& bmcs, Board& board, std::optional<Dnsmasq>& dnsmasq,
                 Interrupts& interrupts) {
    // Keep serving for a while, so that the last nodes learn that they may finish.
    constexpr double linger = 8;
    for (double end = 0; !interrupts.requested();) {
        if (dnsmasq) dnsmasq->check();
        bmcs.poll(collector);
        board.show(collector.statuses());
        if (!collector.is_over()) end = now() + linger;
        if (end == 0) end = now() + linger;
        if (now() > end) return true;
        std::vector<pollfd> descriptors{{interrupts.descriptor(), POLLIN, 0}};
        bmcs.watch(descriptors);
        wait_for(descriptors, 0.5);
    }
    return false;
}

// However the campaign ends, the BMCs are left as they were found.
bool wait_for_nodes(Collector& collector, BmcControl& bmcs, Board& board, std::optional<Dnsmasq>& dnsmasq,
                    Interrupts& interrupts) {
    bool is_over = false;
    try {
        is_over = watch_nodes(collector, bmcs, board, dnsmasq, interrupts);
    } catch (...) {
        bmcs.finish(collector, [] { return true; });
        throw;
    }
    bmcs.finish(collector, [&] { return interrupts.requested(); });
    return is_over;
}

ExitCode serve(const ServeOptions& options) {
    const BootNetwork network = boot_network(options);
    const std::string snippet = fmt::format("#!ipxe\nchain {}\n", network.script_url());
    if (options.snippet) {
        options.json ? print_json({{"ipxe", snippet}}) : print(snippet);
        return exit_done;
    }
    check_boot_network(network);
    if (options.nodes.empty() && !options.any_mac)
        throw InputError("Name the machines to boot with --nodes, or give --any-mac.");
    std::vector<ListedNode> nodes =
        options.nodes.empty() ? std::vector<ListedNode>() : read_node_list(options.nodes);
    const std::vector<std::string> follows =
        options.retest.choose(nodes, options.out, [&] { return operator_key(options); }, !options.no_fabric);
    const bool fabric = !options.no_fabric && (nodes.size() > 1 || options.any_mac);
    const FleetSettings settings(options.config, fabric);
    CollectorRules rules{
        options.any_mac, fabric,
        options.stagger.empty() ? (settings.burns_in() ? 5 : 0) : flag_seconds("--stagger", options.stagger),
        flag_seconds("--wait", options.wait)};
    rules.follows = follows;
    const Store store(options.out, operator_key(options));
    Board board;
    BmcControl bmcs(nodes, BmcLogins(options.power.bmc.credentials),
                    options.power.rules(network, board,
                                        options.stagger.empty() ? std::nullopt : std::optional(rules.stagger)),
                    store);
    bmcs.find_macs(nodes);
    Collector collector(nodes, settings, store, rules);
    {
        Interrupts interrupts;
        std::optional<Dnsmasq> dnsmasq;
        if (network.dhcp != "off") dnsmasq.emplace(network, nodes, options.out / ".state/leases");
        const FleetServer server(network, collector, store.key());
        warn(fmt::format("Serving on {}. {}", network.url(),
                         options.power.power_on ? "Switching the nodes on." : "Switch the nodes on."));
        if (network.virtual_media && network.has_x86_image() && !network.arm_images.empty())
            warn("--virtual-media gives every node the x86-64 image. Serve Arm nodes apart, with --image " +
                 network.arm_images.string() + ".");
        if (!dnsmasq && !network.virtual_media)
            std::cerr << "Have your own boot server give the nodes this script:\n" << snippet;
        const bool is_over = wait_for_nodes(collector, bmcs, board, dnsmasq, interrupts);
        collector.record_boots();
        if (!is_over) {
            warn(
                "Stopped. Run the same command to continue, or 'assay fleet' to judge the reports received so "
                "far.");
            return exit_incomplete;
        }
    }
    fs::path out = options.out / "fleet";
    for (int number = 2; fs::exists(out); ++number) out = options.out / fmt::format("fleet-{}", number);
    return report_on_fleet(options.retest.request(store.key(), options.out), out, store.key(), options.json);
}

}  // namespace

void add_serve(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "serve", "Network-boot a fleet, collect its reports and judge it", status, serve);
    command
        ->add_option("--interface", options->interface, "The network interface to serve on; no other is used")
        ->type_name("NAME")
        ->required();
    command->add_option("--nodes", options->nodes, "The machines to boot")->type_name("FILE.csv");
    command->add_option("--config", options->config, "The settings of every node's run")->type_name("FILE");
    command
        ->add_option("--key", options->key, "The operator's private key (default: OUT.key, created if missing)")
        ->type_name("FILE");
    command->add_option("--out", options->out, "The campaign's folder (default: assay-campaign)")
        ->type_name("DIR");
    command
        ->add_option("--image", options->images,
                     "The output folder of image/build; one for each architecture (default: build/image and "
                     "build/image-arm64)")
        ->type_name("DIR")
        ->allow_extra_args(false);
    command->add_option("--dhcp", options->dhcp, "proxy (the default), off, or the addresses to hand out")
        ->type_name("proxy|off|FIRST-LAST");
    command->add_option("--port", options->port, "The HTTP port (default: 8629)")->check(CLI::Range(1, 65535));
    command
        ->add_option(
            "--stagger", options->stagger,
            "The delay between starting one node and the next (default: 5s in a burn-in; 2s for --power-on)")
        ->type_name("TIME");
    command->add_option("--wait", options->wait, "How long to wait for a silent node (default: 15min)")
        ->type_name("TIME");
    options->retest.add_to(*command);
    command->add_flag("--any-mac", options->any_mac, "Boot every machine that asks, listed or not")
        ->excludes("--retest");
    options->power.add_to(*command);
    command->add_flag("--no-fabric", options->no_fabric, "Leave out the tests between nodes");
    command->add_flag("--snippet", options->snippet,
                      "Only print the iPXE script that another boot server should give the nodes");
}

}  // namespace assay::suite
