// The image's one service: gathers settings, runs `assay run`, delivers the report, and finishes as told.
#include <fmt/chrono.h>
#include <unistd.h>

#include <csignal>

#include "report/base/error.h"
#include "report/base/process.h"
#include "report/base/retry.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/rules.h"
#include "suite/boot/boot_medium.h"
#include "suite/boot/burn_in_monitor.h"
#include "suite/boot/cloud.h"
#include "suite/boot/console.h"
#include "suite/boot/delivery.h"
#include "suite/boot/fabric.h"
#include "suite/boot/fleet_duties.h"
#include "suite/boot/links.h"
#include "suite/boot/local_settings.h"
#include "suite/boot/nvidia.h"
#include "suite/boot/rendezvous.h"
#include "suite/boot/signed_settings.h"
#include "suite/boot/ssh_mesh.h"
#include "suite/run/events.h"
#include "suite/run/planned_run.h"
#include "suite/run/run.h"
#include "tuning/journal/boot_changes.h"

namespace assay::suite {
namespace {

constexpr const char* reports_folder = "/run/assay/reports";
// For a subnet manager to set up a port, while a thousand others come up too.
constexpr double sweep_seconds = 90;

class Boot {
public:
    void run() {
        console_.say(fmt::format("Assay {} is starting.", assay_version()));
        attempt([&] { medium_.find(root_); });
        gather_settings();
        try {
            // In a soak, a leader has a root shell on this node before the TPM quotes its report.
            attester_.measure_settings(link_ && link_->soaks() ? plan_with_leader() : plan_);
            may_soak_ = true;
        } catch (const std::exception& error) {
            // If the settings are not in the TPM, no user code may run: it could extend the PCR with harmless
            // settings instead of the real ones.
            fall_back(Fallback::unattested,
                      fmt::format("they could not be measured into the TPM: {}", error.what()));
            plan_.rendezvous.hosts.clear();
        }
        attempt([&] { cloud_.limit_time(plan_); });
        const Node node = read_machine().node;
        const std::string name = node.platform.serial.value_or(node.id);
        // FAT and a machine's clock may both be coarse, so the name has a random part too.
        folder_ = fmt::format("assay-{}-{:%Y%m%d-%H%M%S}-{}", file_safe(name), fmt::gmtime(std::time(nullptr)),
                              hex(random_bytes(2)));
        undo_kernel_defaults(node.platform.kind);
        if (join_network() == Role::served) {
            delivered_ = true;
            return console_.say("The leader has this node's report.");
        }
        BurnInMonitor monitor(console_, medium_.results(), report());
        const bool crashed = monitor.report_crash(plan_);
        for (const std::string& problem : plan_.problems) console_.say("Not applied: " + problem);
        if (link_) {
            duties_.emplace(*link_, std::vector{attester_.key_flag(plan_), "--nonce=" + link_->nonce()},
                            subnets_, console_);
            link_->await_turn();
        }
        MaybeText refusal = crashed ? std::nullopt : measure(name, monitor);
        // Drop the price settings first: they are the most likely to fail on just one node, and the least
        // important.
        const auto is_price = [](const std::string& flag) {
            return parse_run_flag(flag).first->pricing != Pricing::none;
        };
        if (refusal && std::erase_if(plan_.run_flags, is_price) > 0) {
            plan_.problems.push_back("The price was left out: " + *refusal);
            refusal = measure(name, monitor);
        }
        if (refusal) {
            fall_back(Fallback::after_refusal, *refusal);
            measure(name, monitor);
        }
        if (!fs::exists(report() / envelope_file)) throw InputError("The run left no report.");
        if (!crashed) attempt([&] { attester_.attest(report()); });
        if (mesh_) mesh_->dismiss();
        mesh_.reset();
        deliver(monitor);
    }

    void restore() const {
        for (const Restored& result : restore_boot_changes(root_)) {
            if (!result.ok()) console_.say(result.file + " could not be restored. A reboot restores it.");
        }
    }

    // A report that exists only in RAM is not thrown away unless that was asked for.
    void finish() const {
        const Finish how = plan_.finish.value_or(delivered_ ? Finish::poweroff : Finish::wait);
        console_.say(fmt::format("Finished. Next: {}.", name_of(how)));
        if (how == Finish::wait) return;
        if (run_command({{"systemctl", "--no-block", std::string(name_of(how))}}, 60).ok()) return;
        // An instance that stays up is still paid for. systemd takes the same request as a signal.
        kill(1, SIGRTMIN + (how == Finish::poweroff ? 4 : 5));
    }

    void attempt(const std::function<void()>& step) const {
        try {
            step();
        } catch (const std::exception& error) {
            console_.say(error.what());
        }
    }

private:
    fs::path report() const { return fs::path(reports_folder) / folder_; }

    // This is done here and not in `assay run`, because a member's runs are started by its leader. It must
    // happen before NVIDIA's driver loads.
    void undo_kernel_defaults(PlatformKind platform) {
        attempt([&] { make_boot_changes(root_, platform); });
        const MaybeText missing = missing_kernel_parameter(root_.text("proc/cmdline").value_or(""));
        if (missing && platform == PlatformKind::bare_metal) plan_.problems.push_back(*missing);
    }

    // A report that says why it is incomplete is worth more than none.
    void fall_back(Fallback level, const std::string& why) {
        plan_.fall_back(level);
        plan_.problems.push_back("Most settings were left out: " + why);
    }

    void gather_settings() {
        std::vector<std::string> problems;
        std::vector<std::vector<Assignment>> sources = local_settings(medium_.settings(), problems);
        add_signed_settings(sources, problems, medium_, console_, attester_);
        cloud_.add_settings(sources, problems);
        join_collector(sources, problems);
        plan_ = plan_boot(sources, problems);
    }

    // If the collector does not answer, the node still measures itself, and its report records the problem.
    void join_collector(std::vector<std::vector<Assignment>>& sources, std::vector<std::string>& problems) {
        try {
            link_ = FleetLink::named_in(sources.back(), console_);
            if (!link_) return;
            start_dhcp();
            sources.push_back(link_->join(make_ssh_key()));
            attempt([&] { attester_.seek_endorsement(link_->url()); });
        } catch (const InputError& error) {
            problems.emplace_back(error.what());
            link_.reset();
        }
    }

    void report_to_collector() {
        link_->upload(UploadKind::report, report());
        delivered_ = uploaded_ = true;
        // From here on a leader may have a root shell on this node. Record that in the TPM, so that no later
        // quote looks like one from an unmodified image.
        attester_.measure_settings(plan_with_leader());
        duties_->finish();
    }

    BootPlan plan_with_leader() const {
        BootPlan plan = plan_;
        plan.rendezvous.hosts = {link_->url()};
        return plan;
    }

    void start_gpus(bool networked) {
        const MaybeText unsupported = why_gpus_are_unsupported(root_, read_machine().inventory);
        if (unsupported && cut_short_for_gpus(plan_, *unsupported)) return console_.say(*unsupported);
        if (const auto problem = start_nvidia(plan_.nvidia, medium_.settings(), networked, console_))
            plan_.problems.push_back(*problem);
    }

    enum class Role { measures, served };

    // A member returns only once its leader has finished. Without a leader, it measures itself.
    Role join_network() {
        const Rendezvous& rendezvous = plan_.rendezvous;
        if (!plan_.rails.empty()) subnets_ = bring_up(plan_.rails, plan_.problems);
        if (plan_.rails.empty() && !rendezvous.hosts.empty()) start_dhcp();
        const bool networked = !plan_.rails.empty() || !rendezvous.hosts.empty() || link_ != nullptr;
        start_gpus(networked);
        medium_.release();
        await_links(root_, rendezvous.hosts.empty() && !link_ ? RocePeers::none : RocePeers::other_hosts,
                    [&](const std::string& message) { console_.say(message); });
        // With subnet-manager set, there is nothing to wait for yet: the leader starts OpenSM before any run
        // starts.
        if (!plan_.subnet_manager) await_subnet_manager(sweep_seconds);
        try {
            const std::string self = rendezvous.hosts.empty() ? "" : own_address(rendezvous);
            const bool is_member = !rendezvous.hosts.empty() && self != rendezvous.hosts.front();
            if (is_member) {
                const std::string& leader = rendezvous.hosts.front();
                console_.say(fmt::format("Waiting for the leader, {}.", leader));
                serve_leader({leader, leader, join_leader(rendezvous, {self, make_ssh_key(), plan_.problems})},
                             self, rendezvous.wait + connect_seconds(rendezvous.hosts.size()));
                return Role::served;
            }
            if (plan_.subnet_manager) subnet_managers_ = start_subnet_managers();
            if (!rendezvous.hosts.empty()) lead();
        } catch (const std::runtime_error& error) {
            plan_.problems.emplace_back(error.what());
        }
        if (plan_.subnet_manager) await_subnet_manager(sweep_seconds);
        return Role::measures;
    }

    void lead() {
        console_.say(fmt::format("Waiting for {}.", counted(plan_.rendezvous.hosts.size() - 1, "other host")));
        std::vector<Peer> members;
        std::map<std::string, std::vector<std::string>> hosts_by_problem;
        for (const auto& [host, join_request] : gather_members(plan_.rendezvous, make_ssh_key())) {
            members.push_back({host, host, join_request.host_key});
            for (const std::string& problem : join_request.problems) hosts_by_problem[problem].push_back(host);
        }
        // Group the hosts by problem: each problem becomes an argument of the run, and all hosts usually share
        // the same mistake in the settings.
        for (const auto& [problem, hosts] : hosts_by_problem)
            plan_.problems.push_back(fmt::format("on {}, {}", some_of(hosts), problem));
        mesh_.emplace(members);
        // First, so that the user's own setting replaces it.
        if (subnets_.size() > 1)
            plan_.run_flags.insert(plan_.run_flags.begin(), "--interface=" + join(subnets_, ","));
        // One by one, as the kernel takes no argument of over 128 KiB.
        for (const std::string& host : plan_.rendezvous.hosts) plan_.run_flags.push_back("--hosts=" + host);
    }

    // Returns the error message of `assay run` if it refused the settings.
    MaybeText measure(const std::string& node_name, BurnInMonitor& monitor) {
        Command command{
            {"assay", "run", "--name=" + (mesh_ ? "group" : node_name), "--out=" + report().string()}};
        command.arguments.insert(command.arguments.end(), plan_.run_flags.begin(), plan_.run_flags.end());
        command.arguments.push_back(attester_.key_flag(plan_));
        for (const std::string& problem : plan_.problems)
            command.arguments.push_back("--ignored-setting=" + problem);
        if (link_) link_->set_problems(plan_.problems);
        const auto upload_interim = [&] {
            if (link_) link_->upload(UploadKind::interim, report(), Delivery::interim);
            if (!plan_.url.empty()) send_report(report(), plan_.url, {2, 5, 15}, console_);
        };
        std::string refusal = "'assay run' refused them";
        const Exit exit = run_with_events(
            command, [&](std::string_view text) { console_.write(text); },
            [&](const RunEvent& event) {
                if (link_) link_->follow(event);
                if (duties_ && may_soak_) duties_->follow(event);
                if (std::holds_alternative<InterimEvent>(event)) monitor.save_interim(upload_interim);
                if (const auto* refused = std::get_if<FailedEvent>(&event))
                    refusal = shorten(refused->message, 400);
            });
        return exit.code == exit_bad_input && !fs::exists(report() / envelope_file) ? MaybeText(refusal)
                                                                                    : std::nullopt;
    }

    void deliver(BurnInMonitor& monitor) {
        if (const auto results = medium_.results())
            attempt([&] {
                save_report(report(), *results, console_);
                delivered_ = true;
                monitor.forget_interims();
            });
        if (link_) attempt([&] { report_to_collector(); });
        bool sent = plan_.url.empty();
        const auto send = [&](const std::vector<double>& pauses) {
            if (!sent && send_report(report(), plan_.url, pauses, console_))
                sent = uploaded_ = delivered_ = true;
        };
        // Print the report on the console before the slow retries, because the time limit may cut them short.
        attempt([&] { send({2}); });
        bool printed = false;
        if (cloud_.wants_console_report(uploaded_, delivered_))
            attempt([&] {
                cloud_.print_report(report(), [&](Files& files) { attester_.reseal(files, plan_); });
                printed = true;
            });
        attempt([&] { send({5, 15, 30, 60}); });
        if (printed && cloud_.wants_console_report(uploaded_, delivered_) && cloud_.await_reader(plan_))
            delivered_ = true;
        if (!delivered_)
            console_.say(
                "The report was NOT delivered. Boot from a disk or a USB stick, or give assay.url=ADDRESS.");
    }

    Root root_;
    Console console_{root_};
    Cloud cloud_{console_};
    Attester attester_{console_};
    BootMedium medium_;
    BootPlan plan_;
    std::list<Process> subnet_managers_;
    std::optional<SshMesh> mesh_;
    std::unique_ptr<FleetLink> link_;
    std::optional<FleetDuties> duties_;
    std::vector<std::string> subnets_;  // Of the rails.
    std::string folder_;
    bool may_soak_ = false;
    bool uploaded_ = false;
    bool delivered_ = false;
};

}  // namespace
}  // namespace assay::suite

int main() try {
    if (!assay::suite::image_identity()) {
        std::fputs(
            "assay-boot tunes and powers off the machine, so it runs only in Assay's image. Use 'assay run'.\n",
            stderr);
        return assay::report::exit_bad_input;
    }
    assay::suite::Boot boot;
    boot.attempt([&] { boot.run(); });
    boot.attempt([&] { boot.restore(); });
    boot.finish();
    return assay::report::exit_done;
} catch (const std::exception& error) {
    std::fprintf(stderr, "assay-boot: %s\n", error.what());
    return assay::report::exit_fault;
}
