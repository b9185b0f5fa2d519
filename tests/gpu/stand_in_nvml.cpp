// libnvidia-ml.so.1 for the fake machine. It is compiled against NVIDIA's header, so the signatures are the
// real ones.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <fcntl.h>
#include <nvml.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <list>
#include <mutex>

#include "suite/layer.h"
#include "tests/gpu/fake_machine.h"

namespace {

using assay::suite::FakeGpu;

std::vector<FakeGpu>& all_gpus() {
    static std::vector<FakeGpu> gpus = assay::suite::fake_gpus();
    return gpus;
}

const FakeGpu& gpu_of(nvmlDevice_t device) { return *reinterpret_cast<const FakeGpu*>(device); }

nvmlReturn_t status_of(const FakeGpu& gpu) {
    return gpu.has_fault("lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t find_gpu(const char* fact, const std::string& value, nvmlDevice_t* device) {
    for (FakeGpu& gpu : all_gpus()) {
        if (gpu.text(fact, gpu.folder.filename()) != value) continue;
        *device = reinterpret_cast<nvmlDevice_t>(&gpu);
        return status_of(gpu);
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t give_text(const std::string& text, char* buffer, unsigned size) {
    std::snprintf(buffer, size, "%s", text.c_str());
    return NVML_SUCCESS;
}

// A fact may also be "unsupported", "forbidden" or "error".
template <class Number>
nvmlReturn_t give(nvmlDevice_t device, const std::string& fact, unsigned usual, Number* answer) {
    const FakeGpu& gpu = gpu_of(device);
    while (gpu.has_fault("driver-hang")) pause();
    if (gpu.text(fact) == "unsupported") return NVML_ERROR_NOT_SUPPORTED;
    if (gpu.text(fact) == "forbidden") return NVML_ERROR_NO_PERMISSION;
    if (gpu.text(fact) == "error") return NVML_ERROR_UNKNOWN;
    *answer = static_cast<Number>(gpu.number(fact, usual));
    return status_of(gpu);
}

nvmlReturn_t take(nvmlDevice_t device, const std::string& fact, unsigned value) {
    const FakeGpu& gpu = gpu_of(device);
    if (gpu.has_fault("read-only")) return NVML_ERROR_NO_PERMISSION;
    std::ofstream(gpu.folder / "changes", std::ios::app) << fact << '=' << value << '\n';
    gpu.put(fact, std::to_string(value));
    return NVML_SUCCESS;
}

nvmlReturn_t give_address(const std::string& address, nvmlPciInfo_t* pci, unsigned device_id = 0xFFFF) {
    *pci = {.pciDeviceId = device_id << 16U | 0x10DEU};
    std::sscanf(address.c_str(), "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
    std::snprintf(pci->busId, sizeof pci->busId, "%08X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
    return NVML_SUCCESS;
}

// Without persistence, the first client finds a GPU whose driver has started anew.
nvmlReturn_t attach_client() {
    for (const FakeGpu& gpu : all_gpus()) {
        if (gpu.number("forgets") == 0) continue;
        const int clients = open((gpu.folder / "clients").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (flock(clients, LOCK_EX | LOCK_NB) == 0 && gpu.number("used") != 0)
            remove_all(gpu.folder / "loaded");
        flock(clients, LOCK_SH);
    }
    return all_gpus().empty() ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

// Fields of one link have its number after their fact's name.
nvmlReturn_t give_field(nvmlDevice_t device, const nvmlFieldValue_t& field, unsigned long long* value) {
    const FakeGpu& gpu = gpu_of(device);
    const std::string link = std::to_string(field.scopeId);
    if (gpu.text("counters") == std::to_string(field.fieldId))
        return give(device, "recoveries" + link, 0, value);
    const bool is_nvlink5 = gpu.text("counters") == "215";
    switch (field.fieldId) {
        case NVML_FI_DEV_RETIRED_SBE: return give(device, "retired_corrected", 0, value);
        case NVML_FI_DEV_RETIRED_DBE: return give(device, "retired_uncorrected", 0, value);
        case NVML_FI_DEV_MEMORY_TEMP: return give(device, "memory_celsius", 70, value);
        case NVML_FI_DEV_NVLINK_GET_SPEED: return give(device, "speed" + link, 26562, value);
        case NVML_FI_DEV_NVLINK_GET_STATE: return give(device, "link_state", 1, value);
        case NVML_FI_DEV_C2C_LINK_COUNT: return give(device, "c2c_links", 0, value);
        case NVML_FI_DEV_C2C_LINK_GET_STATUS: return give(device, "c2c_up" + link, 1, value);
        case NVML_FI_DEV_C2C_LINK_GET_MAX_BW: return give(device, "c2c_megabytes", 44712, value);
        case 219: return is_nvlink5 ? give(device, "crc" + link, 0, value) : NVML_ERROR_NOT_SUPPORTED;
        case 220: return is_nvlink5 ? give(device, "ber" + link, 0xFFF, value) : NVML_ERROR_NOT_SUPPORTED;
        case 230: return give(device, "recovery_action", 0, value);
        default: return NVML_ERROR_NOT_SUPPORTED;
    }
}

nvmlReturn_t give_fabric(const FakeGpu& gpu, nvmlGpuFabricInfoV_t* fabric) {
    if (fabric->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    const std::string state = gpu.text("fabric");
    fabric->state = state == "unsupported"   ? NVML_GPU_FABRIC_STATE_NOT_SUPPORTED
                    : state == "in-progress" ? NVML_GPU_FABRIC_STATE_IN_PROGRESS
                                             : NVML_GPU_FABRIC_STATE_COMPLETED;
    fabric->cliqueId = gpu.number("clique");
    fabric->clusterUuid[15] = static_cast<unsigned char>(gpu.number("cluster"));
    fabric->healthMask = gpu.number("health_mask", 0x1AA);  // All false, and rightly configured.
    return fabric->status = NVML_SUCCESS;
}

// A slice's facts lie in the folder `mig` of its GPU.
nvmlReturn_t find_slice(const FakeGpu& gpu, unsigned index, nvmlDevice_t* slice) {
    static std::mutex mutex;
    static std::list<FakeGpu> slices;
    if (index != 2 || !exists(gpu.folder / "mig")) return NVML_ERROR_NOT_FOUND;
    const std::lock_guard lock(mutex);
    *slice = reinterpret_cast<nvmlDevice_t>(&slices.emplace_back(FakeGpu{gpu.folder / "mig"}));
    return NVML_SUCCESS;
}

struct EventSet {
    nvmlDevice_t device = nullptr;
    bool has_told = false;
};

nvmlReturn_t wait_for_xid(EventSet& set, nvmlEventData_t* event, unsigned milliseconds) {
    const unsigned xid = gpu_of(set.device).number("xid");
    if (xid == 0 || set.has_told) {
        usleep(milliseconds * 1000);
        return NVML_ERROR_TIMEOUT;
    }
    set.has_told = true;
    *event = {set.device, nvmlEventTypeXidCriticalError, xid};
    return NVML_SUCCESS;
}

}  // namespace

// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
using Gpu = nvmlDevice_t;
nvmlReturn_t nvmlInit_v2() { return attach_client(); }
const char* nvmlErrorString(nvmlReturn_t result) { return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Failure"; }
nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned size) { return give_text(all_gpus().front().text("driver", "550.163.01"), text, size); }
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int* version) { *version = all_gpus().empty() ? 12040 : static_cast<int>(all_gpus()[0].number("cuda-version", 12040)); return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) { *count = static_cast<unsigned>(all_gpus().size()); return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu* gpu) { return find_gpu("index", std::to_string(index), gpu); }
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, Gpu* gpu) { return find_gpu("uuid", uuid, gpu); }
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* address, Gpu* gpu) { return find_gpu("address", address, gpu); }
nvmlReturn_t nvmlDeviceGetPciInfo_v3(Gpu gpu, nvmlPciInfo_t* pci) { return give_address(gpu_of(gpu).text("address"), pci, gpu_of(gpu).number("device_id", 0xFFFF)); }

nvmlReturn_t nvmlDeviceGetUUID(Gpu gpu, char* text, unsigned size) { return give_text(gpu_of(gpu).text("uuid"), text, size); }
nvmlReturn_t nvmlDeviceGetName(Gpu gpu, char* text, unsigned size) { return give_text(gpu_of(gpu).text("model", "NVIDIA Stand-in SXM"), text, size); }
nvmlReturn_t nvmlDeviceGetSerial(Gpu gpu, char* text, unsigned size) { return give_text(gpu_of(gpu).text("serial"), text, size); }
nvmlReturn_t nvmlDeviceGetVbiosVersion(Gpu, char* text, unsigned size) { return give_text("96.00.00.00.01", text, size); }
nvmlReturn_t nvmlDeviceGetMemoryInfo(Gpu gpu, nvmlMemory_t* memory) {
    const nvmlReturn_t result = give(gpu, "mebibytes", 8, &memory->total);
    memory->total <<= 20U;
    return result;
}
nvmlReturn_t nvmlDeviceGetMemoryBusWidth(Gpu gpu, unsigned* bits) { return give(gpu, "bus_bits", 5120, bits); }
nvmlReturn_t nvmlDeviceGetCudaComputeCapability(Gpu, int* major, int* minor) { *major = 9; *minor = 0; return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetVirtualizationMode(Gpu gpu, nvmlGpuVirtualizationMode_t* mode) { return give(gpu, "virtualization", 0, mode); }
nvmlReturn_t nvmlDeviceGetMigMode(Gpu gpu, unsigned* now, unsigned* next) { *now = *next = gpu_of(gpu).has_fault("mig") ? 1 : 0; return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(Gpu, unsigned* count) { *count = 7; return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(Gpu gpu, unsigned index, Gpu* slice) { return find_slice(gpu_of(gpu), index, slice); }
nvmlReturn_t nvmlDeviceGetAttributes_v2(Gpu slice, nvmlDeviceAttributes_t* sizes) { sizes->memorySizeMB = 8; return give(slice, "slices", 3, &sizes->computeInstanceSliceCount); }

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) { *set = reinterpret_cast<nvmlEventSet_t>(new EventSet); return NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceRegisterEvents(Gpu gpu, unsigned long long, nvmlEventSet_t set) { reinterpret_cast<EventSet*>(set)->device = gpu; unsigned any = 0; return give(gpu, "events", 1, &any); }
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event, unsigned milliseconds) { return wait_for_xid(*reinterpret_cast<EventSet*>(set), event, milliseconds); }

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(Gpu gpu, unsigned* value) { return give(gpu, "generation", gpu_of(gpu).number("used") != 0 ? 5 : 1, value); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(Gpu gpu, unsigned* value) { return give(gpu, "width", 16, value); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(Gpu gpu, unsigned* value) { return give(gpu, "max_generation", 5, value); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(Gpu gpu, unsigned* value) { return give(gpu, "max_width", 16, value); }
nvmlReturn_t nvmlDeviceGetPcieReplayCounter(Gpu gpu, unsigned* value) { return give(gpu, "replays", 3, value); }

nvmlReturn_t nvmlDeviceGetEccMode(Gpu gpu, nvmlEnableState_t* now, nvmlEnableState_t* next) { give(gpu, "ecc", 1, next); return give(gpu, "ecc", 1, now); }
nvmlReturn_t nvmlDeviceGetTotalEccErrors(Gpu gpu, nvmlMemoryErrorType_t type, nvmlEccCounterType_t since, unsigned long long* count) {
    const std::string fact = type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "corrected" : "uncorrected";
    return give(gpu, since == NVML_AGGREGATE_ECC ? "lifetime_" + fact : fact, 0, count);
}
nvmlReturn_t nvmlDeviceGetRemappedRows(Gpu gpu, unsigned* corrected, unsigned* uncorrected, unsigned* pending, unsigned* failed) {
    give(gpu, "remapped_corrected", 0, corrected);
    give(gpu, "remap_pending", 0, pending);
    give(gpu, "remap_failed", 0, failed);
    return give(gpu, "remapped_rows", 0, uncorrected);
}
nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(Gpu gpu, nvmlEnableState_t* pending) {
    return gpu_of(gpu).text("retired_corrected").empty() ? NVML_ERROR_NOT_SUPPORTED : give(gpu, "retirement_pending", 0, pending);
}
nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(Gpu gpu, nvmlEccSramErrorStatus_t* sram) {
    return sram->version == nvmlEccSramErrorStatus_v1 ? give(gpu, "sram_exceeded", 0, &sram->bThresholdExceeded) : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}
nvmlReturn_t nvmlDeviceValidateInforom(Gpu gpu) { return gpu_of(gpu).has_fault("inforom") ? NVML_ERROR_CORRUPTED_INFOROM : NVML_SUCCESS; }
// Only the newest headers declare it.
extern "C" nvmlReturn_t unrepairable_flag(Gpu gpu, unsigned* flag) __asm__("nvmlDeviceGetUnrepairableMemoryFlag_v1");
nvmlReturn_t unrepairable_flag(Gpu gpu, unsigned* flag) { return give(gpu, "unrepairable", 0, flag); }

nvmlReturn_t nvmlDeviceGetNvLinkState(Gpu gpu, unsigned link, nvmlEnableState_t* up) {
    if (link >= gpu_of(gpu).number("links", 18)) return NVML_ERROR_INVALID_ARGUMENT;
    *up = link < gpu_of(gpu).number("links_up", 18) ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    return status_of(gpu_of(gpu));
}
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(Gpu gpu, unsigned, nvmlIntNvLinkDeviceType_t* type) {
    *type = gpu_of(gpu).text("bridged_to").empty() ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
    return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(Gpu gpu, unsigned, nvmlPciInfo_t* pci) { return give_address(gpu_of(gpu).text("bridged_to"), pci); }
nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(Gpu gpu, unsigned link, nvmlNvLinkErrorCounter_t counter, unsigned long long* count) {
    if (gpu_of(gpu).text("counters", "old") != "old") return NVML_ERROR_NOT_SUPPORTED;
    constexpr std::array facts{"retries", "recoveries", "crc", "crc_data"};
    return give(gpu, facts.at(counter) + std::to_string(link), 0, count);
}
nvmlReturn_t nvmlDeviceGetFieldValues(Gpu gpu, int, nvmlFieldValue_t* field) {
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->nvmlReturn = give_field(gpu, *field, &field->value.ullVal);
    return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(Gpu gpu, nvmlGpuFabricInfoV_t* fabric) { return give_fabric(gpu_of(gpu), fabric); }

nvmlReturn_t nvmlDeviceGetClockInfo(Gpu gpu, nvmlClockType_t type, unsigned* megahertz) {
    if (type == NVML_CLOCK_MEM) return give(gpu, "memory_clock", 2619, megahertz);
    const unsigned lock = gpu_of(gpu).number("lock");
    return give(gpu, "clock", lock != 0 ? lock : 345, megahertz);
}
nvmlReturn_t nvmlDeviceGetMaxClockInfo(Gpu gpu, nvmlClockType_t type, unsigned* megahertz) { return give(gpu, "max_clock", type == NVML_CLOCK_MEM ? 2619 : 1980, megahertz); }
nvmlReturn_t nvmlDeviceGetMinMaxClockOfPState(Gpu, nvmlClockType_t, nvmlPstates_t state, unsigned* low, unsigned* high) {
    *low = 345;
    *high = 1980;
    return state == NVML_PSTATE_0 ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}
nvmlReturn_t nvmlDeviceGetPowerUsage(Gpu gpu, unsigned* milliwatts) { return give(gpu, "power", 650000, milliwatts); }
nvmlReturn_t nvmlDeviceGetTemperature(Gpu gpu, nvmlTemperatureSensors_t, unsigned* celsius) { return give(gpu, "celsius", 61, celsius); }
nvmlReturn_t nvmlDeviceGetTemperatureThreshold(Gpu gpu, nvmlTemperatureThresholds_t, unsigned* celsius) { return give(gpu, "memory_limit", 95, celsius); }
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(Gpu gpu, unsigned long long* reasons) { return give(gpu, "reasons", 0, reasons); }
nvmlReturn_t nvmlDeviceGetUtilizationRates(Gpu gpu, nvmlUtilization_t* use) { return give(gpu, "use", 100 * gpu_of(gpu).number("used"), &use->gpu); }

nvmlReturn_t nvmlDeviceGetPersistenceMode(Gpu gpu, nvmlEnableState_t* mode) { return give(gpu, "persistence", 0, mode); }
nvmlReturn_t nvmlDeviceSetPersistenceMode(Gpu gpu, nvmlEnableState_t mode) { return take(gpu, "persistence", mode); }
nvmlReturn_t nvmlDeviceSetGpuLockedClocks(Gpu gpu, unsigned low, unsigned high) { return low == high ? take(gpu, "lock", high) : NVML_ERROR_INVALID_ARGUMENT; }
nvmlReturn_t nvmlDeviceResetGpuLockedClocks(Gpu gpu) { return take(gpu, "lock", 0); }
nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(Gpu gpu, unsigned* milliwatts) { return give(gpu, "default_limit", 700000, milliwatts); }
nvmlReturn_t nvmlDeviceGetPowerManagementLimit(Gpu gpu, unsigned* milliwatts) { return give(gpu, "limit", 700000, milliwatts); }
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(Gpu gpu, unsigned* milliwatts) { return give(gpu, "limit", 700000, milliwatts); }
nvmlReturn_t nvmlDeviceSetPowerManagementLimit(Gpu gpu, unsigned milliwatts) { return milliwatts > 700000 ? NVML_ERROR_INVALID_ARGUMENT : take(gpu, "limit", milliwatts); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// clang-format on
