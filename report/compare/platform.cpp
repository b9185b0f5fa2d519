// Bare metal against VMs. The thresholds are common HPC rules of thumb. They never affect a verdict.
#include "report/base/text.h"
#include "report/compare/parts.h"

namespace assay::report {
namespace {

constexpr double tight_latency = 5e-6;
constexpr double heavy_collectives = 0.3;
constexpr double poor_scaling = 0.7;

struct Evidence {
    double value = 0;
    double size = 0;
    std::string mark;
};

// An offer's result at its largest `param`, up to `most`.
std::optional<Evidence> evidence_of(const OfferComparison& comparison, const Offer& offer,
                                    std::string_view name, const char* param, double most) {
    std::optional<Evidence> found;
    for (const Ranking& ranking : comparison.figures) {
        if (ranking.probe + " " + ranking.metric != name || ranking.params.size() > 1) continue;
        const double size = number_in(ranking.params, param).value_or(most + 1);
        const RankingEntry* entry = size > most ? nullptr : ranking.of(offer.name);
        if (entry == nullptr) continue;
        const auto reach = (*entry->conditions).find("reach");
        if (reach != (*entry->conditions).end() && reach->second != "between hosts") continue;
        if (Measurement{.marks = entry->marks}.doubtful() || (found && found->size > size)) continue;
        found = {entry->value, size, entry->marks.empty() ? "" : " (imported)"};
    }
    return found;
}

const char* latency_class(double seconds) {
    if (seconds <= 2.25e-6) return "as on bare metal with RDMA (1.2 to 2 us)";
    if (seconds < tight_latency) return "as with SR-IOV (2.5 to 4 us)";
    return seconds < 8e-6 ? "between that of SR-IOV and that of a plain VM"
                          : "as on a plain VM or over TCP (8 to 25 us), or slower";
}

std::string explain_offer(const OfferComparison& comparison, const Offer& offer) {
    const auto latency = evidence_of(comparison, offer, "mpi.latency half-round-trip", "bytes", 8);
    const auto share = evidence_of(comparison, offer, "job.cg collective-share", "hosts", 1e9);
    const auto scaling = evidence_of(comparison, offer, "job.cg efficiency", "hosts", 1e9);
    std::vector<std::string> sentences;
    if (latency) {
        sentences.push_back(fmt::format("MPI latency between hosts is {}{}, {}.",
                                        scaled(latency->value, Unit::seconds), latency->mark,
                                        latency_class(latency->value)));
        if (latency->value >= tight_latency)
            sentences.emplace_back("It is not suitable for work that needs under 5 us.");
    }
    if (share) {
        sentences.push_back(fmt::format(
            "On {:g} hosts the solver spent {:.0f}% of its time in collectives; {}.", share->size,
            100 * share->value,
            share->value > heavy_collectives ? "over 30% favours bare metal with RDMA"
                                             : "at 30% or less, a VM slows such work only a little"));
    }
    if (scaling && scaling->size > 1) {
        sentences.push_back(fmt::format(
            "It scaled to {:g} hosts at {:.0f}% efficiency{}.", scaling->size, 100 * scaling->value,
            scaling->value < poor_scaling ? "; under 70% suggests that the platform does not suit that size"
                                          : ""));
    }
    return join(sentences, " ");
}

}  // namespace

std::vector<std::string> explain_platforms(const OfferComparison& comparison) {
    const auto has = [&](PlatformKind kind) {
        return std::ranges::count(comparison.offers, kind, &Offer::platform) > 0;
    };
    std::vector<std::string> lines;
    for (const Offer& offer : comparison.offers) {
        std::string text = offer.platform == PlatformKind::emulated ? "" : explain_offer(comparison, offer);
        if (text.empty() && has(PlatformKind::bare_metal) && has(PlatformKind::vm))
            text = "Nothing was measured between hosts, where virtualization costs most. Run with --hosts.";
        const std::string kind =
            offer.platform == PlatformKind::unknown ? "" : fmt::format(", {}", name_of(offer.platform));
        if (!text.empty()) lines.push_back(fmt::format("{}{}: {}", offer.name, kind, text));
    }
    return lines;
}

}  // namespace assay::report
