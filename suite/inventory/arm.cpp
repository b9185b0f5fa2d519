// An Arm CPU has no name and no hypervisor flag, so both are worked out from its ids and the machine around it.
#include <fmt/core.h>

#include "suite/inventory/parts.h"

namespace assay::suite {
namespace {

struct ArmModel {
    const char* implementer;
    const char* part;
    const char* maker;  // What else must be known of the machine, where several CPUs have the same core.
    const char* name;
};

// The first that fits decides.
constexpr std::array arm_models{ArmModel{"0x41", "0xd4f", "nvidia", "NVIDIA Grace"},
                                ArmModel{"0x41", "0xd08", "aws", "AWS Graviton"},
                                ArmModel{"0x41", "0xd0c", "aws", "AWS Graviton2"},
                                ArmModel{"0x41", "0xd40", "aws", "AWS Graviton3"},
                                ArmModel{"0x41", "0xd4f", "aws", "AWS Graviton4"},
                                ArmModel{"0x41", "0xd4f", "gcp", "Google Axion"},
                                ArmModel{"0x41", "0xd49", "azure", "Azure Cobalt 100"},
                                ArmModel{"0x6d", "0xd49", "", "Azure Cobalt 100"},
                                ArmModel{"0x41", "0xd0c", "", "Ampere Altra"},
                                ArmModel{"0xc0", "0xac3", "", "AmpereOne"},
                                ArmModel{"0xc0", "0xac4", "", "AmpereOne"},
                                ArmModel{"0x41", "0xd40", "", "Arm Neoverse V1"},
                                ArmModel{"0x41", "0xd49", "", "Arm Neoverse N2"},
                                ArmModel{"0x41", "0xd4f", "", "Arm Neoverse V2"},
                                ArmModel{"0x41", "0xd84", "", "Arm Neoverse V3"},
                                ArmModel{"0x41", "0xd8e", "", "Arm Neoverse N3"}};

std::string arm_model(const std::string& implementer, const std::string& part, const std::string& maker) {
    for (const ArmModel& model : arm_models) {
        if (implementer == model.implementer && part == model.part &&
            (*model.maker == 0 || maker == model.maker))
            return model.name;
    }
    return fmt::format("Arm CPU {} of implementer {}", part, implementer);
}

// A guest that was started without firmware has this in place of DMI.
bool has_qemus_device_tree(const Root& root) {
    return contains(root.text("sys/firmware/devicetree/base/compatible").value_or(""), "linux,dummy-virt");
}

// A bare-metal server with a DPU can have virtio devices, but never QEMU's host bridge.
bool has_virtual_board(const Root& root, const Machine& machine) {
    const auto is_qemus = [](const PciDevice& device) {
        return device.vendor_id == "1b36" && device.device_id == "0008";
    };
    return std::ranges::any_of(machine.inventory.pci, is_qemus) || has_qemus_device_tree(root);
}

}  // namespace

bool is_grace(const Root& root) {
    const auto is_its_id = [&](const std::string& soc) {
        return root.text("sys/bus/soc/devices/" + soc + "/soc_id") == "jep106:036b:0241";
    };
    if (std::ranges::any_of(root.list("sys/bus/soc/devices"), is_its_id)) return true;
    // A hypervisor need not pass the SoC's id on.
    return root.field("proc/cpuinfo", "CPU part") == "0xd4f" &&
           std::ranges::any_of(gpus_among(read_pci(root)), &Gpu::is_on_grace);
}

// QEMU's own CPU has the implementer that Arm reserves for software. The real models that it imitates have its
// timer of 62.5 MHz, whereas a guest under KVM has the host's.
bool is_emulated_arm(const Root& root) {
    const MaybeText implementer = root.field("proc/cpuinfo", "CPU implementer");
    if (!implementer || implementer == "0x00") return implementer.has_value();
    return root.field("proc/cpuinfo", "BogoMIPS") == "125.00" &&
           (root.text("sys/class/dmi/id/product_name") == "QEMU Virtual Machine" ||
            has_qemus_device_tree(root));
}

void describe_arm(const Root& root, Machine& machine) {
    const MaybeText implementer = root.field("proc/cpuinfo", "CPU implementer");
    if (!implementer) return;
    const std::string part = root.field("proc/cpuinfo", "CPU part").value_or("unknown");
    Platform& platform = machine.node.platform;
    Processor& cpu = machine.inventory.cpu;
    cpu.architecture = "aarch64";
    cpu.signature =
        join({"Arm", *implementer, part, root.field("proc/cpuinfo", "CPU revision").value_or("0")}, "-");
    cpu.model = arm_model(*implementer, part, is_grace(root) ? "nvidia" : platform.provider.value_or(""));
    if (!platform.hypervisor && (platform.provider == "openstack" || has_virtual_board(root, machine))) {
        platform.hypervisor = "kvm";
        platform.kind = PlatformKind::vm;
    }
    if (!is_emulated_arm(root)) return;
    platform.hypervisor = "tcg";
    platform.kind = PlatformKind::emulated;
}

}  // namespace assay::suite
