#include "report/input/workbook.h"

#include <fcntl.h>

#include "report/base/error.h"
#include "report/base/process.h"
#include "report/base/text.h"

namespace assay::report {

bool is_workbook(const fs::path& path) {
    const std::string name = lower(path.string());
    return name.ends_with(".xlsx") || (contains(name, ".xlsx#") && !fs::exists(path));
}

Descriptor workbook_as_csv(const fs::path& path) {
    constexpr double timeout_seconds = 120;
    const std::string name = path.string();
    const std::size_t end = lower(name).ends_with(".xlsx") ? name.size() : lower(name).rfind(".xlsx#") + 5;
    const TempFolder folder;
    const fs::path csv = folder.path() / "sheet.csv";
    const Finished finished = run_command({{libexec_folder() / "xlsx_to_csv.py", name.substr(0, end),
                                            name.substr(std::min(end + 1, name.size())), csv}},
                                          timeout_seconds);
    if (finished.ok()) return open_file(csv, O_RDONLY);
    if (!finished.exit) throw InputError("{}: takes too long to read. Save the sheet as CSV.", name);
    if (finished.exit->code == exit_bad_input) throw InputError("{}: {}", name, trim(finished.output));
    throw InputError(
        "{}: a workbook is read with openpyxl, which did not run. Install python3-openpyxl, or save the sheet "
        "as CSV.",
        name);
}

}  // namespace assay::report
