#include "suite/cli/judging.h"
#include "suite/config/order_file.h"

namespace assay::suite {
namespace {

struct ExpectOptions {
    bool json = false;
    fs::path folder;
    fs::path out;
    std::string margin = "10";
};

ExitCode write_order(const ExpectOptions& options) {
    const auto margin = parse_number<double>(trim(options.margin.substr(0, options.margin.find('%'))));
    if (!(margin >= 1 && margin <= 90))
        throw InputError("--margin: cannot be '{}'. Give a percentage from 1 to 90.", options.margin);
    const LoadedReport opened = open_report(options.folder);
    const Report& report = opened.report;
    const std::string folder = options.folder.string();
    if (opened.tampering) return exit_rejected;
    if (!report.members.empty())
        throw InputError("{}: is a group's report, and an order is for one node. Name a folder in its nodes/.",
                         folder);
    // An order is one way to give a part its first pass mark.
    const auto is_fault = [](const Finding& f) {
        return f.severity != Severity::warning && f.rule != "no-baseline";
    };
    if (std::ranges::any_of(report.verdict.findings, is_fault))
        throw InputError("{}: its verdict is {}. Name the report of a healthy machine.", folder,
                         name_of(report.verdict.result));
    if (report.run.threads_used < report.run.threads_online || report.run.cpu_quota)
        throw InputError("{}: covers only some of the CPUs. Name a report of the whole machine.", folder);

    const std::string text = order_text_from(report, margin.value_or(0) / 100);
    const Order order = parse_order(text, options.out.empty() ? "order.toml" : options.out.string());
    if (!options.out.empty()) create_file(options.out, text);
    if (options.json) {
        print_json(encode(order));
    } else if (options.out.empty()) {
        print(text);
    }
    return exit_done;
}

}  // namespace

void add_expect(CLI::App& app, int& status) {
    const auto [command, options] =
        add_command(app, "expect", "Write an order from the report of a healthy machine", status, write_order);
    command->add_option("folder", options->folder, "The report folder")->type_name("DIR")->required();
    command
        ->add_option("--margin", options->margin,
                     "How much worse than in this report a result may be (default: 10)")
        ->type_name("PERCENT");
    command->add_option("--out", options->out, "The file to create (default: standard output)")
        ->type_name("FILE");
}

}  // namespace assay::suite
