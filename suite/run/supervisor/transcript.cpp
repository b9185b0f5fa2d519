#include "suite/run/supervisor/transcript.h"

#include <cmath>
#include <csignal>

#include "report/base/json.h"
#include "report/stats/estimate.h"

namespace assay::suite {
namespace {

constexpr std::size_t longest_line = 32 * mib;

// Rank 0 reports the results of every host.
std::size_t longest_transcript(const Job& job) { return (64 + job.group.hosts.size()) * mib; }

bool is_valid_sample(double value, Unit unit) {
    return std::isfinite(value) && (value > 0 || unit == Unit::ratio);
}

// The statistics are worked out here, so that no worker can give a value that its samples do not support.
void validate_and_summarize(Measurement& m, const Job& job) {
    m.method = job.method;
    for (const Mark mark : job.marks) m.mark(mark);
    const bool is_valid = !m.samples.empty() &&
                          std::ranges::all_of(m.samples, [&](double v) { return is_valid_sample(v, m.unit); });
    if (m.outcome == Outcome::measured && is_valid) {
        summarize(m, job.precision);
        m.cause.reset();
        return;
    }
    if (m.outcome == Outcome::measured) {
        m.outcome = Outcome::failed;
        m.cause = Cause::protocol;
        m.reason = "the worker reported no samples, or one that is not a positive number";
    }
    if (!m.cause || (m.cause == Cause::not_applicable && m.outcome != Outcome::skipped))
        m.cause = Cause::internal;
    m.value.reset();
    m.interval.reset();
    m.samples.clear();
}

std::string last_output_lines(const std::string& output) {
    std::vector<std::string> lines = split(output, "\r\n");
    std::erase_if(lines,
                  [](const std::string& line) { return line.find_first_not_of("-= *") == std::string::npos; });
    if (lines.size() > 3) lines.erase(lines.begin(), lines.end() - 3);
    return lines.empty() ? "" : ": " + shorten(printable(join(lines, " ")), 300);
}

}  // namespace

void Transcript::add(std::string_view bytes) {
    if (malformed_) return;
    bytes_ += bytes.size();
    unfinished_ += bytes;
    std::size_t start = 0;
    for (std::size_t end = 0; !malformed_ && (end = unfinished_.find('\n', start)) != std::string::npos;
         start = end + 1) {
        add_line(unfinished_.substr(start, end - start));
    }
    unfinished_.erase(0, start);
    if (!malformed_ && (unfinished_.size() > longest_line || bytes_ > longest_transcript(job_)))
        malformed_ = "too much output";
}

bool Transcript::take(Measurement m) {
    if (m.probe != job_.probe || m.metric.empty()) return false;
    validate_and_summarize(measurements_.emplace_back(std::move(m)), job_);
    return true;
}

bool Transcript::take(Done /*done*/) {
    done_ = true;
    return true;
}

bool Transcript::take(const TerminalText& message) {
    if (job_.user_job.command.empty()) return false;
    for (const std::string& line : split(message.text, "\r\n"))
        write_to_stderr(fmt::format("{}: {}\n", job_.probe, printable(line)));
    return true;
}

template <class FromHost>
bool Transcript::take(FromHost message) {
    if (std::is_same_v<FromHost, ReportSnapshot>) bytes_ = 0;  // It replaces all that came before.
    if (std::is_same_v<FromHost, LinkReading>) bytes_ = 0;     // These come for weeks, and are not kept.
    host_messages_.emplace_back(std::move(message));
    return true;
}

void Transcript::add_line(const std::string& line) try {
    const auto take_it = [this](auto message) { return !done_ && take(std::move(message)); };
    const bool in_place = speaker_ == Speaker::host
                              ? std::visit(take_it, from_json<HostMessage>(line, "channel"))
                              : std::visit(take_it, from_json<WorkerMessage>(line, "channel"));
    if (!in_place) malformed_ = fmt::format("an unexpected message: '{}'", shorten(printable(line), 60));
} catch (const InputError&) {
    malformed_ = fmt::format("a malformed message: '{}'", shorten(printable(line), 60));
}

std::optional<Measurement> Transcript::failure(const Ending& ending) const {
    const auto as = [&](Outcome outcome, Cause cause, const std::string& reason) {
        return missing_result(job_, job_.metrics.front(), outcome, cause, reason);
    };
    if (malformed_) return as(Outcome::failed, Cause::protocol, "the worker wrote " + *malformed_);
    if (ending.interrupted) return as(Outcome::skipped, Cause::interrupted, "the run was stopped");
    if (ending.lost_peer) return as(Outcome::failed, Cause::peer_lost, *ending.lost_peer);
    if (ending.timed_out || !ending.exit) {
        return as(Outcome::timed_out, Cause::internal,
                  fmt::format("it did not finish within {:.0f} s{}", job_.deadline,
                              ending.exit ? "" : "; the worker could not be killed and was abandoned"));
    }
    const std::string said = last_output_lines(ending.last_output);
    if (ending.exit->code == 127 && (contains(said, "shared libraries") || contains(said, "symbol lookup"))) {
        return as(Outcome::skipped, Cause::library_missing, "the worker cannot start" + said);
    }
    if (!ending.exit->ok())
        return as(Outcome::crashed, Cause::internal, "the worker " + ending.exit->describe() + said);
    if (!done_ || !unfinished_.empty())
        return as(Outcome::failed, Cause::protocol, "the worker exited without finishing" + said);
    return std::nullopt;
}

std::vector<Measurement> Transcript::close(const Ending& ending) {
    // Discard the measurements of a worker that also wrote malformed output, but keep its failures.
    if (malformed_) std::erase_if(measurements_, [](const Measurement& m) { return m.measured(); });
    const std::optional<Measurement> fault = failure(ending);
    bool recorded = false;
    for (const std::string& metric : job_.metrics) {
        if (std::ranges::count(measurements_, metric, &Measurement::metric) > 0) continue;
        measurements_.push_back(fault.value_or(missing_result(job_, metric, Outcome::failed, Cause::protocol,
                                                              "the worker did not report " + metric)));
        measurements_.back().metric = metric;
        recorded = true;
    }
    if (fault && !recorded) {
        measurements_.push_back(*fault);
        measurements_.back().metric = "completion";
    }
    return std::move(measurements_);
}

}  // namespace assay::suite
