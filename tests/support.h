#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "report/base/error.h"
#include "report/record/report.h"
#include "report/stats/estimate.h"
#include "tuning/host/root.h"

namespace assay::report {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A made-up file tree.
class Tree {
public:
    void put(const fs::path& file, const std::string& content) const {
        fs::create_directories((path() / file).parent_path());
        std::ofstream(path() / file, std::ios::binary) << content;
    }
    std::string get(const fs::path& file) const { return root().choice(file).value_or(""); }
    const fs::path& path() const { return folder_.path(); }
    tuning::Root root() const { return tuning::Root(path()); }

private:
    TempFolder folder_;
};

inline std::string input_error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.what();
    }
    return "no error";
}

inline Measurement figure(const std::string& probe, const std::string& metric, double value,
                          const std::string& subject = whole_node, Unit unit = Unit::flops) {
    Measurement m{
        .probe = probe, .metric = metric, .subject = subject, .unit = unit, .samples = std::vector(6, value)};
    summarize(m, 0.02);
    return m;
}

// One that is accepted without a finding.
inline Report healthy_report() {
    return {.schema = report_schema,
            .run = {.id = "1",
                    .seconds = 60,
                    .plan = "quick",
                    .only = {"cpu.flops"},
                    .required = {"cpu.flops"},
                    .cores_used = 4,
                    .threads_used = 4,
                    .threads_online = 4},
            .node = {.id = "id", .name = "node-1"},
            .measurements = {figure("cpu.flops", "fp64", 1e12)},
            .baselines = {{.part = "cpu 4 x unknown",
                           .probe = "cpu.flops",
                           .metric = "fp64",
                           .mark = 1,
                           .source = "a test"}}};
}

// The same, without --only.
inline Report whole_run() {
    Report report = healthy_report();
    report.run.only.clear();
    report.measurements.push_back(figure("memory.bandwidth", "triad", 1e11));
    report.baselines.push_back(
        {.part = "cpu 4 x unknown", .probe = "memory.bandwidth", .metric = "triad", .mark = 1});
    return report;
}

}  // namespace assay::report
