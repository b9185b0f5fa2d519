#include "suite/cluster/soak_log.h"

#include <cmath>

#include "report/base/json.h"
#include "report/catalog/probes.h"
#include "report/stats/estimate.h"
#include "report/verdict/node/soak.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_events_kept = 2000;  // In each list.
constexpr int most_events_listed = 50;          // For each subject and kind.
// Two clocks run apart by less than this share.
constexpr double most_clock_drift = 2e-4;
constexpr double longest_pause_in_errors = 60;

// Its size does not depend on how long the soak ran.
void shorten_event_list(Soak& soak) {
    std::map<std::pair<std::string, SoakEventKind>, int> listed;
    soak.events_left_out += static_cast<int>(std::erase_if(soak.events, [&](const SoakEvent& event) {
        return ++listed[{event.subject, event.kind}] > most_events_listed;
    }));
    for (SoakEvent& event : soak.events) {
        event.start = std::round(event.start * 10) / 10;
        event.seconds = std::round(event.seconds * 10) / 10;
    }
}

}  // namespace

SoakLog::SoakLog(Soak blank, std::map<std::string, std::string> leaves)
    : soak_(std::move(blank)), leaves_(std::move(leaves)) {}

std::string SoakLog::subject_of(const SoakPort& port) const {
    const auto link = links_.find(port);
    const bool is_named = link != links_.end() && !link->second.state.port.empty();
    return Subject::on_port(port.first, is_named ? link->second.state.port : soak_.rails.at(port.second).name);
}

void SoakLog::keep(std::vector<SoakEvent>& events, SoakEvent event) {
    if (events.size() == most_events_kept) {
        events.pop_back();
        ++soak_.events_left_out;
    }
    events.push_back(std::move(event));
}

void SoakLog::hear(const std::string& host, const LinkReading& reading, double arrived) {
    if (dropped_.contains(host)) return;
    // The reading that was delayed least on its way gives the best offset.
    HostClock& clock = clocks_.try_emplace(host, HostClock{arrived - reading.time, arrived}).first->second;
    clock = {std::min(clock.offset + most_clock_drift * (arrived - clock.heard), arrived - reading.time),
             arrived};
    const double time = std::max(0.0, reading.time + clock.offset);
    for (int rail = 0; rail < std::min(std::ssize(reading.links), std::ssize(soak_.rails)); ++rail) {
        const SoakPort port{host, rail};
        const LinkState& state = reading.links[rail];
        const bool is_first = links_.try_emplace(port, LinkHistory{.state = {state.port, true}}).second;
        note_downs(port, state, time, is_first);
        note_errors(port, state, time);
        links_.at(port).state = state;
    }
}

void SoakLog::note_downs(const SoakPort& port, const LinkState& state, double time, bool is_first) {
    LinkHistory& link = links_.at(port);
    if (link.state.up && state.up && state.downs == link.state.downs) return;
    // A port's state and its counter need not change in the same reading.
    if (link.state.up && (link.downs.empty() || time > link.downs.back().end() + 1.2)) {
        keep(link.downs, {.kind = SoakEventKind::down,
                          .subject = subject_of(port),
                          .host = port.first,
                          .start = is_first ? 0 : time,
                          .speed = 0,
                          .detail = is_first ? "it had no link when the soak began" : ""});
    }
    link.downs.back().seconds = time - link.downs.back().start;
}

void SoakLog::note_errors(const SoakPort& port, const LinkState& state, double time) {
    LinkHistory& link = links_.at(port);
    if (state.errors == link.state.errors) return;
    if (link.errors.empty() || time > link.errors.back().end() + longest_pause_in_errors) {
        keep(link.errors, {SoakEventKind::errors, subject_of(port), port.first, time});
        link.errors_before = link.state.errors;
    }
    std::vector<std::string> rises;
    for (const auto& [name, count] : state.errors) {
        if (const std::int64_t rise = count - link.errors_before[name]; rise > 0)
            rises.push_back(fmt::format("{} rose by {}", name, rise));
    }
    link.errors.back().seconds = time - link.errors.back().start;
    link.errors.back().detail = join(rises, ", ");
}

std::optional<double> SoakLog::last_heard(const std::string& host) const {
    return clocks_.contains(host) ? std::optional(clocks_.at(host).heard) : std::nullopt;
}

bool SoakLog::has_link_down(const std::string& host) const {
    return std::any_of(links_.lower_bound({host, 0}), links_.lower_bound({host, std::ssize(soak_.rails)}),
                       [](const auto& link) { return !link.second.state.up; });
}

void SoakLog::drop(const std::string& host, const std::string& why) {
    const double time = std::max(0.0, last_heard(host).value_or(0));
    if (dropped_.emplace(host, time).second)
        awaiting_restart_.push_back({SoakEventKind::dropped_out, host, host, time, 0, 0, why});
}

std::vector<PairTurn> SoakLog::turns_in(const std::vector<Measurement>& results) const {
    std::map<std::tuple<int, int, std::string>, SoakTrace> traces;
    for (const Measurement& m : results) {
        if (!m.measured() || !m.details.contains(trace_detail)) continue;
        auto trace = from_json<SoakTrace>(to_text(m.details.at(trace_detail)), m.probe);
        if (!clocks_.contains(trace.host) || trace.rail < 0 || trace.rail >= std::ssize(soak_.rails)) continue;
        trace.start += clocks_.at(trace.host).offset;
        trace.end += clocks_.at(trace.host).offset;
        // Its partners stalled because it was gone.
        if (dropped_.contains(trace.host) && trace.end > dropped_.at(trace.host)) continue;
        traces.emplace(std::tuple(trace.turn, trace.rail, trace.host), trace);
    }
    std::vector<PairTurn> turns;
    for (const auto& [key, trace] : traces) {
        const auto other = traces.find({trace.turn, trace.rail, trace.partner});
        if (trace.partner <= trace.host || other == traces.end()) continue;
        const bool are_placed = leaves_.contains(trace.host) && leaves_.contains(trace.partner);
        turns.push_back(
            {trace, other->second, are_placed && leaves_.at(trace.host) == leaves_.at(trace.partner)});
    }
    return turns;
}

void SoakLog::add_turns(const std::vector<PairTurn>& turns) {
    std::map<int, std::size_t> seconds_of_turn;
    for (const PairTurn& pair : turns) {
        SoakRail& rail = soak_.rails[pair.a.rail];
        for (const SoakTrace* end : {&pair.a, &pair.b}) {
            rail.bytes += end->bytes;
            rail.checked_bytes += end->checked_bytes;
            if (end->checked_bytes > 0)
                seconds_of_turn[end->turn] = std::max(seconds_of_turn[end->turn], end->windows.size());
            if (!end->corrupt) continue;
            keep(soak_.events, {.kind = SoakEventKind::corrupt,
                                .subject = Subject::on_port(pair.a.host + "~" + pair.b.host, rail.name),
                                .start = end->start + static_cast<double>(end->windows.size()),
                                .speed = 0,
                                .detail = fmt::format("on {}, {}", end->host, end->failure)});
        }
    }
    for (const auto& [turn, seconds] : seconds_of_turn) soak_.loaded_seconds += static_cast<double>(seconds);
    spells_.add_round(turns);
    if (turns.empty()) return;
    const double restarted = turns.front().a.start;
    std::erase_if(awaiting_restart_, [&](SoakEvent event) {
        event.seconds = restarted - event.start;
        if (event.seconds > 0) keep(soak_.events, event);
        return event.seconds > 0;
    });
}

bool SoakLog::explains_failure(double from, double to) const {
    const auto is_then = [&](const SoakEvent& event) { return event.start <= to && event.end() >= from - 5; };
    return std::ranges::any_of(awaiting_restart_, [&](const SoakEvent& loss) { return loss.start <= to; }) ||
           std::ranges::any_of(links_, [&](const auto& link) {
               return !link.second.state.up || std::ranges::any_of(link.second.downs, is_then);
           });
}

bool SoakLog::add_round(const std::vector<Measurement>& results, double started, double ended) {
    const double loaded_before = soak_.loaded_seconds;
    const std::vector<PairTurn> turns = turns_in(results);
    add_turns(turns);

    std::map<std::string, double> worked;  // For each probe, the seconds of the round that its results cover.
    std::map<std::string, const Measurement*> failures;
    std::vector<double> rates;
    for (const Measurement& m : results) {
        if (!m.measured() && m.cause != Cause::interrupted) failures.emplace(m.probe, &m);
        if (!m.measured()) continue;
        if (m.probe == probes::soak_allreduce) {
            rates.insert(rates.end(), m.samples.begin(), m.samples.end());
            worked[m.probe] += number_in(m.details, "seconds").value_or(0);
        } else {
            worked[m.probe] = turns.empty() ? 0 : turns.back().a.end - started;
        }
    }
    soak_.all_reduces += static_cast<double>(rates.size());
    if (!rates.empty()) all_reduce_rates_.push_back(median(rates));
    for (const auto& [probe, m] : failures) {
        const bool began = worked.contains(probe);
        SoakEvent event{.kind = began ? SoakEventKind::failed : SoakEventKind::not_started,
                        .subject = "group",
                        .start = std::min(started + worked[probe], ended),
                        .speed = began ? 0.0 : 1.0,
                        .detail = fmt::format("{}: {}", probe, m->reason.value_or("no reason was given"))};
        if (m->cause == Cause::wrong_result) {
            event.kind = SoakEventKind::corrupt;
        } else if (explains_failure(event.start, ended)) {
            continue;
        }
        keep(soak_.events, event);
    }
    return soak_.loaded_seconds > loaded_before;
}

Soak SoakLog::record(double seconds) const {
    Soak soak = soak_;
    soak.seconds = seconds;
    for (const SoakEvent& loss : awaiting_restart_)
        soak.events.emplace_back(loss).seconds = seconds - loss.start;
    SlowSpells::Context context;
    for (int rail = 0; rail < std::ssize(soak.rails); ++rail) {
        soak.rails[rail].usual_rate = spells_.usual_rate(rail);
        context.rails.push_back(soak.rails[rail].name);
        for (const std::string& host : soak.hosts) context.links[{host, rail}] = subject_of({host, rail});
    }
    for (const auto& [port, link] : links_) {
        std::vector<SoakEvent> downs = link.downs;
        if (!link.state.up) {
            const double end = dropped_.contains(port.first) ? dropped_.at(port.first) : seconds;
            downs.back().seconds = std::max(0.0, end - downs.back().start);
        }
        for (const SoakEvent& down : downs) context.downs.emplace(port, down);
        soak.events.insert(soak.events.end(), downs.begin(), downs.end());
        soak.events.insert(soak.events.end(), link.errors.begin(), link.errors.end());
    }
    std::ranges::move(spells_.events(context), back_inserter(soak.events));
    std::ranges::stable_sort(soak.events, {}, &SoakEvent::start);
    soak.starved_share = spells_.starved_share();
    if (!all_reduce_rates_.empty()) soak.all_reduce_rate = median(all_reduce_rates_);
    add_up_goodput(soak);
    shorten_event_list(soak);
    return soak;
}

}  // namespace assay::suite
