#include "suite/run/supervisor/heartbeats.h"

#include <fmt/core.h>

#include <csignal>
#include <limits>

#include "report/base/json.h"
#include "report/base/process.h"

namespace assay::suite {
namespace {

constexpr double time_for_complaints = 2;
constexpr std::size_t most_complaints_told = 3;

// mpirun's reason comes first, among lines of dashes and pages of advice.
std::string first_words(const std::string& output) {
    for (const std::string& line : split(output, "\r\n")) {
        if (line.find_first_not_of("- ") != std::string::npos)
            return ": " + shorten(printable(trim(line)), 200);
    }
    return {};
}

std::string first_few(const std::vector<std::string>& hosts) {
    constexpr std::size_t most = 8;
    if (hosts.size() <= most) return join(hosts, ", ");
    return fmt::format("{} and {} more", join({hosts.begin(), hosts.begin() + most}, ", "),
                       hosts.size() - most);
}

enum class Blame : std::uint8_t { killed, failed, cleaned_up };

// A rank fails by itself when it misses its peer, and mpirun then ends the rest with SIGTERM.
Blame blame_in(const Heartbeat& failure) {
    if (failure.signal == 0) return Blame::failed;
    return failure.signal == SIGTERM ? Blame::cleaned_up : Blame::killed;
}

std::optional<Heartbeat> heartbeat_in(const std::string& line) try {
    const auto start = line.find(heartbeat_prefix);
    if (start == std::string::npos) return std::nullopt;
    return from_json<Heartbeat>(line.substr(start + heartbeat_prefix.size()), "a heartbeat");
} catch (const InputError&) {
    return std::nullopt;
}

}  // namespace

// "... process rank 3 with PID 70 on node n2 exited on signal 9 (Killed)."
MaybeText killed_rank_in(const std::string& output) {
    const std::vector<std::string> words = split(output, " \r\n");
    const std::array<std::string, 3> phrase{"exited", "on", "signal"};
    const auto found = std::ranges::search(words, phrase);
    if (found.begin() == words.begin() || found.end() == words.end()) return std::nullopt;
    const int signal = parse_number<int>(*found.end()).value_or(SIGTERM);
    if (signal == SIGTERM) return std::nullopt;
    return fmt::format("on {}, a rank {}", printable(*(found.begin() - 1)), Exit{.signal = signal}.describe());
}

std::string Heartbeats::add(const std::string& output, double time) {
    if (hosts_.empty()) return output;
    std::string other;
    for (const std::string& line : lines_.add(output)) {
        if (const auto heartbeat = heartbeat_in(line)) {
            take(*heartbeat, time);
        } else {
            other += line + "\n";
        }
    }
    return other;
}

void Heartbeats::take(const Heartbeat& heartbeat, double time) {
    last_heard_[heartbeat.host] =
        heartbeat.status == HostStatus::done ? std::numeric_limits<double>::infinity() : time;
    if (heartbeat.status == HostStatus::disturbed && !disturbance_)
        disturbance_ = fmt::format("on {}, {}", heartbeat.host, heartbeat.reason);
    if (heartbeat.status != HostStatus::failed) return;
    const auto earlier =
        std::ranges::find(complaints_, heartbeat.host, [](const Complaint& c) { return c.heartbeat.host; });
    if (earlier == complaints_.end()) {
        complaints_.push_back({heartbeat, time});
    } else if (blame_in(heartbeat) < blame_in(earlier->heartbeat)) {
        earlier->heartbeat = heartbeat;
    }
}

bool Heartbeats::awaits_complaints(double time) const {
    return !complaints_.empty() && time < complaints_.front().time + time_for_complaints;
}

std::string Heartbeats::describe_complaints() const {
    std::vector<std::string> told;
    for (const Blame blame : {Blame::killed, Blame::failed, Blame::cleaned_up}) {
        if (blame == Blame::cleaned_up && !told.empty()) break;
        for (const Complaint& complaint : complaints_) {
            if (blame_in(complaint.heartbeat) == blame)
                told.push_back(
                    fmt::format("on {}, {}", complaint.heartbeat.host, trim(complaint.heartbeat.reason)));
        }
    }
    if (const std::size_t count = told.size(); count > most_complaints_told) {
        told.resize(most_complaints_told);
        told.push_back(fmt::format("and on {} more", count - most_complaints_told));
    }
    return join(told, "; ");
}

MaybeText Heartbeats::casualty(double time, bool failed, const std::string& other_output) const {
    if (!complaints_.empty()) return describe_complaints();
    std::vector<std::string> silent;
    std::vector<std::string> absent;
    for (const std::string& host : hosts_) {
        if (!last_heard_.contains(host)) {
            absent.push_back(host);
        } else if (time - last_heard_.at(host) > longest_silence_) {
            silent.push_back(host);
        }
    }
    if (!silent.empty()) return first_few(silent) + " stopped answering: cut off, or down";
    if (failed && !absent.empty())
        return "Assay never started on " + first_few(absent) + first_words(other_output);
    return std::nullopt;
}

}  // namespace assay::suite
