#include "suite/inventory/topology.h"

#include <climits>
#include <cstdlib>

#include "report/base/error.h"
#include "report/input/decode.h"

namespace assay::suite {
namespace {

// hwloc takes some options only from the environment. Workers must not inherit them.
class ScopedVariable {
public:
    ScopedVariable(const char* name, const MaybeText& value) : name_(name) {
        if (const char* old = std::getenv(name)) old_ = old;
        put(value);
    }
    ScopedVariable(const ScopedVariable&) = delete;
    ScopedVariable& operator=(const ScopedVariable&) = delete;
    ~ScopedVariable() { put(old_); }

private:
    void put(const MaybeText& value) const { value ? setenv(name_, value->c_str(), 1) : unsetenv(name_); }
    const char* name_;
    MaybeText old_;
};

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

std::string list_text(hwloc_const_bitmap_t set) {
    std::string text(static_cast<std::size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, set)) + 1, '\0');
    hwloc_bitmap_list_snprintf(text.data(), text.size(), set);
    text.pop_back();
    return text;
}

std::int64_t memory_of(hwloc_obj_t node) {
    return static_cast<std::int64_t>(node->attr->numanode.local_memory);
}
std::int64_t size_of(hwloc_obj_t cache) { return static_cast<std::int64_t>(cache->attr->cache.size); }

}  // namespace

MaybeText info_of(hwloc_obj_t object, const std::string& name) {
    const char* value = hwloc_obj_get_info_by_name(object, name.c_str());
    if (value == nullptr || trim(value).empty()) return std::nullopt;
    return trim(value);
}

Topology::Topology() {
    // Its plug-ins load GPU drivers and connect to X displays.
    const ScopedVariable no_plugins("HWLOC_PLUGINS_PATH", "/nonexistent");
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) throw std::runtime_error("hwloc cannot start");
    topology_.reset(topology, hwloc_topology_destroy);
    hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
}

std::optional<Topology> Topology::from_root(const Root& root) {
    const fs::path cpus = "sys/devices/system/cpu";
    const auto has_topology = [&](const std::string& cpu) {
        const fs::path folder = cpus / cpu / "topology";
        return root.exists(folder / "thread_siblings") || root.exists(folder / "core_cpus");
    };
    // hwloc would fill the gap with the CPUs of the machine that it runs on.
    if (std::ranges::none_of(root.numbered(cpus, "cpu"), has_topology)) return std::nullopt;

    const ScopedVariable components("HWLOC_COMPONENTS", "linux,stop");
    const ScopedVariable top("HWLOC_FSROOT", root.is_live() ? MaybeText() : (root / "").string());
    const ScopedVariable no_xml("HWLOC_XMLFILE", std::nullopt);
    const ScopedVariable no_synthetic("HWLOC_SYNTHETIC", std::nullopt);
    const ScopedVariable quiet("HWLOC_HIDE_ERRORS", "2");
    Topology result;
    result.live_ = root.is_live();
    if (result.live_) hwloc_topology_set_flags(result.topology_.get(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(result.topology_.get()) != 0) return std::nullopt;
    return result;
}

Topology Topology::from_xml(const fs::path& file) {
    const std::string xml = trim(plain_text(read_file(file, table_limit))) + "\n";
    if (contains(xml, "<topology version=\"3") && hwloc_get_api_version() < 0x00020a00) {
        throw InputError(
            "{}: is hwloc XML version 3, which the installed hwloc cannot read. Export it as version 2: "
            "lstopo --export-xml-flags v2 FILE.xml",
            file.string());
    }
    const ScopedVariable quiet("HWLOC_HIDE_ERRORS", "2");
    Topology result;
    hwloc_topology_t topology = result.topology_.get();
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (!xml.ends_with("</topology>\n") || xml.size() >= INT_MAX ||
        hwloc_topology_set_xmlbuffer(topology, xml.c_str(), static_cast<int>(xml.size() + 1)) != 0 ||
        hwloc_topology_load(topology) != 0) {
        throw InputError(
            "{}: is not a complete hwloc XML topology of version 1 or 2. Make one with 'lstopo FILE.xml'.",
            file.string());
    }
    return result;
}

std::vector<hwloc_obj_t> Topology::objects(hwloc_obj_type_t type) const {
    std::vector<hwloc_obj_t> found;
    for (hwloc_obj_t object = nullptr;
         (object = hwloc_get_next_obj_by_type(topology_.get(), type, object)) != nullptr;) {
        found.push_back(object);
    }
    return found;
}

MaybeText Topology::fact(const std::string& name) const {
    const auto packages = objects(HWLOC_OBJ_PACKAGE);
    const MaybeText value = packages.empty() ? std::nullopt : info_of(packages.front(), name);
    return value ? value : info_of(hwloc_get_root_obj(topology_.get()), name);
}

std::optional<int> Topology::numa_node_of(hwloc_obj_t device) const {
    hwloc_const_nodeset_t nodes = hwloc_get_non_io_ancestor_obj(topology_.get(), device)->nodeset;
    return hwloc_bitmap_weight(nodes) == 1 ? std::optional(hwloc_bitmap_first(nodes)) : std::nullopt;
}

void Topology::describe(Inventory& inventory) const {
    // An object whose CPUs are all offline or out of bounds is still listed if it has memory.
    const auto count = [&](hwloc_obj_type_t type) {
        return static_cast<int>(std::ranges::count_if(
            objects(type), [](hwloc_obj_t o) { return hwloc_bitmap_iszero(o->cpuset) == 0; }));
    };
    Processor& cpu = inventory.cpu;
    cpu.model = fact("CPUModel");
    cpu.vendor = fact("CPUVendor");
    if (const MaybeText family = fact("CPUFamilyNumber"); family && cpu.vendor) {
        cpu.signature = join(
            {*cpu.vendor, *family, fact("CPUModelNumber").value_or("0"), fact("CPUStepping").value_or("0")},
            "-");
    }
    cpu.architecture = fact("Architecture");
    cpu.packages = count(HWLOC_OBJ_PACKAGE);
    cpu.cores = count(HWLOC_OBJ_CORE);
    cpu.threads = count(HWLOC_OBJ_PU);
    if (!live_)
        cpu.hidden_threads =
            hwloc_bitmap_weight(hwloc_topology_get_complete_cpuset(topology_.get())) - cpu.threads;
    cpu.core_kinds = std::max(1, hwloc_cpukinds_get_nr(topology_.get(), 0));

    for (const auto& [type, level] : {std::pair{HWLOC_OBJ_L1CACHE, "L1d"},
                                      {HWLOC_OBJ_L1ICACHE, "L1i"},
                                      {HWLOC_OBJ_L2CACHE, "L2"},
                                      {HWLOC_OBJ_L3CACHE, "L3"},
                                      {HWLOC_OBJ_L4CACHE, "L4"}}) {
        std::map<std::int64_t, int> counts;
        for (hwloc_obj_t cache : objects(type)) ++counts[size_of(cache)];
        for (const auto& [bytes, number] : counts) cpu.caches.push_back({level, bytes, number});
    }
    for (hwloc_obj_t node : objects(HWLOC_OBJ_NUMANODE)) {
        inventory.numa_nodes.push_back(
            {static_cast<int>(node->os_index), list_text(node->cpuset), memory_of(node)});
        inventory.memory_bytes += memory_of(node);
    }
    std::ranges::sort(inventory.numa_nodes, {}, &NumaNode::id);
}

Cpu Topology::cpu_of(hwloc_obj_t thread, const std::vector<hwloc_obj_t>& memories) const {
    hwloc_topology_t topology = topology_.get();
    Cpu cpu{.id = static_cast<int>(thread->os_index), .core = static_cast<int>(thread->os_index)};
    if (hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread)) {
        cpu.core = hwloc_bitmap_first(core->cpuset);
    }
    if (hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, thread)) {
        cpu.package = static_cast<int>(package->os_index == HWLOC_UNKNOWN_INDEX ? package->logical_index
                                                                                : package->os_index);
    }
    cpu.kind = std::max(0, hwloc_cpukinds_get_by_cpuset(topology, thread->cpuset, 0));
    // The kernel numbers a socket's DRAM before the CXL or high-bandwidth memory that shares its CPUs.
    const auto remoteness = [&](hwloc_obj_t node) {
        hwloc_obj_t shared = thread;
        while (shared->parent != nullptr && hwloc_bitmap_isset(shared->nodeset, node->os_index) == 0)
            shared = shared->parent;
        return std::tuple(-shared->depth, hwloc_bitmap_weight(node->cpuset), node->os_index);
    };
    if (!memories.empty()) cpu.numa = static_cast<int>(std::ranges::min(memories, {}, remoteness)->os_index);
    return cpu;
}

Resources Topology::resources(const std::vector<NumaNode>& left_out) const {
    hwloc_topology_t topology = topology_.get();
    const Bitmap allowed(hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology)), hwloc_bitmap_free);
    const Bitmap bound(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (live_ && hwloc_get_cpubind(topology, bound.get(), HWLOC_CPUBIND_THREAD) == 0) {
        hwloc_bitmap_and(allowed.get(), allowed.get(), bound.get());
    }

    std::vector<hwloc_obj_t> memories = objects(HWLOC_OBJ_NUMANODE);
    const bool sizes_known = std::ranges::any_of(memories, memory_of);
    std::erase_if(memories, [&](hwloc_obj_t node) {
        return (sizes_known && memory_of(node) == 0) ||
               std::ranges::count(left_out, static_cast<int>(node->os_index), &NumaNode::id) > 0 ||
               hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(topology), node->os_index) == 0;
    });
    Resources resources;
    for (hwloc_obj_t node : memories) {
        resources.memory_nodes.push_back(static_cast<int>(node->os_index));
        resources.memory_bytes += memory_of(node);
    }
    std::ranges::sort(resources.memory_nodes);
    for (hwloc_obj_t thread : objects(HWLOC_OBJ_PU)) {
        if (hwloc_bitmap_isset(allowed.get(), thread->os_index) != 0)
            resources.cpus.push_back(cpu_of(thread, memories));
    }
    size_caches(resources);
    return resources;
}

void Topology::size_caches(Resources& resources) const {
    const Bitmap allowed(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    for (const Cpu& cpu : resources.cpus) hwloc_bitmap_set(allowed.get(), cpu.id);
    resources.core_cache_bytes = resources.total_cache_bytes = 0;
    for (const auto type : {HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L4CACHE}) {
        for (hwloc_obj_t cache : objects(type)) {
            if (hwloc_bitmap_intersects(cache->cpuset, allowed.get()) == 0) continue;
            resources.core_cache_bytes = std::max(resources.core_cache_bytes, size_of(cache));
            resources.total_cache_bytes += size_of(cache);
        }
    }
}

}  // namespace assay::suite
