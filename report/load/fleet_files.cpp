#include "report/load/fleet_files.h"

#include <sstream>

#include "report/base/json.h"
#include "report/input/sheet.h"
#include "report/sign/signed_message.h"

namespace assay::report {
namespace {

constexpr const char* waiver_context = "waiver";

}  // namespace

FleetReport parse_fleet_report(std::string_view text, const std::string& source) {
    FleetReport fleet;
    std::vector<std::string> unknown_names;
    const std::string start = source + ": ";
    decode(parse_json(text, source), fleet, JsonPlace(start, &unknown_names));
    return fleet;
}

// One node a line, so that a large fleet's JSON is never in memory all at once.
std::string fleet_report_json(const FleetReport& fleet) {
    std::string text = "{";
    for_each_field(fleet, [&]<class T>(const std::string& name, const T& field) {
        text += fmt::format("{}\n\"{}\": ", text.size() > 1 ? "," : "", name);
        if constexpr (is_a<T, std::vector>) {
            text += "[";
            for (const auto& item : field) text += (&item == field.data() ? "\n  " : ",\n  ") + to_json(item);
            text += "\n]";
        } else {
            text += to_json(field, 1);
        }
    });
    return text + "\n}\n";
}

LoadedFleet load_fleet_report(const fs::path& folder) {
    Verification verification = verify_folder(folder, {});
    if (!holds_fleet_report(folder))
        throw InputError("{}: is not a fleet's report. Name a folder that 'assay fleet' wrote.",
                         folder.string());
    FleetReport report = parse_fleet_report(verification.files.at(report_file), folder / report_file);
    return {std::move(report), std::move(verification)};
}

std::string sign_waiver(const WaiverTerms& terms, const Key& key) {
    return sign_message(key, waiver_context, to_json(terms));
}

std::vector<Waiver> parse_waivers(std::string_view text, const std::string& source) {
    std::vector<Waiver> waivers;
    std::istringstream lines{std::string(text)};
    std::size_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        const std::string place = fmt::format("{}:{}", source, ++number);
        if (trim(line).empty()) continue;
        const auto message = open_message(waiver_context, line);
        if (!message)
            throw InputError(
                "{}: is not a waiver with a valid signature. Remove the line, and write the waiver "
                "again with 'assay waive'.",
                place);
        WaiverTerms& terms =
            waivers.emplace_back(Waiver{from_json<WaiverTerms>(message->text, place), message->signer}).terms;
        if (trim(terms.reason).empty() ||
            at_place(place, [&] { return read_date(terms.until); }) != terms.until)
            throw InputError("{}: lacks a reason or an expiry. Write it again with 'assay waive'.", place);
    }
    return waivers;
}

}  // namespace assay::report
