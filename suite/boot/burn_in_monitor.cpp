#include "suite/boot/burn_in_monitor.h"

#include "report/base/error.h"
#include "report/verdict/node/verdict.h"
#include "suite/run/interim.h"
#include "suite/run/run.h"

namespace assay::suite {
namespace {

constexpr std::string_view interim_suffix = ".interim-";
// -YYYYMMDD-HHMMSS-XXXX
constexpr std::size_t stamp_length = 21;

MaybeText flag_value(const BootPlan& plan, const std::string& name) {
    MaybeText value;
    for (const std::string& flag : plan.run_flags) {
        if (flag.starts_with("--" + name + "=")) value = flag.substr(name.size() + 3);
    }
    return value;
}

bool burns_in(const BootPlan& plan) {
    return flag_value(plan, "duration") ||
           load_plan(flag_value(plan, "plan").value_or("standard")).burn_seconds > 0;
}

struct Interim {
    Report report;
    Files hosts;  // A group's folders under nodes/.
};

// Anybody could have written to the partition. So if a key was given, only an interim report that this key
// signed is accepted and signed again.
std::optional<Interim> trusted_interim(const fs::path& folder, const std::vector<Key>& named) try {
    Verification verification = verify_folder(folder, named);
    if (verification.result == Trust::broken || (!named.empty() && verification.result != Trust::verified))
        return std::nullopt;
    Report report = parse_report(verification.files.at(report_file), folder);
    if (!report.burn_in && !report.run.interim) return std::nullopt;
    std::erase_if(verification.files, [](const auto& file) { return !file.first.starts_with("nodes/"); });
    return Interim{std::move(report), std::move(verification.files)};
} catch (const std::runtime_error&) {
    return std::nullopt;
}

// A machine without a serial or a UUID is named by a digest, which differs at each boot of the image.
bool is_generated_name(std::string_view node) {
    constexpr std::size_t prefix = std::string_view("assay-").size();
    return node.size() == prefix + 32 &&
           node.find_first_not_of("0123456789abcdef", prefix) == std::string_view::npos;
}

}  // namespace

bool is_interim_of_node(const std::string& folder, const std::string& own_report) {
    if (folder.find(interim_suffix) != own_report.size()) return false;
    const std::string own = own_report.substr(0, own_report.size() - stamp_length);
    const std::string other = folder.substr(0, own.size());
    return other == own || (is_generated_name(other) && is_generated_name(own));
}

BurnInMonitor::BurnInMonitor(const Console& console, std::optional<Partition> results, fs::path report)
    : console_(console), results_(std::move(results)), report_(std::move(report)) {}

// Oldest first. It lists only this node's reports, because one USB stick may be used on several machines.
std::vector<fs::path> BurnInMonitor::interims_in(const fs::path& partition) const {
    std::vector<fs::path> interims;
    for (const std::string& name : Root(partition).list("")) {
        if (is_interim_of_node(name, report_.filename())) interims.push_back(partition / name);
    }
    return interims;
}

bool BurnInMonitor::report_crash(BootPlan& plan) {
    const MaybeText key_file = flag_value(plan, "key");
    std::vector<Key> named;
    if (key_file) named.push_back(Key::load_private(*key_file));
    std::optional<Interim> last;
    bool crashed = burns_in(plan) && Watchdog::caused_this_boot();
    try {
        const auto results = results_ ? std::make_unique<Mounted>(*results_, Writing::forbidden) : nullptr;
        for (const fs::path& folder : results ? interims_in(results->path()) : std::vector<fs::path>()) {
            crashed = true;
            if (auto interim = trusted_interim(folder, named)) last = std::move(interim);
        }
    } catch (const InputError& error) {
        console_.say(error.what());
    }
    if (!last) {
        if (crashed) plan.problems.emplace_back(earlier_burn_in_never_ended);
        return false;
    }
    console_.say("This node's last burn-in never ended. That is reported, and it is not started again.");
    Report& report = last->report;
    if (report.burn_in) {
        report.burn_in->state = Watchdog::caused_this_boot() ? BurnState::watchdog : BurnState::restarted;
    } else {
        report.run.fault = "the group's leader locked up, crashed or lost power";
    }
    report.verdict = judge(report);
    last->hosts.merge(report_files(report));
    write_signed_folder(report_, std::move(last->hosts), named.empty() ? Key::generate() : named.front());
    // Another reboot would start the burn-in again.
    if (plan.finish == Finish::reboot) plan.finish.reset();
    return true;
}

// The old interim report is removed only after the new one is complete: FAT has no journal, and the power may
// fail at any moment.
void BurnInMonitor::keep_interim() {
    const Verification current = verify_folder(report_, {});
    if (!results_ || current.result == Trust::broken) return;
    const Mounted results(*results_, Writing::allowed);
    const std::vector<fs::path> older = interims_in(results.path());
    const fs::path name = fmt::format("{}{}{}", report_.filename().string(), interim_suffix, ++interims_);
    const TempFolder staging(results.path(), ".assay-");
    for (const auto& [file, bytes] : current.files) {
        fs::create_directories((staging.path() / name / file).parent_path());
        create_file(staging.path() / name / file, bytes);
    }
    fs::rename(staging.path() / name, results.path() / name);
    sync_folder(results.path());
    for (const fs::path& folder : older) fs::remove_all(folder);
    console_.say(fmt::format("Saved {} on the boot disk's partition ASSAY.", name.string()));
}

void BurnInMonitor::save_interim(const std::function<void()>& upload) {
    if (!watchdog_) console_.say(watchdog_.emplace().message());
    for (const std::function<void()>& deliver : {std::function<void()>([this] { keep_interim(); }), upload}) {
        try {
            deliver();
        } catch (const std::runtime_error& error) {
            console_.say(error.what());
        }
    }
}

void BurnInMonitor::forget_interims() const {
    const Mounted results(results_.value(), Writing::allowed);
    for (const fs::path& folder : interims_in(results.path())) fs::remove_all(folder);
}

}  // namespace assay::suite
