#include "suite/settings/travelling_files.h"

#include "report/record/error.h"
#include "report/record/text.h"
#include "tuning/host/files.h"

namespace assay {

std::string travelling_name(const std::string& setting, const fs::path& file) {
    return setting + "/" + file.filename().string();
}

void unpack_files(const std::map<std::string, std::string>& files, const fs::path& folder) {
    for (const auto& [name, text] : files) {
        const std::string setting = file_safe(name.substr(0, name.find('/')));
        if (setting.empty() || name != travelling_name(setting, name) || name.ends_with("/.."))
            throw InputError("'{}' names no setting's file. Use one version of Assay on all machines.",
                             printable(name));
        fs::create_directories(folder / setting);
        replace_file(folder / name, text);
    }
}

}  // namespace assay
