// Sound machines that look faulty, and the public logs and trees.
#include "report/base/process.h"
#include "report/verdict/baselines/baselines.h"
#include "tests/suite/good_node.h"

namespace assay::suite {

struct LookAlike {
    const char* name;
    std::function<void(GoodNode&)> arrange;
};

void PrintTo(const LookAlike& row, std::ostream* out) { *out << row.name; }

class Sound : public testing::TestWithParam<LookAlike> {};

namespace {

void leave_gpus_idle(GoodNode& node) {
    Report& report = node.start();
    std::erase_if(report.measurements, [](const Measurement& m) { return is_gpu_probe(m.probe); });
    std::erase_if(report.run.required, is_gpu_probe);
}

std::vector<LookAlike> look_alikes() {
    using N = GoodNode&;
    // clang-format off
    return {
        {"IdleGpuAtGen1", [](N n) {
             n.pci("0000:21:00.0", "current_link_speed", "2.5 GT/s PCIe");
             leave_gpus_idle(n);
         }},
        {"UplinkAtGen1UntilItIsLoaded", [](N n) {
             n.pci("0000:11:00.0", "current_link_speed", "2.5 GT/s PCIe");
             n.start();
             n.pci("0000:11:00.0", "current_link_speed", "32.0 GT/s PCIe");
         }},
        {"Gen5CardsInGen4Slots", [](N n) {
             for (const char* port : {"0000:12:00.0", "0000:12:10.0", "0000:3f:00.0"}) n.pci(port, "max_link_speed", "16.0 GT/s PCIe");
             for (const char* card : {"0000:20:00.0", "0000:30:00.0", "0000:40:00.0"}) n.pci(card, "current_link_speed", "16.0 GT/s PCIe");
             n.scale("gpu.transfer", "to-device", "GPU-0", 0.5);
             n.scale("rdma.verbs", "write-bandwidth", "mlx5_0:1", 0.5);
         }},
        {"BackplaneWithTwoLanesForEachDrive", [](N n) {
             for (const char* drive : {"0000:40:00.0", "0000:41:00.0", "0000:42:00.0"}) n.pci(drive, "current_link_width", "2");
         }},
        {"AcsAndInventedLinksInAVm", [](N n) {
             n.put("sys/class/dmi/id/sys_vendor", "QEMU");
             n.set_acs("0000:12:01.0");
             n.pci("0000:41:00.0", "current_link_width", "1");
         }},
        {"AcsOnTheWayToADiskOrOnTheRootPort", [](N n) {
             n.set_acs("0000:3f:01.0");
             n.set_acs("0000:10:01.0");
         }},
        {"GpuPowerCapThatWasOrdered", [](N n) {
             for (Gpu& gpu : n.start().inventory.gpus) gpu.power_limit_watts = 400;
             n.scale("gpu.gemm", "bf16", "*", 0.7);
             n.order("intended = ['gpu-power-limit']\n[floors]\n'gpu.gemm bf16' = '400 TFLOP/s'");
         }},
        {"CpuPowerCap", [](N n) {
             n.start();
             n.put("sys/devices/system/cpu/cpu0/thermal_throttle/package_power_limit_count", "9000");
         }},
        {"EfficiencyCores", [](N n) {
             n.start().inventory.cpu.core_kinds = 2;
             n.start().inventory.cpu.model = "Hybrid";
             n.order("[floors]\n'cpu.flops fp64' = '0.2 TFLOP/s'");
             for (Measurement& m : n.start().measurements) m.details["core_kind"] = m.subject.starts_with("core:2") ? 1 : 0;
             for (const Measurement& m : std::vector(n.start().measurements)) {
                 if (m.metric == "fp64" && (m.subject == whole_node || m.subject.starts_with("core:2")))
                     n.scale("cpu.flops", "fp64", m.subject, 0.3);
             }
         }},
        {"SharedVcpus", [](N n) {
             n.put("sys/class/dmi/id/sys_vendor", "QEMU");
             n.scale("cpu.flops", "fp64", "*", 0.3);
             n.scale("cpu.flops", "fp64", "core:4", 0.3);
             n.scale("disk.iops", "randread-4k", "DISK1", 0.1);
         }},
        {"Cpuset", [](N n) {
             n.start().run.threads_online = 128;
             n.scale("memory.bandwidth", "triad", "node", 0.2);
         }},
        {"Emulation", [](N n) {
             n.start().node.platform.kind = PlatformKind::emulated;
             n.scale("cpu.flops", "fp64", "core:4", 0.01);
             n.scale("gpu.gemm", "bf16", "*", 0.01);
         }},
        {"UnlistedGpuWithTheUsersBaselines", [](N n) {
             for (Gpu& gpu : n.start().inventory.gpus) gpu.device_id = "3fff";
             n.start().baselines = parse_baselines("['gpu 10de:3fff']\n'gpu.gemm bf16' = '500 TFLOP/s'\n"
                                                   "'gpu.memory-bandwidth copy' = '2 TB/s'\n'nvlink one-way' = '25 GB/s'", "own.toml");
         }},
        {"SpareEthernetPortBesideInfiniBand", [](N n) {
             n.start().inventory.rdma_ports.push_back({.device = "mlx5_8", .address = "0000:70:00.0", .state = "DOWN", .link_layer = "Ethernet"});
         }},
        {"EmptyFanBay", [](N n) { n.put("bin/ipmi-sensors.txt", "31,Fan 7 Presence,Fan,Critical,N/A,N/A,'Device Removed/Device Absent'\n"); }},
        {"NonFatalXid145", [](N n) {
             n.start();
             n.log("NVRM: Xid (PCI:0000:21:00): 145, RLW_REMAP Nonfatal XC0 i0 Link 00");
         }},
        {"OldCorrectedErrors", [](N n) {
             n.put("sys/devices/system/edac/mc/mc0/dimm0/dimm_ce_count", "90000");
             n.pci("0000:11:00.0", "aer_dev_correctable", "TOTAL_ERR_COR 70000");
             n.port(0, "counters/symbol_error", "4000");
             n.port(1, "counters/link_downed", "25");
             n.smart(0, 160, 7);
             n.put("sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", "5000");
             n.log("mce: [Hardware Error]: Machine check events logged");
         }},
        {"AFewNewCorrectedErrors", [](N n) {
             n.start();
             n.put("sys/devices/system/edac/mc/mc0/dimm0/dimm_ce_count", "2");
             n.pci("0000:11:00.0", "aer_dev_nonfatal", "UnsupReq 40\nTOTAL_ERR_NONFATAL 40");
             n.log("mce: [Hardware Error]: CPU 7: Machine Check: 0 Bank 8: 9c00004001010092");
         }},
        {"Xid13", [](N n) {
             n.start();
             n.log("NVRM: Xid (PCI:0000:21:00): 13, pid=7, name=train, Graphics Exception");
         }},
        {"ErrorsOfLoopDevicesAndDiscards", [](N n) {
             n.start();
             n.log("I/O error, dev loop3, sector 0 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2");
             n.log("critical target error, dev nvme0n1, sector 8 op 0x3:(DISCARD) flags 0x0 phys_seg 1 prio class 2");
         }},
        {"EthernetPortResetByTuning", [](N n) {
             n.port(0, "link_layer", "Ethernet");
             n.start().tuning = {{.knob = "dpdk-nic", .target = "0000:30:00.0", .outcome = ChangeOutcome::applied}};
             n.port(0, "counters/link_downed", "2");
         }},
        {"RocePortResetByATrial", [](N n) {
             n.port(0, "link_layer", "Ethernet");
             n.port(0, "gid_attrs/ndevs/0", "rail0");
             Report& report = n.start();
             report.tuning = {{.knob = "nic-rings", .target = "nic:rail0/rx-ring", .outcome = ChangeOutcome::applied, .trial = "rings"}};
             report.trials = {{.name = "rings", .pairs = 6}};
             n.port(0, "counters/link_downed", "8");
         }},
    };
    // clang-format on
}

fs::path public_data() { return this_program().parent_path() / "../../../shared/data"; }

Verdict verdict_with_log(const char* file) {
    GoodNode node;
    node.start();
    node.log(read_file(public_data() / "klog" / file));
    return node.finish().verdict;
}

Report report_of_snapshot(const std::string& archive) {
    const Tree tree;
    EXPECT_TRUE(run_command({{"tar", "-xf", public_data() / "topology/sysfs" / archive, "-C", tree.path(),
                              "--no-same-owner"}},
                            60)
                    .ok());
    const fs::path top = tree.root().exists("sys") ? tree.path() : tree.path() / tree.root().list("").at(0);
    const Machine machine = read_machine({.root = top});
    Report report = healthy_report();
    report.node = machine.node;
    report.inventory = machine.inventory;
    report.health = HealthWatch(Root(top), machine).read();
    report.verdict = judge(report);
    return report;
}

}  // namespace

TEST_P(Sound, IsAccepted) {
    GoodNode node;
    GetParam().arrange(node);
    const Verdict& verdict = node.finish().verdict;
    EXPECT_EQ(name_of(verdict.result), "accept") << join(findings_in(verdict), "\n");
}

INSTANTIATE_TEST_SUITE_P(LookAlikes, Sound, testing::ValuesIn(look_alikes()),
                         [](const auto& row) { return row.param.name; });

TEST(LookAlike, ABusyMachineOrOneCappedGpuIsNotRejected) {
    GoodNode node;
    node.scale("system.jitter", "contention", "*", 400);
    node.scale("cpu.flops", "fp64", "node", 0.3);
    node.start().inventory.gpus[1].power_limit_watts = 350;
    node.scale("gpu.gemm", "bf16", "GPU-1", 0.7);
    EXPECT_EQ(node.finish().verdict.result, Result::incomplete);
}

TEST(LookAlike, SolderedMemoryIsListedAndAGpusHbmIsNot) {
    const auto memory_device = [](char type) {
        std::string record(0x28, '\0');
        record[0] = 17;
        record[1] = 0x28;
        record[0x0d] = 0x40;  // 16 GiB.
        record[0x12] = type;
        return record + std::string(2, '\0');
    };
    constexpr char lpddr5 = 0x23, hbm3 = 0x24;
    Tree tree;
    tree.put("sys/firmware/dmi/tables/DMI", memory_device(lpddr5) + memory_device(hbm3));
    const Health health = HealthWatch(tree.root(), read_machine({.root = tree.path()})).read();
    ASSERT_EQ(health.memory_modules.size(), 1U);
    EXPECT_EQ(health.memory_modules[0].type, "LPDDR5");
    EXPECT_EQ(health.memory_modules[0].bytes, 16 * gib);
}

TEST(PublicLogs, HealthyOnesAreAcceptedAndTheOthersClassified) {
    if (!fs::exists(public_data())) GTEST_SKIP() << "../shared/data is absent";
    EXPECT_THAT(findings_in(verdict_with_log("kmsg-raw.log")), IsEmpty());
    EXPECT_THAT(findings_in(verdict_with_log("edac-init-benign.log")), IsEmpty());
    EXPECT_THAT(findings_in(verdict_with_log("xid-13-iso.log")),
                ElementsAre("warning xid-application 0000:38:00.0", "warning xid-application 0000:38:00.0"));
    EXPECT_THAT(findings_in(verdict_with_log("xid-119.log")),
                ElementsAre("incomplete xid-driver 0000:9b:00.0"));
    EXPECT_THAT(findings_in(verdict_with_log("xid79-sxid20034.log")),
                testing::IsSupersetOf({"reject xid-hardware 0000:91:00.0", "reject sxid-fatal 0000:05:00.0",
                                       "reject sxid-fatal 0000:06:00.0", "reject sxid-fatal 0000:07:00.0"}));
}

TEST(PublicTrees, RaiseNoReject) {
    if (!fs::exists(public_data())) GTEST_SKIP() << "../shared/data is absent";
    for (const std::string& archive : Root(public_data()).list("topology/sysfs")) {
        const Report report = report_of_snapshot(archive);
        EXPECT_NE(report.verdict.result, Result::reject) << archive << "\n"
                                                         << join(findings_in(report.verdict), "\n");
        if (archive.starts_with("h100")) {
            EXPECT_THAT(findings_in(report.verdict), Contains("incomplete counter-full mlx5_1:1"));
        }
        if (!contains(archive, "dimms")) continue;
        const MemoryModule& first = report.health.memory_modules.at(0);
        EXPECT_EQ(fmt::format("{} {} {} {}", first.slot, first.serial.value_or(""), first.bytes / gib,
                              first.megatransfers.value_or(0)),
                  "DIMM_A1 48AAE639 4 1600");
    }
}

}  // namespace assay::suite
