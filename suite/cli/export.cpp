#include "report/export/export.h"

#include "report/render/render.h"
#include "suite/cli/judging.h"

namespace assay::suite {
namespace {

struct ExportOptions {
    fs::path folder;
    std::string format;
};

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
