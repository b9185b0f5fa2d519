#include "suite/boot/rail.h"

#include <unistd.h>

#include <future>

#include "suite/boot/fabric.h"
#include "suite/boot/parameters.h"
#include "suite/inventory/counters.h"
#include "tests/support.h"

namespace assay {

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
    EXPECT_THAT(plan.meeting.hosts, IsEmpty());
    EXPECT_THAT(plan.problems, ElementsAre(Not(HasSubstr("hunter2")), HasSubstr("the same group-secret")));
}

TEST(Rendezvous, OnlyListedHostsWithTheSecretTradeKeys) {
    const Meeting meeting{{"127.0.0.1", "127.0.0.2"}, "a secret of some length", 20, 20000 + getpid() % 10000};
    auto leader = std::async(std::launch::async, [&] { return gather_members(meeting, "leader's key"); });
    Meeting guess = meeting;
    guess.secret += "!";
    EXPECT_THAT(input_error_of([&] { greet_leader(guess, {"127.0.0.2", "stranger's key"}); }),
                HasSubstr("turned"));
    EXPECT_THAT(input_error_of([&] { greet_leader(meeting, {"127.0.0.3", "a key"}); }), HasSubstr("turned"));
    EXPECT_EQ(greet_leader(meeting, {"127.0.0.2", "member's key"}), "leader's key");
    const auto members = leader.get();
    EXPECT_EQ(members.size(), 1);
    EXPECT_EQ(members.at("127.0.0.2").host_key, "member's key");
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

}  // namespace assay
