#include "report/base/clock.h"
#include "report/input/quantity.h"
#include "report/render/cabling_page.h"
#include "report/verdict/node/verdict.h"
#include "suite/cabling/infiniband.h"
#include "suite/cabling/lldp.h"
#include "suite/cabling/readers.h"
#include "suite/cli/page_flags.h"
#include "suite/config/hosts.h"

namespace assay::suite {
namespace {

struct TopologyOptions {
    bool json = false, lldp = false;
    std::vector<std::string> files, hosts;
    std::string plan, watch, slurm_out;
    OutputFlags output;
};

void listen_for_switches(const Machine& machine, double seconds, Cabling& cabling) {
    LldpListener listener;
    if (listener.problem()) {
        cabling.unread.push_back(*listener.problem());
    } else {
        warn(fmt::format("Listening for LLDP, for up to {:.0f} s.", seconds));
    }
    const std::map<std::string, LldpNeighbour> neighbours = listener.neighbours(seconds);
    const std::string host = machine.node.name.substr(0, machine.node.name.find('.'));
    for (const auto& [name, neighbour] : neighbours) {
        const auto nic = std::ranges::find(machine.inventory.nics, name, &Nic::name);
        add_lldp_link(host, nic != machine.inventory.nics.end() ? *nic : Nic{name}, name, neighbour, cabling);
    }
    if (!neighbours.empty()) cabling.sources.emplace_back("LLDP");
    if (neighbours.empty() && !listener.problem())
        cabling.unread.emplace_back("No switch announced itself through LLDP");
}

void discover_cabling(const TopologyOptions& options, Cabling& cabling) {
    const auto watch_seconds = [&](double usual) {
        return options.watch.empty()
                   ? usual
                   : at_place("--watch", [&] { return parse_duration(options.watch, DefaultUnit::seconds); });
    };
    const double seconds = watch_seconds(5);
    const Machine machine = read_machine();
    Cabling infiniband = cabling;
    if (!options.lldp) {
        InfinibandSurvey survey(machine.inventory, infiniband);
        if (survey.found_fabric()) survey.read_errors();
        if (survey.found_fabric() && seconds > 0) {
            warn(fmt::format("Watching the switches' error counters for {:.0f} s.", seconds));
            sleep_seconds(seconds);
            survey.read_errors();
        }
    }
    const bool is_infiniband =
        !options.lldp && (!infiniband.links.empty() || has_infiniband_rail(machine.inventory));
    if (is_infiniband) {
        cabling = infiniband;
    } else {
        listen_for_switches(machine, watch_seconds(lldp_interval), cabling);
        if (cabling.links.empty())
            cabling.unread.insert(cabling.unread.begin(), infiniband.unread.begin(), infiniband.unread.end());
    }
    if (cabling.links.empty())
        throw InputError(
            "{}. Run this as root on a host of the fabric, or give it the saved output of ibnetdiscover.",
            join(cabling.unread, ". "));
}

HostNames chosen_hosts(const TopologyOptions& options, const Cabling& cabling) {
    std::vector<std::string> hosts;
    for (const std::string& list : options.hosts) at_place("--hosts", [&] { add_hosts(hosts, list); });
    HostNames known;
    for (const FabricAdapter& adapter : cabling.adapters) known.insert(adapter.host);
    const auto is_known = [&](const std::string& host) { return known.contains(host); };
    if (!hosts.empty() && std::ranges::none_of(hosts, is_known))
        throw InputError("--hosts: the fabric has none of these hosts. See their names with --format csv.");
    return {hosts.begin(), hosts.end()};
}

ExitCode topology(const TopologyOptions& options) {
    const std::string format = options.output.chosen(options.json);
    for (const std::string& file : {options.slurm_out, options.output.file}) {
        if (fs::exists(file)) throw InputError("{}: already exists. Give a new name.", file);
    }
    Cabling cabling;
    if (!options.plan.empty()) cabling.plan = read_cabling_plan(options.plan);
    for (const std::string& file : options.files) read_cabling_file(file, cabling);
    if (options.files.empty()) discover_cabling(options, cabling);
    arrange_fabric(cabling);
    const HostNames hosts = chosen_hosts(options, cabling);
    if (!options.slurm_out.empty()) {
        const std::string text = slurm_topology(cabling, hosts);
        if (text.empty())
            throw InputError(
                "--write-topology-conf: no adapter's description names its host. Start rdma-ndd on the hosts.");
        create_file(options.slurm_out, text);
    }

    const CablingFindings findings = cabling_findings(cabling, hosts);
    Page page = cabling_page(cabling, findings);
    if (format == "text") page.sections.pop_back();  // Thousands of cables are for the other formats.
    const auto as_json = [&](const TextSink& sink) {
        Json json = encode(cabling);
        json["findings"] = encode(findings);
        sink(json_text(json, 2) + "\n");
    };
    options.output.write(options.json, page, as_json,
                         [&](const TextSink& sink) { sink(table_csv(page.data)); });
    return exit_code(findings.empty() ? Result::accept : result_of({{.severity = findings.front().severity}}));
}

}  // namespace

void add_topology(CLI::App& app, int& status) {
    const auto [command, options] = add_command(
        app, "topology", "Read how a fabric is cabled, and name the faulty cables", status, topology);
    auto* files =
        command
            ->add_option(
                "files", options->files,
                "Saved output of ibnetdiscover or lldpctl, or a topology.conf (default: ask the fabric)")
            ->type_name("FILE");
    add_valued(*command, "--cabling-plan", options->plan, "FILE.csv", "The cables that the fabric should have");
    add_valued(*command, "--hosts", options->hosts, "A,B,...", "Only these hosts and their leaves count");
    add_valued(
        *command, "--watch", options->watch, "TIME",
        "How long to watch the switches' error counters (default: 5s), or to wait for LLDP (default: 32s)")
        ->excludes(files);
    command->add_flag("--lldp", options->lldp, "Listen on Ethernet, even if this machine has InfiniBand")
        ->excludes(files);
    add_valued(*command, "--write-topology-conf", options->slurm_out, "FILE",
               "Write the switches for Slurm to this new file");
    options->output.add_to(*command);
}

}  // namespace assay::suite
