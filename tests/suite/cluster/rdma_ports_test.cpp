#include "report/verdict/node/verdict.h"
#include "suite/cluster/rail_map.h"
#include "suite/inventory/rails.h"
#include "suite/run/supervisor/mpi_transport.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

struct RdmaServer {
    Tree tree;
    Machine machine;

    RdmaPort& add(const std::string& device, const std::string& address, const char* layer = "InfiniBand",
                  int gigabits = 400, const char* model = "1021") {
        machine.inventory.pci.push_back({"0000:" + address, "15b3", model});
        return machine.inventory.rdma_ports.emplace_back(RdmaPort{.device = device,
                                                                  .address = "0000:" + address,
                                                                  .state = "ACTIVE",
                                                                  .link_layer = layer,
                                                                  .bits_per_second = gigabits * 1000000000LL,
                                                                  .interface = "net-" + device});
    }
    void route_by_default(const std::string& interface, int metric = 0) const {
        tree.put("proc/net/route",
                 tree.root().text("proc/net/route").value_or("") +
                     fmt::format("\n{} 00000000 0100000A 0003 0 0 {} 00000000\n", interface, metric));
    }
    std::string left_out() {
        const Root root = tree.root();
        find_rails(&root, machine);
        return reasons();
    }
    std::string reasons() const {
        std::vector<std::string> words;
        for (const RdmaPort& port : machine.inventory.rdma_ports) {
            if (port.left_out) words.push_back(fmt::format("{}={}", port.device, name_of(*port.left_out)));
        }
        return join(words, " ");
    }
};

// "mlx5_0@18 -mlx5_1@29": a port's name and its PCI bus. One with a minus has no link.
Inventory host_with(const std::string& ports) {
    RdmaServer server;
    for (const std::string& word : split(ports, " ")) {
        const std::vector<std::string> parts = split(word, "-@");
        server.add(parts.at(0), parts.at(1) + ":00.0").state = word.starts_with('-') ? "DOWN" : "ACTIVE";
    }
    return server.machine.inventory;
}

RailMap rails_between(const std::string& first, const std::string& second) {
    const Inventory a = host_with(first), b = host_with(second);
    return map_rails({{"a", &a}, {"b", &b}}, false);
}

constexpr const char* debians_open_mpi =
    "mca:pml:ucx:version:\"component:4.1.4\"\nmca:mtl:ofi:version:\"component:4.1.4\"\n"
    "mca:btl:base:param:btl:value:^uct,openib,ofi\nmca:btl:base:param:btl:source:file "
    "(/etc/openmpi/a.conf:68)\n"
    "mca:mtl:base:param:mtl:value:^ofi\nmca:mtl:base:param:mtl:source:file (/etc/openmpi/a.conf:67)\n"
    "mca:pml:base:param:pml:value:^ucx\nmca:pml:base:param:pml:source:file (/etc/openmpi/a.conf:69)\n";

std::string mpi_options(const RdmaUse& rdma, const std::string& info = debians_open_mpi, bool measures = true) {
    const Job job{.group = {.hosts = {"a", "b"}}, .rdma = rdma, .measures_mpi = measures};
    return join(transport_options(job, [&] { return info; }), " ");
}

std::string with_selection(const char* framework, const char* value, const char* source) {
    return fmt::format("mca:{0}:base:param:{0}:value:{1}\nmca:{0}:base:param:{0}:source:{2}\n{3}", framework,
                       value, source, debians_open_mpi);
}

}  // namespace

TEST(Rails, NvSwitchManagementPortsAreKnownByTheirVpdOrWithoutRootByTheirCount) {
    for (const bool readable : {true, false}) {
        RdmaServer server;
        server.add("data0", "18:00.0");
        server.add("data1", "18:00.1");
        for (const std::string function : {"0", "1", "2", "3"})
            server.add("m" + function, "05:00." + function, "InfiniBand", 100);
        if (readable) server.tree.put("sys/bus/pci/devices/0000:05:00.1/vpd", "\x82 VA MLX:SMDL=SW_MNG:MODL=C");
        EXPECT_EQ(
            server.left_out(),
            "m0=nvswitch-management m1=nvswitch-management m2=nvswitch-management m3=nvswitch-management");

        Report report = healthy_report();
        report.inventory = server.machine.inventory;
        EXPECT_THAT(judge(report).findings, IsEmpty()) << "their rate is no fault";
    }
}

TEST(Rails, AzuresAcceleratedNicIsNoneWhateverItIsCalled) {
    RdmaServer server;
    server.add("mlx5_an0", "02:00.0", "Ethernet");
    server.add("mlx5_1", "03:00.0", "Ethernet");
    EXPECT_EQ(server.left_out(), "mlx5_an0=accelerated-nic");
    server.machine.node.platform.provider = "azure";
    EXPECT_EQ(server.left_out(), "mlx5_an0=accelerated-nic mlx5_1=accelerated-nic");
}

TEST(Rails, EthernetIsLeftOutBesideALargerFabricOnly) {
    RdmaServer infiniband;
    infiniband.add("ib0", "18:00.0");
    infiniband.add("front", "29:00.0", "Ethernet", 200);
    EXPECT_EQ(infiniband.left_out(), "front=front-end");

    RdmaServer roce;
    roce.add("storage", "05:00.0", "InfiniBand", 200);
    roce.add("dpu", "06:00.0", "Ethernet", 200, "a2dc");
    roce.add("uplink", "07:00.0", "Ethernet");
    roce.add("r0", "18:00.0", "Ethernet");
    roce.add("r1", "29:00.0", "Ethernet");
    roce.add("trained_down", "3a:00.0", "Ethernet", 100);
    roce.tree.put("sys/class/net/net-uplink/upper_bond0", "");
    roce.route_by_default("net-r0", 200);
    roce.route_by_default("bond0", 100);
    EXPECT_EQ(roce.left_out(), "dpu=front-end uplink=front-end");

    RdmaServer small;
    small.add("only", "18:00.0", "Ethernet", 100);
    small.route_by_default("net-only");
    EXPECT_EQ(small.left_out(), "");
}

TEST(Rails, TheUserChoosesByAnyName) {
    for (const char* pattern : {"front", "FRONT:1", "net-front", "29:00.0", "0000:29:00.0", "fr*"}) {
        RdmaServer server;
        server.add("ib0", "18:00.0");
        server.add("front", "29:00.0", "Ethernet", 200);
        server.left_out();
        EXPECT_THAT(choose_rails({pattern}, server.machine.inventory), IsEmpty());
        EXPECT_EQ(server.reasons(), "ib0=not-chosen") << pattern;
        EXPECT_THAT(choose_rails({"all", "ib7"}, server.machine.inventory),
                    ElementsAre(HasSubstr("matches 'ib7'. Choose among ib0:1, front:1")));
        EXPECT_EQ(server.reasons(), "");
    }
}

TEST(RailMap, PairsPortsByPlaceNotByName) {
    const RailMap same_build = rails_between("x0@18 x1@29 -x2@3a", "x1@18 x0@29 -x2@3a");
    EXPECT_THAT(same_build.use.ports_of("a"), ElementsAre("x0:1", "x1:1"));
    EXPECT_THAT(same_build.use.ports_of("b"), ElementsAre("x1:1", "x0:1"));
    EXPECT_THAT(same_build.unlinked, IsEmpty());
    EXPECT_THAT(rails_between("x0@18 x1@29", "y1@41 y0@52").use.ports_of("b"), ElementsAre("y1:1", "y0:1"));
    EXPECT_THAT(rails_between("-x0@18 x1@29", "y0@41").use.ports_of("b"), ElementsAre("y0:1"));
}

TEST(RailMap, APortThatIsDownOrMissingMovesNoOtherAndIsNamed) {
    const RailMap missing = rails_between("x0@18 x1@29 x2@3a", "x0@18 x1@3a");
    EXPECT_THAT(missing.use.ports_of("b"), ElementsAre("x0:1", "", "x1:1"));
    EXPECT_THAT(missing.unlinked, ElementsAre("b/x1:1"));
    const RailMap crossed = rails_between("-x0@18 x1@29", "x0@18 -x1@29");
    EXPECT_THAT(crossed.unlinked, ElementsAre("a/x0:1", "b/x1:1"));
    EXPECT_FALSE(rails_between("x0@18", "").use.joins({"a", "b"}));
}

TEST(MpiTransport, IsUcxOnVerbsAndLibfabricOnEfaDespiteDebiansDefaults) {
    EXPECT_EQ(mpi_options({.ports = {"rxe0:1"}}),
              "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any");
    EXPECT_EQ(mpi_options({.ports = {"efa_0:1"}, .efa = true}),
              "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include efa");
    EXPECT_EQ(mpi_options({}), "");
    EXPECT_EQ(mpi_options({.ports = {"rxe0:1"}, .other_hosts = {{"b", {""}}}}), "");
    EXPECT_EQ(mpi_options({.ports = {"rxe0:1"}}, "built without UCX"), "");
    EXPECT_EQ(mpi_options({.ports = {"rxe0:1"}}, debians_open_mpi, false),
              "--mca pml ob1 --mca btl self,vader,tcp");
}

TEST(MpiTransport, IsLeftToWhoeverChoseOne) {
    const RdmaUse verbs{.ports = {"mlx5_0:1"}};
    EXPECT_EQ(mpi_options(verbs, with_selection("pml", "ob1", "environment")), "");
    EXPECT_EQ(mpi_options(verbs, with_selection("pml", "cm", "file (/opt/site/etc/a.conf:1)")), "");
    EXPECT_EQ(mpi_options(verbs, with_selection("pml", "^ucx", "file (/home/u/.openmpi/mca-params.conf:1)")),
              "");
    EXPECT_EQ(mpi_options(verbs, with_selection("btl", "self,tcp", "environment")), "");
    EXPECT_THAT(mpi_options(verbs, with_selection("btl", "^openib", "environment")), HasSubstr("pml ucx"));
}

}  // namespace assay::suite
