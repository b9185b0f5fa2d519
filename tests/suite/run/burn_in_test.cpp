#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "kernels/cpu/pattern.h"
#include "report/stats/vote.h"
#include "suite/run/burn_in_log.h"
#include "suite/run/run.h"
#include "tests/suite/good_node.h"

namespace assay::suite {
namespace {

Measurement round_of(const char* probe, const std::string& subject, std::vector<double> samples) {
    return {.probe = probe,
            .metric = "checked",
            .subject = subject,
            .unit = Unit::ops_per_second,
            .value = 1,
            .samples = std::move(samples)};
}

}  // namespace

RC_GTEST_PROP(PatternTest, AnyFlippedBitIsCaughtAtItsWord,
              (std::uint64_t first, std::uint64_t step, std::uint64_t mask)) {
    const WordPattern pattern{first, step, mask};
    std::vector<std::uint64_t> words(3 * pattern_block);
    RC_ASSERT(!replace_pattern(words.data(), pattern_block, words.size(), {}, pattern));
    const auto index = *rc::gen::resize(100, rc::gen::inRange(pattern_block, words.size()));
    RC_ASSERT(words[index] == pattern.at(index));
    const std::uint64_t flipped = words[index] ^= std::uint64_t{1}
                                                  << *rc::gen::resize(100, rc::gen::inRange(0U, 64U));
    const auto wrong = replace_pattern(words.data(), pattern_block, words.size(), pattern, {});
    RC_ASSERT(wrong.has_value());
    RC_ASSERT(wrong->index == index);
    RC_ASSERT(wrong->found == flipped);
}

TEST(Vote, NamesTheOutvotedPartAndBlamesNoneWithoutAMajority) {
    EXPECT_FALSE(dissent_among({{"a", "1"}, {"b", "1"}}));
    EXPECT_EQ(dissent_among({{"a", "1"}, {"b", "2"}, {"c", "1"}})->subject, "b");
    EXPECT_EQ(dissent_among({{"a", "1"}, {"b", "2"}})->subject, whole_node);
}

TEST(BurnInLog, SeventyTwoHoursOfALargeNodeStayUnderTenMegabytes) {
    constexpr int cores = 384;
    constexpr double hours_72 = 72 * 3600;
    GoodNode node;
    Report report = node.finish();
    report.run.cores_used = cores;
    BurnInLog log(report, hours_72, {{.probe = "burn.cpu"}}, std::nullopt);
    std::mt19937 random(1);
    const auto about = [&](double value) { return value * std::uniform_real_distribution(0.98, 1.02)(random); };
    // Rounds are ten minutes here and two in a run. The count of points depends on the time alone.
    for (int seconds = 0; seconds < hours_72; seconds += 600) {
        std::vector<Measurement> results;
        std::vector<SensorReading> readings;
        for (int part = 0; part < cores + 64; ++part) {
            if (part < cores)
                results.push_back(
                    round_of("burn.cpu", fmt::format("core:{}", part), {about(7e13), about(7e13)}));
            if (part >= cores) readings.push_back({"temperature", fmt::format("part:{}", part), about(70)});
        }
        log.add_readings(seconds, readings, 3);
        log.add_round(seconds, seconds + 600, results);
    }
    std::size_t bytes = 0;
    for (const auto& [name, content] : report_files(report)) bytes += content.size();
    std::cout << "The report folder holds " << bytes << " bytes.\n";
    EXPECT_LT(bytes, 10'000'000);
    EXPECT_EQ(report.burn_in->seconds, hours_72);
    EXPECT_EQ(report.series.back().windows, 2 * 432);
    EXPECT_GT(report.series.back().seconds.back(), 71 * 3600);
    EXPECT_LT(report.series.back().seconds.size(), 110);
}

TEST(BurnInLog, BriefStallsAreCountedThoughTheMeanHidesThem) {
    GoodNode node;
    Report& report = node.start();
    BurnInLog log(report, 1200, {{.probe = "burn.gpu"}}, std::nullopt);
    for (int round = 0; round < 10; ++round) {
        std::vector<double> stalling(60, 100.0);
        stalling[7] = 60;
        log.add_round(
            120 * round, 120 * round + 120,
            {round_of("burn.gpu", "GPU-0", std::vector(60, 100.0)), round_of("burn.gpu", "GPU-1", stalling)});
    }
    report.burn_in->state = BurnState::finished;
    EXPECT_GT(report.series[1].mean[3], 99);
    EXPECT_EQ(report.series[1].low[3], 60);
    EXPECT_THAT(findings_in(judge(report)), ElementsAre("reject stalls GPU-1", "warning no-thermometer node"));
}

TEST(BurnInLog, GpusThatDisagreeAreRejectedAndAFailingLoadIsRetired) {
    GoodNode node;
    Report& report = node.start();
    std::vector<Job> jobs;
    std::vector<Measurement> results;
    for (const std::string gpu : {"GPU-0", "GPU-1", "GPU-2"}) {
        jobs.push_back({.probe = "burn.gpu", .subject = gpu});
        results.emplace_back(round_of("burn.gpu", gpu, {1})).details = {{"sums", "same"},
                                                                        {"digest", gpu == "GPU-1" ? "b" : "a"}};
    }
    BurnInLog log(report, 1200, jobs, std::nullopt);
    for (int round = 0; round < 3; ++round) log.add_round(120 * round, 120 * round + 120, results);
    EXPECT_EQ(log.jobs().size(), 2);
    EXPECT_THAT(findings_in(judge(report)), Contains("reject wrong-result GPU-1"));
}

TEST(BurnInLog, OneHotReadingIsAGlitchAndThreeAreNot) {
    Report report = healthy_report();
    BurnInLog log(report, 100, {}, 90);
    for (const double celsius : {95, 60, 95, 95})
        log.add_readings(0, {{"temperature", "package:0", celsius, 100}}, 3);
    EXPECT_FALSE(report.burn_in->overheat);
    log.add_readings(0, {{"temperature", "package:0", 95, 100}}, 3);
    EXPECT_THAT(findings_in(judge(report)), Contains("incomplete overheated package:0"));
}

TEST(Sensors, ReadTrustedChipsAndPackagePower) {
    const Tree tree;
    for (const auto& [file, content] :
         std::map<std::string, std::string>{{"hwmon/hwmon0/name", "coretemp"},
                                            {"hwmon/hwmon0/temp1_label", "Package id 1"},
                                            {"hwmon/hwmon0/temp1_input", "71000"},
                                            {"hwmon/hwmon0/temp1_crit", "98000"},
                                            {"hwmon/hwmon1/name", "nct6779"},
                                            {"hwmon/hwmon1/temp1_input", "127000"},
                                            {"powercap/intel-rapl:0/name", "package-0"},
                                            {"powercap/intel-rapl:0/energy_uj", "1000000"}}) {
        tree.put("sys/class/" + file, content);
    }
    Sensors sensors(tree.root(), {});
    sensors.poll(0);
    tree.put("sys/class/powercap/intel-rapl:0/energy_uj", "701000000");
    std::set<std::string> seen;
    for (int tries = 0; tries < 1000 && seen.size() < 2; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        for (const SensorReading& r : sensors.poll(2))
            seen.insert(fmt::format("{} {} {} {}", r.metric, r.subject, r.value, r.critical.value_or(0)));
    }
    EXPECT_THAT(seen, ElementsAre("power package:0 350 0", "temperature package:1 71 98"));
}

}  // namespace assay::suite
