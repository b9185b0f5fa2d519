#include "report/render/render.h"

#include "report/cost/unit_cost.h"
#include "report/verdict/node/verdict.h"
#include "tests/support.h"

namespace assay::report {

TEST(Render, UsersTextStaysText) {
    Report report = healthy_report();
    report.node.name = "=cmd|'/c x'!A1,\"<script>\x1b[2J";
    report.run.labels["<b>"] = "&\x07";
    EXPECT_THAT(render_csv(report),
                HasSubstr("\n\"'=cmd|'/c x'!A1,\"\"<script>\\x1b[2J\",cpu.flops,fp64,node,"));
    const std::string html = render_html(report);
    EXPECT_THAT(html, Not(HasSubstr("<script")));
    EXPECT_THAT(html, HasSubstr("Label &#60;b&#62;"));
    EXPECT_EQ((render_summary(report) + render_details(report)).find_first_of("\x1b\x07"), std::string::npos);
}

TEST(Render, TheSummaryOfAHugeFailingNodeFitsOneScreen) {
    Report report = healthy_report();
    report.run.tune = "auto";
    for (int i = 0; i < 300; ++i) {
        report.measurements
            .emplace_back(figure(fmt::format("probe.{}", i % 30), "metric", 1e9, std::string(90, 's')))
            .headline = true;
        report.measurements.push_back({.probe = "p",
                                       .subject = std::to_string(i),
                                       .outcome = Outcome::crashed,
                                       .reason = std::string(200, 'r')});
    }
    report.verdict = judge(report);
    report.cost = unit_costs(report, {1.5, "EUR"});
    const auto lines = split(render_summary(report), "\n");
    EXPECT_LE(lines.size(), summary_lines);
    for (const std::string& line : lines) EXPECT_LE(line.size(), 80) << line;
    EXPECT_THAT(lines, Contains(HasSubstr("INCOMPLETE")));
    EXPECT_THAT(lines.back(), HasSubstr("more findings"));
}

TEST(Render, ShowsDeliveredBesideTunedWithMarks) {
    Report report = healthy_report();
    report.measurements[0].headline = true;
    Measurement tuned = figure("cpu.flops", "fp64", 1.25e12);
    tuned.phase = Phase::tuned;
    tuned.mark(Mark::emulated);
    report.measurements.push_back(tuned);
    EXPECT_THAT(render_summary(report), HasSubstr("cpu.flops fp64  1.00 TFLOP/s  1.25 TFLOP/s  emulated"));
    EXPECT_THAT(render_summary(report), HasSubstr("add --price"));
}

}  // namespace assay::report
