#include "report/input/decode.h"
#include "report/input/durations.h"
#include "tests/support.h"

namespace assay::report {

TEST(PlainText, EveryEditorsFileReadsAlike) {
    using namespace std::string_literals;
    for (const std::string& saved :
         {"\xEF\xBB\xBFé\r\n"s, "é\r"s, "\xE9\r\r\n"s, "\xFF\xFE\xE9\0\r\0\n\0"s, "\xFE\xFF\0\xE9\0\n"s}) {
        EXPECT_EQ(plain_text(saved), "é\n");
    }
    EXPECT_EQ(plain_text("c\0a\0f\0\xE9\0\r\0\n\0"s), "café\n") << "UTF-16 without a byte-order mark";
}

TEST(PlainText, OneAccentInEnglishProseIsNotTakenForAnotherEncoding) {
    const std::string prose =
        "# This is the order for the nodes that are in the second of the racks in the hall at ";
    EXPECT_EQ(plain_text(prose + "Orléans\n"), prose + "Orléans\n");
    EXPECT_EQ(plain_text("g8;12,50 \x80\n"), "g8;12,50 €\n");
}

TEST(TextDecoder, ABlockMayEndAnywhereAndAsciiLeavesTheEncodingOpen) {
    TextDecoder cut, late;
    std::string text;
    cut.add("é\r", false, text);
    cut.add("\n\xC3", false, text);
    cut.add("\xA9", true, text);
    late.add("a,", false, text);
    late.add("\x80\n", true, text);
    EXPECT_EQ(text, "é\néa,€\n");
}

TEST(Durations, EveryFlagReadsAUnitAlike) {
    for (const DefaultUnit unit : {DefaultUnit::none, DefaultUnit::seconds, DefaultUnit::hours}) {
        EXPECT_EQ(parse_duration("10m", unit), 600);
        EXPECT_EQ(parse_duration("2w", unit), 14 * 86400);
        EXPECT_EQ(parse_duration("1 h 30 min", unit), 5400);
        EXPECT_EQ(parse_duration("1,5h", unit), 5400);
        EXPECT_EQ(parse_duration("2 Days", unit), 172800);
    }
}

TEST(Durations, ABareNumberHasItsFlagsUnitAndNothingAmbiguousIsGuessed) {
    EXPECT_EQ(parse_duration("90", DefaultUnit::seconds), 90);
    EXPECT_EQ(parse_hours("90"), 90);
    EXPECT_EQ(parse_hours("3", DefaultUnit::years), parse_hours("36mo"));
    EXPECT_THAT(input_error_of([] { parse_hours("36m", DefaultUnit::years); }), HasSubstr("months"));
    for (const char* text : {"90", "1h30", "1,500h", "-1h", "h", "", "2 fortnights", "5 USD"})
        EXPECT_THROW(parse_duration(text), InputError) << text;
}

}  // namespace assay::report
