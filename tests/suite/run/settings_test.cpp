#include "suite/config/boot_plan.h"
#include "tests/support.h"

namespace assay::suite {

TEST(SettingTable, EveryOptionOfTheProbesHasASettingThatReachesEveryHost) {
    ProbeOptions options;
    for_each_field(options, [](const std::string& member, const auto& /*value*/) {
        const SettingInfo* setting = find_setting(canonical_name(member));
        ASSERT_NE(setting, nullptr) << "ProbeOptions::" << member << " needs a row in the settings table";
        EXPECT_EQ(setting->in_group, InGroup::every_host) << member;
    });
}

TEST(SettingTable, AFileThatOtherHostsNeedGoesWithItsSetting) {
    for (const SettingInfo& setting : setting_table()) {
        const bool is_installed_on_each = setting.name == std::string("nccl-plugin");
        if (setting.in_group != InGroup::every_host || !contains(setting.placeholder, "FILE") ||
            is_installed_on_each)
            continue;
        EXPECT_TRUE(setting.sends_file("site.toml")) << setting.name;
    }
    EXPECT_FALSE(setting_named("plan").sends_file("quick"));
}

TEST(SettingTable, AnUnattestedBootKeepsNothingThatCanRunCode) {
    BootPlan plan;
    plan.run_flags = {"--nonce=1",         "--plan=/job.toml", "--tune=/own.toml",
                      "--remote-shell=sh", "--only=cpu",       "--nccl-plugin=/a.so"};
    plan.fall_back(Fallback::unattested);
    EXPECT_THAT(plan.run_flags, ElementsAre("--nonce=1", "--only=cpu"));
}

TEST(SettingTable, ARunRefusesTheImagesOwnSettings) {
    Settings settings;
    EXPECT_THAT(input_error_of([&] { apply_setting(settings, {"finish", "wait", "run.toml:2"}); }),
                HasSubstr("image"));
}

TEST(PlanFile, ATableAndAValueAreNotTakenForEachOther) {
    EXPECT_THAT(input_error_of([] { parse_plan("job = \"./a\"", "p.toml"); }), HasSubstr("[job]"));
    EXPECT_THAT(input_error_of([] { parse_plan("[precision]\nx = 0.1", "p.toml"); }), HasSubstr("p.toml:2"));
}

}  // namespace assay::suite
