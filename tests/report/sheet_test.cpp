#include "report/input/sheet.h"

#include <rapidcheck/gtest.h>

#include "tests/support.h"

namespace assay::report {

TEST(Sheet, ReadsNumbersAsPeopleWriteThem) {
    for (const char* text : {"1234.5", "1234,5", "1,234.50", "1.234,50", "1 234,5", "1'234.50",
                             "1\u00A0234,50 €", "USD 1234.5/month", "1.2345E+03"})
        EXPECT_EQ(read_amount(text).value, 1234.5) << text;
    EXPECT_EQ(read_amount("1.234.567").value, 1234567);
    EXPECT_EQ(read_amount("0,125").value, 0.125);
    EXPECT_EQ(read_amount("3 eur").currency, "EUR");
    for (const char* text : {"", "abc", "-1", "(4.00)", "1,2,3", "12 34", "1e999", "nan", "£4 EUR"})
        EXPECT_THROW(read_amount(text), InputError) << text;
}

TEST(Sheet, NeverGuessesAtThousands) {
    EXPECT_THAT(input_error_of([] { read_number("1,234"); }), HasSubstr("ambiguous"));
    EXPECT_THAT(input_error_of([] { read_number("1.234", Decimal::unknown); }), HasSubstr("ambiguous"));
    EXPECT_EQ(read_number("1.234"), 1.234);
    EXPECT_EQ(read_number("1.234", Decimal::comma), 1234);
    EXPECT_EQ(read_number("1,234", Decimal::point), 1234);
}

RC_GTEST_PROP(Sheet, ReadsBackGroupedSumsInBothConventions, (unsigned cents)) {
    std::string text = grouped(cents / 100.0);
    RC_ASSERT(read_number(text) == cents / 100.0);
    for (char& letter : text) letter = letter == '.' ? ',' : letter == ',' ? '.' : letter;
    RC_ASSERT(read_number(text) == cents / 100.0);
}

TEST(Sheet, ReadsDatesAsPeopleWriteThem) {
    for (const char* text :
         {"2026-04-23T14:00:00", "2026/4/23 14:00", "23.04.2026 14:00", "4/23/26 2:00 PM",
          "23/04/2026 14:00:00.000", "23-Apr-26 14:00", "April 23rd, 2026 2pm", "Thu Apr 23 14:00:00 2026"})
        EXPECT_EQ(shown_time(read_time(text).seconds), "2026-04-23 14:00") << text;
    EXPECT_EQ(read_time("2026-04-23T14:00-0330").offset, -12600);
    EXPECT_EQ(read_date("May 2026"), "2026-05");
    EXPECT_EQ(read_date("03/04/2026", DateOrder::month_first), "2026-03-04");
    EXPECT_THAT(input_error_of([] { read_time("03/04/2026"); }), HasSubstr("ambiguous"));
    for (const char* text : {"2026-02-30", "2026-04-23 25:00", "soon", "2026-04-23 14:00 CST", "2026-257-01"})
        EXPECT_THROW(read_time(text), InputError) << text;
}

TEST(Sheet, NoCharacterOrLineEndIsCutBetweenBlocks) {
    const Tree tree;
    std::string narrow;
    std::string wide = "\xFF\xFE";
    constexpr std::size_t count = 400'000;
    for (std::size_t i = 0; i < count; ++i) {
        narrow += "€ab\r\n";
        wide.append(
            "\xAC\x20"
            "a\0b\0\r\0\n\0",
            10);
    }
    for (const std::string& bytes : {narrow, wide}) {
        tree.put("file", bytes);
        TextFile file(tree.path() / "file");
        std::size_t right = 0;
        for (std::string line; file.next_line(line);) right += line == "€ab" ? 1 : 0;
        EXPECT_EQ(right, count);
        EXPECT_EQ(file.lines_read(), count);
    }
}

}  // namespace assay::report
