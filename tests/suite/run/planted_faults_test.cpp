// Each row plants one kind of fault in a good node. The verdict must name it and its part.
#include "report/catalog/rules.h"
#include "tests/suite/good_node.h"

namespace assay::suite {

struct PlantedFault {
    const char* name;
    const char* finding;
    std::function<void(GoodNode&)> plant;
};

void PrintTo(const PlantedFault& fault, std::ostream* out) { *out << fault.name; }

class Planted : public testing::TestWithParam<PlantedFault> {};

namespace {

std::function<void(GoodNode&)> during(const std::function<void(GoodNode&)>& change) {
    return [change](GoodNode& node) {
        node.start();
        change(node);
    };
}

std::function<void(GoodNode&)> logged(const std::string& line) {
    return during([line](GoodNode& node) { node.log("3,2,200,-;" + line); });
}

std::function<void(GoodNode&)> slowed(const char* probe, const char* metric, const char* subject,
                                      double factor) {
    return [=](GoodNode& node) { node.scale(probe, metric, subject, factor); };
}

std::function<void(GoodNode&)> ordered(const char* text) {
    return [text](GoodNode& node) { node.order(text); };
}

// A finished burn-in of two steady GPUs and a steady core.
Report& burnt_in(GoodNode& node) {
    Report& report = node.start();
    report.burn_in = BurnIn{BurnState::finished, 2400, 2400, 20, {{"burn.cpu", whole_node, 20}}};
    for (const auto& [probe, subject] :
         {std::pair{"burn.gpu", "GPU-0"}, {"burn.gpu", "GPU-1"}, {"burn.cpu", "core:3"}}) {
        TimeSeries series{
            .probe = probe, .metric = "checked", .subject = subject, .unit = "op/s", .windows = 1200};
        for (int point = 0; point < 20; ++point) series.seconds.push_back(120 * point);
        series.low = series.mean = series.high = std::vector(20, 100.0);
        report.series.push_back(series);
    }
    return report;
}

std::vector<PlantedFault> faults_in_trees() {
    using N = GoodNode&;
    const std::string edac = "sys/devices/system/edac/mc/mc0/dimm0/";
    // clang-format off
    return {
        {"DriveOnTwoLanes", "reject pcie-narrow 0000:41:00.0", [](N n) { n.pci("0000:41:00.0", "current_link_width", "2"); }},
        {"SwitchUplinkAtGen3", "reject pcie-slow 0000:11:00.0",
         [](N n) { n.pci("0000:11:00.0", "current_link_speed", "8.0 GT/s PCIe"); }},
        {"AdapterOnEightLanes", "reject pcie-narrow 0000:32:00.0", [](N n) { n.pci("0000:32:00.0", "current_link_width", "8"); }},
        {"LinkLosesLanes", "reject pcie-narrow 0000:40:00.0", during([](N n) { n.pci("0000:40:00.0", "current_link_width", "1"); })},
        {"AcsBetweenGpuAndNic", "incomplete acs 0000:12:01.0", [](N n) { n.set_acs("0000:12:01.0"); }},
        {"FatalAer", "reject pcie-error GPU-2", during([](N n) { n.pci("0000:22:00.0", "aer_dev_fatal", "TOTAL_ERR_FATAL 1"); })},
        {"NonFatalAer", "reject pcie-error 0000:31:00.0",
         during([](N n) { n.pci("0000:31:00.0", "aer_dev_nonfatal", "CmpltTO 2\nUnsupReq 0\nTOTAL_ERR_NONFATAL 2"); })},
        {"StormOfCorrectedAer", "reject pcie-corrected 0000:11:00.0",
         during([](N n) { n.pci("0000:11:00.0", "aer_dev_correctable", "BadTLP 900\nTOTAL_ERR_COR 900"); })},
        {"GpuVanishes", "reject device-vanished GPU-3", during([](N n) { n.remove("sys/bus/pci/devices/0000:23:00.0"); })},
        {"DeviceStopsAnswering", "reject device-vanished 0000:30:00.0",
         during([](N n) { n.pci("0000:30:00.0", "config", std::string(64, '\xff')); })},
        {"UncorrectedMemoryError", "reject memory-error DIMM0", during([=](N n) { n.put(edac + "dimm_ue_count", "1"); })},
        {"StormOfCorrectedMemoryErrors", "reject memory-corrected DIMM0", during([=](N n) { n.put(edac + "dimm_ce_count", "5000"); })},
        {"PoisonedPage", "reject memory-error node", during([](N n) { n.put("proc/meminfo", "HardwareCorrupted: 4 kB"); })},
        {"MachineCheckException", "reject machine-check node", during([](N n) { n.put("proc/interrupts", " MCE: 1 1 Machine check"); })},
        {"UnevenChannel", "reject memory-uneven P0 CHANNEL 5", [](N n) { n.fit_memory({64, 64, 64, 64, 64, 32, 64, 64}); }},
        {"EmptyChannel", "reject memory-uneven node", [](N n) { n.fit_memory({64, 64, 0, 64, 64, 64, 64, 64}); }},
        {"HalfTheChannelsEmpty", "incomplete memory-channels node", [](N n) { n.fit_memory({128, 0, 128, 0, 128, 0, 128, 0}); }},
        {"EveryDriveAtGen1OnOneLane", "reject pcie-narrow 0000:40:00.0", [](N n) {
             for (const char* drive : {"0000:40:00.0", "0000:41:00.0", "0000:42:00.0"}) {
                 n.pci(drive, "current_link_width", "1");
                 n.pci(drive, "current_link_speed", "2.5 GT/s PCIe");
             }
         }},
        {"DeadPortAmongLiveOnes", "incomplete port-down node", [](N n) { n.port(1, "state", "1: DOWN"); }},
        {"HalfThePortsAtHalfRate", "incomplete port-rate mlx5_0:1", [](N n) { for (const int port : {0, 1}) n.port(port, "rate", "200 Gb/sec (2X NDR)"); }},
        {"KernelLogUnread", "incomplete xids-unwatched node", [](N n) { n.remove("dev/kmsg"); }},
        {"OldUncorrectedErrorInTheBmcsLog", "incomplete bmc-event DIMM_B2",
         [](N n) { n.put("bin/ipmi-sel.txt", "2,Jan-02-2020,03:04:05,DIMM_B2,Memory,Critical,Uncorrectable memory error\n"); }},
        {"ModuleSwitchedOff", "reject memory-uneven numa:1", [](N n) { n.start().inventory.numa_nodes[1].memory_bytes -= 64 * gib; }},
        {"CpuThrottledForHeat", "reject cpu-throttled package:0",
         during([](N n) { n.put("sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", "412"); })},
        {"NvmeOutOfSpares", "reject disk-failing DISK1", [](N n) { n.smart(1, 0, 0x01); }},
        {"NvmeMediaErrors", "reject disk-error DISK2", during([](N n) { n.smart(2, 160, 3); })},
        {"NvmeWornOut", "reject disk-worn DISK0", [](N n) { n.smart(0, 5, 130); }},
        {"NvmeTooHot", "reject disk-hot DISK0", during([](N n) { n.smart(0, 196, 2); })},
        {"NvmeStopsAnswering", "incomplete health-lost node", during([](N n) { n.remove("dev/nvme1"); })},
        {"PortGoesDown", "reject port-lost mlx5_1:1", during([](N n) { n.port(1, "state", "1: DOWN"); })},
        {"PortFlapsOnce", "incomplete port-flapped mlx5_2:1", during([](N n) { n.port(2, "counters/link_downed", "1"); })},
        {"PortKeepsFlapping", "reject port-flapped mlx5_2:1", during([](N n) { n.port(2, "counters/link_downed", "6"); })},
        {"SymbolErrors", "reject port-errors mlx5_3:1", during([](N n) { n.port(3, "counters/symbol_error", "2000"); })},
        {"OnePortAtHalfRate", "incomplete port-rate mlx5_0:1", [](N n) { n.port(0, "rate", "200 Gb/sec (2X NDR)"); }},
        {"BmcLogsAnEvent", "reject bmc-event DIMM_B2",
         during([](N n) { n.put("bin/ipmi-sel.txt", "2,Jan-02-2030,03:04:05,DIMM_B2,Memory,Critical,Uncorrectable memory error\n"); })},
        {"FanHasStopped", "reject bmc-sensor FAN1",
         [](N n) { n.put("bin/ipmi-sensors.txt", "4,FAN1,Fan,Critical,0.00,RPM,'At or Below (<=) Lower Critical Threshold'\n"); }},
    };
    // clang-format on
}

std::vector<PlantedFault> faults_in_logs() {
    // clang-format off
    return {
        {"Xid79", "reject xid-hardware GPU-1", logged("NVRM: Xid (PCI:0000:21:00): 79, pid=1, GPU has fallen off the bus.")},
        {"Xid48", "reject xid-hardware GPU-0", logged("NVRM: Xid (PCI:0000:20:00): 48, pid=1, An uncorrectable double bit error")},
        {"Xid119", "incomplete xid-driver GPU-2", logged("NVRM: Xid (PCI:0000:22:00): 119, pid=1, Timeout waiting for RPC")},
        {"XidThatIsUnknown", "incomplete xid-unknown GPU-2", logged("NVRM: Xid (0000:22:00): 999, something new")},
        {"Xid79SinceBoot", "incomplete xid-hardware GPU-1", [](GoodNode& n) { n.log("NVRM: Xid (PCI:0000:21:00): 79, gone"); }},
        {"FatalSxid", "reject sxid-fatal 0000:06:00.0", logged("nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 4")},
        {"AerInTheLog", "reject pcie-error 0000:33:00.0",
         logged("mlx5_core 0000:33:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Data Link Layer")},
        {"MachineCheckInTheLog", "reject machine-check cpu:7",
         logged("mce: [Hardware Error]: CPU 7: Machine Check Exception: 5 Bank 1: bd80000000100134")},
        {"EdacInTheLog", "reject memory-error CPU_SrcID#0_MC#1_Chan#0_DIMM#0",
         logged("EDAC MC1: 1 UE memory read error on CPU_SrcID#0_MC#1_Chan#0_DIMM#0 (channel:0 slot:0 page:0x12)")},
        {"DiskIoError", "reject disk-error DISK1",
         logged("critical medium error, dev nvme1n1, sector 88 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2")},
        {"NvmeControllerDown", "reject disk-error DISK2", logged("nvme nvme2: controller is down; will reset: CSTS=0xffffffff")},
        {"XidOfAMigInstance", "reject xid-hardware GPU-0", logged("NVRM: Xid (PCI:0000:20:00 GPU-I:03): 94, pid=5, Contained: SM (0x1)")},
        {"FatalXid149", "reject xid-hardware GPU-3", logged("NVRM: Xid (PCI:0000:23:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08")},
        {"OffTheBusInThreeLines", "reject gpu-lost GPU-1",
         logged(R"(NVRM: The NVIDIA GPU 0000:21:00.0\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\x0aNVRM: fallen off the bus and is not responding to commands.)")},
        {"AdapterFails", "reject nic-fault 0000:30:00.0", logged("mlx5_core 0000:30:00.0: poll_health:812:(pid 0): Fatal error 1 detected")},
        {"AdapterIsHot", "incomplete nic-fault 0000:31:00.0", logged("mlx5_core 0000:31:00.0: temp_warn:175:(pid 0): High temperature on sensors with bit set 0")},
        {"NvmeIsDisabled", "reject disk-error DISK0", logged("nvme nvme0: I/O tag 3 (1003) QID 0 timeout, disable controller")},
        {"AmdGpuError", "reject gpu-ecc 0000:c1:00.0", logged("amdgpu 0000:c1:00.0: amdgpu: 2 uncorrectable hardware errors detected in umc block")},
        {"HardLockUp", "incomplete lock-up cpu:5", logged("watchdog: Watchdog detected hard LOCKUP on cpu 5")},
    };
    // clang-format on
}

std::vector<PlantedFault> faults_in_reports() {
    using N = GoodNode&;
    // clang-format off
    return {
        {"EveryGpuAtAThirdOfItsSpeed", "reject slow-gpu GPU-0", slowed("gpu.gemm", "bf16", "*", 0.33)},
        {"OneGpuBehindTheOthers", "reject odd-gpu GPU-2", slowed("gpu.gemm", "bf16", "GPU-2", 0.8)},
        {"SlowGpuMemory", "reject slow-gpu-memory GPU-1", slowed("gpu.memory-bandwidth", "copy", "*", 0.5)},
        {"OneGpuTransfersSlowly", "reject odd-transfer GPU-3", slowed("gpu.transfer", "to-device", "GPU-3", 0.5)},
        {"EveryNvlinkDown", "reject nvlink-down GPU-0", [](N n) {
             for (Gpu& gpu : n.start().inventory.gpus) {
                 for (NvLink& link : gpu.health->nvlinks) link.up = false;
             }
             for (GpuCheck& after : n.start().gpus_after) after.health = n.start().inventory.gpus[0].health;
         }},
        {"EveryNvlinkSlow", "reject slow-nvlink GPU-0>GPU-1", slowed("gpu.peer", "bandwidth", "*", 0.05)},
        {"SlowAllReduce", "reject slow-collective node", slowed("nccl.allreduce", "bus-bandwidth", "*", 0.08)},
        {"GemmAloneIsSlow", "reject slow-cpu node", slowed("cpu.gemm", "fp64", "*", 0.02)},
        {"EveryDriveIsSlow", "reject slow-disk DISK0", slowed("disk.iops", "randread-4k", "*", 0.01)},
        {"OneReadOnlyDriveFarBehind", "reject odd-disk DISK1", [](N n) {
             n.scale("disk.iops", "randread-4k", "DISK1", 0.1);
             for (Measurement& m : n.start().measurements) {
                 if (m.probe == "disk.iops") m.mark(Mark::unwritten_blocks);
             }
         }},
        {"UnlistedGpu", "incomplete no-baseline GPU-0", [](N n) { for (Gpu& gpu : n.start().inventory.gpus) gpu.device_id = "3fff"; }},
        {"UnlistedCpu", "incomplete no-baseline node", [](N n) { n.start().inventory.cpu.model = "Made-up CPU"; }},
        {"ClockLowWithoutABaseClock", "reject slow-clock node", [](N n) {
             n.scale("cpu.flops", "clock", "*", 0.2);
             n.start().inventory.cpu.model = "Intel(R) Xeon(R) Gold 6430";
         }},
        {"MemoryResultFitsTheCache", "incomplete not-checked node", [](N n) {
             for (Measurement& m : n.start().measurements) {
                 if (m.probe == "memory.bandwidth") m.mark(Mark::fits_cache);
             }
         }},
        {"VmAtOnePercent", "reject slow-cpu node", [](N n) {
             n.put("sys/class/dmi/id/sys_vendor", "QEMU");
             n.scale("cpu.flops", "fp64", "*", 0.01);
         }},
        {"VmsPortsAtAQuarter", "incomplete slow-port mlx5_0:1", [](N n) {
             n.put("sys/class/dmi/id/sys_vendor", "QEMU");
             n.scale("rdma.verbs", "write-bandwidth", "*", 0.25);
         }},
        {"PowerCap", "incomplete gpu-power-limit GPU-0", [](N n) { for (Gpu& gpu : n.start().inventory.gpus) gpu.power_limit_watts = 350; }},
        {"ThreeGpusOnASwitchedBoard", "incomplete gpu-count node", [](N n) { n.remove("sys/bus/pci/devices/0000:23:00.0"); }},
        {"DriveLeftOutOfAWholeRun", "incomplete not-measured DISK1", [](N n) {
             n.start().run.only.clear();
             n.start().run.owed.clear();
             std::erase_if(n.start().measurements, [](const Measurement& m) { return m.subject == "DISK1"; });
         }},
        {"SlowCore", "reject slow-core core:9", slowed("cpu.flops", "fp64", "core:9", 0.6)},
        {"AllCoresSlow", "reject slow-cpu node", slowed("cpu.flops", "fp64", "*", 0.3)},
        {"ClockStuckLow", "reject slow-clock node", slowed("cpu.flops", "clock", "*", 0.32)},
        {"SlowMemory", "reject slow-memory node", slowed("memory.bandwidth", "triad", "node", 0.25)},
        {"SlowNumaNode", "reject slow-numa-node numa:1-numa:1", slowed("memory.numa", "bandwidth", "numa:1-numa:1", 0.5)},
        {"AllPortsFarBelowLineRate", "reject slow-port mlx5_0:1", slowed("rdma.verbs", "write-bandwidth", "*", 0.3)},
        {"OnePortBehindTheOthers", "reject odd-port mlx5_1:1", slowed("rdma.verbs", "write-bandwidth", "mlx5_1:1", 0.6)},
        {"OneSlowDisk", "reject odd-disk DISK2", slowed("disk.iops", "randread-4k", "DISK2", 0.3)},
        {"GpuMissing", "reject part-missing node", ordered("[gpus]\ncount = 5")},
        {"WrongGpuModel", "reject not-as-ordered GPU-0", ordered("[gpus]\nmodel = 'H200'")},
        {"WrongFirmware", "reject not-as-ordered mlx5_3:1", ordered("[rdma-ports]\nfirmware = ['28.41.*', '28.42.1000']")},
        {"DrivesBelowTheOrderedGeneration", "reject not-as-ordered DISK0", [](N n) {
             for (const char* drive : {"0000:40:00.0", "0000:41:00.0", "0000:42:00.0"}) n.pci(drive, "current_link_speed", "2.5 GT/s PCIe");
             n.order("[disks]\npcie-generation = 4");
         }},
        {"FloorFindsADiskUnmeasured", "incomplete order-unmeasured DISK1", [](N n) {
             std::erase_if(n.start().measurements, [](const Measurement& m) { return m.subject == "DISK1"; });
             n.order("[floors]\n'disk.iops randread-4k' = '1k IOPS'");
         }},
        {"FewerCores", "reject not-as-ordered node", ordered("[cpu]\ncores = 56")},
        {"LessMemory", "reject not-as-ordered node", ordered("[memory]\nsize = '576 GB'")},
        {"OrderedPortHasNoLink", "reject not-as-ordered mlx5_2:1",
         [](N n) { n.port(2, "state", "1: DOWN"); n.order("[rdma-ports]\ncount = 4"); }},
        {"BelowARateFloor", "reject below-floor mlx5_0:1", ordered("[floors]\n'rdma.verbs write-bandwidth' = '395 Gb/s'")},
        {"AboveALatencyFloor", "reject below-floor node", ordered("[floors]\n'mpi.latency half-round-trip' = '300 ns'")},
        {"GpuSags", "reject sag GPU-1", [](N n) { std::fill_n(burnt_in(n).series[1].mean.begin() + 12, 8, 75); }},
        {"CoreSagsForAWhile", "reject sag core:3", [](N n) { std::fill_n(burnt_in(n).series[2].mean.begin() + 9, 3, 50); }},
        {"GpuStalls", "reject stalls GPU-0", [](N n) { burnt_in(n).series[0].stalls = 9; }},
        {"Overheats", "reject overheated package:0", [](N n) { burnt_in(n).burn_in->overheat = Overheat{"package:0", 101, 100, true}; }},
        {"LocksUp", "reject locked-up node", [](N n) { burnt_in(n).burn_in->state = BurnState::watchdog; }},
        {"LoadMissesRounds", "incomplete not-measured node", [](N n) { burnt_in(n).burn_in->loads[0].rounds = 12; }},
    };
    // clang-format on
}

std::string fault_name(const testing::TestParamInfo<PlantedFault>& row) { return row.param.name; }

}  // namespace

TEST(GoodNode, IsAcceptedWithoutAFindingAndEverySourceIsRead) {
    GoodNode node;
    const Report& report = node.finish();
    EXPECT_THAT(findings_in(report.verdict), IsEmpty());
    EXPECT_THAT(report.retests, IsEmpty());
    EXPECT_THAT(
        report.verdict.scope,
        HasSubstr("Checked against built-in baselines and identical parts. To check it against your contract"));
    EXPECT_EQ(std::ranges::count(report.health.sources, ReadStatus::read, &HealthSource::after), 10);
}

TEST(GoodNode, IsAcceptedAgainstTextFromAQuote) {
    GoodNode node;
    node.order("[gpus]\nmodel = 'NVIDIA\u00ae\u00a0H100\u2122'");
    EXPECT_EQ(node.finish().verdict.result, Result::accept);
    for (const char* vague :
         {"[gpus]\n[cpu]\ncores = 2", "[gpus]\ncount = 1\nmodel = []", "[disks]\nfirmware = 2.10"})
        EXPECT_THROW(node.order(vague), InputError) << vague;
}

TEST(GoodNode, IsAcceptedAfterASteadyBurnIn) {
    GoodNode node;
    burnt_in(node);
    EXPECT_EQ(node.finish().verdict.result, Result::accept);
}

TEST_P(Planted, IsFoundAndItsPartNamed) {
    GoodNode node;
    GetParam().plant(node);
    const Verdict& verdict = node.finish().verdict;
    EXPECT_THAT(findings_in(verdict), Contains(GetParam().finding));
    EXPECT_EQ(name_of(verdict.result), split(GetParam().finding, " ").at(0));
    for (const Finding& finding : verdict.findings)
        EXPECT_TRUE(finding.part && !finding.remedy.empty() && find_rule(finding.rule) != nullptr)
            << finding.rule;
}

INSTANTIATE_TEST_SUITE_P(Trees, Planted, testing::ValuesIn(faults_in_trees()), fault_name);
INSTANTIATE_TEST_SUITE_P(Logs, Planted, testing::ValuesIn(faults_in_logs()), fault_name);
INSTANTIATE_TEST_SUITE_P(Reports, Planted, testing::ValuesIn(faults_in_reports()), fault_name);

TEST(Finding, ReadsAsATicket) {
    GoodNode node;
    node.scale("gpu.gemm", "bf16", "GPU-2", 0.8);
    const Finding& finding = node.finish().verdict.findings.at(0);
    EXPECT_EQ(finding.part, "NVIDIA H100 80GB HBM3, serial 165002, PCI 0000:22:00.0, firmware 96.00.74.00.01");
    EXPECT_EQ(finding.source, FindingSource::siblings);
    EXPECT_EQ(finding.message,
              "gpu.gemm bf16 mode=sustained is 528 TFLOP/s, 80% of 660 TFLOP/s (the best of 4 identical GPUs); "
              "the pass mark is 561 TFLOP/s; measured again: 528 TFLOP/s");
}

}  // namespace assay::suite
