#include "tuning/host/limits.h"

#include <algorithm>

#include "tuning/host/mounts.h"

namespace assay::tuning {
namespace {

bool lists(const std::string& commas, std::string_view word) {
    return std::ranges::count(split(commas, ","), word) > 0;
}

// The folders of this process's cgroup and of its ancestors, any of which may set the limit.
std::vector<fs::path> cgroup_folders(const Root& root, std::string_view controller) {
    std::vector<fs::path> folders;
    const std::vector<Mount> mounts = read_mounts(root);
    for (const std::string& line : split(root.text("proc/self/cgroup").value_or(""), "\n")) {
        const auto first = line.find(':');
        const auto second = line.find(':', first + 1);
        if (second == std::string::npos) continue;
        const std::string controllers = line.substr(first + 1, second - first - 1);
        for (const Mount& mount : mounts) {
            const bool matches = controllers.empty()
                                     ? mount.type == "cgroup2"
                                     : mount.type == "cgroup" && lists(controllers, controller) &&
                                           lists(mount.options, controller);
            if (!matches) continue;
            fs::path folder = mount.point;
            folders.push_back(folder);
            for (const fs::path& part : fs::path(line.substr(second + 1)).lexically_relative(mount.subtree)) {
                if (part == "..") break;
                folders.push_back(folder /= part);
            }
        }
    }
    return folders;
}

std::optional<double> cpu_quota(const Root& root, const fs::path& folder) {
    auto quota = root.number<double>(folder / "cpu.cfs_quota_us");
    auto period = root.number<double>(folder / "cpu.cfs_period_us");
    if (const auto words = split(root.text(folder / "cpu.max").value_or(""), " "); words.size() == 2) {
        quota = parse_number<double>(words[0]);
        period = parse_number<double>(words[1]);
    }
    if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
    return *quota / *period;
}

std::optional<std::int64_t> memory_room(const Root& root, const fs::path& folder, const char* limit_file) {
    const auto limit = root.number(folder / limit_file);
    if (!limit) return std::nullopt;
    // The page cache can be reclaimed, so only what cannot be dropped counts as used.
    std::int64_t used = 0;
    for (const char* key :
         {"anon", "total_rss", root.exists(folder / "memory.max") ? "shmem" : "total_shmem"}) {
        used += parse_number<std::int64_t>(root.field(folder / "memory.stat", key).value_or("")).value_or(0);
    }
    return std::max<std::int64_t>(*limit - used, 0);
}

template <class T>
void tighten(std::optional<T>& limit, const std::optional<T>& other) {
    if (other && (!limit || *other < *limit)) limit = other;
}

}  // namespace

Limits read_limits(const Root& root) {
    Limits limits{.memory_bytes = root.kilobyte_field("proc/meminfo", "MemAvailable")};
    for (const fs::path& folder : cgroup_folders(root, "cpu")) tighten(limits.cpus, cpu_quota(root, folder));
    for (const fs::path& folder : cgroup_folders(root, "memory")) {
        for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            tighten(limits.memory_bytes, memory_room(root, folder, file));
        }
    }
    return limits;
}

}  // namespace assay::tuning
