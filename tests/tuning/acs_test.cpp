#include "tuning/knobs/acs.h"

#include "report/verdict/node/verdict.h"
#include "tests/tuning/server.h"
#include "tuning/journal/boot_changes.h"
#include "tuning/profiles/profile.h"

namespace assay::tuning {
namespace {

// A PCIe switch with a GPU, a NIC, an NVSwitch and an empty slot, as Linux leaves it with iommu=pt.
class SwitchedServer : public Server {
public:
    static constexpr const char *root_port = "0000:10:01.0", *gpu_port = "0000:12:00.0",
                                *nic_port = "0000:12:01.0", *nvswitch_port = "0000:12:02.0",
                                *empty_port = "0000:12:03.0";
    static constexpr const char *gpu = "0000:20:00.0", *nic = "0000:21:00.0";
    static constexpr int as_linux_sets = 0x1d, cleared = 0x11;

    SwitchedServer() {
        const fs::path top = fs::path("pci0000:10") / root_port, upper = top / "0000:11:00.0";
        add(upper, "0x060400");
        for (const fs::path& port :
             {top, upper / gpu_port, upper / nic_port, upper / nvswitch_port, upper / empty_port}) {
            add(port, "0x060400");
            set_acs(port.filename(), as_linux_sets);
        }
        add(upper / gpu_port / gpu, "0x030200");
        add(upper / nic_port / nic, "0x020000");
        add(upper / nvswitch_port / "0000:22:00.0", "0x068000");
    }

    static fs::path device(const std::string& address) { return "sys/bus/pci/devices/" + address; }

    // Another capability comes first, so that the list has to be walked.
    static std::string config_with(int control) {
        std::string config(4096, 'x');
        config.replace(0x100, 4, "\x01\x00\x01\x14", 4);
        config.replace(0x140, 8, "\x0d\x00\x01\x00\x5f\x00\x00\x00", 8);
        config[0x146] = static_cast<char>(control);
        return config;
    }
    void set_acs(const std::string& port, int control) const {
        put(device(port) / "config", config_with(control));
    }
    // Every other byte must be as it was, too.
    bool has_acs(const std::string& port, int control) const {
        return read_file(path() / device(port) / "config") == config_with(control);
    }

private:
    void add(const fs::path& place, const char* pci_class) const {
        const fs::path folder = "sys/devices" / place;
        put(folder / "class", pci_class);
        put(folder / "config", std::string(4096, '\0'));
        put(folder / "iommu_group/type", "identity");
        fs::create_directories(path() / device(""));
        fs::create_directory_symlink(path() / folder, path() / device(place.filename()));
    }
};

using S = SwitchedServer;

}  // namespace

TEST(Acs, OnlyTheRedirectBitsAboveGpusAndNicsAreClearedAndTheyComeBack) {
    const S server;
    server.set_acs(S::gpu_port, 0x55);  // It redirects requests alone, and has another bit set.
    make_boot_changes(server.root(), PlatformKind::bare_metal);
    EXPECT_TRUE(server.has_acs(S::gpu_port, 0x51));
    for (const char* port : {S::root_port, S::nic_port}) EXPECT_TRUE(server.has_acs(port, S::cleared)) << port;
    for (const char* port : {S::nvswitch_port, S::empty_port})
        EXPECT_TRUE(server.has_acs(port, S::as_linux_sets)) << port;
    const std::vector<Change> changes = boot_changes(server.root());
    ASSERT_EQ(changes.size(), 3);
    EXPECT_EQ(changes[1].target, S::gpu_port);
    EXPECT_EQ(changes[1].before, "requests");
    EXPECT_EQ(changes[1].after, "none");
    EXPECT_EQ(changes[1].outcome, ChangeOutcome::applied);

    EXPECT_EQ(std::ranges::count_if(restore_boot_changes(server.root()), &Restored::ok), 3);
    EXPECT_TRUE(server.has_acs(S::gpu_port, 0x55));
    EXPECT_TRUE(server.has_acs(S::nic_port, S::as_linux_sets));
    EXPECT_FALSE(Journal::has_entries(server.root()));
    EXPECT_THAT(boot_changes(server.root()), IsEmpty());
}

TEST(Acs, IsLeftInAVmAndWhereNoIommuIsInUse) {
    const S server;
    make_boot_changes(server.root(), PlatformKind::vm);
    for (const std::string& address : server.root().list(S::device("")))
        fs::remove_all(server.path() / S::device(address) / "iommu_group");
    make_boot_changes(server.root(), PlatformKind::bare_metal);
    for (const char* port : {S::root_port, S::gpu_port, S::nic_port})
        EXPECT_TRUE(server.has_acs(port, S::as_linux_sets)) << port;
    EXPECT_THAT(boot_changes(server.root()), IsEmpty());
}

TEST(Acs, IsLeftAboveADeviceWhoseAddressesAreTranslated) {
    const S server;
    server.put(S::device(S::nic) / "iommu_group/type", "DMA-FQ");
    make_boot_changes(server.root(), PlatformKind::bare_metal);
    EXPECT_TRUE(server.has_acs(S::root_port, S::as_linux_sets));
    EXPECT_TRUE(server.has_acs(S::nic_port, S::as_linux_sets));
    EXPECT_TRUE(server.has_acs(S::gpu_port, S::cleared));
    EXPECT_THAT(boot_changes(server.root()).at(2).reason.value_or(""), HasSubstr("translates"));
}

TEST(Acs, APortThatCannotBeReadOrDoesNotAnswerIsNotWritten) {
    const S server;
    for (const std::string& config : {std::string(64, '\0'), std::string(4096, '\xff')}) {
        server.put(S::device(S::gpu_port) / "config", config);
        EXPECT_EQ(write_acs_control(server.root(), S::gpu_port, "none"), std::errc::no_such_device);
        EXPECT_EQ(read_file(server.path() / S::device(S::gpu_port) / "config"), config);
    }
}

TEST(Acs, OutlastsARunAndIsNoTuning) {
    const S server;
    make_boot_changes(server.root(), PlatformKind::bare_metal);
    EXPECT_FALSE(has_tuning(server.root()));
    Tuner tuner(server.root());
    {
        const TuningScope scope(tuner);
        tuner.apply({{"governor", "performance"}});
        EXPECT_TRUE(has_tuning(server.root()));
    }
    EXPECT_FALSE(has_tuning(server.root()));
    EXPECT_TRUE(server.has_acs(S::gpu_port, S::cleared));

    Report report = healthy_report();
    report.tuning = boot_changes(server.root());
    read_back(server.root(), report.tuning);
    EXPECT_EQ(report.tuning.at(0).restored, std::nullopt);
    EXPECT_THAT(judge(report).findings, IsEmpty());
    EXPECT_EQ(tuned_profile(report.tuning), tuned_profile({}));
    EXPECT_THAT(input_error_of([] { parse_profile("acs-redirect = 'none'", "p"); }), HasSubstr("no knob"));
}

TEST(Acs, IsolatesANicAgainWhileVfioHoldsIt) {
    const S server;
    make_boot_changes(server.root(), PlatformKind::bare_metal);
    Tuner tuner(server.root());
    EXPECT_THAT(tuner.apply({{dpdk_acs_knob, S::nic}}), IsEmpty());
    fs::create_symlink("vfio-pci", server.path() / S::device(S::nic) / "driver");
    {
        const TuningScope scope(tuner);
        tuner.apply({{dpdk_acs_knob, S::nic}});
        EXPECT_TRUE(server.has_acs(S::root_port, S::as_linux_sets));
        EXPECT_TRUE(server.has_acs(S::nic_port, S::as_linux_sets));
        EXPECT_TRUE(server.has_acs(S::gpu_port, S::cleared));
    }
    EXPECT_TRUE(server.has_acs(S::nic_port, S::cleared));
}

}  // namespace assay::tuning
