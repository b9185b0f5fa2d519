#include "report/compare/gather.h"

#include <set>

#include "report/record/fleet.h"
#include "report/record/text.h"

namespace assay {
namespace {

void find_reports(const fs::path& folder, int depth, std::vector<fs::path>& found) {
    std::error_code error;
    if (fs::exists(folder / report_file, error) || fs::exists(folder / envelope_file, error)) {
        found.push_back(folder);
    } else if (depth > 0 && fs::is_directory(folder, error)) {
        const std::set<fs::path> inner{fs::directory_iterator(folder), fs::directory_iterator()};
        for (const fs::path& path : inner) find_reports(path, depth - 1, found);
    }
}

// From the very bytes that were verified. The group's signature covers its hosts' folders.
SoundReport opened(const Files& files, bool as_delivered) {
    const auto parse = [&](const std::string& name) {
        if (!files.contains(name)) throw InputError("{}: is missing", name);
        Report report = parse_report(files.at(name), name);
        if (as_delivered)
            std::erase_if(report.measurements, [](const Measurement& m) { return m.phase == Phase::tuned; });
        return report;
    };
    SoundReport sound{.report = parse(report_file)};
    std::set<std::string> shared;
    for (const Measurement& m : sound.report.measurements) shared.insert(m.probe);
    for (const Member& member : sound.report.members) {
        if (!member.folder) continue;
        Report& host = sound.hosts.emplace_back(parse(*member.folder + "/" + report_file));
        std::erase_if(host.measurements, [&](const Measurement& m) { return shared.contains(m.probe); });
    }
    return sound;
}

}  // namespace

void Gathered::add(const fs::path& folder, bool baseline) {
    std::vector<fs::path> found;
    find_reports(folder, 3, found);
    if (found.empty())
        throw InputError("{}: holds no report. Name a folder with a {}, or a folder of such folders.",
                         folder.string(), report_file);
    for (const fs::path& path : found) {
        const Verification verification = verify_folder(path, keys);
        if (verification.result == Trust::broken) {
            left_out.push_back({path, Trust::broken, "it does not verify: " + verification.problems.front()});
            continue;
        }
        if (!keys.empty() && verification.result != Trust::verified) {
            left_out.push_back({path, Trust::signer_unknown, "none of the keys that were named signed it"});
            continue;
        }
        if (is_fleet_report(verification.files.at(report_file)) && found.size() > 1) {
            notes.push_back(path.string() + " is a fleet's report, which has no figures of its own.");
            continue;
        }
        try {
            SoundReport sound = opened(verification.files, as_delivered);
            sound.folder = path;
            sound.baseline = baseline;
            const std::string& text = verification.files.at(report_file);
            const auto [earlier, is_new] = seen.try_emplace(std::hash<std::string>()(text), path);
            if (is_new) {
                if (!sound.report.run.omitted.empty())
                    notes.push_back(fmt::format("{} was cut to fit a console, and lacks: {}.", path.string(),
                                                join(sound.report.run.omitted, "; ")));
                reports.push_back(std::move(sound));
            } else {
                notes.push_back(fmt::format("{} is the same report as {}, and counts once.", path.string(),
                                            earlier->second));
            }
        } catch (const InputError& error) {
            left_out.push_back({path, Trust::broken, error.what()});
        }
    }
}

ExitCode Gathered::status() const {
    if (std::ranges::count(left_out, Trust::broken, &LeftOut::trust) > 0) return exit_rejected;
    return left_out.empty() ? exit_done : exit_incomplete;
}

SoundReport sound_report_in(const fs::path& folder) {
    Gathered gathered;
    gathered.add(folder);
    if (!gathered.left_out.empty())
        throw InputError("{}: cannot be used, as {}. Get the report again.", gathered.left_out[0].folder,
                         gathered.left_out[0].reason);
    if (gathered.reports.size() > 1)
        throw InputError("{}: holds {} reports. Name one.", folder.string(), gathered.reports.size());
    return std::move(gathered.reports[0]);
}

}  // namespace assay
