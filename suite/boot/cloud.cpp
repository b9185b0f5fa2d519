#include "suite/boot/cloud.h"

#include <sys/mount.h>

#include <thread>

#include "report/base/clock.h"
#include "report/base/json.h"
#include "report/console/console_report.h"
#include "suite/boot/fabric.h"
#include "suite/cloud/metadata.h"
#include "suite/inventory/inventory.h"
#include "tuning/host/block.h"

namespace assay::suite {
namespace {

constexpr double spare_seconds = 7200;

// The timer is a separate systemd unit, so that it still fires after this program ends or if the shutdown
// hangs.
void arm_time_limit(const Console& console, double seconds) {
    run_command({{"systemctl", "stop", "assay-time-limit"}}, 60);
    if (seconds == 0) return;
    const Finished started = run_command(
        {{"systemd-run", "--quiet", "--collect", "--unit=assay-time-limit", "--property=DefaultDependencies=no",
          "--property=OOMScoreAdjust=-1000", "/usr/lib/assay/time-limit", fmt::format("{:.0f}", seconds)}},
        60);
    console.say(started.ok()
                    ? fmt::format("This machine powers off {:.0f} minutes after it started, at the latest.",
                                  seconds / 60)
                    : "The time limit could NOT be set: " + trim(started.output));
}

// The first disk that is labelled as a config drive or a NoCloud seed, mounted read-only for a moment.
std::optional<Metadata> read_seed_disk(const Root& root) {
    for (const std::string& name : root.list("sys/class/block")) {
        const auto property = [&](const char* key) {
            return udev_property(root, "sys/class/block/" + name, key).value_or("");
        };
        const std::string label = lower(property("ID_FS_LABEL")), type = property("ID_FS_TYPE");
        if ((label != "config-2" && label != "cidata") || (type != "iso9660" && type != "vfat")) continue;
        const fs::path folder = "/run/assay/seed";
        fs::create_directories(folder);
        if (mount(("/dev/" + name).c_str(), folder.c_str(), type.c_str(),
                  MS_RDONLY | MS_NOEXEC | MS_NOSUID | MS_NODEV, "") != 0)
            return Metadata{.problems = {fmt::format("{}: cannot mount the config drive: {}.", name,
                                                     last_error().message())}};
        Metadata metadata = read_seed(folder);
        umount(folder.c_str());
        return metadata;
    }
    return std::nullopt;
}

}  // namespace

Metadata Cloud::ask(const Endpoints& endpoints) const {
    console_.say(fmt::format("Asking the metadata service of {}.", endpoints.metadata.provider));
    const fs::path network = "/run/systemd/network";
    fs::create_directories(network);
    // Azure pairs each accelerated port with a synthetic one of the same MAC, and only the latter takes an
    // address.
    if (endpoints.metadata.provider == "azure")
        replace_file(network / "40-azure.network",
                     "[Match]\nType=ether\nDriver=mlx4_en mlx4_core mlx5_core mana\n\n[Link]\nUnmanaged=yes\n");
    start_dhcp();
    try {
        if (!endpoints.wireserver.empty()) report_ready(endpoints.wireserver);
    } catch (const InputError& error) {
        console_.say(
            fmt::format("Azure was not told that this VM is ready, and may restart it. {}", error.what()));
    }
    Metadata metadata = read_metadata(endpoints.metadata);
    end_dhcp();
    return metadata;
}

void Cloud::add_settings(Sources& sources, std::vector<std::string>& problems) {
    // This first pass only finds the endpoints. The second pass, below, reports mistakes in the settings.
    Sources local = sources;
    std::vector<std::string> ignored_problems;
    settings_ = take_cloud_settings(local, ignored_problems);

    const Platform platform = read_machine().node.platform;
    const auto endpoints = endpoints_for(platform, settings_);
    // On a bare-metal server, a seed disk is left over from an earlier installation.
    const bool may_have_seed =
        platform.provider ? platform.provider == "openstack" : platform.kind != PlatformKind::bare_metal;
    std::optional<Metadata> metadata = settings_.asks && may_have_seed ? read_seed_disk(Root()) : std::nullopt;
    on_cloud_ = platform.provider || endpoints || metadata;
    if (on_cloud_) arm_time_limit(console_, settings_.time_limit.value_or(spare_seconds));
    const bool was_asked = endpoints && !metadata;
    if (was_asked) metadata = ask(*endpoints);
    if (settings_.metadata && settings_.asks && !metadata)
        problems.emplace_back(
            "metadata: this machine's DMI data does not identify a cloud provider. Name it, as in aws=URL.");

    if (metadata) {
        problems.insert(problems.end(), metadata->problems.begin(), metadata->problems.end());
        // The user who gave the address controls its answers, so the report must not credit them to the
        // provider.
        if (metadata->instance && settings_.metadata && was_asked) metadata->instance->source = "given-address";
        if (metadata->instance) replace_file(Root() / instance_file, to_json(*metadata->instance));
        try {
            const UserData data = parse_user_data(metadata->user_data);
            for (const auto& [name, bytes] : data.files) replace_file(name, bytes);
            if (data.files.contains("assay.key"))
                sources.insert(sources.begin(), {{"key", "assay.key", "user-data"}});
            sources.insert(sources.end() - 1, data.assignments);
            console_.say(fmt::format("The user data holds {}.", counted(data.assignments.size(), "setting")));
        } catch (const InputError& error) {
            problems.emplace_back(error.what());
        }
    }
    settings_ = take_cloud_settings(sources, problems);
}

void Cloud::limit_time(const BootPlan& plan) const {
    if (settings_.time_limit) return arm_time_limit(console_, *settings_.time_limit);
    if (!on_cloud_) return;
    Command command{{"assay", "plan", "--json"}};
    command.arguments.insert(command.arguments.end(), plan.run_flags.begin(), plan.run_flags.end());
    std::string output;
    run_command(command, 600, [&](std::string_view text) { output += text; });
    const Json planned = Json::parse(output.substr(std::min(output.find('{'), output.size())), nullptr, false);
    if (planned.is_object())
        arm_time_limit(console_, spare_seconds + 2 * planned.value("predicted_seconds", 0.0));
}

// A cloud instance's disk is hard to reach, and is often deleted with the instance.
bool Cloud::wants_console_report(bool uploaded, bool delivered) const {
    return settings_.console_report.value_or(on_cloud_ ? !uploaded : !delivered);
}

void Cloud::print_report(const fs::path& folder, const std::function<void(Files&)>& reseal) const {
    const Console serial(Root(), Terminals::serial);
    const std::string text = console_report(verify_folder(folder, {}).files, reseal);
    serial.write("\n" + text);
    console_.say("The report is on the serial console. Save its log, and run: assay import LOG --out DIR");
}

bool Cloud::await_reader(const BootPlan& plan) const {
    if (!on_cloud_ || plan.finish == Finish::wait) return false;
    console_.say(fmt::format("Waiting {:.0f} minutes: a stopped instance's console may be unreadable.",
                             settings_.console_wait / 60));
    sleep_seconds(settings_.console_wait);
    return true;
}

}  // namespace assay::suite
