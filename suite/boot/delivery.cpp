#include "suite/boot/delivery.h"

#include <unistd.h>

#include "report/base/error.h"
#include "report/base/process.h"
#include "report/base/retry.h"
#include "suite/boot/fabric.h"
#include "suite/boot/upload.h"

namespace assay::suite {
namespace {

// A group's archive holds a report for each host. The limit is the largest size of a report folder, plus room
// for tar's headers.
constexpr SizeLimit archive_limit{8192 + 256, "a report's archive"};

}  // namespace

void save_report(const fs::path& folder, const Partition& partition, const Console& console) {
    const Mounted results(partition, Writing::allowed);
    const TempFolder staging(results.path(), ".assay-");
    const fs::path name = folder.filename();
    fs::create_directory(staging.path() / name);
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        const fs::path copy = staging.path() / name / entry.path().lexically_relative(folder);
        if (entry.is_directory()) {
            fs::create_directory(copy);
        } else {
            create_file(copy, read_file(entry.path()));
        }
    }
    fs::rename(staging.path() / name, results.path() / name);
    sync_folder(results.path());
    console.say(fmt::format("Saved {} on the boot disk's partition ASSAY.", name.string()));
}

// Ports that are not rails get an address only for the upload, because they take no part in the measurements.
bool send_report(const fs::path& folder, const std::string& url, const std::vector<double>& pauses,
                 const Console& console) {
    const fs::path archive = folder.string() + ".tar";
    if (!run_command(
             {{"tar", "--create", "--file", archive, "--directory", folder.parent_path(), folder.filename()}},
             900)
             .ok())
        throw InputError("The report cannot be packed.");
    const auto try_once = [&] {
        const auto failure = upload(upload_address(url, archive.filename()), read_file(archive, archive_limit));
        console.say(failure ? "The upload failed: " + *failure + "."
                            : "Uploaded " + archive.filename().string() + ".");
        return !failure;
    };
    start_dhcp();
    const bool arrived = retry(listed_pauses(pauses), try_once);
    stop_network();
    return arrived;
}

}  // namespace assay::suite
