#include "report/import/evidence.h"

namespace assay::report {

void add_source(const ToolOutput& output, const char* source, Imported& imported) {
    std::vector<HealthSource>& sources = imported.health.sources;
    if (std::ranges::count(sources, source, &HealthSource::name) > 0)
        throw InputError("{}: an earlier file is of the same kind. Import each machine's files separately.",
                         output.name());
    sources.push_back({source, ReadStatus::read, ReadStatus::read});
}

void note_platform(Imported& imported, bool is_virtual) {
    if (is_virtual || imported.platform.kind == PlatformKind::unknown)
        imported.platform.kind = is_virtual ? PlatformKind::vm : PlatformKind::bare_metal;
}

bool is_virtual_product(const std::string& name) {
    const std::string text = lower(name);
    if (contains(text, "metal")) return false;
    return std::ranges::any_of(std::array{"qemu", "kvm", "virtual", "vmware", "xen", "openstack", "amazon ec2",
                                          "google compute", "alibaba cloud", "droplet", "bochs"},
                               [&](const char* sign) { return contains(text, sign); });
}

}  // namespace assay::report
