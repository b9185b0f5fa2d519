// Nothing here opens a connection.
#include "report/base/json.h"
#include "report/sign/encoding.h"
#include "report/sign/signed_message.h"
#include "suite/boot/signed_settings.h"
#include "suite/cloud/metadata.h"
#include "suite/inventory/parts.h"
#include "suite/serve/protocol/trust.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

CloudSettings cloud_settings_of(const std::string& command_line, std::vector<std::string>& problems) {
    Sources sources{kernel_parameters(command_line + " assay.plan=quick", problems)};
    CloudSettings settings = take_cloud_settings(sources, problems);
    EXPECT_EQ(sources.front().size(), 1U);
    return settings;
}

std::string endpoints_of(const Platform& platform, const std::string& command_line) {
    std::vector<std::string> problems;
    const auto found = endpoints_for(platform, cloud_settings_of(command_line, problems));
    return found ? trim(join({found->metadata.provider, found->metadata.url, found->wireserver}, " "))
                 : "nobody";
}

TEST(CloudSettings, OnlyACloudsOwnMachineAsksAndAReplacedAddressNeverFallsBack) {
    const Platform azure{.kind = PlatformKind::vm, .provider = "azure"};
    EXPECT_EQ(endpoints_of(azure, ""), "azure http://169.254.169.254 http://168.63.129.16");
    EXPECT_EQ(endpoints_of(azure, "assay.metadata=http://mock/"), "azure http://mock http://mock");
    EXPECT_EQ(endpoints_of(azure, "assay.metadata=http://a assay.wireserver=htp:b"), "azure http://a");
    EXPECT_EQ(endpoints_of(azure, "assay.metadata=mock"), "nobody");
    EXPECT_EQ(endpoints_of(azure, "assay.metadata=none"), "nobody");
    EXPECT_EQ(endpoints_of({.kind = PlatformKind::emulated, .provider = "aws"}, ""), "nobody");
    EXPECT_EQ(endpoints_of({.kind = PlatformKind::vm}, ""), "nobody");
    EXPECT_EQ(endpoints_of({}, "assay.metadata=GCP=http://mock"), "gcp http://mock");
}

TEST(CloudSettings, ATimeLimitReadsAsPeopleWriteIt) {
    std::vector<std::string> problems;
    for (const char* text : {"90m", "5400", "1.5h", "\"1 hour 30 Minutes\"", "1h30min"})
        EXPECT_EQ(cloud_settings_of(std::string("assay.time-limit=") + text, problems).time_limit, 5400)
            << text;
    EXPECT_EQ(cloud_settings_of("assay.time_limit=none", problems).time_limit, 0);
    EXPECT_THAT(problems, IsEmpty());
    for (const char* text : {"", "30", "-2h", "soon", "2x", "1,500h", "100ms"})
        EXPECT_FALSE(cloud_settings_of(std::string("assay.time-limit=") + text, problems).time_limit) << text;
    EXPECT_EQ(problems.size(), 7U);
}

TEST(Seed, AConfigDriveAndANoCloudSeedAreRead) {
    const Tree drive, seed;
    drive.put("openstack/latest/meta_data.json", R"({"uuid": "u-1", "availability_zone": "nova"})");
    drive.put("ec2/latest/meta-data.json", R"({"instance-type": "g1"})");
    const Metadata bare = read_seed(drive.path());
    EXPECT_EQ(to_json(bare.instance.value()), to_json(Instance{"config-drive", "u-1", "g1", "nova"}));
    EXPECT_EQ(bare.user_data, "");
    drive.put("openstack/latest/user_data", std::string(300000, '#'));
    EXPECT_THAT(read_seed(drive.path()).problems, ElementsAre(HasSubstr("larger than")));

    seed.put("user-data", "price = 1");
    for (const char* text :
         {"\xef\xbb\xbfinstance-id: 'i-1'\r\nlocal-hostname: a\r\n", R"({"instance-id": "i-1"})"}) {
        seed.put("meta-data", text);
        EXPECT_EQ(read_seed(seed.path()).instance.value().id, "i-1");
    }
    EXPECT_EQ(read_seed(seed.path()).user_data, "price = 1");
    EXPECT_THAT(parse_user_data("#cloud-config\npackages: [a]\n").assignments, IsEmpty());
}

TEST(SignedSettings, FitOneRequestAndOneKey) {
    const Key key = Key::generate();
    const std::string answer = sign_message(key, settings_context("challenge", "mac"), "assay.nonce=1");
    EXPECT_EQ(open_message(settings_context("challenge", "mac"), answer).value().signer, key.fingerprint());
    EXPECT_FALSE(open_message(settings_context("another", "mac"), answer));
    EXPECT_FALSE(
        open_message(settings_context("challenge", "mac"), replace_all(answer, "nonce=1", "write-disk=S1")));

    const Tree tree;
    tree.put("run/systemd/netif/leases/2", "OPTION_229=" + hex("file:///x") + "\n");
    EXPECT_FALSE(collector_in_leases(tree.root()));
    tree.put("run/systemd/netif/leases/3",
             "ADDRESS=10.0.0.9\nOPTION_229=" + hex("http://10.0.0.1:80") + "00\n");
    EXPECT_EQ(collector_in_leases(tree.root()), "http://10.0.0.1:80");
}

TEST(Attester, SettingsThatRunCommandsAreMeasuredApart) {
    const Tree tree;
    const std::string job = "[job]\ncommand = [\"true\"]\n";
    tree.put("job", job);
    tree.put("short", "seconds = 1\n");
    const auto inputs_for = [&](const std::string& plan) {
        const fs::path before = fs::current_path();
        fs::current_path(tree.path());
        std::vector<Input> inputs = inputs_of({.run_flags = {"--tune=auto", "--plan=" + plan}});
        fs::current_path(before);
        return inputs;
    };
    EXPECT_EQ(inputs_for("../" + tree.path().filename().string() + "/short").size(), 2U);
    EXPECT_EQ(inputs_for("short").size(), 1U);
    EXPECT_EQ(to_json(inputs_for("job").front()), to_json(Input{"command:plan", hex(sha256(job))}));
    const std::string named = "[jobs.a]\ncommand = [\"true\"]\n";
    tree.put("named", named);
    EXPECT_EQ(to_json(inputs_for("named").front()), to_json(Input{"command:plan", hex(sha256(named))}));
    EXPECT_EQ(inputs_for("lammps").size(), 2U);
    BootPlan group{.run_flags = {"--remote-shell=sh"}};
    group.rendezvous.hosts = {"a", "b"};
    EXPECT_EQ(inputs_of(group).size(), 3U);
    EXPECT_EQ(inputs_of({.run_flags = {"--nccl-plugin=/usr/lib/net.so"}}).size(), 1U);
    EXPECT_EQ(
        to_json(inputs_of({.run_flags = {"--nccl-plugin=/usr/.." + (tree.path() / "job").string()}}).front()),
        to_json(Input{"command:nccl-plugin", hex(sha256(job))}));
}

TEST(Equipment, DevicesAreNamedForWhatTheyAre) {
    Machine machine{.node = {.platform = {.kind = PlatformKind::vm}}};
    Inventory& inventory = machine.inventory;
    inventory.pci = {{"a", "1d0f", "ec20", "0200"}, {"b", "1af4", "1041", "0200"},
                     {"c", "15b3", "1021", "0200"}, {"d", "1ae0", "0062", "00ff"},
                     {"e", "1d0f", "7164", "0880"}, {"f", "1002", "74a1", "1200"},
                     {"g", "10de", "2330", "0302"}, {"h", "1234", "0001", "1200"}};
    inventory.gpus = gpus_among(inventory.pci);
    inventory.nics = {{"ena", "a"}, {"virtio", "b"}, {"cx7", "c"}, {"bond0"}};
    inventory.disks = {{.model = "nvme_card-pd"}, {.model = "nvme_card0"}, {.model = "Virtual Disk"}};
    inventory.rdma_ports = {{.address = "c", .state = "ACTIVE", .link_layer = "Ethernet"},
                            {.state = "DOWN", .link_layer = "InfiniBand"}};
    describe_equipment(machine);

    std::vector<std::string> kinds;
    kinds.reserve(11);
    for (const Nic& nic : inventory.nics) kinds.push_back(nic.kind.value_or("-"));
    for (const Disk& disk : inventory.disks) kinds.push_back(disk.attachment.value_or("-"));
    for (const Untestable& device : inventory.untestable) kinds.push_back(device.kind);
    EXPECT_EQ(join(kinds, " "), "sr-iov paravirtual passthrough - network local - other");
    std::vector<std::string> platforms;
    platforms.reserve(4);
    for (const Gpu& gpu : inventory.gpus) platforms.push_back(gpu.xla_platform.value_or("-"));
    EXPECT_THAT(platforms, ElementsAre("tpu", "neuron", "rocm", "-"));
    EXPECT_THAT(inventory.fabrics, ElementsAre("roce"));

    Machine google{.inventory = {.gpus = {{}}, .pci = std::vector(5, PciDevice{"a", "1ae0", "0042", "0200"})}};
    describe_equipment(google);
    EXPECT_THAT(google.inventory.fabrics, ElementsAre("tcpx"));
}

}  // namespace
}  // namespace assay::suite
