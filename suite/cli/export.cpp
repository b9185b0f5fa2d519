#include "report/export/export.h"

#include "report/render/render.h"
#include "report/render/ticket_sheets.h"
#include "suite/cli/judging.h"
#include "suite/serve/fleet_folder.h"

namespace assay::suite {
namespace {

struct ExportOptions {
    fs::path folder;
    std::string format;
};

// Every node's measurements, from the report that counts.
void print_fleet_measurements(const fs::path& folder, const FleetReport& fleet) {
    const std::string header = render_csv({});
    print(header);
    for (const FleetNode& node : fleet.nodes) {
        if (!node.report || !stays_inside(*node.report)) continue;
        const fs::path file = folder / *node.report / report_file;
        print(render_csv(parse_report(read_file(file), file)).substr(header.size()));
    }
}

ExitCode export_fleet(const fs::path& folder, const std::string& format, std::string (*render)(const Report&)) {
    const RejudgedFleet fleet = judge_fleet_again(folder, {});
    if (fleet.tampering) warn("This report does not verify: " + *fleet.tampering);
    if (format == "tickets") {
        print(tickets_text(fleet.report, fleet.report.tickets));
    } else if (format != "csv") {
        print(render(as_one_report(fleet.report)));
    } else if (!fleet.tampering) {
        print_fleet_measurements(folder, fleet.report);
    }
    return fleet.tampering ? exit_rejected : exit_done;
}

ExitCode export_folder(const ExportOptions& options) {
    const std::map<std::string, std::string (*)(const Report&)> formats{{"csv", render_csv},
                                                                        {"ocp", export_ocp},
                                                                        {"junit", export_junit},
                                                                        {"prometheus", export_prometheus},
                                                                        {"tickets", export_tickets}};
    const auto format = formats.find(lower(options.format));
    if (format == formats.end()) {
        throw InputError("--format: there is no format '{}'. {}", options.format,
                         suggest(options.format, {"csv", "ocp", "junit", "prometheus", "tickets"}));
    }
    if (holds_fleet_report(options.folder)) return export_fleet(options.folder, format->first, format->second);
    const LoadedReport opened = open_report(options.folder);
    print(format->second(opened.report));
    return opened.tampering ? exit_rejected : exit_done;
}

}  // namespace

void add_export(CLI::App& app, int& status) {
    const auto options = std::make_shared<ExportOptions>();
    CLI::App* command = app.add_subcommand("export", "Print a report in another tool's format");
    command->add_option("folder", options->folder, "The report folder")->type_name("DIR")->required();
    command->add_option("--format", options->format, "csv, ocp, junit, prometheus or tickets")
        ->type_name("NAME")
        ->required();
    command->callback([options, &status] { status = export_folder(*options); });
}

}  // namespace assay::suite
