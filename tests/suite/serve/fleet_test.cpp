#include "report/verdict/fleet/fleet.h"

#include <iostream>
#include <random>

#include "report/render/fleet_page.h"
#include "suite/config/travelling_files.h"
#include "suite/serve/netboot.h"
#include "suite/serve/node_list.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

// 256 nodes of 8 GPUs that differ by 1%. The first GPU of n0 runs at `first` of its own speed.
FleetReport gpu_fleet(unsigned seed, double first, bool few_samples = false, bool repeated = true) {
    std::mt19937 random(seed);
    std::normal_distribution<double> speed(6e14, 6e12);
    Fleet fleet;
    Report report = healthy_report();
    report.verdict.result = Result::accept;
    report.inventory.gpus.resize(8);
    report.measurements.assign(8, figure("gpu.gemm", "bf16", 1));
    for (int node = 0; node < 256; ++node) {
        report.node.name = "n" + std::to_string(node);
        for (int gpu = 0; gpu < 8; ++gpu) {
            Measurement& m = report.measurements[gpu];
            report.inventory.gpus[gpu].uuid = m.subject = "GPU-" + std::to_string(8 * node + gpu);
            m.value = speed(random) * (node + gpu == 0 ? first : 1);
            m.interval = {*m.value * 0.995, *m.value * 1.005};
            if (!few_samples) continue;
            m.interval.reset();
            m.samples = {*m.value * 0.88, *m.value * 1.12};
        }
        report.retests.assign(node == 0 && repeated ? 1 : 0, report.measurements[0]);
        fleet.add(report, report.node.name);
    }
    return fleet.conclude({}, {});
}

}  // namespace

TEST(Fleet, AmongTwoThousandGpusTenPercentIsRejectedAndFiveIsWarnedOf) {
    int rejected = 0;
    int warned = 0;
    int clean = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
        rejected += nodes_with(gpu_fleet(seed, 0.90), Result::reject) == std::vector<std::string>{"n0"} ? 1 : 0;
        const std::vector<Finding> findings = gpu_fleet(seed, 0.95).nodes.at(0).findings;
        warned +=
            !findings.empty() && findings[0].severity == Severity::warning && findings[0].subject == "GPU-0"
                ? 1
                : 0;
        clean += gpu_fleet(seed, 1).verdict.result == Result::accept ? 1 : 0;
    }
    std::cout << "Of 100: " << rejected << " rejected at 10%, " << warned << " warned at 5%, " << clean
              << " healthy accepted\n";
    EXPECT_EQ(rejected, 100);
    EXPECT_GE(warned, 90);
    EXPECT_GE(clean, 99);
}

TEST(Fleet, AFewScatteredSamplesRejectNothing) {
    EXPECT_EQ(gpu_fleet(0, 0.90, true).nodes.at(0).result, Result::incomplete);
}

TEST(Fleet, OneUnrepeatedResultRejectsNothing) {
    EXPECT_EQ(gpu_fleet(0, 0.5, false, false).nodes.at(0).result, Result::incomplete);
}

TEST(Fleet, VmsThatAreTwelvePercentSlowAreNotAcceptedHoweverManyTheyAre) {
    for (int slow = 0; slow < 16; ++slow) {
        Fleet fleet;
        Report report = healthy_report();
        report.node.platform.kind = PlatformKind::vm;
        for (int node = 0; node < 16; ++node) {
            report.node.name = "n" + std::to_string(node);
            report.measurements = {
                figure("cpu.gemm", "fp64", (node < slow ? 0.88e12 : 1e12) * (1 + 0.004 * (node * 7 % 5 - 2)))};
            report.measurements[0].headline = true;
            fleet.add(report, report.node.name);
        }
        EXPECT_EQ(nodes_with(fleet.conclude({}, {}), Result::incomplete).size(), slow);
    }
}

TEST(NodeList, TakesAnyUsualSpellingOfAMac) {
    for (const char* text :
         {"52:54:00:0A:BC:EF", "52-54-00-0a-bc-ef", "5254.000a.bcef", "5254000ABCEF", "52 54 00 0a bc ef",
          "52:54:0:a:bc:ef", "525400-0abcef", "01-52-54-00-0a-bc-ef", "0x5254000abcef", "'5254000abcef"})
        EXPECT_EQ(canonical_mac(text), "52:54:00:0a:bc:ef") << text;
    for (const char* text : {"", "52:54:00:0a:bc", "10.100.200.123", "5254000abce", "52:54:00:0a:bc:eg"})
        EXPECT_EQ(canonical_mac(text), std::nullopt) << text;
}

TEST(NodeList, ReadsAsASpreadsheetSavesIt) {
    const Tree tree;
    tree.put(
        "n.csv",
        "\xEF\xBB\xBFRack 4;;;\r\n\r\nHost Name;MAC Address 1;MAC Address 2;Switch;Write disks;Remark\r\n"
        "gpu1;52-54-00-00-00-01;52-54-00-00-00-02;leaf 1;\"S1; S2\";new\r\n;;;;;\r\n;525400000003;;;;\r\n");
    const std::vector<ListedNode> nodes = read_node_list(tree.path() / "n.csv");
    ASSERT_EQ(nodes.size(), 2);
    EXPECT_THAT(nodes[0].macs, ElementsAre("52:54:00:00:00:01", "52:54:00:00:00:02"));
    EXPECT_THAT(nodes[0].settings, ElementsAre("write-disk=S1", "write-disk=S2"));
    EXPECT_EQ(nodes[0].leaf, "leaf 1");
    EXPECT_EQ(nodes[1].name, "node-525400000003");
}

TEST(NodeList, ANodeNeedsAnAddressOnlyToBeBooted) {
    const Tree tree;
    tree.put("n.csv", "name,mac\na,\n");
    EXPECT_THAT(input_error_of([&] { read_node_list(tree.path() / "n.csv"); }), HasSubstr("no MAC address"));
    EXPECT_EQ(read_node_list(tree.path() / "n.csv", ListUse::judging).at(0).name, "a");
}

TEST(Serve, WarnsOfANeighbourTableThatIsTooSmallForTheFleet) {
    const Tree tree;
    EXPECT_EQ(neighbour_table_warning(tree.root(), 1024), std::nullopt);
    tree.put("proc/sys/net/ipv4/neigh/default/gc_thresh3", "1024\n");
    EXPECT_EQ(neighbour_table_warning(tree.root(), 512), std::nullopt);
    EXPECT_THAT(neighbour_table_warning(tree.root(), 1024).value_or(""), HasSubstr("gc_thresh3=4608"));
}

TEST(HostList, IsSlurms) {
    EXPECT_EQ(slurm_host_list({"gpu002", "gpu001", "gpu003", "gpu007", "login", "n9", "n10"}),
              "gpu[001-003,007],login,n9,n10");
}

TEST(TravellingFiles, KeepTheirNamesAndStayInTheirFolder) {
    const TempFolder folder(fs::temp_directory_path(), "travelling-");
    unpack_files({{travelling_name("expect", "/site/Rack 4.toml"), "text"}}, folder.path());
    EXPECT_EQ(read_file(folder.path() / "expect/Rack 4.toml"), "text");
    for (const char* name : {"../order.toml", "/order.toml", "expect/../order.toml", "expect/..", "order.toml"})
        EXPECT_THROW(unpack_files({{name, "text"}}, folder.path() / "inner"), InputError) << name;
}

}  // namespace assay::suite
