#include "report/compare/measured.h"

#include "report/base/text.h"
#include "report/catalog/accelerators.h"
#include "report/catalog/probes.h"
#include "report/compare/compare.h"
#include "report/record/application.h"

namespace assay::report {
namespace {

// Where a metric has several sizes, the sustained one is taken, or else the headline.
const Ranking* ranking_for(const std::vector<Ranking>& rankings, const std::string& result) {
    const auto merit = [](const Ranking& c) {
        return std::pair(contains(to_text(c.params), "mode=sustained"), c.headline);
    };
    const Ranking* chosen = nullptr;
    for (const Ranking& ranking : rankings) {
        if (ranking.probe + " " + ranking.metric != result || ranking.offers.size() != 2) continue;
        if (chosen == nullptr || merit(ranking) > merit(*chosen)) chosen = &ranking;
    }
    return chosen;
}

}  // namespace

double measured_speed(const VerifiedReport& report, const VerifiedReport& reference, const std::string& result,
                      std::vector<std::string>& notes) {
    Gathered pair;
    pair.add_one(reference.source, true);
    pair.add_one(report.source);
    const OfferComparison comparison = compare_offers(pair, {.priced = false});
    std::vector<std::string> wanted{"job.command rate", "job.command wall-time", "gpu.gemm bf16",
                                    "xla.gemm bf16"};
    // The speed of the CPUs says nothing of the accelerators beside them.
    if (std::ranges::none_of(comparison.offers, [](const Offer& offer) { return offer.gpus > 0; }))
        wanted.emplace_back("cpu.gemm fp64");
    if (!result.empty()) wanted = {join(split(lower(result), " :/"), " ")};
    const auto name = std::ranges::find_if(
        wanted, [&](const std::string& n) { return ranking_for(comparison.figures, n) != nullptr; });
    if (name == wanted.end()) {
        throw InputError(
            "{} and {} do not both have {} at one size. Use --figure to name a result that both have.",
            report.folder, reference.folder, join(wanted, " or "));
    }
    const Ranking& ranking = *ranking_for(comparison.figures, *name);
    std::array<double, 2> rates{};
    for (std::size_t i = 0; i < rates.size(); ++i) {
        const RankingEntry& entry = ranking.offers[i];
        const Offer& offer = comparison.offers[i];
        if (entry.reason || entry.value <= 0)
            throw InputError("{}: its {} cannot be used to scale a rate, because {}.", offer.reports[0], *name,
                             entry.reason.value_or("it is zero"));
        if (offer.gpus.has_value() != comparison.offers[1 - i].gpus.has_value())
            throw InputError("Only one of {} and {} says how many GPUs it has. Label both with gpus=N.",
                             report.folder, reference.folder);
        // A whole node's work is shared among its GPUs, and a whole job's among its hosts too.
        const bool adds_up =
            entry.parts == 0 && !crosses_network(ranking.probe) &&
            contains(" cpu gpu job memory disk xla ", " " + name->substr(0, name->find('.')) + " ");
        const double hosts = number_in(ranking.params, job_param::hosts).value_or(offer.hosts);
        const double sharers =
            adds_up ? offer.gpus.value_or(1) * (family_of(*name) == Family::job ? hosts : 1) : 1;
        rates.at(i) = (ranking.better == Better::higher ? entry.value : 1 / entry.value) / sharers;
        const std::vector<Gpu>& gpus = (i == 0 ? reference : report).node().inventory.gpus;
        if (entry.parts > 0 && uses_xla(ranking.probe) && !gpus.empty())
            rates.at(i) *= devices_per_package(gpus.front());
    }
    const bool imported = comparison.offers[0].imported || comparison.offers[1].imported;
    const auto job = ranking.params.find(job_param::job);
    notes.push_back(fmt::format("Measured by {}{}, a {} of {} does {:.3f} times the work of one of {}.",
                                job == ranking.params.end() ? *name : *name + " of " + to_text(job->second),
                                imported ? " (imported)" : "", comparison.offers[0].gpus ? "GPU" : "node",
                                report.folder, rates[1] / rates[0], reference.folder));
    return rates[1] / rates[0];
}

double measured_job_hours(const VerifiedReport& report, std::string& work, std::vector<std::string>& notes) {
    std::vector<const Measurement*> times = report.report.results(probes::job_command, "wall-time");
    const auto hosts = static_cast<double>(std::max<std::size_t>(report.report.members.size(), 1));
    std::erase_if(times, [&](const Measurement* m) {
        return m->subject != whole_node || number_in(m->params, job_param::hosts).value_or(hosts) != hosts;
    });
    if (times.size() > 1)
        throw InputError("{}: timed several jobs. Use 'assay decide', or give --hours.", report.folder);
    for (const Measurement* m : times) {
        if (m->doubtful() || m->value <= 0) continue;
        Scalars params = m->params;
        params.erase(job_param::hosts);
        const std::string own = fmt::format("{} method={}", to_text(params), m->method);
        if (!work.empty() && own != work)
            throw InputError("{}: ran a different job ({} instead of {}). Run the same job on each offer.",
                             report.folder, own, work);
        work = own;
        notes.push_back(
            fmt::format("{}: the job took {}.", report.folder, scaled(m->value.value_or(0), m->unit)));
        return m->value.value_or(0) / 3600;
    }
    throw InputError(
        "{}: has no usable run time of your own job on all its hosts. Run a plan with job.command, or give "
        "--hours.",
        report.folder);
}

double measured_gpu_watts(const VerifiedReport& report, std::vector<std::string>& notes) {
    std::map<std::string, double> heaviest;
    for (const GpuTelemetry& load : report.node().gpu_telemetry) {
        if (load.mean_watts && load.busy_samples > 0)
            heaviest[load.gpu] = std::max(heaviest[load.gpu], *load.mean_watts);
    }
    if (heaviest.empty())
        throw InputError("{}: holds no GPU power readings. Give --power, and leave --report out.",
                         report.folder);
    double watts = 0;
    for (const auto& [gpu, most] : heaviest) watts += most / static_cast<double>(heaviest.size());
    notes.push_back(
        fmt::format("{}: a GPU drew {:.0f} W under its heaviest load. --power adds the rest of the machine.",
                    report.folder, watts));
    return watts;
}

}  // namespace assay::report
