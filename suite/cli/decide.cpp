#include "report/decide/decide.h"

#include "report/render/decision/decision_page.h"
#include "suite/cli/page_flags.h"

namespace assay::suite {
namespace {

struct DecideFlags {
    bool json = false;
    bool all = false;
    bool as_delivered = false;
    std::string needs;
    std::vector<std::string> folders, keys;
    SheetFlags sheet;
    OutputFlags output{.has_workbook = true};
};

ExitCode decide_command(const DecideFlags& flags) {
    if (flags.output.chosen(flags.json) == "xlsx" && flags.output.file.empty())
        throw InputError("A workbook cannot be printed. Add --out FILE.xlsx.");
    const BuyerNeeds needs = read_needs(flags.needs);
    if (flags.folders.empty() && needs.offers.empty())
        throw InputError("There is no offer. Name a folder of reports, or give an offer's hours in {}.",
                         flags.needs);
    DecideOptions options{.mode = flags.sheet.mode,
                          .exchange = Exchange(flags.sheet.currency, flags.sheet.exchange)};
    options.prices = flags.sheet.price_sheet(options.exchange).value_or(PriceSheet{});
    Gathered gathered{.as_delivered = flags.as_delivered};
    for (const std::string& file : flags.keys) gathered.keys.push_back(Key::load_public(file));
    for (const std::string& folder : flags.folders) gathered.add(folder);

    const BuyingDecision decision = decide(needs, gathered, std::move(options));
    const fs::path beside = fs::absolute(flags.output.file.empty() ? "page" : flags.output.file).parent_path();
    const Page page = decision_page(decision, beside, flags.all);
    flags.output.write(
        flags.json, page, [&](const TextSink& write) { write(terminal_json(encode(decision)) + "\n"); },
        [&](const TextSink& write) { write(table_csv(page.data)); },
        [&](const TextSink& write) { write(decision_workbook(decision, beside)); });
    for (const LeftOut& out : gathered.left_out)
        warn(fmt::format("{} was left out, because {}.", out.folder, out.reason));
    if (gathered.status() != exit_done) return gathered.status();
    return decision.recommended ? exit_done : exit_incomplete;
}

}  // namespace

void add_decide(CLI::App& app, int& status) {
    const auto [command, flags] =
        add_command(app, "decide", "Recommend what to buy for your own workloads", status, decide_command);
    command->add_option("needs", flags->needs, "What you must get done")->type_name("NEEDS.toml")->required();
    command->add_option("folders", flags->folders, "Report folders, or folders that contain them")
        ->type_name("DIR");
    add_valued(*command, "--key", flags->keys, "FILE.pub", "Use only reports signed by one of these keys");
    command->add_flag("--as-delivered", flags->as_delivered, "Use the results from before any tuning");
    command->add_flag("--all", flags->all, "Show every offer, gap and note, however long the page gets");
    flags->sheet.add_to(*command, "--column");
    command->get_option("--prices")->required();
    // The needs file gives these for each workload.
    for (const char* flag : {"--stored-gb", "--egress-gb"}) command->remove_option(command->get_option(flag));
    flags->output.add_to(*command);
}

}  // namespace assay::suite
