#include "suite/boot/nvidia.h"
#include "suite/config/boot_plan.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* debians_parts = "driver 550.163.01\ncuda 12.4.131~12.4.1\nnccl 2.22.3\n";
constexpr const char* nvidias_parts = "driver 580.95.05\ncuda 13.0.88\nfabric-manager 580.95.05\n";

std::string why_not_served(const std::string& manifest, const std::string& gpu, const std::string& vendor = "",
                           const std::string& vpd = "") {
    Tree machine;
    if (!manifest.empty()) machine.put("usr/lib/assay/nvidia.manifest", manifest);
    machine.put("sys/bus/pci/devices/0000:05:00.0/vpd", vpd);
    Inventory inventory;
    inventory.gpus.push_back({.vendor = "NVIDIA", .device_id = gpu});
    PciDevice& device = inventory.pci.emplace_back();
    device.address = "0000:05:00.0";
    device.vendor_id = vendor;
    device.class_id = vendor == "10de" ? "0680" : "0207";
    return why_gpus_are_unsupported(machine.root(), inventory).value_or("");
}

BootPlan boot_with(const std::string& command_line) {
    std::vector<std::string> problems;
    return plan_boot({kernel_parameters(command_line, problems)}, {});
}

}  // namespace

TEST(NvidiaImage, TellsFromItsManifestWhichMachinesItCannotServe) {
    EXPECT_EQ(why_not_served(debians_parts, "2330", "15b3", "ConnectX-7"), "");
    EXPECT_EQ(why_not_served(nvidias_parts, "2330", "10de"), "");
    EXPECT_EQ(why_not_served(nvidias_parts + std::string("nvlsm 2025.06.5"), "2901", "15b3", "SMDL=SW_MNG"),
              "");
    EXPECT_THAT(why_not_served(debians_parts, "2901"), HasSubstr("Blackwell GPUs need driver 570"));
    EXPECT_THAT(why_not_served("driver 580.95.05\ncuda 12.4.131", "2941"), HasSubstr("CUDA 12.8"));
    EXPECT_THAT(why_not_served(debians_parts, "2330", "10de"), HasSubstr("no Fabric Manager"));
    EXPECT_THAT(why_not_served("", "2330", "10de"), HasSubstr("--nvidia-packages"));
    EXPECT_THAT(why_not_served(nvidias_parts, "2901", "15b3", "SMDL=SW_MNG"), HasSubstr("need nvlsm"));
}

TEST(NvidiaImage, OnArmItSaysWhyItDrivesNoGpu) {
    const Tree machine;
    Inventory inventory{.cpu = {.architecture = "aarch64"}};
    const auto why = [&] { return why_gpus_are_unsupported(machine.root(), inventory).value_or(""); };
    EXPECT_EQ(why(), "");
    inventory.gpus = {{.vendor = "NVIDIA", .device_id = "1eb4"}};
    EXPECT_THAT(why(), HasSubstr("The arm64 image has no driver"));
    inventory.gpus = {{.vendor = "NVIDIA", .device_id = "2941"}};
    EXPECT_THAT(why(), testing::AllOf(HasSubstr("cannot drive the GPUs of a Grace machine"),
                                      HasSubstr("on the vendor's operating system")));
}

TEST(NvidiaImage, ABurnInThatNeedsSuchGpusEndsAtOnce) {
    BootPlan plan = boot_with("assay.plan=burn-in assay.duration=48h assay.nonce=n1");
    EXPECT_TRUE(cut_short_for_gpus(plan, "No Fabric Manager."));
    EXPECT_THAT(plan.run_flags, ElementsAre("--nonce=n1", "--plan=quick", "--only=gpu.launch"));
    EXPECT_THAT(plan.problems, ElementsAre(HasSubstr("No Fabric Manager.")));
    for (const char* meant : {"assay.only=cpu,disk", "assay.nvidia=never"}) {
        plan = boot_with(meant);
        EXPECT_FALSE(cut_short_for_gpus(plan, ""));
    }
}

TEST(NvidiaImage, TakesOnlyTheModulesOwnParameters) {
    EXPECT_THAT(
        boot_with("assay.nvidia-options=NVreg_NvLinkDisable=1,NVreg_RegistryDwords=a=1;b=2").nvidia.options,
        ElementsAre("NVreg_NvLinkDisable=1", "NVreg_RegistryDwords=a=1;b=2"));
    EXPECT_THAT(boot_with("assay.nvidia-options=NvLinkDisable").problems,
                ElementsAre(HasSubstr("NVreg_NvLinkDisable=1")));
}

}  // namespace assay::suite
