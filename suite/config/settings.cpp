#include "suite/config/settings.h"

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::suite {

std::vector<Assignment> assignments_in(const std::vector<Entry>& entries) {
    std::vector<Assignment> assignments;
    for (const Entry& entry : entries) {
        std::vector<std::string> path = entry.path;
        if (path.size() > 1 && (lower(path[0]) == "run" || lower(path[0]) == "assay")) path.erase(path.begin());
        const std::string first = canonical_name(path[0]);
        if (first == "label" || first == "labels") {
            const std::string key = join({path.begin() + 1, path.end()}, ".");
            assignments.push_back({"label", key.empty() ? entry.value : key + "=" + entry.value, entry.place});
        } else {
            assignments.push_back({canonical_name(join(path, ".")), entry.value, entry.place});
        }
    }
    return assignments;
}

void override_with(std::vector<Assignment>& earlier, const std::vector<Assignment>& later) {
    std::erase_if(earlier, [&](const Assignment& old) {
        return old.name != "label" && std::ranges::count(later, old.name, &Assignment::name) > 0;
    });
    earlier.insert(earlier.end(), later.begin(), later.end());
}

const SettingInfo& setting_for(const Assignment& assignment, Program program) {
    const auto is_taken = [&](const SettingInfo& setting) {
        return program == Program::image || setting.used_by == UsedBy::run;
    };
    if (const SettingInfo* setting = find_setting(assignment.name)) {
        if (is_taken(*setting)) return *setting;
        throw InputError("{}: only the boot image takes the setting '{}'. Remove it.", assignment.place,
                         assignment.name);
    }
    std::vector<std::string> known;
    for (const SettingInfo& setting : setting_table()) {
        if (is_taken(setting)) known.emplace_back(setting.name);
    }
    throw InputError("{}: there is no setting '{}'. {}", assignment.place, assignment.name,
                     suggest(assignment.name, known));
}

void apply_setting(Settings& settings, const Assignment& assignment, Program program) {
    const auto& [name, value, place] = assignment;
    const SettingInfo& setting = setting_for(assignment, program);
    if (trim(value).empty())
        throw InputError("{}: {} has no value. Give {}.", place, name, setting.placeholder);
    try {
        setting.apply(settings, value);
    } catch (const InputError& error) {
        throw InputError("{}: {}", place, error.what());
    }
    settings.given.emplace_back(name, value);
}

bool wants_soak(const Settings& settings, const Plan& plan) {
    const bool is_default = settings.soak_only || (settings.only.empty() && !plan.names_its_probes);
    return plan.burn_seconds > 0 && settings.soak.value_or(is_default);
}

Plan plan_of(const Settings& settings) {
    Plan plan = load_plan(settings.plan);
    plan.options = settings.probe_options;
    if (plan.name == burn_in_plan && settings.order && settings.order->burn_in_seconds)
        plan.burn_seconds = *settings.order->burn_in_seconds;
    plan.burn_seconds = settings.burn_seconds.value_or(plan.burn_seconds);
    // Shorten the probes that run first, so that they do not dominate a short burn-in.
    if (plan.name == burn_in_plan && plan.total)
        plan.total = std::clamp(plan.burn_seconds / 4, 15.0, *plan.total);
    return plan;
}

}  // namespace assay::suite
