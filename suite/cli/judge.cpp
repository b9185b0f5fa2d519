#include "report/export/export.h"
#include "report/load/fleet_files.h"
#include "report/render/certificate.h"
#include "report/verdict/node/verdict.h"
#include "suite/cli/judging.h"
#include "suite/serve/fleet_folder.h"

namespace assay::suite {
namespace {

struct JudgeOptions {
    bool json = false;
    fs::path folder;
    JudgingFlags judging;
};

ExitCode judge_fleet_folder(const JudgeOptions& options) {
    const RejudgedFleet fleet = judge_fleet_again(options.folder, options.judging.options());
    if (fleet.tampering) warn("This report does not verify: " + *fleet.tampering);
    print(options.json ? fleet_report_json(fleet.report) : fleet_text(fleet.report));
    return fleet.tampering ? exit_rejected : exit_code(fleet.report.verdict.result);
}

ExitCode judge_folder(const JudgeOptions& options) {
    if (holds_fleet_report(options.folder)) return judge_fleet_folder(options);
    const LoadedReport loaded = open_report(options.folder, options.judging.options());
    const Report& report = loaded.report;
    if (options.json) {
        print_json({{"verdict", encode(report.verdict)}, {"expectations", encode(report.expectations)}});
    } else {
        print(export_tickets(report));
    }
    return loaded.tampering ? exit_rejected : exit_code(report.verdict.result);
}

}  // namespace

void add_judge(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "judge", "Judge a report again, without changing it", status, judge_folder);
    command->add_option("folder", options->folder, "The report folder, or its tar file")
        ->type_name("DIR")
        ->required();
    options->judging.add_to(*command, "The order to check against (default: the one that the run was given)");
}

}  // namespace assay::suite
