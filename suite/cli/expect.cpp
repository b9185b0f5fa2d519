#include "report/load/fleet_files.h"
#include "report/verdict/node/rules.h"
#include "suite/cli/judging.h"
#include "suite/config/instance_order.h"
#include "suite/config/order_file.h"
#include "suite/config/order_writer.h"

namespace assay::suite {
namespace {

struct ExpectOptions {
    bool json = false;
    fs::path folder;
    fs::path out;
    std::string margin = "10";
    std::string instance_type, name;
};

// An order is one way to give a part its first pass mark, so a result without one is no fault here.
bool shows_a_fault(const Report& report) {
    return std::ranges::any_of(report.verdict.findings, [&](const Finding& f) {
        const bool is_of_pair_tests = f.rule == "nothing-measured" && report.run.between_only;
        const bool is_judged_apart = f.rule == "host" || f.rule == "too-few-hosts";
        return f.severity != Severity::warning && f.rule != "no-baseline" && !is_of_pair_tests &&
               !is_judged_apart;
    });
}

bool covers_only_some_cpus(const Report& report) {
    return report.run.threads_used < report.run.threads_online || report.run.cpu_quota;
}

std::string order_of_one_node(const Report& report, const std::string& folder, double margin) {
    if (shows_a_fault(report))
        throw InputError("{}: its verdict is {}. Name the report of a healthy machine.", folder,
                         name_of(report.verdict.result));
    if (covers_only_some_cpus(report))
        throw InputError("{}: covers only some of the CPUs. Name a report of the whole machine.", folder);
    return order_text_from(report, margin);
}

// Takes the healthy ones among the reports of a group or a fleet.
class ClusterSurvey {
public:
    explicit ClusterSurvey(double margin) : writer_(margin), margin_(margin) {}

    // Reports of links alone wait for `add_links`, when it is known which nodes are healthy.
    void add(const LoadedReport& loaded) {
        const Report& report = loaded.report;
        if (report.members.empty())
            return add_node(report.node.name.empty() ? loaded.place : report.node.name, report);
        has_links_ = has_links_ || report.run.between_only;
        if (shows_a_fault(report)) {
            warn(fmt::format("The tests between the hosts of {} did not pass, so they give no floors.",
                             report.node.name));
        } else {
            writer_.add_group(report);
        }
        for (const Member& member : report.members) {
            if (!member.folder) left_out_.insert(member.host);
        }
        if (!report.run.between_only) add_hosts(loaded);
    }

    bool has_links() const { return has_links_; }
    void add_links(const LoadedReport& loaded) {
        if (loaded.report.run.between_only) add_hosts(loaded);
    }
    void leave_out(const std::string& node) { left_out_.insert(node); }
    // A fleet's report says which of each node's runs counts, and may have rejected one that passed alone.
    void follow(const FleetReport& fleet) {
        std::set<MaybeText>& runs = accepted_runs_.emplace();
        for (const FleetNode& node : fleet.nodes)
            node.result == Result::accept ? void(runs.insert(node.run_id)) : leave_out(node.name);
    }

    std::string text(const fs::path& folder) const {
        if (writer_.nodes() == 0)
            throw InputError("{}: has no report of a whole, healthy node. Name reports that were accepted.",
                             folder.string());
        std::string text =
            fmt::format("# From the reports of {}. The floors are {:g}% worse than their worst results.\n",
                        counted(writer_.nodes(), "node"), margin_ * 100);
        std::vector<std::string> others;
        std::ranges::set_difference(left_out_, taken_, back_inserter(others));
        if (!others.empty()) {
            const std::string note = fmt::format(
                "The count leaves out {} that did not pass on all CPUs: {}. Correct it to what you bought.",
                counted(others.size(), "node"), printable(some_of(others)));
            warn(note);
            text += "# " + note + "\n";
        }
        return text + writer_.text("like " + fs::weakly_canonical(folder / ".").filename().string(), true);
    }

private:
    void add_hosts(const LoadedReport& group) {
        auto host = group.hosts.begin();
        for (const Member& member : group.report.members) {
            if (member.folder) add_node(member.host, *host++);
        }
    }

    void add_node(const std::string& name, const Report& report) {
        if (shows_a_fault(report) || covers_only_some_cpus(report)) return leave_out(name);
        if (report.run.between_only && left_out_.contains(name) && !taken_.contains(name)) return;
        if (accepted_runs_ && !accepted_runs_->contains(report.run.id) &&
            !(report.run.between_only && taken_.contains(name)))
            return;
        taken_.insert(name);
        writer_.add_node(name, report);
    }

    OrderWriter writer_;
    double margin_;
    std::set<std::string> taken_, left_out_;
    std::optional<std::set<MaybeText>> accepted_runs_;
    bool has_links_ = false;
};

// Nothing if a report does not verify.
MaybeText order_from_reports(const fs::path& given, double margin) {
    ClusterSurvey survey(margin);
    fs::path folder = given;
    if (holds_fleet_report(given)) {
        const LoadedFleet fleet = load_fleet_report(given);
        if (fleet.verification.result == Trust::broken) {
            warn("This report does not verify: " + fleet.verification.problems.front());
            return std::nullopt;
        }
        folder /= enclosed_folder;
        if (!fs::exists(folder))
            throw InputError("{}: does not hold its nodes' reports. Name the folder that it was made from.",
                             given.string());
        survey.follow(fleet.report);
    }
    const LoadOptions options{.links_by_floors = true};
    std::optional<Report> only;
    std::size_t count = 0;
    bool is_intact = true;
    const auto add = [&](const LoadedReport& loaded) {
        if (loaded.tampering)
            warn(fmt::format("{} does not verify: {}", (folder / loaded.place).lexically_normal().string(),
                             *loaded.tampering));
        is_intact = is_intact && !loaded.tampering;
        if (++count == 1 && loaded.report.members.empty()) only = loaded.report;
        survey.add(loaded);
    };
    load_reports(folder, options, add, [](const Skipped& one) {
        if (one.kind == Skipped::Kind::unreadable) throw InputError("{}", one.reason);
    });
    if (!is_intact) return std::nullopt;
    if (count == 0) open_report(folder);  // It says what the folder is instead.
    if (count == 1 && only && folder == given) return order_of_one_node(*only, folder, margin);
    if (survey.has_links())
        load_reports(
            folder, options, [&](const LoadedReport& loaded) { survey.add_links(loaded); },
            [](const Skipped&) {});
    return survey.text(given);
}

ExitCode write_order(const ExpectOptions& options) {
    const auto margin = parse_number<double>(trim(options.margin.substr(0, options.margin.find('%'))));
    if (!(margin >= 1 && margin <= 90))
        throw InputError("--margin: cannot be '{}'. Give a percentage from 1 to 90.", options.margin);
    if (options.folder.empty() && options.instance_type.empty())
        throw InputError("Name a report folder, or give a provider's description with --instance-type.");
    const MaybeText text = options.folder.empty()
                               ? order_text_for_instance_type(options.instance_type, options.name)
                               : order_from_reports(options.folder, margin.value_or(0) / 100);
    if (!text) return exit_rejected;
    const Order order = parse_order(*text, options.out.empty() ? "order.toml" : options.out.string());
    if (options.folder.empty() && !order.kinds.empty()) {
        warn(fmt::format("This order accepts any of {} instance types. To ask for one, add --name TYPE.",
                         order.kinds.size()));
    }
    if (!options.out.empty()) create_file(options.out, *text);
    if (options.json) {
        print_json(encode(order));
    } else if (options.out.empty()) {
        print(*text);
    }
    return exit_done;
}

}  // namespace

void add_expect(CLI::App& app, int& status) {
    const auto [command, options] = add_command(
        app, "expect", "Write an order from healthy reports, or from an instance type", status, write_order);
    auto* folder = command->add_option("folder", options->folder, "The report of a node, a group or a fleet")
                       ->type_name("DIR");
    auto* type = command
                     ->add_option("--instance-type", options->instance_type,
                                  "AWS's, Azure's or Google's description of the type")
                     ->type_name("FILE.json")
                     ->excludes(folder);
    command->add_option("--name", options->name, "The type to take, if that file describes several")
        ->type_name("TYPE")
        ->needs(type);
    command
        ->add_option("--margin", options->margin,
                     "How much worse than in the reports a result may be (default: 10)")
        ->type_name("PERCENT")
        ->excludes(type);
    command->add_option("--out", options->out, "The file to create (default: standard output)")
        ->type_name("FILE");
}

}  // namespace assay::suite
