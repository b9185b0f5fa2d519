#include "report/load/fleet_files.h"
#include "report/render/certificate.h"
#include "report/render/render.h"
#include "report/sign/folder.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct ShowOptions {
    bool json = false;
    bool all = false;
    bool html = false;
    fs::path folder;
};

std::string shown_report(const ShowOptions& options, const Verification& verification) {
    const auto render = options.html ? render_html : options.all ? render_details : render_summary;
    return render(parse_report(verification.files.at(report_file), options.folder / report_file));
}

std::string shown_fleet(const ShowOptions& options, const Verification& verification) {
    const FleetReport fleet =
        parse_fleet_report(verification.files.at(report_file), options.folder / report_file);
    std::vector<std::string> signers;
    signers.reserve(verification.signers.size());
    for (const Signer& signer : verification.signers) signers.push_back(signer.fingerprint);
    if (options.html) return certificate_html(fleet, signers, fs::proximate(options.folder));
    return certificate_text(fleet, signers, options.all);
}

ExitCode show(const ShowOptions& options) {
    const Verification verification = verify_folder(options.folder, {});
    const std::string source = options.folder / report_file;
    if (!verification.files.contains(report_file))
        throw InputError("{}: is missing. Restore it from a copy.", source);
    const std::string& text = verification.files.at(report_file);
    const std::string shown =
        is_fleet_report(text) ? shown_fleet(options, verification) : shown_report(options, verification);
    // No HTML for a broken report, because the page could be forwarded without the warning below.
    if (!options.html || verification.result != Trust::broken) print(options.json ? text : shown);
    if (verification.result != Trust::broken) return exit_done;
    warn("This report does not verify: " + verification.problems.front());
    return exit_rejected;
}

}  // namespace

void add_show(CLI::App& app, int& status) {
    const auto [command, options] = add_command(app, "show", "Print a report", status, show);
    command->add_option("folder", options->folder, "The report folder")->type_name("DIR")->required();
    command->add_flag("--all", options->all, "Print every result and finding, not a one-screen summary");
    command->add_flag("--html", options->html, "Print the report as HTML, rendered again by this release")
        ->excludes("--json");
}

}  // namespace assay::suite
