#include "suite/config/boot_plan.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/catalog/probes.h"
#include "report/sign/key.h"

namespace assay::suite {
namespace {

// As the kernel splits it: quotes keep spaces, and are dropped.
std::vector<std::string> words_of(std::string_view command_line) {
    std::vector<std::string> words(1);
    bool quoted = false;
    for (const char letter : command_line) {
        if (letter == '"') {
            quoted = !quoted;
        } else if (quoted || !contains(" \t\r\n", {&letter, 1})) {
            words.back() += letter;
        } else {
            words.emplace_back();
        }
    }
    std::erase(words, "");
    return words;
}

void apply_boot_setting(BootPlan& plan, const Assignment& assignment) {
    const auto& [name, value, place] = assignment;
    const SettingInfo& setting = setting_for(assignment, Program::image);
    if (setting.in_image == InImage::needs_a_folder)
        throw InputError(
            "{}: this setting needs a folder, and the image does not mount any. Use disk, write-disk or url.",
            place);
    Settings settings{.group = {.hosts = plan.rendezvous.hosts},
                      .image = static_cast<const ImageSettings&>(plan)};
    apply_setting(settings, assignment, Program::image);
    if (!settings.key.empty()) Key::load_private(settings.key);
    if (!settings.only.empty() && contains(value, "fs"))
        throw InputError("{}: the image does not mount shared file systems.", place);
    static_cast<ImageSettings&>(plan) = std::move(settings.image);
    plan.rendezvous.hosts = std::move(settings.group.hosts);
    if (setting.used_by == UsedBy::run && setting.in_image == InImage::passed_on)
        plan.run_flags.push_back(fmt::format("--{}={}", name, value));
}

}  // namespace

std::pair<const SettingInfo*, std::string> parse_run_flag(const std::string& flag) {
    const std::size_t equals = flag.find('=');
    return {&setting_named(flag.substr(2, equals - 2)), flag.substr(equals + 1)};
}

void BootPlan::fall_back(Fallback level) {
    std::erase_if(run_flags,
                  [&](const std::string& flag) { return parse_run_flag(flag).first->survives < level; });
}

std::vector<Assignment> kernel_parameters(std::string_view command_line, std::vector<std::string>& problems) {
    std::vector<Assignment> assignments;
    for (const std::string& word : words_of(command_line)) {
        const auto equals = std::min(word.find('='), word.size());
        const std::string key = word.substr(0, equals);
        const std::string value = word.substr(std::min(equals + 1, word.size()));
        const std::string prefix = lower(key.substr(0, key.find_first_of(".-_:")));
        // iPXE puts the name of the file that it starts before its parameters.
        if (word == "assay.efi" || word == "assay.vmlinuz") continue;
        if (lower(key).starts_with("assay.")) {
            const std::string name = key.substr(6);
            const bool is_label = lower(name).starts_with("label.");
            assignments.push_back({is_label ? "label" : canonical_name(name),
                                   is_label ? name.substr(6) + "=" + value : value, key});
        } else if (equals < word.size() && (prefix.starts_with("assay") || is_near(prefix, "assay"))) {
            problems.push_back(fmt::format("{}: looks mistyped. Write assay.NAME=VALUE.", key));
        }
    }
    return assignments;
}

bool cut_short_for_gpus(BootPlan& plan, const std::string& why) {
    bool names_probes = false;
    bool needs_gpus = false;
    for (const std::string& flag : plan.run_flags) {
        if (!flag.starts_with("--only=")) continue;
        names_probes = true;
        for (const std::string& glob : split(flag.substr(flag.find('=') + 1), ",; "))
            needs_gpus = needs_gpus || std::ranges::any_of(probes_matching(glob), is_gpu_probe);
    }
    if (plan.nvidia.when != "auto" || (names_probes && !needs_gpus)) return false;
    plan.fall_back(Fallback::without_probes);
    plan.run_flags.insert(plan.run_flags.end(),
                          {"--plan=quick", std::string("--only=") + probes::gpu_launch.name});
    plan.problems.push_back(why + " Nothing was measured. To measure the rest, set nvidia=never.");
    return true;
}

MaybeText missing_kernel_parameter(std::string_view command_line) {
    if (std::ranges::count(words_of(command_line), "ras=cec_disable") > 0) return std::nullopt;
    return "The kernel's parameters lack ras=cec_disable, so corrected memory errors may go uncounted. Put the "
           "parameters from assay.cmdline before your own.";
}

std::vector<Assignment> file_parameters(const std::string& bytes, const std::string& source,
                                        std::vector<std::string>& problems) {
    try {
        return assignments_in(parse_document(bytes, source));
    } catch (const InputError& error) {
        problems.emplace_back(error.what());
        return {};
    }
}

BootPlan plan_boot(const std::vector<std::vector<Assignment>>& sources, std::vector<std::string> problems) {
    BootPlan plan;
    plan.problems = std::move(problems);
    std::vector<Assignment> accepted{{"tune", "auto", "default"}, {"disk", "all", "default"}};
    for (const std::vector<Assignment>& source : sources) {
        std::vector<Assignment> valid;
        for (const Assignment& assignment : source) {
            try {
                BootPlan trial;
                apply_boot_setting(trial, assignment);
                valid.push_back(assignment);
            } catch (const InputError& error) {
                plan.problems.emplace_back(error.what());
            }
        }
        override_with(accepted, valid);
    }
    for (const Assignment& assignment : accepted) apply_boot_setting(plan, assignment);
    if (!plan.rendezvous.hosts.empty() &&
        (plan.rendezvous.secret.empty() || plan.rendezvous.hosts.size() < 2)) {
        plan.problems.emplace_back(
            "hosts: a group needs two hosts or more, and the same group-secret on each.");
        plan.rendezvous.hosts.clear();
    }
    return plan;
}

}  // namespace assay::suite
