#include "suite/cli/fleet.h"

#include <fmt/chrono.h>

#include "report/cost/unit_cost.h"
#include "report/render/fleet_page.h"
#include "report/sign/folder.h"
#include "report/verdict/node/verdict.h"
#include "suite/cli/judging.h"
#include "suite/serve/node_list.h"

namespace assay::suite {
namespace {

struct FleetOptions {
    bool json = false;
    fs::path folder, out;
    std::vector<std::string> keys, earlier;
    std::string signer, nodes, price, currency = "USD", baselines_out;
    JudgingFlags judging;
};

ExitCode fleet(const FleetOptions& options) {
    FleetRequest request{.folder = options.folder,
                         .load = options.judging.options(),
                         .earlier = {options.earlier.begin(), options.earlier.end()},
                         .baselines_out = options.baselines_out};
    for (const std::string& file : options.keys) request.load.keys.push_back(Key::load_public(file));
    if (fs::exists(request.baselines_out))
        throw InputError("{}: already exists. Give --write-baselines a new name.", options.baselines_out);
    if (!options.nodes.empty()) {
        for (const ListedNode& node : read_node_list(options.nodes)) request.listed.push_back(node.name);
    }
    if (!options.price.empty()) {
        Settings settings;
        apply_setting(settings, {"currency", options.currency, "--currency"});
        request.price = {parse_price(options.price), settings.currency};
    }
    const Key key = options.signer.empty() ? Key::generate() : Key::load_private(options.signer);
    fs::path out = options.out;
    const std::string stamp = fmt::format("assay-fleet-{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr)));
    for (int number = 1; options.out.empty() && (out.empty() || fs::exists(out)); ++number)
        out = number == 1 ? stamp : fmt::format("{}-{}", stamp, number);
    return report_on_fleet(request, out, key, options.json);
}

}  // namespace

ExitCode report_on_fleet(const FleetRequest& request, const fs::path& out, const Key& key, bool json) {
    check_destination(out);
    BaselineSurvey survey;
    const FleetReport report = judge_fleet(request, request.baselines_out.empty() ? nullptr : &survey);
    write_fleet_report(report, out, key);
    const std::string where =
        fmt::format("Report   {}\nSigner   {}\n", printable(out.string()), key.fingerprint());
    if (json) {
        print_json(encode(report));
        std::cerr << where;
    } else {
        Page page = fleet_page(report);
        page.sections.resize(1);  // The rest is for the HTML.
        page.sections.front().tables.push_back(fleet_warnings(report));
        print(page_text(page) + where);
    }
    if (!request.baselines_out.empty()) create_file(request.baselines_out, survey.text(report));
    return exit_code(report.verdict.result);
}

void add_fleet(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "fleet", "Verify and judge a folder of reports together", status, fleet);
    command->add_option("folder", options->folder, "The folder that holds the report folders")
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
