#pragma once

#include "report/record/report.h"

namespace assay::report {

// How much a run tested. A retest must not test less than the runs that it follows.
class TestScope {
public:
    TestScope() = default;
    explicit TestScope(const Report& report);

    // What `earlier` had and this lacks, in words.
    std::vector<std::string> lacks(const TestScope& earlier) const;
    void widen(const TestScope& other);

private:
    std::map<std::string, double> amounts_;
};

}  // namespace assay::report
