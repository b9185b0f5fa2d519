#include <random>

#include "tests/tuning/server.h"
#include "tuning/profiles/trial.h"

namespace assay::tuning {
namespace {

struct SmtTrial {
    Server server;
    Tuner tuner{server.root()};
    std::vector<Change> changes;

    bool smt_is_off() const { return server.get(server.cpus / "smt/control") == "off"; }
    Trial run(const std::function<Scores()>& measure) {
        return run_trial(tuner, {"smt-off", {{"smt", "off"}}}, 6, measure, changes);
    }
};

}  // namespace

TEST(Trial, KeepsAClearWinAndExportsIt) {
    SmtTrial bench;
    const Trial trial = bench.run([&] { return Scores{{"a", bench.smt_is_off() ? 110 : 100}}; });
    EXPECT_TRUE(trial.kept && bench.smt_is_off());
    EXPECT_NEAR(trial.gain.value_or(0), 1.1, 1e-9);
    EXPECT_THAT(tuned_profile(bench.changes), HasSubstr("[sysfs]\n/sys/devices/system/cpu/smt/control=off\n"));
}

TEST(Trial, UndoesALossAndReadsItBack) {
    SmtTrial bench;
    EXPECT_FALSE(bench.run([&] { return Scores{{"a", bench.smt_is_off() ? 80 : 100}}; }).kept);
    EXPECT_FALSE(bench.smt_is_off());
    EXPECT_EQ(bench.changes.at(0).after, "off");
    EXPECT_EQ(bench.changes.at(0).restored, "on");
    EXPECT_THAT(tuned_profile(bench.changes), Not(HasSubstr("smt")));
}

TEST(Trial, IsNotFooledByDriftAndRarelyByNoise) {
    double warming = 100;
    EXPECT_FALSE(SmtTrial().run([&] { return Scores{{"a", warming *= 0.95}}; }).kept);
    std::mt19937 random(1);
    std::normal_distribution<double> noise(100, 5);
    int kept = 0;
    for (int i = 0; i < 100; ++i)
        kept += SmtTrial().run([&] { return Scores{{"a", noise(random)}}; }).kept ? 1 : 0;
    EXPECT_LE(kept, 5);
}

TEST(Trial, DoesNotTradeOneFigureForAnotherNorKeepWhatItCouldNotMeasure) {
    SmtTrial bench;
    const Trial trial = bench.run(
        [&] { return bench.smt_is_off() ? Scores{{"a", 200}, {"b", 90}} : Scores{{"a", 100}, {"b", 100}}; });
    EXPECT_EQ(trial.reason, "it was faster overall, but slower in b");
    EXPECT_FALSE(bench.run([] { return Scores{}; }).kept);
    EXPECT_FALSE(bench.smt_is_off());
}

TEST(Profile, ReadsAsPeopleSaveIt) {
    const Profile profile = parse_profile(
        "\xEF\xBB\xBF[Settings]\r\nSMT = false\r\nNUMA_Balancing = \"Off\"\r\nhugepages = \"2 GiB\"\r\n", "p");
    ASSERT_EQ(profile.settings.size(), 3);
    EXPECT_EQ(profile.settings[0].value, "off");
    EXPECT_EQ(profile.settings[1].knob, "numa-balancing");
}

TEST(Profile, ErrorsNameTheLineAndTheRemedy) {
    const auto error = [](const char* text) { return input_error_of([&] { parse_profile(text, "p.toml"); }); };
    EXPECT_EQ(error("\ngoverner = \"x\""), "p.toml:2: there is no knob 'governer'. Did you mean 'governor'?");
    EXPECT_EQ(error("smt = 3"), "p.toml:1: smt cannot be '3'. Give on or off.");
    EXPECT_THAT(error("hugepages = 512"), HasSubstr("such as 2GiB"));
    EXPECT_THAT(error("smt = off"), HasSubstr("p.toml:1:7:"));
    EXPECT_THAT(error("# nothing"), HasSubstr("sets no knob"));
}

}  // namespace assay::tuning
