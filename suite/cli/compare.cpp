#include "report/render/pages.h"
#include "suite/cli/page_flags.h"

namespace assay::suite {
namespace {

struct CompareFlags {
    bool json = false;
    bool all = false;
    bool as_delivered = false;
    std::vector<std::string> folders, keys, by;
    std::string baseline;
    SheetFlags sheet;
    OutputFlags output;
};

ExitCode compare(const CompareFlags& flags) {
    flags.output.chosen(flags.json);
    Gathered gathered{.as_delivered = flags.as_delivered};
    for (const std::string& file : flags.keys) gathered.keys.push_back(Key::load_public(file));
    if (!flags.baseline.empty()) gathered.add(flags.baseline, true);
    for (const std::string& folder : flags.folders) gathered.add(folder);

    const Offering usage = flags.sheet.usage();
    CompareOptions options{.by = split(join(flags.by, ","), ","),
                           .mode = flags.sheet.mode,
                           .stored_gb = usage.stored_gb,
                           .egress_gb = usage.egress_gb,
                           .exchange = Exchange(flags.sheet.currency, flags.sheet.exchange)};
    options.prices = flags.sheet.price_sheet(options.exchange);
    const OfferComparison comparison = compare_offers(gathered, options);
    flags.output.write(
        flags.json, comparison_page(comparison, flags.all),
        [&](const TextSink& write) { write_comparison_json(comparison, write); },
        [&](const TextSink& write) { write_comparison_csv(comparison, write); });
    for (const LeftOut& out : comparison.left_out)
        warn(fmt::format("{} was left out, because {}.", out.folder, out.reason));
    return gathered.status();
}

}  // namespace

void add_compare(CLI::App& app, int& status) {
    const auto [command, flags] =
        add_command(app, "compare", "Compare reports by speed and by cost", status, compare);
    command->add_option("folders", flags->folders, "Report folders, or folders that contain them")
        ->type_name("DIR")
        ->required();
    add_valued(*command, "--baseline", flags->baseline, "DIR",
               "Show each result's overhead or change relative to these reports");
    add_valued(*command, "--key", flags->keys, "FILE.pub", "Use only reports signed by one of these keys");
    add_valued(*command, "--by", flags->by, "LABEL",
               "Group by this label, or by 'node' (default: provider, instance-type and region)");
    command->add_flag("--as-delivered", flags->as_delivered, "Use the results from before any tuning");
    command->add_flag("--all", flags->all, "Show every result, not only the headline ones");
    flags->sheet.add_to(*command, "--column");
    flags->output.add_to(*command);
}

}  // namespace assay::suite
