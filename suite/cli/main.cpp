#include <csignal>

#include "suite/cli/commands.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

// Wraps the help to fit a terminal. Only a line that starts an entry is indented by exactly two spaces, which
// completion.bash relies on.
class WrappedHelp : public CLI::Formatter {
public:
    std::string make_option(const CLI::Option* option, bool is_positional) const override {
        return entry(make_option_name(option, is_positional) + make_option_opts(option),
                     make_option_desc(option));
    }

    std::string make_subcommand(const CLI::App* command) const override {
        return entry(command->get_name(), command->get_description());
    }

private:
    std::string entry(const std::string& name, const std::string& help) const {
        const std::size_t indent = get_column_width();
        const std::string start = "  " + name;
        if (start.size() < indent) return wrap(fmt::format("{:<{}}{}", start, indent, help), indent);
        return wrap(start, indent) + wrap(std::string(indent, ' ') + help, indent);
    }
};

int dispatch(int argc, char** argv) {
    CLI::App app("Measures a machine, and signs a report with a verdict and costs.", "assay");
    app.formatter(std::make_shared<WrappedHelp>());
    app.set_version_flag("--version", "assay " + assay_version());
    app.footer(
        "Exit codes: 0 done or accepted; 1 rejected, or a signature is not valid; 2 bad usage or input;\n"
        "3 incomplete, or not signed by a key that you named; 4 an internal error in Assay.");
    app.require_subcommand(0, 1);
    int status = exit_bad_input;
    for (const auto add :
         {add_run,    add_list,  add_plan,    add_inventory, add_topology, add_tune,   add_keygen, add_sign,
          add_verify, add_show,  add_judge,   add_explain,   add_expect,   add_export, add_serve,  add_bmc,
          add_fleet,  add_waive, add_compare, add_decide,    add_import,   add_cost,   add_manual, add_rank}) {
        add(app, status);
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        const auto chosen = app.get_subcommands();
        throw InputError("{}. See 'assay {}--help'.", error.what(),
                         chosen.empty() ? "" : chosen.front()->get_name() + " ");
    }
    if (app.get_subcommands().empty()) std::cerr << app.help();
    return status;
}

}  // namespace
}  // namespace assay::suite

int main(int argc, char** argv) {
    // A closed pipe must not end a run before it has restored its settings.
    std::signal(SIGPIPE, SIG_IGN);
    try {
        return assay::suite::dispatch(argc, argv);
    } catch (const assay::report::InputError& error) {
        assay::suite::warn(error.what());
        return assay::report::exit_bad_input;
    } catch (const std::filesystem::filesystem_error& error) {
        assay::suite::warn(error.path1().string() + ": " + error.code().message() +
                           ". Check the path and its permissions.");
        return assay::report::exit_bad_input;
    } catch (const std::bad_alloc&) {
        assay::suite::warn(
            "There is not enough memory for this input. Free some, or give less input at a time.");
        return assay::report::exit_bad_input;
    } catch (const std::exception& error) {
        assay::suite::warn(std::string("internal fault: ") + error.what());
        return assay::report::exit_fault;
    }
}
