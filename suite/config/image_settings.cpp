#include "suite/config/image_settings.h"

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::suite {

MetadataService parse_metadata_service(const std::string& value) {
    MetadataService service{.url = trim(value)};
    if (const auto equals = service.url.find('='); equals < service.url.find(':')) {
        service = {lower(service.url.substr(0, equals)), service.url.substr(equals + 1)};
        const std::vector<std::string> known{"aws", "gcp", "azure", "openstack"};
        if (std::ranges::count(known, service.provider) == 0)
            throw InputError("There is no provider '{}'. {}", service.provider,
                             suggest(service.provider, known));
    }
    while (service.url.ends_with('/')) service.url.pop_back();
    if (!lower(service.url).starts_with("http://") && !lower(service.url).starts_with("https://"))
        throw InputError("Give the metadata service's address, starting with http://.");
    return service;
}

}  // namespace assay::suite
