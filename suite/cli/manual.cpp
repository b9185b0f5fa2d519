// Writes the man page from the commands' own help, so that the two cannot differ.
#include "report/base/text.h"
#include "suite/cli/commands.h"
#include "suite/cli/reference_pages.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

std::string roff(std::string_view text) {
    std::string escaped = "\\&";
    for (const char letter : text)
        escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
    return escaped + "\n";
}

std::string manual_sections(const CLI::App& parent, const std::string& name) {
    std::string page;
    for (const CLI::App* command :
         parent.get_subcommands([](const CLI::App* c) { return !c->get_group().empty(); })) {
        const std::string full_name = name + " " + command->get_name();
        page += ".SS " + full_name + "\n" + roff(command->get_description() + ".");
        for (const CLI::Option* option : command->get_options()) {
            if (option == command->get_help_ptr()) continue;
            page += ".TP\n.B " + roff(trim(option->get_name() + " " + option->get_type_name())) +
                    roff(option->get_description());
        }
        page += manual_sections(*command, full_name);
    }
    return page;
}

}  // namespace

void add_manual(CLI::App& app, int& status) {
    CLI::App* manual = app.add_subcommand("manual")->group("");
    for (const auto& [name, page] : {std::pair{"settings", &settings_page}, {"findings", &findings_page}})
        manual->add_subcommand(name)->callback([write = page] { print(write()); });
    manual->callback([&app, &status, manual] {
        status = exit_done;
        if (!manual->get_subcommands().empty()) return;
        print(
            fmt::format(".TH ASSAY 1 \"\" \"Assay {}\"\n", assay_version()) +
            ".SH NAME\nassay \\- measure a machine, and sign a report with a verdict and costs\n"
            ".SH SYNOPSIS\n.B assay\n.I command\n.RI [ option ]...\n"
            ".SH COMMANDS\n" +
            manual_sections(app, "assay") + ".SH EXIT STATUS\n" + roff(app.get_footer()) +
            ".SH SEE ALSO\nThe manual is in\n.IR share/doc/assay ,\nunder the prefix that holds this page.\n");
    });
}

}  // namespace assay::suite
