#include "report/verdict/node/verdict.h"

#include "report/cost/unit_cost.h"
#include "report/verdict/node/gpus.h"
#include "suite/layer.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

Report gpu_server() {
    Report report = healthy_report();
    report.run.required = {"gpu.gemm", "nccl.allreduce"};
    GpuHealth health{true, 0, 0, 0, 0, 0, false, false, 0};
    for (int link = 0; link < 18; ++link) health.nvlinks.push_back({link, true, "switch", 0, 0});
    for (const std::string uuid : {"A", "B", "C"}) {
        report.inventory.gpus.push_back({.address = "0000:" + uuid,
                                         .vendor = "NVIDIA",
                                         .device_id = "2330",
                                         .uuid = uuid,
                                         .model = "NVIDIA H100 80GB HBM3",
                                         .power_limit_watts = 700,
                                         .default_power_limit_watts = 700,
                                         .pcie = {1, 16, 5, 16, 5, 16},
                                         .health = health});
        report.gpus_after.push_back({uuid, health});
        report.gpu_telemetry.push_back({.gpu = uuid,
                                        .probe = "gpu.gemm",
                                        .samples = 100,
                                        .busy_samples = 90,
                                        .pcie_generation = 5,
                                        .pcie_width = 16});
        report.measurements.push_back(figure("gpu.gemm", "bf16", 700e12, uuid));
        report.measurements.back().params["mode"] = "sustained";
        report.measurements.back().details["digest"] = "2";
    }
    report.measurements.push_back(figure("nccl.allreduce", "time", 1e-5));
    report.measurements.back().details["ranks"] = 3;
    return report;
}

// The parts of a report that tell of GPU A.
struct First {
    Report& report;
    Gpu& gpu = report.inventory.gpus[0];
    GpuHealth& before = *gpu.health;
    GpuHealth& after = *report.gpus_after[0].health;
    Measurement& product = report.measurements[1];
    GpuTelemetry& load = report.gpu_telemetry[0];

    void cut_links(int up, std::size_t gpus = 1) const {
        for (std::size_t i = 0; i < gpus; ++i) {
            for (NvLink& link : report.inventory.gpus[i].health->nvlinks) link.up = link.link < up;
            report.gpus_after[i].health = report.inventory.gpus[i].health;
        }
    }
    void call_all(const char* model) const {
        for (Gpu& each : report.inventory.gpus) each.model = model;
    }
};

struct GpuCase {
    const char* what;
    void (*plant)(const First& a);
    const char* found;  // Of GPU A.
};

using A = const First&;
// clang-format off
const std::vector<GpuCase> gpu_cases{
    {"nothing", [](A) {}, ""},
    {"one link down", [](A a) { a.cut_links(17); }, "reject nvlink-down"},
    {"a dead NVSwitch", [](A a) { a.cut_links(14, 3); }, "reject nvlink-down"},
    {"every link of every GPU down", [](A a) { a.cut_links(0, 3); }, "reject nvlink-down"},
    {"a link that drops under load", [](A a) { a.after.nvlinks[2].up = false; }, "reject nvlink-down"},
    {"a retrained link", [](A a) { a.after.nvlinks[2].recoveries = 1; }, "reject nvlink-errors"},
    {"cards without bridges", [](A a) { a.cut_links(0, 3); a.call_all("NVIDIA H100 PCIe"); }, ""},
    {"the odd card beside a bridged pair", [](A a) { a.cut_links(0); a.call_all("NVIDIA H100 NVL"); }, "warning nvlink-down"},
    {"an export model", [](A a) { a.cut_links(8, 3); a.call_all("NVIDIA H800"); }, ""},
    {"one module in a VM", [](A a) { a.cut_links(0); a.report.inventory.gpus.resize(1); }, ""},
    {"no Fabric Manager", [](A a) { a.cut_links(0, 3); a.after.fabric = "not-started"; a.report.measurements.clear(); },
     "incomplete gpu-not-measured, incomplete gpu-fabric"},

    {"a new uncorrectable error", [](A a) { a.after.uncorrected = 1; }, "reject gpu-ecc"},
    {"one whose volatile count was reset", [](A a) { a.after.lifetime_uncorrected = 1; }, "reject gpu-ecc"},
    {"one since the last reset", [](A a) { a.before.uncorrected = a.after.uncorrected = 1; }, "incomplete gpu-ecc"},
    {"new corrected errors", [](A a) { a.after.corrected = 2; }, "warning gpu-ecc"},
    {"old errors", [](A a) { a.before.corrected = 40; a.before.lifetime_uncorrected = a.before.remapped_rows = 2; a.after = a.before; }, "warning gpu-memory-history"},
    {"two rows remapped long ago", [](A a) { a.before.remapped_rows = a.after.remapped_rows = 2; }, ""},
    {"hundreds of old errors", [](A a) { a.before.lifetime_uncorrected = a.after.lifetime_uncorrected = 478; }, "incomplete gpu-memory-history"},
    {"hundreds of remapped rows", [](A a) { a.before.remapped_rows = a.after.remapped_rows = 600; }, "incomplete gpu-memory-history"},
    {"512 uncorrectable remaps", [](A a) { a.before.remapped_uncorrected = a.after.remapped_uncorrected = 512; }, "reject gpu-row-remap"},
    {"a reset asked for during the run", [](A a) { a.after.recovery_action = "reset"; }, "incomplete gpu-recovery"},
    {"a few CRC errors", [](A a) { a.before.nvlinks[0].crc_errors = 5; a.after.nvlinks[0].crc_errors = 8; }, "warning nvlink-errors"},
    {"an old high bit error rate", [](A a) { a.after.nvlinks[0].bit_error_rate = 1e-9; }, "incomplete nvlink-errors"},
    {"a rack's degraded switch", [](A a) { a.after.fabric = "degraded"; a.after.fabric_faults = {"degraded-bandwidth"}; a.after.cluster = "1"; },
     "incomplete gpu-fabric-degraded"},
    {"ECC off", [](A a) { a.before.ecc = false; }, "incomplete gpu-ecc-off"},
    {"half its memory", [](A a) { a.gpu.memory_bytes = 40 * gib; }, "incomplete gpu-memory-size"},
    {"a few replays", [](A a) { a.after.pcie_replays = 20; }, "warning gpu-pcie-replays"},
    {"hundreds of replays", [](A a) { a.after.pcie_replays = 500; }, "incomplete gpu-pcie-replays"},
    {"millions of replays", [](A a) { a.after.pcie_replays = 5000000; }, "reject gpu-pcie-replays"},
    {"millions of NVLink retries", [](A a) { a.after.nvlinks[0].retries = 5000000; }, "reject nvlink-errors"},
    {"NVLink switched off in a VM", [](A a) { a.cut_links(0, 3); a.report.node.platform.kind = PlatformKind::vm; }, "incomplete nvlink-off"},
    {"hot for 0.3 s of a short probe", [](A a) { a.load.samples = 25; a.load.throttled = {{"thermal", 3}}; }, "incomplete gpu-thermal-throttling"},
    {"a failed remap", [](A a) { a.before.remap_failed = true; }, "reject gpu-row-remap"},
    {"a new bad row", [](A a) { a.after.remap_pending = true; }, "reject gpu-row-remap"},
    {"a waiting remap", [](A a) { a.before.remap_pending = a.after.remap_pending = true; }, "incomplete gpu-row-remap"},
    {"unread counters", [](A a) { a.after.unread = {"ECC errors"}; }, "incomplete gpu-unread"},

    {"unread NVLink counters", [](A a) { a.after.nvlinks[0].recoveries.reset(); }, "incomplete gpu-unread"},
    {"NVLink counters unread at the start", [](A a) { a.before.nvlinks[0].recoveries.reset(); a.after.nvlinks[0].recoveries = 9; }, "incomplete gpu-unread"},
    {"a product without a digest", [](A a) { a.product.details.clear(); }, "incomplete gpu-not-compared"},
    {"bursts alone", [](A a) { a.product.params["mode"] = "burst"; }, "incomplete gpu-not-compared"},
    {"other bits than its like", [](A a) { a.product.details["digest"] = "1"; }, "reject wrong-result"},
    {"no peer access over NVLink", [](A a) { a.gpu.paths["B"] = "nvlink";
        a.report.measurements.push_back({.probe = "gpu.peer", .subject = "A>B", .outcome = Outcome::skipped, .cause = Cause::not_applicable}); }, "incomplete gpu-no-peer"},
    {"a locked clock", [](A a) { a.gpu.max_sm_hz = 1.98e9; a.load.mean_sm_hz = 6e8; a.load.throttled = {{"clock-setting", 99}}; }, "incomplete gpu-clock-held"},
    {"too hot", [](A a) { a.load.throttled = {{"thermal", 30}}; }, "reject gpu-thermal-throttling"},
    {"hot for a moment", [](A a) { a.load.throttled = {{"thermal", 2}}; }, "warning gpu-thermal-throttling"},
    {"a power brake", [](A a) { a.load.throttled = {{"power-brake", 3}, {"hardware", 3}}; }, "reject gpu-power-brake"},
    {"a change of clock", [](A a) { a.load.throttled = {{"hardware", 1}}; }, "warning gpu-slowdown"},
    {"an ordinary power cap", [](A a) { a.load.throttled = {{"power-cap", 90}}; }, ""},
    {"a lowered power limit", [](A a) { a.gpu.power_limit_watts = 500; }, "incomplete gpu-power-limit"},
    {"no telemetry", [](A a) { a.load = {}; }, "incomplete gpu-unread"},

    {"Gen1 under load", [](A a) { a.load.pcie_generation = 1; }, "reject gpu-pcie-link"},
    {"half its lanes", [](A a) { a.load.pcie_width = 8; }, "reject gpu-pcie-link"},
    {"never seen above Gen1", [](A a) { a.load.pcie_generation = 1; a.load.busy_samples = 1; }, "incomplete gpu-unread"},
    {"Gen1 before the run, and a short probe", [](A a) { a.load.busy_samples = 0; }, ""},
    {"half its lanes in a short probe", [](A a) { a.load.pcie_width = 8; a.load.busy_samples = 4; }, "incomplete gpu-unread"},
    {"a link that cannot be read", [](A a) { a.load.pcie_width.reset(); }, "incomplete gpu-unread"},
    {"a link whose best is unknown", [](A a) { a.gpu.pcie.max_width.reset(); a.load.pcie_width = 4; }, "incomplete gpu-unread"},
    {"a vGPU's link", [](A a) { a.gpu.virtualization = "vgpu"; a.load.pcie_width.reset(); }, "warning gpu-unread"},
    {"a link that degrades", [](A a) { auto later = a.load; later.pcie_width = 4; a.report.gpu_telemetry.push_back(later); }, "reject gpu-pcie-link"},
    {"idle between loads", [](A a) { a.report.gpu_telemetry.push_back({.gpu = "A", .samples = 9, .pcie_generation = 1}); }, ""},
    {"a Gen4 slot", [](A a) { a.load.pcie_generation = a.gpu.pcie.slot_generation = 4; }, ""},
    {"an x8 slot", [](A a) { a.load.pcie_width = a.gpu.pcie.slot_width = 8; }, ""},
    {"x8 for all in a VM", [](A a) { a.report.node.platform.kind = PlatformKind::vm; for (auto& t : a.report.gpu_telemetry) t.pcie_width = 8; },
     "warning gpu-pcie-link"},

    {"gone at the end", [](A a) { a.report.gpus_after[0].problem = {Cause::device_absent, "gone"}; }, "reject gpu-vanished"},
    {"not looked at again", [](A a) { a.report.gpus_after.clear(); }, "incomplete gpu-unread"},
    {"a probe passed it over", [](A a) { std::erase_if(a.report.measurements, [](auto& m) { return m.subject == "A"; }); }, "incomplete gpu-not-measured"},
    {"too few ranks", [](A a) { a.report.measurements.back().details["ranks"] = 2; }, "incomplete gpu-not-measured"},
};
// clang-format on

}  // namespace

TEST(GpuVerdict, FaultsAreFoundAndLookAlikesAreNot) {
    for (const GpuCase& each : gpu_cases) {
        Report report = gpu_server();
        each.plant({report});
        Findings findings;
        check_gpus(report, findings);
        std::vector<std::string> found;
        for (const Finding& finding : findings) {
            if (finding.subject == "A")
                found.push_back(fmt::format("{} {}", name_of(finding.severity), finding.rule));
        }
        EXPECT_EQ(join(found, ", "), each.found) << each.what;
    }
}

TEST(GpuVerdict, ASlowPairAndASlowRailAreNotAccepted) {
    Report report = gpu_server();
    report.inventory.gpus[0].paths = {{"B", "nvlink"}, {"C", "nvlink"}};
    for (const auto& [subject, rate] : {std::pair{"A>B", 370e9}, {"A>C", 20e9}})
        report.measurements.push_back(figure("gpu.peer", "bandwidth", rate, subject));
    for (const auto& [subject, rate] : {std::pair{"rail:0", 48e9}, {"rail:1", 4e9}})
        report.measurements.push_back(figure("nccl.rails", "bus-bandwidth", rate, subject));
    std::vector<std::string> found;
    for (const Finding& finding : judge(report).findings) {
        if (finding.severity != Severity::warning) found.push_back(finding.subject);
    }
    EXPECT_THAT(found, testing::IsSupersetOf({"A>C", "rail:1"}));
    EXPECT_THAT(found, testing::Each(testing::Not(testing::AnyOf("A>B", "rail:0"))));
}

TEST(GpuVerdict, TheImageSaysHowToRebuildIt) {
    Report report = gpu_server();
    report.run.image = {"assay"};
    for (Gpu& gpu : report.inventory.gpus) gpu.problem = {Cause::driver_missing, "none"};
    report.inventory.gpus[1].device_id = "2901";  // A B200.
    Findings findings;
    check_gpus(report, findings);
    EXPECT_THAT(findings.at(0).remedy, HasSubstr("'image/build --nvidia'"));
    EXPECT_THAT(findings.at(1).remedy, HasSubstr("--nvidia-packages"));
}

TEST(GpuCost, TheSustainedRateOfAllGpusIsPricedOnce) {
    Report report = gpu_server();
    report.measurements.push_back(report.measurements[1]);
    report.measurements.push_back(figure("gpu.gemm", "bf16", 900e12, "A"));
    report.measurements.back().params["mode"] = "burst";
    std::map<std::string, double> costs;
    for (const Cost& cost : unit_costs(report, {7.56})) costs[cost.metric] = cost.value;
    EXPECT_DOUBLE_EQ(costs["per-gpu-hour"], 2.52);
    EXPECT_DOUBLE_EQ(costs["per-pflop-bf16"], 0.001);
}

TEST(GpuVerdict, AnXidCountsOnceByTheLogsOwnWordsAndNotForAGpuThatWasLeftOut) {
    Report report = gpu_server();
    const auto xids = [&] {
        std::vector<std::string> rules;
        for (const Finding& finding : judge(report).findings) {
            if (finding.rule.starts_with("xid-")) rules.push_back(finding.rule);
        }
        return rules;
    };
    report.inventory.gpus[0].address = "0000:5d:00.0";
    report.gpus_after[0].xids = {{145, 1}};
    EXPECT_THAT(xids(), ElementsAre("xid-driver"));
    report.health.events.push_back(
        {.text = "NVRM: Xid (PCI:0000:5d:00): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 00", .during = true});
    EXPECT_THAT(xids(), ElementsAre("xid-corrected"));
    report.inventory.gpus[0].left_out = GpuLeftOut::not_given;
    EXPECT_THAT(xids(), IsEmpty());
}

TEST(GpuDirect, IsNeededBesideAnAdapterAndWhereAVmHasOneForEachGpu) {
    Inventory inventory = gpu_server().inventory;
    const auto add_adapter = [&](const std::string& number) {
        RdmaPort& port = inventory.rdma_ports.emplace_back();
        port.device = "mlx5_" + number;
        port.state = "ACTIVE";
        port.link_layer = "InfiniBand";
        port.address = "0000:0" + number + ":00.0";
    };
    const auto needs = [&](PlatformKind platform) {
        return needs_gpudirect(inventory, platform, std::nullopt);
    };
    add_adapter("0");
    EXPECT_FALSE(needs(PlatformKind::vm));
    add_adapter("1");
    add_adapter("2");
    EXPECT_TRUE(needs(PlatformKind::vm));
    EXPECT_FALSE(needs(PlatformKind::bare_metal));
    inventory.gpus[0].paths["mlx5_1"] = "pcie-switch";
    EXPECT_TRUE(needs(PlatformKind::bare_metal));
}

}  // namespace assay::suite
