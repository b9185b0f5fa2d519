#include "suite/cli/judging.h"

#include "report/verdict/baselines/baselines.h"
#include "suite/config/order_file.h"

namespace assay::suite {

void JudgingFlags::add_to(CLI::App& command, const char* order_help) {
    // An unset shell variable must not be taken to mean "no file".
    const auto names_a_file = [](const std::string& file) {
        return std::string(file.empty() ? "needs a file" : "");
    };
    command.add_option("--expect", order, order_help)->type_name("FILE")->check(names_a_file);
    command.add_option("--baselines", baselines, "Your own pass marks, in addition to the built-in ones")
        ->type_name("FILE")
        ->check(names_a_file);
}

LoadOptions JudgingFlags::options() const {
    LoadOptions options;
    if (!order.empty()) options.order = load_order(order);
    if (!baselines.empty()) options.baselines = load_baselines(baselines);
    return options;
}

LoadedReport open_report(const fs::path& folder, const LoadOptions& options) {
    LoadedReport loaded = load_one_report(folder, options, [&](const Skipped& one) {
        warn(fmt::format("{} was skipped, because {}.", (folder / one.place).string(), one.reason));
    });
    if (loaded.tampering) warn("This report does not verify: " + *loaded.tampering);
    return loaded;
}

}  // namespace assay::suite
