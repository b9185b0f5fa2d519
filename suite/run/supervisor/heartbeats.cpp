#include "suite/run/supervisor/heartbeats.h"

#include <fmt/core.h>

#include <csignal>
#include <limits>

#include "report/base/json.h"
#include "report/base/process.h"

namespace assay::suite {
namespace {

constexpr double wait_for_failure_reports = 2;
constexpr std::size_t most_failures_listed = 3;

// mpirun's reason comes first, among lines of dashes and pages of advice.
std::string first_output_line(const std::string& output) {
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

enum class FailureKind : std::uint8_t { killed, failed, cleaned_up };

// A rank fails by itself when it loses its peer, and mpirun then ends the rest with SIGTERM.
FailureKind failure_kind_of(const Heartbeat& failure) {
    if (failure.signal == 0) return FailureKind::failed;
    return failure.signal == SIGTERM ? FailureKind::cleaned_up : FailureKind::killed;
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
    const auto earlier = std::ranges::find(failure_reports_, heartbeat.host,
                                           [](const FailureReport& c) { return c.heartbeat.host; });
    if (earlier == failure_reports_.end()) {
        failure_reports_.push_back({heartbeat, time});
    } else if (failure_kind_of(heartbeat) < failure_kind_of(earlier->heartbeat)) {
        earlier->heartbeat = heartbeat;
    }
}

bool Heartbeats::awaits_failure_reports(double time) const {
    return !failure_reports_.empty() && time < failure_reports_.front().time + wait_for_failure_reports;
}

std::string Heartbeats::describe_failure_reports() const {
    std::vector<std::string> listed;
    for (const FailureKind kind : {FailureKind::killed, FailureKind::failed, FailureKind::cleaned_up}) {
        if (kind == FailureKind::cleaned_up && !listed.empty()) break;
        for (const FailureReport& failure_report : failure_reports_) {
            if (failure_kind_of(failure_report.heartbeat) == kind)
                listed.push_back(fmt::format("on {}, {}", failure_report.heartbeat.host,
                                             trim(failure_report.heartbeat.reason)));
        }
    }
    if (const std::size_t count = listed.size(); count > most_failures_listed) {
        listed.resize(most_failures_listed);
        listed.push_back(fmt::format("and on {} more", count - most_failures_listed));
    }
    return join(listed, "; ");
}

MaybeText Heartbeats::describe_lost_hosts(double time, bool failed, const std::string& other_output) const {
    if (!failure_reports_.empty()) return describe_failure_reports();
    std::vector<std::string> silent;
    std::vector<std::string> absent;
    for (const std::string& host : hosts_) {
        if (!last_heard_.contains(host)) {
            absent.push_back(host);
        } else if (time - last_heard_.at(host) > longest_silence_) {
            silent.push_back(host);
        }
    }
    if (!silent.empty()) return first_few(silent) + " stopped answering: unreachable or down";
    if (failed && !absent.empty())
        return "Assay never started on " + first_few(absent) + first_output_line(other_output);
    return std::nullopt;
}

}  // namespace assay::suite
