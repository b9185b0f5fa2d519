#include "tuning/knobs/gpu.h"

#include <fmt/core.h>

#include "tuning/host/nvml.h"

namespace assay::tuning {
namespace {

std::string without_gpus(const std::string& value) { return value.substr(0, value.find('@')); }

// Surveyed once: a hung GPU would cost its whole deadline each time.
std::vector<Gpu> tunable_gpus(const Root& root, const std::string& value) {
    if (!root.is_live()) return {};
    static const std::vector<Gpu> gpus = [] {
        std::vector<Gpu> found = survey_gpus({}, nvml_timeout).gpus;
        std::erase_if(found, [](const Gpu& gpu) { return gpu.problem || !gpu.uuid; });
        return found;
    }();
    std::vector<Gpu> kept = gpus;
    if (contains(value, "@"))
        std::erase_if(kept, [&](const Gpu& gpu) { return !contains(value, gpu.subject()); });
    return kept;
}

Target gpu_target(const Gpu& gpu, const std::string& control, const std::string& wanted) {
    return {.name = gpu.subject(),
            .file = fmt::format("gpu:{}:{}", gpu.subject(), control),
            .wanted = wanted,
            .refusal = gpu.mig == true ? "it is in MIG mode, and may have other tenants" : ""};
}

std::vector<Target> gpu_persistence(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const Gpu& gpu : tunable_gpus(root, value))
        targets.push_back(gpu_target(gpu, "persistence", without_gpus(value)));
    return targets;
}

std::vector<Target> gpu_clocks(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const Gpu& gpu : tunable_gpus(root, value)) {
        const int most = static_cast<int>(gpu.max_sm_hz.value_or(0) / 1e6);
        const int asked = parse_number<int>(without_gpus(value)).value_or(most);
        Target& target = targets.emplace_back(gpu_target(gpu, "clocks", std::to_string(std::min(asked, most))));
        if (asked > most) target.note = fmt::format("{} MHz is the most that this GPU allows", most);
        // A busy GPU looks like a locked one. Restoring what was read would then lock it.
        if (target.refusal.empty() && !value.empty() &&
            read_gpu_control(root, gpu.subject() + ":clocks") != "off")
            target.refusal = "it is busy, or its clock is locked already, so it could not be restored";
    }
    return targets;
}

std::vector<Target> gpu_power_limit(const Root& root, const std::string& value) {
    std::vector<Target> targets;
    for (const Gpu& gpu : tunable_gpus(root, value)) {
        const double watts =
            parse_number<double>(without_gpus(value)).value_or(gpu.default_power_limit_watts.value_or(0));
        targets.push_back(gpu_target(gpu, "power-limit", fmt::format("{}", watts)));
    }
    return targets;
}

bool is_whole_from(const std::string& value, int least) { return parse_number<int>(value) >= least; }

std::optional<Finished> ask_gpu(const Root& root, const std::string& verb, const std::string& name,
                                const std::vector<std::string>& values) {
    std::vector<std::string> words = split(name, ":");
    if (!root.is_live() || words.size() != 2) return std::nullopt;
    words.insert(words.begin(), verb);
    words.insert(words.end(), values.begin(), values.end());
    return run_command(nvml_command(words), nvml_timeout);
}

}  // namespace

std::vector<Knob> gpu_knobs() {
    using Text = const std::string&;
    // Persistence comes first: without it the driver forgets the others as soon as no program has the GPU open.
    return {
        {"gpu-persistence", "on or off", [](Text v) { return v == "on" || v == "off"; }, gpu_persistence},
        {"gpu-power-limit", "default, or whole watts",
         [](Text v) { return v == "default" || is_whole_from(v, 1); }, gpu_power_limit},
        {"gpu-clocks", "max, or whole megahertz from 500",
         [](Text v) { return v == "max" || is_whole_from(v, 500); }, gpu_clocks},
    };
}

void restrict_to_gpus(const std::vector<Gpu>& gpus, std::vector<Setting>& settings) {
    std::vector<std::string> kept;
    for (const Gpu& gpu : gpus) {
        if (!gpu.left_out) kept.push_back(gpu.subject());
    }
    for (Setting& setting : settings) {
        if (setting.knob.starts_with("gpu-"))
            setting.value =
                without_gpus(setting.value) + (kept.size() < gpus.size() ? "@" + join(kept, ",") : "");
    }
}

std::optional<std::string> read_gpu_control(const Root& root, const std::string& name) {
    const auto run = ask_gpu(root, "get", name, {});
    const auto answer = run && run->ok() ? nvml_answer(run->output, '=') : std::nullopt;
    return answer ? answer->substr(1) : answer;
}

std::error_code write_gpu_control(const Root& root, const std::string& name, const std::string& value) {
    const auto run = ask_gpu(root, "set", name, {value});
    if (!run) return std::make_error_code(std::errc::no_such_device);
    if (!run->exit) return std::make_error_code(std::errc::timed_out);
    const bool is_errno = run->exit->signal == 0 && run->exit->code != 127;
    return {is_errno ? run->exit->code : EIO, std::generic_category()};
}

}  // namespace assay::tuning
