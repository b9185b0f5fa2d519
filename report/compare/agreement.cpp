#include "report/compare/agreement.h"

#include <cmath>

#include "report/base/text.h"
#include "report/compare/parts.h"

namespace assay::report {
namespace {

// The stricter tolerance counts, so that a report cannot agree by widening its own.
OutputCheck checked_against(const OutputFile& file, const OutputFile& reference) {
    if (file.sha256 == reference.sha256) return {.result = Agreement::identical};
    if (!file.tolerance || !reference.tolerance || reference.values.empty())
        return {.result = Agreement::differs, .reason = "its digest is another"};
    if (file.values.size() != reference.values.size())
        return {.result = Agreement::differs,
                .reason = fmt::format("it has {}, not {}", counted(file.values.size(), "value"),
                                      reference.values.size())};
    const double relative = std::min(file.tolerance->relative, reference.tolerance->relative);
    const double absolute = std::min(file.tolerance->absolute, reference.tolerance->absolute);
    OutputCheck check{.result = Agreement::within_tolerance, .difference = 0};
    for (std::size_t i = 0; i < file.values.size(); ++i) {
        const double gap = std::abs(file.values[i] - reference.values[i]);
        const double larger = std::max(std::abs(file.values[i]), std::abs(reference.values[i]));
        if (gap > absolute) check.difference = std::max(*check.difference, gap / larger);
        if (gap <= std::max(absolute, relative * larger) || check.reason) continue;
        check.result = Agreement::differs;
        check.reason = fmt::format("value {} is {}, not {}", i + 1, file.values[i], reference.values[i]);
    }
    return check;
}

struct WrittenFile {
    const Offer* offer;
    const OutputFile* file;
};

OutputAgreement agreement_among(const std::vector<WrittenFile>& written) {
    const OutputFile& reference = *written.front().file;
    OutputAgreement agreement{reference.job, reference.digest, reference.file};
    std::map<std::pair<const Offer*, int>, std::size_t> places;
    for (const WrittenFile& one : written) {
        OutputCheck check = one.file == &reference ? OutputCheck() : checked_against(*one.file, reference);
        check.offer = one.offer->name;
        check.hosts = one.file->hosts;
        const std::size_t place = places.try_emplace({one.offer, check.hosts}, places.size()).first->second;
        if (place == agreement.offers.size()) agreement.offers.push_back(check);
        OutputCheck& worst = agreement.offers[place];
        if (std::tie(check.result, check.difference) > std::tie(worst.result, worst.difference)) worst = check;
    }
    return agreement;
}

}  // namespace

std::vector<OutputAgreement> output_agreements(const std::vector<OfferRuns>& offers,
                                               std::vector<std::string>& notes) {
    std::map<std::tuple<std::string, std::string, std::string>, std::vector<WrittenFile>> files;
    std::map<std::string, std::set<std::string>> digests;
    for (const OfferRuns& offer : offers) {
        for (const VerifiedReport* run : offer.runs) {
            for (const OutputFile& file : run->report.output_files) {
                files[{file.job, file.digest, file.file}].push_back({&offer.offer, &file});
                digests[file.job].insert(file.digest);
            }
        }
    }
    std::vector<OutputAgreement> agreements;
    for (auto& [name, written] : files) {
        std::ranges::stable_partition(written, [](const WrittenFile& one) { return one.offer->baseline; });
        if (written.size() > 1) agreements.push_back(agreement_among(written));
    }
    for (const auto& [job, versions] : digests) {
        if (versions.size() > 1)
            notes.push_back(fmt::format(
                "The job {} ran with {} different commands or inputs, whose output files are not compared.",
                job, versions.size()));
    }
    return agreements;
}

}  // namespace assay::report
