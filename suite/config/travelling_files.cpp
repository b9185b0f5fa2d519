#include "suite/config/travelling_files.h"

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"

namespace assay::suite {

std::string travelling_name(const std::string& setting, const fs::path& file) {
    return setting + "/" + file.filename().string();
}

void unpack_files(const std::map<std::string, std::string>& files, const fs::path& folder) {
    for (const auto& [name, text] : files) {
        const std::string setting = file_safe(name.substr(0, name.find('/')));
        if (!stays_inside(name) || name != travelling_name(setting, name))
            throw InputError(
                "'{}' is not a valid name for a setting's file. Use the same version of Assay on all machines.",
                printable(name));
        fs::create_directories(folder / setting);
        replace_file(folder / name, text);
    }
}

}  // namespace assay::suite
