#pragma once

#include "report/record/machine.h"
#include "report/record/output_file.h"

// Whether the offers' jobs wrote the same output files.
namespace assay::report {

// From the best to the worst, after the first.
enum class Agreement { reference, identical, within_tolerance, differs };
constexpr auto names(Agreement) { return std::array{"reference", "identical", "within-tolerance", "differs"}; }

// The worst of one offer's runs on one number of hosts.
struct OutputCheck {
    std::string offer;
    int hosts = 1;
    Agreement result = Agreement::reference;
    std::optional<double> difference;  // The largest between two values, as a share of the larger.
    MaybeText reason;                  // How it differs.
    ASSAY_FIELDS(offer, hosts, result, difference, reason)
};

// One file of one job. Each run is checked against the first, which is the baseline's if there is one.
struct OutputAgreement {
    std::string job, digest, file;
    std::vector<OutputCheck> offers;
    ASSAY_FIELDS(job, digest, file, offers)
};

struct OfferRuns;
// Leaves out a file that only one run wrote. Adds a note if jobs of one name did different work.
std::vector<OutputAgreement> output_agreements(const std::vector<OfferRuns>& offers,
                                               std::vector<std::string>& notes);

}  // namespace assay::report
