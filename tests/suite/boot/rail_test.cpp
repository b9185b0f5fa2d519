#include "suite/config/rail.h"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <future>

#include "suite/boot/fabric.h"
#include "suite/boot/links.h"
#include "suite/boot/rendezvous.h"
#include "suite/config/boot_plan.h"
#include "suite/inventory/counters.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

void add_ethernet_port(const Tree& tree, const std::string& nic, const char* flags, const char* carrier) {
    for (const auto& [file, text] :
         {std::pair{"type", "1"}, {"flags", flags}, {"carrier", carrier}, {"device/vendor", "0x15b3"}})
        tree.put(fs::path("sys/class/net") / nic / file, text);
}

std::map<std::string, double> link_timeouts(const Tree& tree) {
    std::map<std::string, double> timeouts;
    for (const auto& [name, timeout] : pending_links(tree.root())) timeouts[name] = timeout;
    return timeouts;
}

int packets_sent_by(const std::string& nic) {
    const auto counts = split(Root().field("proc/self/net/dev", nic).value_or(""), " ");
    return parse_number<int>(counts.at(9)).value_or(-1);
}

// For a child process: it enters namespaces of its own, where each port is one end of a veth pair.
[[noreturn]] void raise_ports_and_count_packets(const Tree& tree) {
    const fs::path ports = tree.path() / "sys/class/net";
    if (unshare(CLONE_NEWNET | CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount(ports.c_str(), "/sys/class/net", nullptr, MS_BIND, nullptr) != 0)
        _exit(1);
    for (const std::string nic : {"plain", "roce", "usual"}) {
        run_command({{"ip", "link", "add", "name", nic + "-far", "up", "type", "veth", "peer", "name", nic}},
                    60);
    }
    await_links(Root(), RocePeers::none, [](const std::string& news) { write_to_stderr(news); });
    // A port that is raised as usual shows when the others would have spoken: it ends by soliciting routers.
    run_command({{"ip", "link", "set", "usual", "up"}}, 60);
    for (int tries = 0; tries < 600 && packets_sent_by("usual") < 6; ++tries) usleep(100000);
    const std::string addresses = Root().text("proc/self/net/if_inet6").value_or("") + "\n";
    for (const std::string nic : {"plain", "roce", "usual"}) {
        const bool is_up = contains(run_command({{"ip", "link", "show", nic}}, 60).output, "LOWER_UP");
        write_to_stderr(nic + (is_up ? " up" : " down") + (packets_sent_by(nic) == 0 ? " silent" : " spoke") +
                        (contains(addresses, " " + nic + "\n") ? " link-local; " : "; "));
    }
    _exit(0);
}

}  // namespace

TEST(Rails, TwoOnOneBondShareItAndItsMtuIsTheLarger) {
    const std::vector<Nic> nics{{.name = "eth1", .address = "0000:3b:00.0"},
                                {.name = "eth2", .mac = "52:54:00:ab:cd:ef"}};
    RailFiles rails;
    EXPECT_EQ(rails.add(parse_rail("eth1+eth2, DHCP, mtu=1500"), nics), "railbond0");
    const std::string vlan =
        rails.add(parse_rail("52-54-00-AB-CD-EF+3b:00.0;10.1.0.5/24;VLAN=7;mtu=9000"), nics);
    auto files = rails.files();
    EXPECT_EQ(files.size(), 6);
    EXPECT_THAT(files["10-eth2.network"],
                testing::AllOf(HasSubstr("Bond=railbond0\n"), HasSubstr("MTUBytes=9000")));
    EXPECT_THAT(files["10-railbond0.network"], HasSubstr("DHCP=ipv4\nVLAN=" + vlan + "\n"));
    EXPECT_THAT(files["10-" + vlan + ".network"], HasSubstr("Address=10.1.0.5/24\n"));
    EXPECT_THAT(input_error_of([&] { rails.add(parse_rail("eth3"), nics); }), HasSubstr("no NIC 'eth3'"));
}

TEST(Rails, MistakesAreNamed) {
    for (const auto& [text, message] : {std::pair{"10.1.0.5/24", "starts with its NIC"},
                                        {"eth1,10.1.0.5", "such as 10.1.0.5/24"},
                                        {"eth1,10.1.0.5/33", "prefix length"},
                                        {"eth1,dhcp,10.1.0.5/24", "two addresses"},
                                        {"eth1,vlan=5000", "from 1 to 4094"},
                                        {"eth1,mut=9000", "no option 'mut'"},
                                        {"eth1,bond=lacp", "two NICs"}}) {
        const std::string rail = text;
        EXPECT_THAT(input_error_of([&] { parse_rail(rail); }), HasSubstr(message));
    }
}

TEST(Rails, OneWithoutAnAddressGetsALinkLocalOneForItsGid) {
    const std::vector<Nic> nics{{.name = "eth1"}, {.name = "eth2"}};
    RailFiles rails;
    for (const char* text : {"eth1", "eth2,10.1.0.5/24"}) rails.add(parse_rail(text), nics);
    EXPECT_THAT(rails.files().at("10-eth1.network"), HasSubstr("LinkLocalAddressing=ipv6\nIPv6AcceptRA=no\n"));
    EXPECT_THAT(rails.files().at("10-eth2.network"), HasSubstr("LinkLocalAddressing=no\n"));
}

TEST(Links, RaisedPortsSendNothingAndARocePortHasTheAddressOfItsGid) {
    if (geteuid() != 0 || !find_program("ip")) GTEST_SKIP() << "it needs root, and iproute2";
    const Tree tree;
    for (const char* nic : {"plain", "roce"}) add_ethernet_port(tree, nic, "0x1002", "");
    tree.put("sys/class/net/roce/device/infiniband/mlx5_0/fw_ver", "1");
    EXPECT_EXIT(raise_ports_and_count_packets(tree), testing::ExitedWithCode(0),
                "plain up silent; roce up silent link-local; usual up spoke link-local; ");
}

TEST(Links, OnlyHardwareThatIsDownAndStandsAloneIsRaised) {
    const Tree tree;
    for (const char* nic : {"down", "bonded", "ipoib"}) add_ethernet_port(tree, nic, "0x1002", "");
    add_ethernet_port(tree, "up", "0x1003", "1");
    tree.put("sys/class/net/bonded/master/type", "1");
    tree.put("sys/class/net/ipoib/type", "32");
    tree.put("sys/class/net/bond0/type", "1");
    EXPECT_THAT(down_ports(tree.root()), ElementsAre("down"));
}

TEST(Links, ThoseThatMayBeTrainingAreAwaitedAndFabricsLongest) {
    const Tree tree;
    add_ethernet_port(tree, "linked", "0x1003", "1");
    for (const char* nic : {"spare", "roce"}) add_ethernet_port(tree, nic, "0x1003", "0");
    tree.put("sys/class/net/roce/device/infiniband/mlx5_9/fw_ver", "1");
    for (const auto& [device, state, physical] : {std::tuple{"a", "4: ACTIVE", "5: LinkUp"},
                                                  {"b", "2: INIT", "5: LinkUp"},
                                                  {"c", "1: DOWN", "2: Polling"},
                                                  {"d", "1: DOWN", "4: PortConfigurationTraining"},
                                                  {"e", "1: DOWN", "3: Disabled"}}) {
        const fs::path port = fs::path("sys/class/infiniband") / device / "ports/1";
        tree.put(port / "state", state);
        tree.put(port / "phys_state", physical);
        tree.put(port / "link_layer", "InfiniBand");
    }
    const fs::path pci = "sys/bus/pci/devices";
    for (const char* device : {"starting", "started", "no-driver"})
        tree.put(pci / device / "class", "0x020700");
    for (const char* device : {"starting", "started"})
        fs::create_symlink("mlx5_core", tree.path() / pci / device / "driver");
    tree.put(pci / "started/infiniband/a/fw_ver", "1");
    const std::map<std::string, double> expected{{"spare", 30}, {"roce", 120}, {"c:1", 120},
                                                 {"d:1", 120},  {"e:1", 30},   {"starting", 120}};
    EXPECT_EQ(link_timeouts(tree), expected);
}

TEST(Links, TheWaitEndsWithTheLastLinkAndWithoutOneNeverBegins) {
    const Tree tree;
    add_ethernet_port(tree, "eth0", "0x1003", "0");
    std::vector<std::string> said;
    const auto link_comes_up = [&](const std::string& news) {
        said.push_back(news);
        tree.put("sys/class/net/eth0/carrier", "1");
    };
    await_links(tree.root(), RocePeers::none, link_comes_up);
    await_links(tree.root(), RocePeers::none, link_comes_up);
    EXPECT_THAT(said, ElementsAre("Waiting for a link on eth0."));
}

TEST(SubnetManager, IsOffByDefaultAndOnlyForPortsThatLackOne) {
    EXPECT_FALSE(plan_boot({}, {}).subnet_manager);
    EXPECT_TRUE(plan_boot({{{"subnet-manager", "Yes", "here"}}}, {}).subnet_manager);
    const Tree tree;
    for (const auto& [device, state] : {std::pair{"a", "4: ACTIVE"}, {"b", "2: INIT"}, {"c", "1: DOWN"}}) {
        const fs::path port = fs::path("sys/class/infiniband") / device / "ports/1";
        tree.put(port / "state", state);
        tree.put(port / "link_layer", "InfiniBand");
        tree.put(port / "gids/0", std::string("fe80:0000:0000:0000:0c42:a103:0001:000") + device);
    }
    EXPECT_THAT(unmanaged_ports(tree.root()), ElementsAre("0x0c42a1030001000b"));
}

TEST(Rendezvous, AGroupNeedsALongSecretWhichNoMessageRepeats) {
    const BootPlan plan =
        plan_boot({{{"hosts", "10.0.0.1,10.0.0.2", "here"}, {"group-secret", "hunter2", "there"}}}, {});
    EXPECT_THAT(plan.rendezvous.hosts, IsEmpty());
    EXPECT_THAT(plan.problems, ElementsAre(Not(HasSubstr("hunter2")), HasSubstr("the same group-secret")));
}

TEST(Rendezvous, OnlyListedHostsWithTheSecretTradeKeys) {
    const Rendezvous rendezvous{
        {"127.0.0.1", "127.0.0.2"}, "a secret of some length", 20, 20000 + getpid() % 10000};
    auto leader = std::async(std::launch::async, [&] { return gather_members(rendezvous, "leader's key"); });
    Rendezvous guess = rendezvous;
    guess.secret += "!";
    EXPECT_THAT(input_error_of([&] { join_leader(guess, {"127.0.0.2", "stranger's key"}); }),
                HasSubstr("refused to let this node join"));
    EXPECT_THAT(input_error_of([&] { join_leader(rendezvous, {"127.0.0.3", "a key"}); }),
                HasSubstr("refused to let this node join"));
    EXPECT_EQ(join_leader(rendezvous, {"127.0.0.2", "member's key"}), "leader's key");
    const auto members = leader.get();
    EXPECT_EQ(members.size(), 1);
    EXPECT_EQ(members.at("127.0.0.2").host_key, "member's key");
}

TEST(Rendezvous, AThousandMembersAllGetIn) {
    Rendezvous rendezvous{{"127.0.0.1"}, "a secret of some length", 600, 20000 + getpid() % 10000};
    for (int host = 1; host < 1024; ++host) rendezvous.hosts.push_back("n" + std::to_string(host));
    auto leader = std::async(std::launch::async, [&] { return gather_members(rendezvous, "leader's key"); });
    std::vector<std::future<void>> racks;
    for (std::size_t first = 1; first <= 64; ++first) {
        racks.push_back(std::async(std::launch::async, [&rendezvous, first] {
            for (std::size_t host = first; host < rendezvous.hosts.size(); host += 64)
                EXPECT_EQ(join_leader(rendezvous, {rendezvous.hosts[host], "a key"}), "leader's key");
        }));
    }
    for (std::future<void>& rack : racks) rack.get();
    EXPECT_EQ(leader.get().size(), 1023);
}

TEST(Counters, SumOverCpusAndAreNullWhereUnread) {
    const Tree tree;
    tree.put("proc/net/softnet_stat", "000000ff 0000000a 00000001\n00000001 00000010 00000002\n");
    tree.put("proc/net/snmp", "Tcp: InSegs RetransSegs\nTcp: 7 12\n");
    std::vector<Counter> counters = read_counters(tree.root());
    tree.put("proc/net/snmp", "Tcp: InSegs RetransSegs\nTcp: 9 15\n");
    close_counters(counters, read_counters(tree.root()));
    const auto named = [&](const char* name) { return *std::ranges::find(counters, name, &Counter::name); };
    EXPECT_EQ(named("softirq.dropped").before, 26);
    EXPECT_EQ(named("tcp.retransmits").before, 12);
    EXPECT_EQ(named("tcp.retransmits").after, 15);
    EXPECT_EQ(named("scheduler.waiting-ns").after, std::nullopt);
}

}  // namespace assay::suite
