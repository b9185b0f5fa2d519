#include "suite/boot/cloud_settings.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "suite/config/setters.h"

namespace assay::suite {
namespace {

// Returns whether it is one of the cloud's. Throws InputError, without a place.
bool apply_cloud_setting(Settings& settings, const std::string& name, const std::string& value) {
    // The image asks the metadata service itself, and may be told not to. So this one does not go on to the
    // run.
    if (name == "metadata") {
        CloudSettings& cloud = settings.image.cloud;
        cloud.asks = false;  // A mistyped address must not fall back to the real one.
        if (is_none(value)) return true;
        cloud.metadata = parse_metadata_service(value);
        cloud.asks = true;
        return true;
    }
    const SettingInfo* setting = find_setting(name);
    if (setting == nullptr || setting->used_by != UsedBy::cloud) return false;
    setting->apply(settings, value);
    return true;
}

}  // namespace

CloudSettings take_cloud_settings(Sources& sources, std::vector<std::string>& problems) {
    Settings settings;
    for (std::vector<Assignment>& source : sources) {
        std::erase_if(source, [&](const Assignment& assignment) {
            try {
                return apply_cloud_setting(settings, assignment.name, assignment.value);
            } catch (const InputError& error) {
                problems.push_back(fmt::format("{}: {}", assignment.place, error.what()));
                return true;
            }
        });
    }
    return settings.image.cloud;
}

std::optional<Endpoints> endpoints_for(const Platform& platform, const CloudSettings& settings) {
    // No cloud emulates its CPUs: such a guest only borrows a cloud's DMI strings.
    if (!settings.asks || (!settings.metadata && platform.kind == PlatformKind::emulated)) return std::nullopt;
    Endpoints endpoints{settings.metadata.value_or(MetadataService{.url = "http://169.254.169.254"})};
    if (endpoints.metadata.provider.empty()) endpoints.metadata.provider = platform.provider.value_or("");
    if (endpoints.metadata.provider.empty()) return std::nullopt;
    if (endpoints.metadata.provider != "azure") return endpoints;
    // Whoever replaces one address does not want the other to be the real one.
    endpoints.wireserver =
        settings.wireserver.value_or(settings.metadata ? endpoints.metadata.url : "http://168.63.129.16");
    return endpoints;
}

}  // namespace assay::suite
