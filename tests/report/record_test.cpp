#include <rapidcheck/gtest.h>

#include "report/base/json.h"
#include "tests/support.h"

namespace assay::report {

TEST(Units, ScaleWithDecimalPrefixesAndThreeDigits) {
    EXPECT_EQ(scaled(41.23e9, Unit::bytes_per_second), "41.2 GB/s");
    EXPECT_EQ(scaled(999.7e9, Unit::flops), "1.00 TFLOP/s");
    EXPECT_EQ(scaled(99.96e-9, Unit::seconds), "100 ns");
    EXPECT_EQ(scaled(0.99996e-3, Unit::seconds), "1.00 ms");
    EXPECT_EQ(scaled_bytes(1536 * mib), "1.5 GiB");
    EXPECT_EQ(significant(0.0000123456, 3), "0.0000123");
}

TEST(Text, ControlCharactersBecomeVisibleAndLettersStay) {
    EXPECT_EQ(printable("a\x1b[2J\n\xff"), "a\\x1b[2J\\x0a\\xff");
    EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
    EXPECT_EQ(printable("Zürich 東京"), "Zürich 東京");
    EXPECT_EQ(shorten("aaa東京東京", 8), "aaa...");
}

RC_GTEST_PROP(Text, PrintableTextIsValidUtf8WithoutControls, (const std::string& raw)) {
    const std::string safe = printable(raw);
    RC_ASSERT(std::ranges::none_of(safe, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }));
    RC_ASSERT(Json::parse(json_text(safe)) == safe);
}

TEST(Text, SuggestsTheNearestName) {
    EXPECT_EQ(suggest("paln", {"price", "plan"}), "Did you mean 'plan'?");
    EXPECT_EQ(suggest("colour", {"price", "plan"}), "Use one of: price, plan.");
}

TEST(ReportJson, SurvivesARoundTrip) {
    Report report = healthy_report();
    report.measurements[0].params = {{"bytes", 4096}, {"share", 0.1}, {"pages", "huge"}};
    report.measurements[0].marks = {Mark::emulated};
    const std::string text = report_json(report);
    EXPECT_EQ(report_json(parse_report(text, "r")), text);
    EXPECT_EQ(parse_report(text, "r").measurements.at(0).params, report.measurements[0].params);
}

TEST(ReportJson, IgnoresMembersOfLaterReleasesAndNeverDefaultsToAccept) {
    const Report report =
        parse_report(R"({"schema": "assay.report/1", "new": 1, "node": {"name": "n", "more": []}})", "r");
    EXPECT_EQ(report.node.name, "n");
    EXPECT_EQ(report.verdict.result, Result::incomplete);
}

TEST(ReportJson, ErrorsNameThePlace) {
    const auto error = [](const std::string& text) {
        return input_error_of([&] { parse_report(text, "r.json"); });
    };
    EXPECT_THAT(error(R"({"schema": "assay.report/1", "measurements": [{}, {"value": "x"}]})"),
                HasSubstr("r.json: .measurements[1].value should be a number"));
    EXPECT_THAT(error(R"({"schema": "assay.report/1", "verdict": {"result": "reject", "result": "accept"}})"),
                HasSubstr("twice"));
    EXPECT_THAT(error(R"({"schema": "assay.report/2"})"), HasSubstr("newer Assay"));
    EXPECT_THAT(error("{\n\"a\": }"), HasSubstr("line 2"));
    EXPECT_THAT(error(std::string(100000, '[')), HasSubstr("too deeply"));
}

}  // namespace assay::report
