#include "report/compare/gather.h"

#include <set>

#include "report/base/text.h"
#include "report/cost/unit_cost.h"
#include "report/load/load.h"
#include "report/record/application.h"
#include "report/verdict/node/rules.h"

namespace assay::report {
namespace {

// Keeps only what is needed to name an offer, price it, and compute its costs.
Report essentials_of(const Report& report) {
    const Inventory& inventory = report.inventory;
    Report kept{.run = report.run,
                .node = report.node,
                .members = report.members,
                .verdict = {.result = report.verdict.result}};
    kept.output_files = report.output_files;
    kept.run.owed = {};
    kept.run.required = {};
    kept.inventory.cpu = inventory.cpu;
    for (const Gpu& gpu : inventory.gpus) {
        Gpu& brief = kept.inventory.gpus.emplace_back();
        std::tie(brief.model, brief.left_out, brief.slice) = std::tie(gpu.model, gpu.left_out, gpu.slice);
        std::tie(brief.vendor, brief.device_id) = std::tie(gpu.vendor, gpu.device_id);
    }
    std::ranges::copy_if(
        report.gpu_telemetry, back_inserter(kept.gpu_telemetry), [&](const GpuTelemetry& load) {
            return std::ranges::none_of(report.gpu_telemetry, [&](const GpuTelemetry& other) {
                return other.gpu == load.gpu && other.busy_samples > 0 && other.mean_watts > load.mean_watts;
            });
        });
    if (!report.cost.empty()) kept.cost = {report.cost.front()};
    const Phase phase = report.final_phase();
    std::ranges::copy_if(report.measurements, back_inserter(kept.measurements), [&](const Measurement& m) {
        return m.measured() && m.phase == phase && is_basis_of_a_cost(m);
    });
    // Keep one result, so that final_phase() still returns the tuned phase.
    if (kept.measurements.empty() && phase == Phase::tuned)
        kept.measurements.push_back({.phase = phase, .value = 1});
    for (Measurement& m : kept.measurements)
        std::erase_if(m.details, [](const auto& d) {
            return d.first != "ranks" && d.first != "hosts" && d.first != "order" && d.first != "passes" &&
                   d.first != job_detail::unstated && d.first != job_detail::version;
        });
    return kept;
}

VerifiedReport for_comparing(LoadedReport loaded, bool as_delivered, ResultTable& table) {
    VerifiedReport verified{.report = std::move(loaded.report), .hosts = std::move(loaded.hosts)};
    const auto is_dropped = [&](const Measurement& m) { return as_delivered && m.phase == Phase::tuned; };
    std::erase_if(verified.report.measurements, is_dropped);
    std::erase_if(verified.report.output_files,
                  [&](const OutputFile& file) { return as_delivered && file.phase == Phase::tuned; });
    std::set<std::string> shared;
    for (const Measurement& m : verified.report.measurements) shared.insert(m.probe);
    for (Report& host : verified.hosts)
        std::erase_if(host.measurements,
                      [&](const Measurement& m) { return is_dropped(m) || shared.contains(m.probe); });
    const auto condense = [&](Report& report) {
        std::ranges::copy(table.add(report), back_inserter(verified.results));
        report = essentials_of(report);
    };
    condense(verified.report);
    std::ranges::for_each(verified.hosts, condense);
    verified.results.shrink_to_fit();
    return verified;
}

}  // namespace

void Gathered::add(const fs::path& folder, bool baseline) {
    const auto path_of = [&](const std::string& place) {
        return (place == "." ? folder : folder / place).string();
    };
    bool holds_one = false;
    std::vector<std::string> skipped;
    const auto take = [&](LoadedReport loaded) {
        holds_one = true;
        const std::string path = path_of(loaded.place);
        if (loaded.tampering)
            return left_out.push_back({path, Trust::broken, "it does not verify: " + *loaded.tampering});
        if (!keys.empty() && loaded.trust != Trust::verified)
            return left_out.push_back(
                {path, Trust::signer_unknown, "it is not signed by any key that you named"});
        if (const auto [earlier, is_new] = seen.try_emplace(loaded.hash, path); !is_new)
            return notes.push_back(
                fmt::format("{} is the same report as {}, and counts once.", path, earlier->second));
        if (const auto& omitted = loaded.report.run.omitted; !omitted.empty())
            notes.push_back(
                fmt::format("{} was shortened to fit a console, and lacks: {}.", path, join(omitted, "; ")));
        VerifiedReport& verified =
            reports.emplace_back(for_comparing(std::move(loaded), as_delivered, *results));
        verified.folder = path;
        verified.source = folder;
        verified.baseline = baseline;
    };
    load_reports(folder, {.keys = keys}, take, [&](const Skipped& one) {
        if (one.kind != Skipped::Kind::unreadable) return skipped.push_back(path_of(one.place));
        holds_one = true;
        left_out.push_back({path_of(one.place), Trust::broken, one.reason});
    });
    if (!holds_one)
        throw InputError(
            "{}: holds no report of a node or a group. Name a folder with a {}, or a folder of such folders.",
            folder.string(), report_file);
    if (!skipped.empty())
        notes.push_back(fmt::format("Skipped because they hold no results: {}.", some_of(skipped)));
}

ExitCode Gathered::status() const {
    if (std::ranges::count(left_out, Trust::broken, &LeftOut::trust) > 0) return exit_rejected;
    return left_out.empty() ? exit_done : exit_incomplete;
}

void Gathered::add_one(const fs::path& folder, bool baseline) {
    const std::size_t before = reports.size();
    seen.clear();
    add(folder, baseline);
    if (!left_out.empty())
        throw InputError("{}: cannot be used, because {}. Get the report again.", left_out[0].folder,
                         left_out[0].reason);
    if (reports.size() > before + 1)
        throw InputError("{}: holds {} reports. Name one.", folder.string(), reports.size() - before);
}

VerifiedReport verified_report_in(const fs::path& folder) {
    Gathered gathered;
    gathered.add_one(folder);
    return std::move(gathered.reports[0]);
}

}  // namespace assay::report
