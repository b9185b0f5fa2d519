#pragma once

#include <set>

#include "report/record/report.h"
#include "report/verdict/node/soak.h"

namespace assay::report {

// The collector gives these labels to each leader's part of a fleet's soak: the seconds from the start of the
// first part, and the leaders that were lost before it.
inline constexpr const char* soak_offset_label = "soak-offset";
inline constexpr const char* lost_leaders_label = "lost-leaders";

// Whether a group's report is one such part. It then says nothing else about its hosts.
inline bool is_soak_part(const Report& report) { return report.soak && report.soak->alone; }

// A fleet's soak, put together from the reports of the leaders that it has had.
class SoakParts {
public:
    void add(const Report& report);
    std::optional<Soak> whole() const;

private:
    struct Part {
        Soak soak;
        double offset = 0;
        std::vector<std::string> lost_leaders;
    };
    std::map<std::string, Part> parts_;  // By the id of the run.
};

// Each with the node that it is about, or with "". A soak's finding about a path also counts against both its
// ends.
std::vector<std::pair<std::string, Finding>> findings_by_node(Finding finding,
                                                              const std::set<std::string>& hosts);
std::vector<std::pair<std::string, Finding>> soak_findings_by_node(const Soak& soak);

}  // namespace assay::report
