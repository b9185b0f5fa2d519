// The decision in sentences.
#include <cmath>

#include "report/base/text.h"
#include "report/input/numbers.h"
#include "report/render/decision/decision_page.h"
#include "report/sign/folder.h"

namespace assay::report {
namespace {

// "a, b and c"
std::string joined_with_and(std::vector<std::string> items, const char* before_last = " and ") {
    constexpr std::size_t most = 4;
    if (const std::size_t count = items.size(); count > most) {
        items.resize(most - 1);
        items.push_back(fmt::format("{} more", count - items.size()));
    }
    if (items.size() < 2) return join(items, "");
    return join({items.begin(), items.end() - 1}, ", ") + before_last + items.back();
}

std::string span_in_words(double hours) {
    const double months = hours / month_hours;
    if (months != std::floor(months)) return fmt::format("{:g} days", hours / 24);
    const auto whole = static_cast<std::size_t>(months);
    return whole % 12 == 0 ? counted(whole / 12, "year") : counted(whole, "month");
}

std::string how_it_is_bought(const NodePool& pool, const BuyingDecision& decision) {
    const BuyingMode& mode = *std::ranges::find(decision.offer(pool.offer).modes, pool.mode, &BuyingMode::name);
    if (mode.billing != Billing::every_hour)
        return mode.billing == Billing::spot ? "spot nodes" : "nodes on demand";
    const std::string nodes = counted(static_cast<std::size_t>(pool.periods.front().nodes), "node");
    const bool exceeds =
        std::ranges::any_of(pool.periods, [](const BilledPeriod& p) { return p.on_demand_node_hours > 0; });
    const std::string rest = exceeds ? " plus some on demand" : "";
    if (mode.name.starts_with("owned")) return nodes + " of your own" + rest;
    if (!mode.term_hours) return nodes + " all year" + rest;
    return fmt::format("{} for {}{}", nodes, span_in_words(*mode.term_hours), rest);
}

std::string recommendation_sentence(const BuyingDecision& decision, const Purchase& purchase) {
    const std::string caveat = decision.tie ? ", though it is a tie" : "";
    if (purchase.offers.size() == 1) {
        std::vector<std::string> ways;
        for (const NodePool& pool : purchase.pools) {
            const std::string way = how_it_is_bought(pool, decision);
            if (pool.contract_value > 0 || std::ranges::count(ways, way) == 0) ways.push_back(way);
        }
        return fmt::format("Choose {}{}: {}.", purchase.offers[0], caveat, joined_with_and(ways));
    }
    std::vector<std::string> shares;
    for (const std::string& offer : purchase.offers) {
        std::vector<std::string> names;
        for (const NodePool& pool : purchase.pools) {
            for (const PlacedWork& work : pool.work) {
                if (pool.offer == offer) names.push_back(work.workload);
            }
        }
        shares.push_back(fmt::format(
            "{} on {}", names.size() > 2 ? counted(names.size(), "workload") : join(names, " and "), offer));
    }
    return fmt::format("Split the work{}: run {}.", caveat, joined_with_and(shares, ", and "));
}

std::string cost_sentence(const BuyingDecision& decision, const Purchase& purchase) {
    const auto money = [&](double amount) { return sum_text(amount) + " " + decision.currency; };
    const auto [least, most] = std::ranges::minmax(purchase.years);
    std::string text = fmt::format("That costs {} a year{}", money(purchase.per_year),
                                   most > least * 1.001 ? " on average" : "");
    if (decision.horizon_hours != year_hours)
        text += fmt::format(", or {} over {}", money(purchase.total), span_in_words(decision.horizon_hours));
    if (purchase.contract_value == 0) return text + ", with no fixed term.";
    text += fmt::format(", and the contract to sign now is worth {}", money(purchase.contract_value));
    return text + (purchase.upfront > 0 ? fmt::format(", of which {} is paid upfront.", money(purchase.upfront))
                                        : ".");
}

std::string runner_up_sentence(const BuyingDecision& decision, const Purchase& winner) {
    if (!decision.runner_up)
        return fmt::format("There is no runner-up, because the work is not known to be possible without {}.",
                           winner.offers.size() == 1 ? "this offer" : "each of these offers");
    const Purchase& second = *decision.runner_up;
    const double more = second.total / winner.total - 1;
    const std::string start = fmt::format(
        "The runner-up, {}{}, costs {}", purchase_name(second),
        second.offers.size() == 1 && winner.offers.size() > 1 ? " alone" : "",
        std::abs(more) <= 1e-9 ? "the same" : share_text(std::abs(more)) + (more > 0 ? " more" : " less"));
    if (decision.tie)
        return start + (std::abs(more) <= 1e-9 ? "." : ", which is within the noise of the measurements.");
    if (decision.turning_points.empty()) return start + ".";
    // A change to an offer that both use moves both totals, and is harder to follow.
    const std::string changed = std::ranges::min(decision.turning_points, {}, [&](const TurningPoint& point) {
                                    return std::ranges::count(winner.offers, point.offer) +
                                           std::ranges::count(second.offers, point.offer);
                                }).offer;
    std::vector<std::string> changes;
    for (const TurningPoint& point : decision.turning_points) {
        if (point.offer != changed) continue;
        const bool is_up = point.factor > 1;
        changes.push_back(fmt::format("{} {}", share_text(std::abs(point.factor - 1)),
                                      point.what == Lever::price ? (is_up ? "more expensive" : "cheaper")
                                                                 : (is_up ? "faster" : "slower")));
    }
    return fmt::format("{}, and would win if {} were {}.", start,
                       changed == purchase_name(second) ? "it" : changed, join(changes, " or "));
}

}  // namespace

std::string sum_text(double amount) { return grouped(amount, amount != 0 && amount < 1000 ? 2 : 0); }

std::string node_price_text(double price) {
    std::string text = price >= 10 ? grouped(price) : significant(price, 4);
    while (text.ends_with('0') && text.size() > text.find('.') + 3) text.pop_back();
    return text;
}

std::string share_text(double share) {
    return share < 0.0005 ? "under 0.1%" : grouped(100 * share, share < 0.0995 ? 1 : 0) + "%";
}

std::string purchase_name(const Purchase& purchase) { return joined_with_and(purchase.offers); }

std::string turning_point_text(const TurningPoint& point, const std::string& currency) {
    const std::string share = share_text(std::abs(point.factor - 1));
    if (point.what == Lever::speed)
        return fmt::format("{} runs the work {} {}.", point.offer, share,
                           point.factor > 1 ? "faster" : "slower");
    return fmt::format("{} {} its prices by {}: {} from {} to {} {} a node-hour.", point.offer,
                       point.factor > 1 ? "raises" : "lowers", share, point.mode,
                       node_price_text(point.from.value_or(0)), node_price_text(point.to.value_or(0)),
                       currency);
}

std::vector<std::string> decision_sentences(const BuyingDecision& decision) {
    if (!decision.recommended)
        return {fmt::format("No offer is known to do {}, so nothing is recommended.",
                            joined_with_and(decision.undone))};
    const Purchase& purchase = *decision.recommended;
    return {recommendation_sentence(decision, purchase), cost_sentence(decision, purchase),
            runner_up_sentence(decision, purchase)};
}

std::string path_to_report(const std::string& folder, const fs::path& beside) {
    fs::path path = fs::absolute(folder) / "report.html";
    std::error_code absent;
    if (!fs::exists(path, absent)) path.replace_filename(report_file);
    while (!fs::exists(path, absent) && path.has_relative_path()) path = path.parent_path();
    return fs::relative(path, fs::absolute(beside)).string();
}

}  // namespace assay::report
