#include "suite/run/supervisor/transcript.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support.h"

namespace assay::suite {
namespace {

constexpr const char* done_line = "{\"done\": true}\n";

std::string line_with(const std::string& members) {
    return R"({"measurement": {"probe": "p", "metric": "m", "unit": "FLOP/s", )" + members + "}}\n";
}

std::vector<Measurement> outcome_of(const std::string& said, const Ending& ending = {.exit = Exit{}}) {
    Transcript transcript({.probe = "p", .metrics = {"m"}, .precision = 0.1, .marks = {Mark::emulated}});
    for (const char byte : said) transcript.add({&byte, 1});
    return transcript.close(ending);
}

}  // namespace

TEST(Transcript, TheValueComesFromTheSamplesNotFromTheWorker) {
    const auto results = outcome_of(line_with(R"("value": 999, "samples": [3, 1, 2])") + done_line);
    ASSERT_EQ(results.size(), 1);
    EXPECT_EQ(results[0].value, 2);
    EXPECT_TRUE(results[0].has(Mark::emulated));
}

TEST(Transcript, NoWorkIsAFailure) {
    for (const char* samples : {"[]", "[0]", "[5, -1, 5]", "[null]", "[1e999]"}) {
        const auto results = outcome_of(line_with(std::string("\"samples\": ") + samples) + done_line);
        EXPECT_EQ(results.at(0).outcome, Outcome::failed) << samples;
        EXPECT_FALSE(results.at(0).value) << samples;
    }
}

TEST(Transcript, SilenceAndAnUnfinishedOrCrashedEndAreRecorded) {
    const std::string good = line_with(R"("samples": [1])");
    EXPECT_EQ(outcome_of(done_line).at(0).reason, "the worker did not report m");
    EXPECT_EQ(outcome_of(good).back().outcome, Outcome::failed);
    EXPECT_EQ(outcome_of(good + done_line, {.exit = Exit{.signal = 11}}).back().outcome, Outcome::crashed);
    EXPECT_EQ(outcome_of(good + done_line + good).at(0).cause, Cause::protocol);
    EXPECT_THAT(outcome_of("", {.timed_out = true}).at(0).reason.value_or(""), HasSubstr("abandoned"));
}

TEST(Transcript, TellsAMissingLibraryFromACrash) {
    const Ending ending{.exit = Exit{.code = 127},
                        .last_output = "w: error while loading shared libraries: libmpi.so.40\n"};
    EXPECT_EQ(outcome_of("", ending).at(0).cause, Cause::library_missing);
}

RC_GTEST_PROP(Transcript, GarbageNeverYieldsAFigure, (const std::string& garbage)) {
    const auto results = outcome_of(line_with(R"("samples": [1])") + garbage + "\n" + done_line);
    RC_ASSERT(!results.empty());
    RC_ASSERT(std::ranges::none_of(results, &Measurement::measured));
}

}  // namespace assay::suite
