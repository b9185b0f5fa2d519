#include "suite/boot/local_settings.h"

#include "report/base/text.h"

namespace assay::suite {
namespace {

constexpr std::array own_files{"assay.toml", "assay.settings", "assay.key"};

// FAT ignores case, and Windows hides the extension that Notepad adds.
std::string usual_name(const std::string& name) {
    for (const std::string own : own_files) {
        if (lower(name) == own || lower(name) == own + ".txt") return own;
    }
    return name;
}

}  // namespace

std::vector<std::string> collect_files(const fs::path& from, const fs::path& to,
                                       std::vector<std::string>& problems) {
    std::vector<std::string> too_large;
    std::map<std::string, std::string> taken;
    for (const std::string& name : Root(from).list("")) {
        if (!fs::is_regular_file(from / name)) continue;
        const std::string copy = usual_name(name);
        if (const auto [other, is_new] = taken.emplace(copy, name); !is_new) {
            problems.push_back(
                fmt::format("{}: was not read, as {} is there too. Keep one.", name, other->second));
        } else if (fs::file_size(from / name) > written_limit.bytes()) {
            too_large.push_back(copy);
        } else {
            fs::copy_file(from / name, to / copy, fs::copy_options::overwrite_existing);
        }
    }
    return too_large;
}

void note_too_large(const std::vector<std::string>& files, const std::vector<std::vector<Assignment>>& sources,
                    std::vector<std::string>& problems) {
    for (const std::string& file : files) {
        const auto names_it = [&](const std::vector<Assignment>& source) {
            return std::ranges::count(source, file, &Assignment::value) > 0;
        };
        // A file that no setting names is ignored.
        if (std::ranges::count(own_files, file) == 0 && std::ranges::none_of(sources, names_it)) continue;
        problems.push_back(
            fmt::format("{}: is larger than {} MiB, the most that the image reads. Check that it is the right "
                        "file, or shorten it.",
                        file, written_limit.mebibytes));
    }
}

std::vector<std::vector<Assignment>> local_settings(const std::optional<Partition>& results,
                                                    std::vector<std::string>& problems) {
    constexpr const char* folder = "/run/assay/settings";
    fs::create_directories(folder);
    fs::current_path(folder);
    std::vector<std::string> too_large;
    try {
        if (results) too_large = collect_files(Mounted(*results, Writing::forbidden).path(), folder, problems);
    } catch (const std::runtime_error& error) {
        problems.emplace_back(error.what());
    }
    if (const char* credentials = std::getenv("CREDENTIALS_DIRECTORY"))
        std::ranges::copy(collect_files(credentials, folder, problems), back_inserter(too_large));

    std::vector<std::vector<Assignment>> sources;
    if (fs::exists("assay.key")) sources.push_back({{"key", "assay.key", "assay.key"}});
    for (const char* file : {"assay.toml", "assay.settings"}) {
        if (fs::exists(file)) sources.push_back(file_parameters(read_file(file), file, problems));
    }
    sources.push_back(kernel_parameters(Root().text("proc/cmdline").value_or(""), problems));
    note_too_large(too_large, sources, problems);
    return sources;
}

}  // namespace assay::suite
