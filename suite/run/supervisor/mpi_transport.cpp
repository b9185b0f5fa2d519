#include "suite/run/supervisor/mpi_transport.h"

#include <fmt/core.h>

#include "report/base/process.h"
#include "report/base/text.h"

namespace assay::suite {
namespace {

// "mca:pml:base:param:pml:value:^ucx"
std::string selection_field(const std::string& info, const std::string& framework, const char* field) {
    const std::string start = fmt::format("mca:{0}:base:param:{0}:{1}:", framework, field);
    const std::size_t at = info.find(start);
    if (at == std::string::npos) return {};
    return info.substr(at + start.size(), info.find('\n', at) - at - start.size());
}

// A list of components to use is always a deliberate choice. A list to exclude counts as one only if it comes
// from the user, and not from the package's defaults.
bool was_chosen(const std::string& info, const std::string& framework, const std::string& wanted) {
    const std::string value = selection_field(info, framework, "value");
    if (!value.starts_with('^')) return !value.empty();
    const std::string source = selection_field(info, framework, "source");
    const bool is_users = !source.starts_with("file") || contains(source, "/.openmpi/");
    return is_users && std::ranges::count(split(value, "^, "), wanted) > 0;
}

}  // namespace

const std::string& open_mpi_info(const std::string& mpirun) {
    static const std::string info = [&] {
        std::string text;
        run_command({{fs::path(mpirun).replace_filename("ompi_info"), "--parsable", "--all"}}, 120,
                    [&](std::string_view output) { text += output; });
        return text;
    }();
    return info;
}

std::vector<std::string> transport_options(const Job& job, const std::function<std::string()>& info) {
    if (!job.measures_mpi) {
        const bool chosen = std::getenv("OMPI_MCA_pml") != nullptr || std::getenv("OMPI_MCA_btl") != nullptr;
        if (chosen && job.rails.empty()) return {};
        return {"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"};
    }
    if (!job.rdma.joins(job.group.hosts)) return {};
    const std::string text = info();
    const bool efa = job.rdma.efa;
    if (was_chosen(text, "pml", efa ? "cm" : "ucx") || was_chosen(text, "mtl", efa ? "ofi" : "") ||
        was_chosen(text, "btl", "") || !contains(text, efa ? "mca:mtl:ofi:version" : "mca:pml:ucx:version"))
        return {};
    if (efa) return {"--mca", "pml", "cm", "--mca", "mtl", "ofi", "--mca", "mtl_ofi_provider_include", "efa"};
    // By default Open MPI takes UCX only on Mellanox's adapters. The ranks tell UCX which ports to use.
    return {"--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any", "--mca", "pml_ucx_devices", "any"};
}

}  // namespace assay::suite
