#include "suite/boot/cloud_settings.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "suite/config/setters.h"

namespace assay::suite {
namespace {

// Returns whether it is a cloud setting. Throws InputError; the caller adds where the setting came from.
bool apply_cloud_setting(Settings& settings, const std::string& name, const std::string& value) {
    // The image queries the metadata service itself, unless told not to, so this setting is not passed on to
    // `assay run`.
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
    // No cloud emulates its CPUs, so an emulated guest is not in a cloud, whatever its DMI strings say.
    if (!settings.asks || (!settings.metadata && platform.kind == PlatformKind::emulated)) return std::nullopt;
    Endpoints endpoints{settings.metadata.value_or(MetadataService{.url = "http://169.254.169.254"})};
    if (endpoints.metadata.provider.empty()) endpoints.metadata.provider = platform.provider.value_or("");
    if (endpoints.metadata.provider.empty()) return std::nullopt;
    if (endpoints.metadata.provider != "azure") return endpoints;
    // A user who overrides the metadata address does not want the real WireServer to be contacted either.
    endpoints.wireserver =
        settings.wireserver.value_or(settings.metadata ? endpoints.metadata.url : "http://168.63.129.16");
    return endpoints;
}

}  // namespace assay::suite
