#include "suite/boot/local_settings.h"
#include "suite/boot/parameters.h"
#include "suite/boot/results.h"
#include "suite/boot/upload.h"
#include "tests/support.h"

namespace assay {
namespace {

BootPlan plan_for(const std::string& command_line, const std::string& file = "") {
    std::vector<std::string> problems;
    const std::vector sources{file_parameters(file, "assay.toml", problems),
                              kernel_parameters(command_line, problems)};
    return plan_boot(sources, problems);
}

}  // namespace

TEST(BootParameters, ByDefaultItTunesAndOnlyReadsDisks) {
    const BootPlan plan = plan_for("assay.efi console=ttyS0 quiet array=1");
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

TEST(Upload, AFolderAddressGetsTheFileNameAndAPresignedOneStays) {
    EXPECT_EQ(upload_address("http://h:8", "r.tar"), "http://h:8/r.tar");
    EXPECT_EQ(upload_address("https://h/in/?sig=a/b", "r.tar"), "https://h/in/r.tar?sig=a/b");
    EXPECT_EQ(upload_address("https://h/x.tar?sig=a/", "r.tar"), "https://h/x.tar?sig=a/");
}

}  // namespace assay
