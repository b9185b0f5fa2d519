#include <random>

#include "report/console/console_report.h"
#include "report/console/frames.h"
#include "report/sign/encoding.h"
#include "report/verdict/node/verdict.h"
#include "tests/support.h"

namespace assay::report {
namespace {

// Samples that do not compress, as real ones do not.
Files folder_with_figures(int count, const Key& key) {
    std::mt19937_64 random(1);
    Report report = healthy_report();
    for (int i = 0; i < count; ++i) {
        Measurement& m =
            report.measurements.emplace_back(figure("memory.numa", "read", 1e9, "numa:" + std::to_string(i)));
        for (double& sample : m.samples) sample = std::uniform_real_distribution(1e9, 2e9)(random);
        m.value = m.samples.front();
    }
    report.verdict = {.result = Result::reject,
                      .findings = {{"slow", Severity::reject, "numa:0", "Slow", "Return it."}}};
    Files files{{report_file, report_json(report)}, {"hosts/a/report.html", std::string("<p>\0\xff", 5)}};
    seal(files, key);
    return files;
}

std::string printed(const Files& files, const Key& key) {
    return console_report(files, [&](Files& few) { seal(few, key); });
}

std::string with_each(const std::string& text, char letter, const std::string& replacement) {
    std::string changed;
    for (const char next : text) changed += next == letter ? replacement : std::string(1, next);
    return changed;
}

TEST(ConsoleReport, SurvivesKernelLinesAnywhereAndEveryWayOfSavingALog) {
    const Key key = Key::generate();
    const Files files = folder_with_figures(20, key);
    const std::string text = "login@host\n" + printed(files, key) + "assay: Finished.\n";
    std::mt19937 random(1);
    for (int round = 0; round < 20; ++round) {
        std::string log;
        for (const char letter : text)
            log +=
                (random() % 150 == 0 ? "[   12.500000] sd 0:0: [sda] me@you\n" : "") + std::string(1, letter);
        EXPECT_EQ(recover_console_report(with_each(log, '\n', "\r\n"), "log"), files);
    }
    EXPECT_EQ(recover_console_report(with_each(text, '\n', "\n[2026-01-01 10:00] serial: "), "log"), files);
    EXPECT_EQ(recover_console_report(with_each(with_each(text, '/', "\\/"), '\n', "\\r\\n"), "log"), files);
    std::string wide = "\xff\xfe";
    for (const char letter : text) wide += {letter, '\0'};
    EXPECT_EQ(recover_console_report(wide, "log"), files);
    EXPECT_EQ(recover_console_report(printed(folder_with_figures(1, key), key) + text + text, "log"), files);
}

TEST(ConsoleReport, OneThatIsNotWholeIsSaidToBeSo) {
    const Key key = Key::generate();
    const std::string text = printed(folder_with_figures(20, key), key);
    const auto error_for = [](const std::string& log) {
        return input_error_of([&] { recover_console_report(log, "c.log"); });
    };
    for (std::size_t kept = 10; kept < text.size() - 1; kept += 97)
        EXPECT_THAT(error_for(text.substr(0, kept)), HasSubstr("cut off"));
    EXPECT_THAT(error_for(text.substr(500)), HasSubstr("c.log: the report is cut off at its start"));
    EXPECT_THAT(error_for(text.substr(0, 500) + "#" + text.substr(501)), HasSubstr("damaged"));
    // An older, whole report must not stand in for the newest.
    EXPECT_THAT(error_for(printed(folder_with_figures(1, key), key) + text.substr(0, 500)),
                HasSubstr("cut off at its end"));
    EXPECT_THAT(error_for(as_frames("not xz")), HasSubstr("do not contain a report that Assay wrote"));
    EXPECT_THAT(error_for(printed({{report_file, "{}"}, {"../escape", "x"}}, key)),
                HasSubstr("do not contain a report that Assay wrote"));
}

TEST(ConsoleReport, ALargeOneIsAbridgedSignedAndNeverJudgedAnewAsAccepted) {
    const Key key = Key::generate();
    for (const auto& [count, omitted] : {std::pair{800, std::vector<std::string>{"samples"}},
                                         {3000, {"samples", "results of single parts"}}}) {
        const Tree tree;
        const std::string log = with_each(printed(folder_with_figures(count, key), key), '\n', "\r\n");
        EXPECT_LE(log.size(), 48000U);
        import_console_report(log, "log", tree.path() / "r");
        const Verification verification = verify_folder(tree.path() / "r", {key});
        ASSERT_EQ(verification.result, Trust::verified);
        const Report report = parse_report(verification.files.at(report_file), "r");
        EXPECT_EQ(report.run.omitted, omitted);
        EXPECT_EQ(report.verdict.result, Result::reject);
        EXPECT_THAT(judge(report).findings, Contains(testing::Field(&Finding::rule, "abridged")));
    }
}

TEST(Waivers, AnUntestableAcceleratorIsIncompleteUntilItIsWaived) {
    Report report = whole_run();
    report.inventory.untestable = {{"0000:00:04.0", "tpu", "1ae0:005e"},
                                   {"0000:00:05.0", "amd-gpu", "1002:74a1"}};
    report.inventory.gpus = {{.address = "0000:00:05.0", .vendor = "AMD"}};
    for (const auto& [waived, result] : {std::pair{std::vector<std::string>{}, Result::incomplete},
                                         {{"tpu"}, Result::incomplete},
                                         {{"tpu", "0000:00:05.0"}, Result::accept},
                                         {{"all"}, Result::accept}}) {
        report.run.waived = waived;
        const Verdict verdict = judge(report);
        EXPECT_EQ(verdict.result, result);
        EXPECT_EQ(std::ranges::count(verdict.findings, "untestable-accelerator", &Finding::rule), 2);
    }
}

}  // namespace
}  // namespace assay::report
