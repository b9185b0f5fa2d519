#include "suite/cli/bmc.h"

#include "report/input/durations.h"
#include "report/input/sheet.h"
#include "report/render/bmc_page.h"
#include "suite/bmc/protocol/call.h"

namespace assay::suite {
namespace {

struct BmcInventoryOptions {
    bool json = false;
    std::string address;
    BmcFlags bmc;
};

fs::path default_pins_folder() {
    for (const auto& [variable, folder] : {std::pair{"XDG_STATE_HOME", "."}, {"HOME", ".local/state"}}) {
        const char* top = std::getenv(variable);
        if (top != nullptr && *top == '/')
            return (fs::path(top) / folder / "assay/bmc-pins").lexically_normal();
    }
    return "assay-bmc-pins";
}

ExitCode bmc_inventory(const BmcInventoryOptions& options) {
    const BmcAddress address = parse_bmc_address(options.address);
    const std::optional<BmcLogin> login = BmcLogins(options.bmc.credentials).find(address);
    // A simulator on loopback may need none.
    if (!login && address.scheme != "http")
        throw InputError(
            "There is no login for this BMC. Set ASSAY_BMC_USER and ASSAY_BMC_PASSWORD, or give "
            "--bmc-credentials.");
    BmcCall call({.address = address, .access = options.bmc.access()}, login.value_or(BmcLogin()));
    std::optional<BmcResponse> response;
    while (!(response = call.response())) {
        std::vector<pollfd> descriptors;
        call.watch(descriptors);
        wait_for(descriptors, 1);
    }
    BmcInventory& inventory = response->inventory;
    if (response->error && inventory.system.path.empty() && !inventory.system.power_state)
        throw InputError("{}: {}", address.text(), *response->error);
    if (response->error) inventory.problems.push_back(*response->error);
    options.json ? print_json(encode(inventory)) : print(page_text(bmc_page(address.text(), inventory)));
    if (response->error) warn(fmt::format("{}: {}", address.text(), *response->error));
    return response->error ? exit_incomplete : exit_done;
}

}  // namespace

void BmcFlags::add_to(CLI::App& command) {
    command
        .add_option(
            "--bmc-credentials", credentials,
            "A TOML file with the BMCs' user and password (default: ASSAY_BMC_USER and ASSAY_BMC_PASSWORD)")
        ->type_name("FILE");
    command
        .add_option("--bmc-ca", authorities,
                    "The CA of the BMCs' certificates (default: pin each at first use)")
        ->type_name("FILE.pem");
    command
        .add_option("--bmc-pins", pins, "The folder of pinned keys (default: ~/.local/state/assay/bmc-pins)")
        ->type_name("DIR");
    command.add_option("--bmc-timeout", timeout, "How long a BMC may take for one answer (default: 30s)")
        ->type_name("TIME");
}

BmcAccess BmcFlags::access() const {
    if (!authorities.empty() && !contains(read_file(authorities, written_limit), "BEGIN CERTIFICATE"))
        throw InputError("{}: holds no certificate. Give --bmc-ca a PEM file.", authorities);
    const double seconds =
        at_place("--bmc-timeout", [&] { return parse_duration(timeout, DefaultUnit::seconds); });
    if (seconds < 1 || seconds > 3600) throw InputError("--bmc-timeout must be from 1s to 1h. Correct it.");
    return {authorities, pins.empty() ? default_pins_folder().string() : pins, seconds};
}

void PowerFlags::add_to(CLI::App& command) {
    command.add_flag("--power-on", power_on,
                     "Set a one-time boot in each node's BMC, and switch on the nodes that are off");
    command
        .add_flag("--reboot-running", reboot_running,
                  "Also restart the listed nodes that are on, by cutting their power")
        ->needs("--power-on");
    command
        .add_flag("--cycle-silent", cycle_silent,
                  "Power-cycle a silent node, at most twice, before giving up on it")
        ->needs("--power-on");
    command
        .add_flag("--virtual-media", virtual_media,
                  "Boot assay.iso through Redfish, in place of a network boot")
        ->needs("--power-on");
    bmc.add_to(command);
}

BmcRules PowerFlags::rules(const BootNetwork& network, Board& board, std::optional<double> stagger) const {
    return {.access = bmc.access(),
            .power_on = power_on,
            .reboot_running = reboot_running,
            .cycle_silent = cycle_silent,
            .image = virtual_media ? network.iso_url() : "",
            .stagger = stagger.value_or(2),
            .say = [&board](const std::string& message) {
                board.erase();
                warn(message);
            }};
}

void add_bmc(CLI::App& app, int& status) {
    CLI::App& bmc = *app.add_subcommand("bmc", "Ask a server's BMC, through Redfish or IPMI");
    bmc.require_subcommand(1);
    const auto [command, options] =
        add_command(bmc, "inventory", "Read its firmware, BIOS settings, log and sensors, and change nothing",
                    status, bmc_inventory);
    command->add_option("address", options->address, "HOST or https://HOST for Redfish, or ipmi://HOST")
        ->type_name("URL")
        ->required();
    options->bmc.add_to(*command);
}

}  // namespace assay::suite
