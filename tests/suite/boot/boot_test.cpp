#include <fcntl.h>
#include <termios.h>

#include "report/base/process.h"
#include "suite/boot/boot_medium.h"
#include "suite/boot/burn_in_monitor.h"
#include "suite/boot/console.h"
#include "suite/boot/local_settings.h"
#include "suite/boot/results.h"
#include "suite/boot/upload.h"
#include "suite/config/boot_plan.h"
#include "tests/suite/good_node.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

BootPlan plan_for(const std::string& command_line, const std::string& file = "") {
    std::vector<std::string> problems;
    const std::vector sources{file_parameters(file, "assay.toml", problems),
                              kernel_parameters(command_line, problems)};
    return plan_boot(sources, problems);
}

// A pseudo-terminal stands for the second serial port, and a file for the screen.
class SerialServer : public Tree {
public:
    explicit SerialServer(const char* port_type) {
        put("sys/class/tty/console/active", "tty0\n");
        put("sys/class/tty/ttyS1/type", port_type);
        put("dev/tty0", "");
        unlockpt(line.get());
        fs::create_symlink(ptsname(line.get()), path() / "dev/ttyS1");
    }

    Descriptor line = open_file("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
};

}  // namespace

TEST(BootParameters, ByDefaultItTunesAndOnlyReadsDisks) {
    const BootPlan plan = plan_for("assay.efi console=ttyS0 quiet iommu=pt ras=cec_disable array=1");
    EXPECT_THAT(plan.run_flags, ElementsAre("--tune=auto", "--disk=all"));
    EXPECT_THAT(plan.problems, IsEmpty());
}

TEST(BootFiles, OneThatIsTooLargeIsAProblemOnlyIfItWasMeant) {
    const TempFolder from, to;
    for (const char* name : {"ASSAY.TOML", "order.toml", "holiday.jpg"})
        create_file(from.path() / name, std::string(written_limit.bytes() + 1, '#'));
    std::vector<std::string> problems;
    note_too_large(collect_files(from.path(), to.path(), problems), {{{"expect", "order.toml"}}}, problems);
    EXPECT_THAT(problems,
                ElementsAre(HasSubstr("assay.toml: is larger than 4 MiB"), HasSubstr("order.toml: is larger")));
}

TEST(BootFiles, NotepadsNameIsReadButABackupIsNot) {
    const TempFolder from, to;
    for (const char* name : {"Assay.toml.txt", "assay.toml.bak", "assay.toml~"})
        create_file(from.path() / name, name);
    std::vector<std::string> problems;
    collect_files(from.path(), to.path(), problems);
    EXPECT_EQ(read_file(to.path() / "assay.toml"), "Assay.toml.txt");
    EXPECT_THAT(problems, IsEmpty());
    create_file(from.path() / "assay.toml", "");
    collect_files(from.path(), to.path(), problems);
    EXPECT_THAT(problems, ElementsAre(HasSubstr("Keep one")));
}

TEST(BootParameters, TheCommandLineOverridesTheFileAndLabelsAddUp) {
    const BootPlan plan =
        plan_for("Assay.Plan=quick assay.label=\"site=Oslo 2\" assay.write_disk=S1 assay.finish=Power-Off",
                 "plan = \"standard\"\r\ntune = \"none\"\r\n[labels]\r\nRack = 4\r\n");
    EXPECT_THAT(plan.run_flags, ElementsAre("--disk=all", "--tune=none", "--label=Rack=4", "--plan=quick",
                                            "--label=site=Oslo 2", "--write-disk=S1"));
    EXPECT_EQ(plan.finish, Finish::poweroff);
}

TEST(BootParameters, EveryMistakeIsNamedAndTheRestApplies) {
    const BootPlan plan = plan_for(
        "assay.paln=quick asay.price=1 assay_price=1 assay.price=cheap assay.tune assay.nonce=n "
        "assay.url=ftp://secret@host",
        "plan = quick");
    EXPECT_THAT(plan.run_flags, ElementsAre("--tune=auto", "--disk=all", "--nonce=n"));
    EXPECT_THAT(plan.problems, ElementsAre(HasSubstr("assay.toml:1:"), HasSubstr("asay.price: looks mistyped"),
                                           HasSubstr("assay_price: looks mistyped"),
                                           HasSubstr("Did you mean 'plan'?"), HasSubstr("assay.price: 'cheap'"),
                                           HasSubstr("tune has no value"), Not(HasSubstr("secret"))));
}

TEST(ResultsPartition, IsOnlyEverOnTheBootDisk) {
    std::vector<Partition> partitions{{"/dev/sda1", "sda", "u1", "assay-results"},
                                      {"/dev/sdb1", "sdb", "boot", "assay-boot"}};
    EXPECT_THROW(find_results_partition(partitions, "boot"), InputError);
    partitions.push_back({"/dev/sdb2", "sdb", "u2", "assay-results"});
    EXPECT_EQ(find_results_partition(partitions, "boot").device, "/dev/sdb2");
    partitions.push_back({"/dev/sdc1", "sdc", "boot", "assay-boot"});
    EXPECT_THAT(input_error_of([&] { find_results_partition(partitions, "boot"); }),
                HasSubstr("copies of the boot disk"));
}

TEST(BootMedium, ADiskACdAndTheNetworkAreToldApart) {
    const Tree tree;
    const auto set_variable = [&](const std::string& name, const std::string& text) {
        std::string bytes("\6\0\0\0", 4);
        for (const char letter : text) bytes += {letter, '\0'};
        tree.put("sys/firmware/efi/efivars/" + name + "-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f", bytes);
    };
    tree.put("proc/cmdline", "quiet\n");
    set_variable("LoaderImageIdentifier", "\\assay.efi");
    EXPECT_TRUE(boot_origin(tree.root()).is_network());
    set_variable("LoaderImageIdentifier", R"(\EFI\BOOT\BOOTX64.EFI)");
    EXPECT_FALSE(boot_origin(tree.root()).is_network());
    EXPECT_EQ(boot_origin(tree.root()).partition_uuid, std::nullopt);
    set_variable("LoaderDevicePartUUID", "AB-12");
    EXPECT_EQ(boot_origin(tree.root()).partition_uuid, "ab-12");

    const Tree bios;
    bios.put("proc/cmdline", "quiet iso_boot_partition=cd-34\n");
    EXPECT_EQ(boot_origin(bios.root()).partition_uuid, "cd-34");
}

TEST(BootMedium, OnlyAnOpticalDriveWithTheIsoCountsAsItsCd) {
    const Tree tree;
    int minor = 0;
    for (const auto& [name, label] :
         {std::pair("sda", "ASSAY_ISO"), {"sr0", "DRIVERS"}, {"sr1", "ASSAY_ISO"}}) {
        tree.put(fmt::format("sys/class/block/{}/dev", name), fmt::format("11:{}\n", ++minor));
        tree.put(fmt::format("run/udev/data/b11:{}", minor), fmt::format("E:ID_FS_LABEL={}\n", label));
    }
    EXPECT_THAT(discs_with_the_iso(tree.root()), ElementsAre("/dev/sr1"));
}

TEST(Upload, AFolderAddressGetsTheFileNameAndAPresignedOneStays) {
    EXPECT_EQ(upload_address("http://h:8", "r.tar"), "http://h:8/r.tar");
    EXPECT_EQ(upload_address("https://h/in/?sig=a/b", "r.tar"), "https://h/in/r.tar?sig=a/b");
    EXPECT_EQ(upload_address("https://h/x.tar?sig=a/", "r.tar"), "https://h/x.tar?sig=a/");
}

TEST(BootParameters, ALineThatLetsTheKernelHideMemoryErrorsIsNamed) {
    EXPECT_EQ(missing_kernel_parameter("quiet ras=cec_disable assay.plan=quick\n"), std::nullopt);
    EXPECT_THAT(missing_kernel_parameter("quiet assay.label=\"a= ras=cec_disable\"").value_or(""),
                HasSubstr("assay.cmdline"));
}

TEST(BootChanges, AcsThatTheImageMayNotClearIsBlamedOnTheImage) {
    GoodNode node;
    node.set_acs("0000:12:01.0");
    node.start().tuning.push_back(
        {.knob = "acs-redirect", .target = "0000:12:01.0", .outcome = ChangeOutcome::denied, .kept = false});
    const Verdict verdict = node.finish().verdict;
    ASSERT_THAT(findings_in(verdict), ElementsAre("incomplete acs 0000:12:01.0"));
    EXPECT_THAT(verdict.findings[0].remedy, HasSubstr("Secure Boot"));
}

TEST(Console, ReachesTheSecondSerialPortAtItsSpeed) {
    SerialServer server("4");
    const Console console(server.root());
    console.say("hello");
    std::vector<pollfd> descriptors{{server.line.get(), POLLIN, 0}};
    std::string shown;
    for (int tries = 0; tries < 10 && !shown.ends_with('\n'); ++tries) {
        wait_for(descriptors, 10);
        shown += read_available(server.line);
    }
    EXPECT_EQ(shown, "assay: hello\r\n");
    EXPECT_EQ(server.get("dev/tty0"), "assay: hello");
    termios line{};
    tcgetattr(server.line.get(), &line);
    EXPECT_EQ(cfgetospeed(&line), B115200);
    EXPECT_EQ(line.c_lflag & ECHO, 0);
}

TEST(Console, LeavesASerialPortThatIsNotFitted) {
    SerialServer server("0");
    const Console console(server.root());
    console.say("hello");
    EXPECT_EQ(read_available(server.line), "");
}

// With a wait for each line, this would take hours.
TEST(Console, GoesOnWhenNobodyDrainsASerialPort) {
    const SerialServer server("4");
    const Console console(server.root());
    for (int line = 0; line < 10000; ++line) console.write(std::string(99, 'x') + "\n");
    EXPECT_EQ(fs::file_size(server.path() / "dev/tty0"), 1000000);
}

TEST(BurnInMonitor, FindsThisNodesInterimReportThoughAMadeUpNameChangesAtEachBoot) {
    const auto folder = [](const std::string& node) { return "assay-" + node + "-20300101-120000-ab12"; };
    EXPECT_TRUE(is_interim_of_node("assay-SN1-20291231-090000-0000.interim-12", folder("SN1")));
    EXPECT_FALSE(is_interim_of_node(folder("SN1"), folder("SN1")));
    EXPECT_FALSE(is_interim_of_node(folder("SN2") + ".interim-1", folder("SN1")));
    EXPECT_FALSE(is_interim_of_node(folder("SN10") + ".interim-1", folder("SN1")));
    EXPECT_TRUE(is_interim_of_node(folder(std::string(32, 'a')) + ".interim-1", folder(std::string(32, 'b'))));
}

}  // namespace assay::suite
