#include "suite/worker/probes/nccl/log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <fstream>

namespace assay::suite {
namespace {

// NCCL 2.22 gives the number, and later releases the name.
std::string named(const std::string& word, const std::vector<std::string>& names) {
    const auto number = parse_number<std::size_t>(word);
    return number && *number < names.size() ? names[*number] : lower(word);
}

std::vector<std::string> words_after(std::string_view line, std::string_view mark) {
    const auto at = line.find(mark);
    return at == std::string::npos ? std::vector<std::string>() : split(line.substr(at + mark.size()), " /\r");
}

int driven_by(const Root& root, const fs::path& folder, const std::string& driver) {
    return static_cast<int>(std::ranges::count_if(root.list(folder), [&](const std::string& name) {
        return root.link_name(folder / name / "device/driver") == driver;
    }));
}

}  // namespace

void NcclChoices::read(std::string_view line) {
    constexpr std::string_view warning_mark = " NCCL WARN ";
    constexpr std::size_t most_warnings = 3;
    if (const auto at = line.find(warning_mark); at != std::string::npos) {
        const std::string text = shorten(printable(trim(line.substr(at + warning_mark.size()))), 300);
        if (warnings_.size() < most_warnings && std::ranges::count(warnings_, text) == 0)
            warnings_.push_back(text);
        return;
    }
    if (const auto words = words_after(line, " Bytes -> Algo "); words.size() >= 3) {
        algorithm_ =
            named(words[0], {"tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"}) +
            "/" + named(words[2], {"ll", "ll128", "simple"});
    }
    dma_buf_ = dma_buf_ || contains(line, "DMA-BUF is available");
    const auto words = words_after(line, " via ");
    if (words.size() < 2 || !contains(line, "Channel ")) return;
    if (words[0] == "P2P") paths_.insert("peer-to-peer");
    if (words[0] == "SHM") paths_.insert("shared-memory");
    if (words[0] != "NET") return;
    // The name may contain a space: older AWS plug-ins are called "AWS Libfabric".
    const std::string_view rest = line.substr(line.find(" via NET/") + 9);
    networks_.emplace(rest.substr(0, rest.find('/')));
    through_host_ = through_host_ || !contains(rest, "/GDRDMA");
}

Scalars NcclChoices::details(const Root& root) const {
    Scalars details{{"transport", paths_.empty() ? "unknown" : join({paths_.begin(), paths_.end()}, ", ")}};
    if (!algorithm_.empty()) details["algorithm"] = algorithm_;
    if (!warnings_.empty()) details["warnings"] = warnings();
    if (!used_network()) return details;
    details["transport"] = used_sockets() ? "socket" : "network";
    details["network"] = join({networks_.begin(), networks_.end()}, ", ");
    const bool peermem = root.exists("sys/module/nvidia_peermem") || root.exists("sys/module/nv_peer_mem");
    details["gpudirect"] = !all_direct() ? "no" : dma_buf_ ? "dma-buf" : peermem ? "peermem" : "yes";
    return details;
}

std::string fabric_of(const Root& root, const RdmaUse& rdma) {
    if (!std::ranges::all_of(rdma.ports, &std::string::empty)) return rdma.efa ? "efa" : "rdma";
    // Google's A3 machines have one NIC for the host, and four or eight for the GPUs.
    return driven_by(root, "sys/class/net", "gve") >= 5 ? "tcpx" : "none";
}

std::string why_sockets(const std::string& fabric) {
    if (fabric == "efa") return "NCCL reaches EFA only through the aws-ofi-nccl plug-in, and has not loaded it";
    if (fabric == "tcpx") return "NCCL reaches Google's TCPX only through its plug-in, and has not loaded it";
    const auto setting = [](const char* name) {
        const char* value = std::getenv(name);
        return value != nullptr && std::string_view(value) != "0" ? fmt::format("{} is {}", name, value) : "";
    };
    for (const char* name : {"NCCL_IB_DISABLE", "NCCL_NET"}) {
        if (!setting(name).empty()) return setting(name);
    }
    if (rlimit locked{}; getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur < rlim_t{gib})
        return "the memlock limit is only " + scaled_bytes(static_cast<std::int64_t>(locked.rlim_cur));
    if (!setting("NCCL_IB_HCA").empty())
        return "NCCL could open none of the ports named: " + setting("NCCL_IB_HCA");
    return "NCCL could open no RDMA port: libibverbs, its provider or /dev/infiniband is missing";
}

NcclLog::NcclLog(fs::path file) : file_(std::move(file)) {
    setenv("NCCL_DEBUG", "INFO", 1);
    // TUNING logs the algorithm, but it writes a line for every collective, which slows small ones down.
    const char* asked = std::getenv("NCCL_DEBUG_SUBSYS");
    setenv("NCCL_DEBUG_SUBSYS", asked != nullptr && lower(asked) == "tuning" ? "INIT,TUNING" : "INIT", 1);
    setenv("NCCL_DEBUG_FILE", file_.c_str(), 1);
}

NcclChoices& NcclLog::catch_up() {
    std::ifstream log(file_);
    log.seekg(read_);
    for (std::string line; std::getline(log, line) && !log.eof(); read_ += std::ssize(line) + 1)
        choices_.read(line);
    // The file is in RAM, so free the part that has been read.
    fallocate(open_file(file_, O_WRONLY).get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, read_);
    return choices_;
}

}  // namespace assay::suite
