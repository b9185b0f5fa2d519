#include "suite/cluster/soak_spells.h"

#include <fmt/core.h>

#include <set>

#include "report/stats/estimate.h"

namespace assay::suite {
namespace {

constexpr double slow_share = 0.5;
constexpr std::size_t least_slow_windows = 3;
constexpr int least_healthy_windows = 2;
constexpr std::size_t rates_remembered = 4096;
// A link that is slow for 28 days needs this many.
constexpr std::size_t most_spells = 250000;
// After this long without evidence either way, a slow pair no longer continues an earlier one.
constexpr double longest_gap_in_chain = 60;

enum class WindowState { healthy, unknown, slow };

WindowState state_of_window(const SoakWindow& own, const SoakWindow& other, double usual) {
    if (own.rate > 0 && own.rate >= slow_share * usual) return WindowState::healthy;
    // A machine that stood still acknowledged nothing, which looks to its partner like a dead link.
    if (own.late || other.late || own.waiting < 0.5) return WindowState::unknown;
    return own.rate <= slow_share * usual * own.waiting ? WindowState::slow : WindowState::unknown;
}

std::optional<double> typical_rate(const SoakTrace& trace) {
    std::vector<double> rates;
    for (const SoakWindow& window : trace.windows) {
        if (!window.late) rates.push_back(window.rate);
    }
    return rates.empty() ? std::nullopt : std::optional(median(rates));
}

// TCP doubles its pause after each lost try, so it can stay silent for as long again as the link was down.
bool stalled_with(const SoakEvent& down, double start) {
    return start >= down.start - 3 && start <= down.end() + std::clamp(down.seconds, 5.0, 15.0);
}

}  // namespace

double SlowSpells::usual_rate(int rail, bool same_switch) const {
    const auto found = rates_.find({rail, same_switch});
    // A little above the median, so that it holds where one slow link is in half of all pairs.
    const double own =
        found == rates_.end() ? 0 : quantile(std::vector(found->second.begin(), found->second.end()), 0.6);
    // On an oversubscribed fabric, only the pairs on one switch can be expected to match each other.
    return same_switch ? std::max(own, usual_rate(rail, false)) : own;
}

double SlowSpells::usual_rate(int rail) const { return usual_rate(rail, !rates_.contains({rail, false})); }

void SlowSpells::add_round(const std::vector<PairTurn>& turns) {
    for (const PairTurn& pair : turns) {
        for (const std::optional<double> rate : {typical_rate(pair.a), typical_rate(pair.b)}) {
            if (!rate) continue;
            std::deque<double>& rates = rates_[{pair.a.rail, pair.same_switch}];
            rates.push_back(*rate);
            if (rates.size() > rates_remembered) rates.pop_front();
        }
    }
    std::map<std::pair<int, bool>, double> usual;
    std::map<std::pair<int, int>, int> numbers;
    for (const PairTurn& pair : turns) {
        const std::pair kind{pair.a.rail, pair.same_switch};
        if (!usual.contains(kind)) usual[kind] = usual_rate(kind.first, kind.second);
        const auto [number, is_new] =
            numbers.try_emplace({pair.a.turn, pair.a.rail}, static_cast<int>(pairs_in_turn_.size()));
        if (is_new) pairs_in_turn_.push_back(0);
        ++pairs_in_turn_[number->second];
        scan(pair, number->second, usual[kind]);
    }
}

void SlowSpells::scan(const PairTurn& pair, int turn, double usual) {
    const std::size_t count = std::min(pair.a.windows.size(), pair.b.windows.size());
    Spell spell{.turn = turn};
    std::vector<double> speeds;
    const auto close_spell = [&] {
        if (speeds.size() >= least_slow_windows) {
            spell.speed = median(speeds);
            add_spell(pair, spell);
        }
        speeds.clear();
    };
    int healthy = 0;
    for (std::size_t second = 0; second < count; ++second) {
        const SoakWindow &a = pair.a.windows[second], &b = pair.b.windows[second];
        const WindowState state = std::max(state_of_window(a, b, usual), state_of_window(b, a, usual));
        ++seconds_;
        starved_seconds_ += state == WindowState::unknown ? 1 : 0;
        healthy = state == WindowState::healthy ? healthy + 1 : 0;
        if (state == WindowState::slow) {
            spell.end = pair.a.start + static_cast<double>(second + 1);
            if (speeds.empty()) spell.start = spell.end - 1;
            speeds.push_back(usual > 0 ? std::min(a.rate, b.rate) / usual : 0);
        } else if (healthy == least_healthy_windows) {
            close_spell();
            for (const SoakTrace* end : {&pair.a, &pair.b}) ++ports_[{end->host, end->rail}].chain;
        }
    }
    close_spell();
    const SoakTrace& failed = pair.a.windows.size() == count && !pair.a.failure.empty() ? pair.a : pair.b;
    if (failed.failure.empty() || pair.a.corrupt || pair.b.corrupt) return;
    add_spell(pair, {.turn = turn,
                     .start = failed.start + static_cast<double>(count),
                     .end = failed.end,
                     .failure = failed.failure});
}

void SlowSpells::add_spell(const PairTurn& pair, Spell spell) {
    const auto chain_of = [&](const SoakTrace& end) {
        const SoakPort port{end.host, end.rail};
        PortHistory& history = ports_[port];
        if (spell.start > std::exchange(history.last_slow, spell.end) + longest_gap_in_chain) ++history.chain;
        return Chain{port, history.chain};
    };
    spell.ends = {chain_of(pair.a), chain_of(pair.b)};
    if (spells_.size() < most_spells) spells_.push_back(std::move(spell));
}

SlowSpells::Spells SlowSpells::unexplained(const Context& context) const {
    const auto is_explained = [&](const Spell& spell, const SoakPort& port) {
        // Pairs are set up over the hosts' ordinary network, which may be another of the rails.
        const auto first = context.downs.lower_bound({port.first, spell.failure.empty() ? port.second : 0});
        const auto last = context.downs.upper_bound(
            {port.first, spell.failure.empty() ? port.second : static_cast<int>(context.rails.size())});
        return std::any_of(first, last,
                           [&](const auto& down) { return stalled_with(down.second, spell.start); });
    };
    Spells spells;
    for (const Spell& spell : spells_) {
        if (!is_explained(spell, spell.ends[0].first) && !is_explained(spell, spell.ends[1].first))
            spells.push_back(&spell);
    }
    return spells;
}

SoakEvent SlowSpells::event_of(const Spells& spells, std::string subject) {
    std::vector<double> speeds;
    double start = spells.front()->start, end = 0;
    std::string failure;
    for (const Spell* spell : spells) {
        speeds.push_back(spell->speed);
        start = std::min(start, spell->start);
        end = std::max(end, spell->end);
        if (failure.empty()) failure = spell->failure;
    }
    const double speed = median(speeds);
    return {.kind = speed > 0 ? SoakEventKind::slow : SoakEventKind::no_traffic,
            .subject = std::move(subject),
            .start = start,
            .seconds = end - start,
            .speed = speed,
            .detail = speed > 0 ? fmt::format("{:.0f}% of the rail's usual rate", 100 * speed) : failure};
}

// Where most pairs of a rail are slow at once, the cause is not a host's link.
void SlowSpells::take_rail_events(const Context& context, Spells& spells,
                                  std::vector<SoakEvent>& events) const {
    std::map<int, std::set<SoakPort>> slow_pairs;
    for (const Spell* spell : spells) slow_pairs[spell->turn].insert(spell->ends[0].first);
    std::map<int, std::vector<Spells>> runs;  // By rail.
    Spells others;
    for (const Spell* spell : spells) {
        if (2 * std::ssize(slow_pairs[spell->turn]) <= pairs_in_turn_[spell->turn]) {
            others.push_back(spell);
            continue;
        }
        std::vector<Spells>& own = runs[spell->ends[0].first.second];
        if (own.empty() || spell->start > own.back().back()->end + longest_gap_in_chain / 4) own.emplace_back();
        own.back().push_back(spell);
    }
    for (const auto& [rail, own] : runs) {
        for (const Spells& run : own)
            events.push_back(event_of(run, Subject::of(SubjectKind::rail, context.rails.at(rail))));
    }
    spells = std::move(others);
}

// The longest chains are taken first, so that a healthy port that met two slow ones in a row is not blamed.
void SlowSpells::take_link_events(const Context& context, Spells& spells, std::vector<SoakEvent>& events) {
    std::map<Chain, Spells> by_chain;
    for (const Spell* spell : spells) {
        for (const Chain& chain : spell->ends) by_chain[chain].push_back(spell);
    }
    std::vector<std::pair<Chain, Spells>> chains(by_chain.begin(), by_chain.end());
    std::ranges::stable_sort(chains, std::greater(), [](const auto& chain) { return chain.second.size(); });
    std::set<const Spell*> taken;
    const auto is_taken = [&](const Spell* spell) { return taken.contains(spell); };
    for (auto& [chain, own] : chains) {
        std::erase_if(own, is_taken);
        std::set<std::string> partners;
        for (const Spell* spell : own)
            partners.insert(spell->ends[spell->ends[0] == chain ? 1 : 0].first.first);
        if (partners.size() < 2) continue;
        taken.insert(own.begin(), own.end());
        SoakEvent& event = events.emplace_back(event_of(own, context.links.at(chain.first)));
        event.host = chain.first.first;
        event.detail +=
            fmt::format("{}with each of {} partners", event.detail.empty() ? "" : ", ", partners.size());
    }
    std::erase_if(spells, is_taken);
}

std::vector<SoakEvent> SlowSpells::events(const Context& context) const {
    std::vector<SoakEvent> found;
    Spells spells = unexplained(context);
    take_rail_events(context, spells, found);
    take_link_events(context, spells, found);
    for (const Spell* spell : spells) {
        const SoakPort &a = spell->ends[0].first, &b = spell->ends[1].first;
        found.push_back(
            event_of({spell}, Subject::on_port(a.first + "~" + b.first, context.rails.at(a.second))));
    }
    return found;
}

}  // namespace assay::suite
