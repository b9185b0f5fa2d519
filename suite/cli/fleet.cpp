#include "suite/cli/fleet.h"

#include <fmt/chrono.h>

#include "report/cost/unit_cost.h"
#include "report/input/text_file.h"
#include "report/load/fleet_files.h"
#include "report/load/repair_sheet.h"
#include "report/render/certificate.h"
#include "report/verdict/node/verdict.h"
#include "suite/cli/judging.h"
#include "suite/serve/fleet_folder.h"
#include "suite/serve/node_list.h"

namespace assay::suite {
namespace {

struct FleetOptions {
    bool json = false;
    fs::path out;
    std::vector<std::string> rounds, keys, earlier;
    std::string signer, nodes, price, currency = "USD", baselines_out;
    JudgingFlags judging;
    RepairFlags repair;
};

ExitCode fleet(const FleetOptions& options) {
    const LoadOptions load = options.judging.options();
    FleetRequest request{.rounds = {options.rounds.begin(), options.rounds.end()},
                         .inputs = {.order = load.order, .baselines = load.baselines},
                         .earlier = {options.earlier.begin(), options.earlier.end()},
                         .baselines_out = options.baselines_out};
    for (const std::string& file : options.keys) {
        const Key key = Key::load_public(file);
        request.inputs.keys.push_back(key.public_pem());
        request.parties[key.fingerprint()] = fs::path(file).stem();
    }
    if (fs::exists(request.baselines_out))
        throw InputError("{}: already exists. Give --write-baselines a new name.", options.baselines_out);
    if (!options.nodes.empty()) {
        for (const ListedNode& node : read_node_list(options.nodes, ListUse::judging))
            request.inputs.listed.push_back({.name = node.name, .columns = node.columns});
    }
    if (!options.price.empty()) {
        Settings settings;
        apply_setting(settings, {"currency", options.currency, "--currency"});
        request.inputs.price = {parse_price(options.price), settings.currency};
    }
    const Key key = options.signer.empty() ? Key::generate() : Key::load_private(options.signer);
    options.repair.apply(request, key);
    if (!options.signer.empty()) request.parties[key.fingerprint()] = fs::path(options.signer).stem();
    fs::path out = options.out;
    const std::string stamp = fmt::format("assay-fleet-{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr)));
    for (int number = 1; options.out.empty() && (out.empty() || fs::exists(out)); ++number)
        out = number == 1 ? stamp : fmt::format("{}-{}", stamp, number);
    return report_on_fleet(request, out, key, options.json);
}

}  // namespace

void RepairFlags::add_to(CLI::App& command) {
    const auto names_a_file = [](const std::string& file) {
        return std::string(file.empty() ? "needs a file" : "");
    };
    command.add_option("--repairs", repairs, "The repairs: node, part, action, date and ticket")
        ->type_name("FILE.csv")
        ->check(names_a_file);
    command.add_option("--waivers", waivers, "Waivers that 'assay waive' wrote")
        ->type_name("FILE")
        ->allow_extra_args(false);
    command
        .add_option("--waiver-key", waiver_keys,
                    "A key that may sign waivers, besides the one that signs the report")
        ->type_name("FILE.pub")
        ->allow_extra_args(false);
}

void RepairFlags::apply(FleetRequest& request, const Key& key) const {
    FleetInputs& inputs = request.inputs;
    if (!repairs.empty()) inputs.repairs = read_repair_sheet(repairs);
    for (const std::string& file : waivers) {
        TextFile text(file, written_limit);
        parse_waivers(inputs.waivers.emplace_back(std::istreambuf_iterator<char>(&text),
                                                  std::istreambuf_iterator<char>()),
                      file);
    }
    inputs.waiver_signers = {key.fingerprint()};
    for (const std::string& file : waiver_keys) {
        inputs.waiver_signers.push_back(Key::load_public(file).fingerprint());
        request.parties[inputs.waiver_signers.back()] = fs::path(file).stem();
    }
}

ExitCode report_on_fleet(const FleetRequest& request, const fs::path& out, const Key& key, bool json) {
    check_destination(out);
    StagedFolder folder(out);
    BaselineSurvey survey;
    FleetReport report = judge_fleet(request, &folder, request.baselines_out.empty() ? nullptr : &survey);
    write_fleet_report(report, folder, key);
    const std::string where =
        fmt::format("Report   {}\nSigner   {}\n", printable(out.string()), key.fingerprint());
    if (json) {
        print(fleet_report_json(report));
        std::cerr << where;
    } else {
        print(fleet_text(report) + where);
    }
    if (!request.baselines_out.empty()) create_file(request.baselines_out, survey.text(report));
    return exit_code(report.verdict.result);
}

void add_fleet(CLI::App& app, int& status) {
    const auto [command, options] = add_command(
        app, "fleet", "Judge many reports together, through repairs, and write a certificate", status, fleet);
    command
        ->add_option("folder", options->rounds,
                     "A folder of reports for each round of tests, the first round first")
        ->type_name("DIR")
        ->required();
    command->add_option("--key", options->keys, "The public key of a signer that you trust")
        ->type_name("FILE.pub")
        ->allow_extra_args(false);
    command
        ->add_option("--sign", options->signer,
                     "The private key to sign the fleet report with (default: a new key)")
        ->type_name("FILE.key");
    command->add_option("--out", options->out, "The folder to create (default: assay-fleet-TIME)")
        ->type_name("DIR");
    options->repair.add_to(*command);
    options->judging.add_to(*command, "An order to check every node against");
    command
        ->add_option("--write-baselines", options->baselines_out,
                     "Write pass marks from the healthy nodes to this new file")
        ->type_name("FILE");
    command
        ->add_option("--nodes", options->nodes,
                     "The nodes that should have reported, if there is no collector's list")
        ->type_name("FILE.csv");
    command
        ->add_option("--earlier", options->earlier,
                     "An earlier fleet report, whose rejected parts must not appear again")
        ->type_name("DIR")
        ->allow_extra_args(false);
    command
        ->add_option("--price", options->price,
                     "The price of a node-hour, for nodes whose reports have no price")
        ->type_name("PER_HOUR");
    command->add_option("--currency", options->currency, "That price's currency (default: USD)")
        ->type_name("CODE");
}

}  // namespace assay::suite
