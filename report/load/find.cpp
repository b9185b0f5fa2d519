#include "report/load/find.h"

#include <algorithm>
#include <set>

#include "report/base/error.h"
#include "report/base/lines.h"
#include "report/base/process.h"
#include "report/base/text.h"
#include "report/sign/folder.h"

namespace assay::report {
namespace {

constexpr double longest_unpacking = 600;
constexpr int deepest_nesting = 2;  // A tar file of the tar files that were uploaded.

bool ends_with_any(const fs::path& path, std::string_view endings) {
    const std::string name = lower(path.filename().string());
    return std::ranges::any_of(split(endings, " "),
                               [&](const std::string& ending) { return name.ends_with(ending); });
}

bool is_tar_file(const fs::path& path) {
    return ends_with_any(path, ".tar .tgz .tar.gz .tar.xz .tar.bz2 .tar.zst");
}

void run_tar(const fs::path& file, std::vector<std::string> options,
             const std::function<void(std::string_view)>& on_output = {}) {
    options.insert(options.begin(), {"tar", "--force-local", "--file", fs::absolute(file)});
    const Finished done =
        run_command({.arguments = options, .hidden_variables = {"TAR_OPTIONS"}}, longest_unpacking, on_output);
    if (!done.ok())
        throw InputError("{}: is truncated, or is not a tar file. Get the file again.", file.string());
}

// The contents are listed first, because a link could point outside the folder, and a small archive can unpack
// to fill a disk.
void unpack_tar(const fs::path& file, const fs::path& folder) {
    constexpr SizeLimit unpacked_limit{8192, "a tar file's contents"};
    constexpr std::size_t most_entries = 200000;
    LineBuffer lines;
    std::size_t bytes = 0, entries = 0;
    run_tar(file, {"--list", "--verbose", "--numeric-owner"}, [&](std::string_view output) {
        for (const std::string& line : lines.add(output)) {
            const std::vector<std::string> words = split(line, " ");
            if (words.size() < 6 || words[0].size() != 10) continue;
            if ((line[0] != '-' && line[0] != 'd') || ++entries > most_entries)
                throw InputError(
                    "{}: contains links, devices or too many files. Unpack it yourself, and name the folder.",
                    file.string());
            unpacked_limit.check(file, bytes += parse_number<std::size_t>(words[2]).value_or(0));
        }
    });
    run_tar(file, {"--extract", "--no-same-owner", "--no-same-permissions", "--directory", folder});
}

class ReportFinder {
public:
    ReportFinder(const std::function<void(const fs::path&, const std::string&)>& found,
                 const OnSkipped& skipped)
        : found_(found), skipped_(skipped) {}

    void visit(const fs::path& path, const fs::path& place, int nesting) {
        try {
            if (fs::is_directory(path)) return visit_folder(path, place, nesting);
            if (is_tar_file(path) && fs::is_regular_file(path) && nesting < deepest_nesting) {
                const TempFolder unpacked(fs::temp_directory_path(), "assay-unpacked-");
                unpack_tar(path, unpacked.path());
                visit_folder(unpacked.path(), place, nesting + 1);
                std::erase_if(seen_, [&](const fs::path& folder) {
                    return folder.string().starts_with(unpacked.path().string());
                });
                return;
            }
            const bool may_hold_one =
                !fs::exists(path) || ends_with_any(path, ".tar .tgz .gz .xz .bz2 .zst .zip .7z .part") ||
                (ends_with_any(path, ".json") && contains(lower(path.filename().string()), "report"));
            skipped_({may_hold_one ? Skipped::Kind::unreadable : Skipped::Kind::other, place,
                      may_hold_one ? place.string() + ": may contain a report, but cannot be read in this "
                                                      "form. Unpack it, or move it out of the folder."
                                   : "it is not a report"});
        } catch (const std::runtime_error& error) {
            skipped_({Skipped::Kind::unreadable, place, error.what()});
        }
    }

private:
    void visit_folder(const fs::path& folder, const fs::path& place, int nesting) {
        if (!seen_.insert(fs::canonical(folder)).second) return;
        if (fs::exists(folder / report_file) || fs::exists(folder / envelope_file))
            return found_(folder, place);
        std::vector<fs::path> inner{fs::directory_iterator(folder), fs::directory_iterator()};
        std::ranges::sort(inner, {},
                          [](const fs::path& path) { return std::pair(path.filename() == "interim", path); });
        for (const fs::path& path : inner) {
            const std::string name = path.filename();
            // Skip a collector's state, folders that a killed run left half written, and macOS metadata.
            if (name != ".state" && !name.starts_with(".assay-") && !name.starts_with("._"))
                visit(path, (place / name).lexically_normal(), nesting);
        }
    }

    const std::function<void(const fs::path&, const std::string&)>& found_;
    const OnSkipped& skipped_;
    std::set<fs::path> seen_;
};

}  // namespace

void find_report_folders(const fs::path& top,
                         const std::function<void(const fs::path&, const std::string&)>& found,
                         const OnSkipped& skipped) {
    std::error_code error;
    if (!fs::is_directory(top, error) && !(is_tar_file(top) && fs::is_regular_file(top, error)))
        throw InputError(
            "{}: is not a report folder. Name a folder with a {}, a folder of such folders, or a tar file.",
            top.string(), report_file);
    ReportFinder(found, skipped).visit(top, ".", 0);
}

}  // namespace assay::report
