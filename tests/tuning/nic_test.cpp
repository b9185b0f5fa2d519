#include "tuning/knobs/nic.h"

#include "tests/tuning/server.h"
#include "tuning/journal/tuner.h"
#include "tuning/profiles/profile.h"

namespace assay::tuning {
namespace {

// An idle NIC on NUMA node 3, whose only CPU is 1.
class NicServer : public Server {
public:
    NicServer() {
        put(function / "class", "0x020000\n");
        put(function / "numa_node", "3\n");
        put(function / "net/idle0/carrier", "1\n");
        for (const char* file : {"iommu_group/type", "driver_override", "msi_irqs/70", "msi_irqs/71"})
            put(function / file, "");
        for (const char* file : {"ice/bind", "ice/unbind", "vfio-pci/bind"})
            put(fs::path("sys/bus/pci/drivers") / file, "");
        link(function / "driver", "sys/bus/pci/drivers/ice");
        link(function / "net/idle0/device", function);
        link(net_folder / "idle0", function / "net/idle0");
        put("sys/devices/system/node/node3/cpu1/online", "1\n");
        put("proc/irq/70/smp_affinity_list", "0-1\n");
        put("proc/irq/71/smp_affinity_list", "0\n");
    }

    void link(const fs::path& from, const fs::path& to) const {
        fs::create_directories((path() / from).parent_path());
        fs::create_directory_symlink(path() / to, path() / from);
    }
    std::string loan_refusal() const {
        return find_knob(dpdk_nic_knob)->targets(root(), "0000:3b:00.0").at(0).refusal;
    }

    const fs::path function = pci_folder / "0000:3b:00.0";
};

}  // namespace

TEST(NicKnobs, InterruptsGoToTheLocalNodeAndOneThatHasGoneNeedsNoRestoring) {
    const NicServer server;
    Tuner tuner(server.root());
    tuner.apply({{"nic-interrupts", "local"}});
    EXPECT_EQ(server.get("proc/irq/70/smp_affinity_list"), "1");
    EXPECT_EQ(server.get("proc/irq/71/smp_affinity_list"), "1");
    fs::remove_all(server.path() / "proc/irq/71");
    tuner.restore();
    EXPECT_EQ(server.get("proc/irq/70/smp_affinity_list"), "0-1");
    EXPECT_FALSE(Journal::has_entries(server.root()));
}

TEST(NicKnobs, ATrialTouchesOnlyIdleNicsUnderItsNetworks) {
    const NicServer server;
    const auto targets = [&](const char* value) {
        return find_knob("nic-interrupts")->targets(server.root(), value);
    };
    EXPECT_THAT(targets("local@"), IsEmpty());
    EXPECT_THAT(targets("local@other0"), IsEmpty());
    server.put(server.function / "net/idle0/upper_vlan7", "");
    EXPECT_EQ(targets("local@other0,vlan7").at(0).refusal, "");
    server.put("proc/net/route", "vlan7 00000000 0100000A 0003 0 0 0 00000000\n");
    EXPECT_EQ(targets("local@vlan7").at(0).refusal, "it carries the default route");
}

TEST(NicUse, StorageOverRdmaKeepsEveryRdmaNicAsItIs) {
    for (const auto& [mount, over_rdma] : {std::pair{"nfs4 store:/home rw,proto=rdma,port=20049", true},
                                           {"lustre 10.1.0.9@o2ib:/scratch rw", true},
                                           {"beegfs beegfs_nodev rw", true},
                                           {"lustre 10.1.0.9@tcp:/scratch rw", false},
                                           {"cgroup cgroup rw,rdma", false}}) {
        const NicServer server;
        server.put("proc/self/mountinfo", fmt::format("30 1 0:50 / /data rw - {}\n", mount));
        EXPECT_EQ(why_needed(server.root(), "idle0"), "");
        server.put("sys/class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/0", "idle0\n");
        EXPECT_EQ(contains(why_needed(server.root(), "idle0"), "mounted over RDMA"), over_rdma) << mount;
    }
}

TEST(NicUse, AnRdmaConnectionIsAProgramsQueuePairOrAReliableOneOfTheKernels) {
    const std::string idle =
        "link mlx5_0/1 lqpn 1 type GSI state RTS sq-psn 0 comm [ib_core]\n"
        "link mlx5_0/1 lqpn 70 type UD state RTS sq-psn 9 pdn 3 comm [ib_ipoib]\n"
        "link mlx5_0/1 lqpn 71 rqpn 8 type RC state RTS sq-psn 9 pdn 3 comm [ib_ipoib]\n";
    EXPECT_FALSE(has_rdma_connection(idle));
    EXPECT_TRUE(
        has_rdma_connection(idle + "link mlx5_0/1 lqpn 72 rqpn 9 type RC state RTS comm [nvme_rdma]\n"));
    EXPECT_TRUE(
        has_rdma_connection(idle + "link mlx5_0/1 lqpn 73 type UD state RTS pdn 4 pid 812 comm solver\n"));
}

TEST(NicKnobs, TheNeighbourTableOnlyGrows) {
    const Tree tree;
    tree.put(neighbour_limit_file, "1024\n");
    tree.put(neighbour_limit_file.parent_path() / "gc_thresh2", "9000\n");
    Tuner(tree.root()).apply({{neighbour_knob, "4352"}});
    EXPECT_EQ(tree.get(neighbour_limit_file), "4352");
    EXPECT_EQ(tree.get(neighbour_limit_file.parent_path() / "gc_thresh2"), "9000");
}

TEST(NicKnobs, SocketBuffersOnlyGrow) {
    const Tree tree;
    tree.put("proc/sys/net/core/rmem_max", "268435456\n");
    tree.put("proc/sys/net/ipv4/tcp_rmem", "4096\t131072\t6291456\n");
    Tuner(tree.root()).apply({{"socket-buffers", "64mib"}});
    EXPECT_EQ(tree.get("proc/sys/net/core/rmem_max"), "268435456");
    EXPECT_EQ(tree.get("proc/sys/net/ipv4/tcp_rmem"), "4096\t131072\t67108864");
}

TEST(NicKnobs, AnMtuThatNothingWillProveIsNotSet) {
    const NicServer server;
    EXPECT_THAT(Tuner(server.root()).apply({{"mtu", "9000"}}).at(0).reason.value_or(""),
                HasSubstr("only a group run"));
}

TEST(NicKnobs, ProfilesCannotLendANicOrVouchForAnMtu) {
    EXPECT_THAT(input_error_of([] { parse_profile("dpdk-nic = '0000:3b:00.0'", "p"); }), HasSubstr("no knob"));
    EXPECT_THAT(input_error_of([] { parse_profile("mtu = '9000@eth0'", "p"); }), HasSubstr("cannot be"));
}

TEST(NicLoan, OnlyAnIdleNicIsLent) {
    EXPECT_EQ(NicServer().loan_refusal(), "");
    const std::string function = NicServer().function;
    const std::string address = "20010db8000000000000000000000001";
    const std::vector<std::pair<std::map<std::string, std::string>, std::string>> cases{
        {{{function + "/class", "0x010802"}}, "not a NIC"},
        {{{function + "/sriov_numvfs", "2"}}, "virtual functions"},
        {{{"proc/net/route", "idle0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000"}}, "default route"},
        {{{"sys/class/net/idle0/upper_bond0/x", ""}}, "belongs to bond0"},
        {{{"sys/class/net/idle0/upper_bond0/x", ""},
          {"sys/class/net/bond0/upper_vlan7/x", ""},
          {"proc/net/ipv6_route", "0 00 0 00 fe80 00000400 00000001 00000000 00000003 vlan7"}},
         "default route"},
        {{{"proc/net/if_inet6", address + " 02 40 00 80 idle0"}}, "has an address"},
        {{{"proc/net/if_inet6", address + " 02 40 00 80 idle0"},
          {"proc/net/tcp6",
           "0: B80D0120000000000000000001000000:0016 B80D0120000000000000000002000000:D431 01"}},
         "open connections"}};
    for (const auto& [files, reason] : cases) {
        const NicServer server;
        for (const auto& [file, text] : files) server.put(file, text);
        EXPECT_THAT(server.loan_refusal(), HasSubstr(reason));
        EXPECT_EQ(
            Tuner(server.root()).apply(dpdk_binding_settings({"0000:3b:00.0"}, false, false)).at(0).outcome,
            ChangeOutcome::unsupported);
        EXPECT_EQ(server.get("sys/bus/pci/drivers/ice/unbind"), "");
    }
    for (const auto& [missing, reason] :
         {std::pair{"net", "another network namespace"}, {"iommu_group", "no IOMMU"}}) {
        const NicServer server;
        fs::remove_all(server.path() / server.function / missing);
        EXPECT_THAT(server.loan_refusal(), HasSubstr(reason));
    }
}

TEST(Tuner, AnOwnersChangesAreUndoneByAnotherProcessAndNobodyElsesAre) {
    const Server server;
    Tuner(server.root()).apply({{"numa-balancing", "off"}});
    Tuner(server.root(), "run.1").apply({{"boost", "on"}});
    for (const char* owner : {"run.2", "run.1"}) {
        EXPECT_EQ(server.get(server.cpus / "intel_pstate/no_turbo"), "0");
        Tuner tuner(server.root(), owner);
        tuner.restore(tuner.owners_checkpoint());
    }
    EXPECT_EQ(server.get(server.cpus / "intel_pstate/no_turbo"), "1");
    EXPECT_EQ(server.get("proc/sys/kernel/numa_balancing"), "0");
}

TEST(TunedProfile, HoldsNicSettingsAndNoInterrupts) {
    const auto applied = [](const std::string& file, const std::string& value) {
        return Change{.wanted = value, .outcome = ChangeOutcome::applied, .file = file};
    };
    const std::string text = tuned_profile({applied("nic:rx-ring:eth1@52:54:00:00:00:01", "8192"),
                                            applied("nic:tx-ring:eth1@52:54:00:00:00:01", "4096"),
                                            applied("/proc/irq/70/smp_affinity_list", "1")});
    EXPECT_THAT(text, HasSubstr("devices=eth1\nring=rx 8192 tx 4096\n"));
    EXPECT_THAT(text, Not(HasSubstr("irq")));
}

}  // namespace assay::tuning
