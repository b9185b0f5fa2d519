#include "suite/health/ports.h"

#include "report/verdict/node/transceivers.h"
#include "suite/cabling/lldp.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

using namespace std::string_literals;

// Lane 2 is weak. The link does not use lanes 3 and 4.
constexpr const char* four_lanes = R"(	Identifier                                : 0x11 (QSFP28)
	Vendor name                               : ACME
	Vendor OUI                                : 00:02:c9
	Vendor PN                                 : Q-SR4
	Vendor SN                                 : Q9001
	Module temperature                        : 41.50 degrees C / 106.70 degrees F
	Transmit avg optical power (Channel 1)    : 0.8000 mW / -0.97 dBm
	Rcvr signal avg optical power(Channel 1)  : 0.5000 mW / -3.01 dBm
	Rcvr signal avg optical power(Channel 2)  : 0.0200 mW / -16.99 dBm
	Rcvr signal avg optical power(Channel 3)  : 0.0000 mW / -inf dBm
	Rcvr signal avg optical power(Channel 4)  : 0.0001 mW / -40.00 dBm
	Laser rx power low alarm   (Chan 1)       : Off
	Laser rx power low alarm   (Chan 2)       : On
	Laser rx power low alarm   (Chan 3)       : On
	Laser rx power low alarm   (Chan 4)       : On
	Laser rx power low alarm threshold        : 0.0490 mW / -13.10 dBm
)";

std::vector<Finding> findings_for(const std::string& module, bool linked) {
    Report report;
    report.health.ports = {{.name = "eth0",
                            .linked = linked,
                            .transceiver = parse_transceiver(module),
                            .neighbour = {{"c", "leaf1", "swp7"}}}};
    std::vector<Finding> findings;
    check_transceivers(report, findings);
    return findings;
}

// A RoCE port, whose ethtool and dcb are scripts.
Health ports_read_with(const std::string& ethtool) {
    const Tree tree;
    tree.put("sys/class/net/eth0/carrier", "1\n");
    tree.put("sys/class/net/eth0/ecn/roce_np/enable/3", "1\n");
    tree.put("sys/class/net/eth0/ecn/roce_np/enable/4", "0\n");
    tree.put("bin/module", four_lanes);
    tree.put("bin/ethtool", "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n" + ethtool);
    tree.put("bin/dcb",
             "#!/bin/sh\n[ $1 = pfc ] && echo 'prio-pfc 0:off 1:off 2:off 3:on 4:off' || echo 'dscp-prio 0:0 "
             "26:3 48:7'\n");
    for (const char* tool : {"bin/ethtool", "bin/dcb"})
        fs::permissions(tree.path() / tool, fs::perms::owner_all);
    const std::string path = std::getenv("PATH");
    setenv("PATH", ((tree.path() / "bin:").string() + path).c_str(), 1);
    Machine machine;
    machine.inventory.nics = {{.name = "eth0", .address = "0000:10:00.0"}, {.name = "bond0"}};
    machine.inventory.rdma_ports = {{.device = "mlx5_0", .link_layer = "Ethernet", .interface = "eth0"}};
    Health health;
    read_ports(tree.root(), machine, health);
    setenv("PATH", path.c_str(), 1);
    return health;
}

std::string tlv(unsigned type, const std::string& value) {
    return std::string{static_cast<char>(type << 1U), static_cast<char>(value.size())} + value;
}

}  // namespace

TEST(Transceivers, AnAlarmOnALaneInUseIsNamedWithTheModuleAndTheSwitchPort) {
    const std::vector<Finding> findings = findings_for(four_lanes, true);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].severity, Severity::incomplete);
    EXPECT_EQ(findings[0].message,
              "Its transceiver ACME Q-SR4, serial Q9001, cabled to leaf1 port swp7, reports: Laser rx power "
              "low alarm "
              "on lane 2. It receives -3.0, -17.0, -40.0, -40.0 dBm");
}

TEST(Transceivers, LanesThatTheLinkDoesNotUseRaiseNothingAndASparePortOnlyWarns) {
    EXPECT_THAT(findings_for(replace_all(four_lanes, "(Chan 2)       : On", "(Chan 2) : Off"), true),
                IsEmpty());
    EXPECT_EQ(findings_for(four_lanes, false).at(0).severity, Severity::warning);
}

TEST(Transceivers, LanesCountFromOneWhereEthtoolCountsFromZero) {
    const auto module = parse_transceiver(
        "Identifier : 0x0d (QSFP+)\nReceiver signal OMA(Channel 0) : 0.5 mW / -3 dBm\nLaser rx power low "
        "warning (Chan 0) : On\n");
    EXPECT_EQ(module.value().alarms.at(0).lane, 1);
    EXPECT_THAT(module->rx_watts, ElementsAre(0.0005));
    EXPECT_FALSE(parse_transceiver("netlink error: Invalid argument\n"));
}

TEST(Transceivers, MstlinksLevelsAreCheckedAgainstTheModulesOwnThresholds) {
    const Transceiver module =
        parse_mstlink(
            "State : \x1b[32mActive\x1b[0m\nIdentifier : OSFP\nVendor Serial Number : \x1b[0mM77\x1b[0m\n"
            "Temperature [C] : 54 [-5..80]\nVoltage [mV] : N/A\nBias Current [mA] : 0,0 [0..0]\n"
            "Rx Power Current [dBm] : 0,-14.2 [-11.1..4.0]\nTx Power Current [dBm] : -7,2 [-7..4]\n")
            .value();
    EXPECT_EQ(module.serial, "M77");
    EXPECT_EQ(module.celsius, 54);
    EXPECT_THAT(module.rx_watts, ElementsAre(0.001, testing::DoubleNear(38e-6, 1e-7)));
    ASSERT_EQ(module.alarms.size(), 1U);
    EXPECT_EQ(module.alarms[0].name + " " + std::to_string(module.alarms[0].lane),
              "Laser rx power low alarm 2");
    EXPECT_FALSE(parse_mstlink("Identifier : N/A\n"));
}

TEST(Transceivers, ARealModuleWithoutLightIsRead) {
    const auto text = try_read_file(fs::path(__FILE__).parent_path() /
                                    "../../../../shared/data/fabric/ethtool-m/sfp-no-light.txt");
    if (!text) GTEST_SKIP() << "../shared/data is absent";
    const Transceiver module = parse_transceiver(*text).value();
    EXPECT_EQ(module.vendor.value() + " " + module.part_number.value(), "EDGE SFP-10/25GLR-31");
    EXPECT_EQ(module.celsius, 34.99);
    EXPECT_THAT(module.rx_watts, ElementsAre(testing::DoubleEq(1e-7)));
    EXPECT_THAT(module.tx_watts, ElementsAre(testing::DoubleEq(0.8183e-3)));
    ASSERT_EQ(module.alarms.size(), 2U);
    EXPECT_EQ(module.alarms[0].name + "; " + module.alarms[1].name,
              "Laser rx power low alarm; Laser rx power low warning");
}

TEST(Ports, AFlagThatWasOnlyLatchedIsDroppedAndFlowControlIsRead) {
    const Health health = ports_read_with(
        "[ $1 = -a ] && exec printf 'Autonegotiate:\\toff\\nRX:\\t\\ton\\nTX:\\t\\toff\\nRX negotiated: "
        "on\\n'\n"
        "cat module; sed -i 's/: On/: Off/' module\n");
    ASSERT_EQ(health.ports.size(), 1U);
    EXPECT_EQ(health.ports[0].transceiver.value().serial, "Q9001");
    EXPECT_THAT(health.ports[0].transceiver->alarms, IsEmpty());
    const std::map<std::string, std::string> settings{
        {"pause", "rx on, tx off"}, {"pfc", "priority 3"}, {"dscp", "on 48:7"}, {"ecn roce_np", "priority 3"}};
    EXPECT_EQ(health.ports[0].flow_control, settings);
    EXPECT_EQ(health.sources.at(0).after, ReadStatus::read);
}

TEST(Ports, AnEmptyCageIsAbsentAndARefusalIsUnread) {
    EXPECT_EQ(ports_read_with("echo 'netlink error: Input/output error'; exit 1").sources.at(0).after,
              ReadStatus::absent);
    EXPECT_EQ(ports_read_with("echo 'netlink error: Operation not permitted'; exit 1").sources.at(0).reason,
              "ethtool needs root");
}

TEST(Lldp, APortThatGoesByANumberIsNamedByItsDescription) {
    const std::string chassis = tlv(1, "\x04\x02\x00\x00\x00\x00\xfe"s),
                      rest = tlv(4, "xe-0/0/1") + tlv(5, "tor\x1b");
    const LldpNeighbour numbered = parse_lldp(chassis + tlv(2, "\a512") + tlv(3, "\0x"s) + rest).value();
    EXPECT_EQ(numbered.chassis + " " + numbered.port, "02:00:00:00:00:fe xe-0/0/1");
    EXPECT_THAT(numbered.name, Not(HasSubstr("\x1b")));
    EXPECT_EQ(parse_lldp(chassis + tlv(2, "\x05swp1") + tlv(3, "\0x"s) + rest).value().port, "swp1");
    EXPECT_FALSE(parse_lldp(chassis + tlv(2, "\x05swp1") + tlv(3, "\0\0"s)));
}

TEST(Lldp, AFrameThatIsCutBeforeItsLifetimeNamesNobody) {
    const std::string frame = tlv(1, "\x07sw") + tlv(2, "\x05swp1") + tlv(3, "\0x"s);
    EXPECT_TRUE(parse_lldp(frame));
    for (std::size_t size = 0; size < frame.size(); ++size)
        EXPECT_FALSE(parse_lldp(frame.substr(0, size))) << size;
}

}  // namespace assay::suite
