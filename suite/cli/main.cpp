#include <csignal>

#include "suite/cli/commands.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

int dispatch(int argc, char** argv) {
    CLI::App app("Measures a machine, and signs a report with a verdict and costs.", "assay");
    app.set_version_flag("--version", "assay " + assay_version());
    app.footer(
        "Exit codes: 0 done or accepted; 1 rejected, or a signature does not hold; 2 bad usage or input;\n"
        "3 incomplete, or from no signer that was named; 4 a fault of Assay itself.");
    app.require_subcommand(0, 1);
    int status = exit_bad_input;
    for (const auto add :
         {add_run,    add_list,    add_plan,   add_inventory, add_tune,   add_keygen, add_sign,
          add_verify, add_show,    add_judge,  add_explain,   add_expect, add_export, add_serve,
          add_fleet,  add_compare, add_import, add_cost,      add_manual, add_rank}) {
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
        assay::suite::warn("There is not enough memory for this input. Free some, or give less at a time.");
        return assay::report::exit_bad_input;
    } catch (const std::exception& error) {
        assay::suite::warn(std::string("internal fault: ") + error.what());
        return assay::report::exit_fault;
    }
}
