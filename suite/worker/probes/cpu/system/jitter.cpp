// Every thread reads the clock in a loop. A gap between two readings is time that the thread lost. The
// scheduler reports how much of it went to other processes, and steal time shows how much went to the
// hypervisor.
#include <unistd.h>

#include <cmath>

#include "report/stats/histogram.h"
#include "suite/worker/harness/bench.h"
#include "suite/worker/harness/team.h"
#include "tuning/host/root.h"

namespace assay::suite {
namespace {

struct Window {
    double lost = 0;
    double contention = 0;
    double longest_gap = 0;
};

struct alignas(128) JitterRecord {
    std::vector<Window> windows;
    Histogram gaps;
};

// Seconds that this thread has spent waiting in the run queue.
double seconds_queued() {
    const auto fields = split(Root().text("proc/thread-self/schedstat").value_or(""), " ");
    if (fields.size() == 3 && fields[2] != "0") return parse_number<double>(fields[1]).value_or(0) / 1e9;
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return now() - static_cast<double>(used.tv_sec) - static_cast<double>(used.tv_nsec) / 1e9;
}

// Steal time for every allowed CPU. Throws if one is missing, because an unreadable counter must not count as
// zero.
std::map<int, double> seconds_stolen(const Bench& bench) {
    std::map<int, double> stolen;
    for (const std::string& line : split(Root().text("proc/stat").value_or(""), "\n")) {
        const auto fields = split(line, " ");
        const auto cpu = line.starts_with("cpu") && fields.size() > 8 ? parse_number<int>(fields[0].substr(3))
                                                                      : std::nullopt;
        if (cpu)
            stolen[*cpu] =
                parse_number<double>(fields[8]).value_or(0) / static_cast<double>(sysconf(_SC_CLK_TCK));
    }
    for (const Cpu& cpu : bench.cpus()) {
        if (!stolen.contains(cpu.id))
            throw ProbeFailure(Cause::permission,
                               fmt::format("/proc/stat gives no steal time for CPU {}", cpu.id));
    }
    return stolen;
}

// A microsecond, unless reading the clock is itself so slow that it would count.
double gap_threshold() {
    double quickest = 1;
    for (int attempt = 0; attempt < 20; ++attempt) {
        const double start = now();
        for (int i = 0; i < 99; ++i) now();
        quickest = std::min(quickest, (now() - start) / 100);
    }
    return std::max(1e-6, 10 * quickest);
}

Window watch_clock(double seconds, double threshold, Histogram& gaps) {
    Window window;
    const double queued = seconds_queued();
    const double start = now();
    double last = start;
    while (last - start < seconds) {
        const double gap = now() - last;
        last += gap;
        if (gap < 0) throw ProbeFailure(Cause::wrong_result, "the monotonic clock ran backwards");
        window.longest_gap = std::max(window.longest_gap, gap);
        if (gap < threshold) continue;
        window.lost += gap;
        gaps.add(gap);
    }
    window.contention = std::clamp((seconds_queued() - queued) / (last - start), 0.0, 1.0);
    window.lost /= last - start;
    return window;
}

// A part's result is that of its worst thread.
void emit_part(Bench& bench, const std::string& subject, const std::vector<const JitterRecord*>& records,
               double steal, const Scalars& details) {
    const auto worst_of = [&](const char* metric, Unit unit, double Window::* field) {
        Measurement m{
            .metric = metric, .subject = subject, .unit = unit, .better = Better::lower, .details = details};
        m.samples.resize(records.front()->windows.size());
        for (const JitterRecord* record : records) {
            for (std::size_t i = 0; i < m.samples.size(); ++i)
                m.samples[i] = std::max(m.samples[i], record->windows[i].*field);
        }
        return m;
    };
    bench.emit(worst_of("lost", Unit::ratio, &Window::lost));
    bench.emit(worst_of("contention", Unit::ratio, &Window::contention));
    bench.emit({.metric = "steal",
                .subject = subject,
                .unit = Unit::ratio,
                .better = Better::lower,
                .samples = {steal}});

    Histogram gaps;
    for (const JitterRecord* record : records) gaps.merge(record->gaps);
    Measurement longest = worst_of("longest-gap", Unit::seconds, &Window::longest_gap);
    if (gaps.count() > 0) longest.histogram = gaps.percentiles();
    bench.emit(longest);
}

}  // namespace

void probe_system_jitter(Bench& bench) {
    Team team(bench.cpus());
    std::vector<JitterRecord> records(team.size());
    const double threshold = gap_threshold();
    Budget budget = bench.budget();
    budget.precision = -1;  // Never stop early: rare events need the whole time.
    budget.window = std::clamp(budget.seconds / 12, 0.01, 0.1);

    std::map<int, double> before = seconds_stolen(bench);
    const double start = now();
    sample(budget, [&] {
        team.run(team.everyone(), [&](std::size_t member) {
            records[member].windows.push_back(watch_clock(budget.window, threshold, records[member].gaps));
        });
        return records.front().windows.back().longest_gap;
    });
    const double elapsed = now() - start;
    std::map<int, double> after = seconds_stolen(bench);

    const Scalars details{{"seconds", std::round(elapsed * 10) / 10},
                          {"window_seconds", budget.window},
                          {"threshold_seconds", threshold}};
    const auto emit = [&](const std::string& subject, const Members& members) {
        std::vector<const JitterRecord*> chosen;
        double steal = 0;
        for (const std::size_t member : members) {
            chosen.push_back(&records[member]);
            steal = std::max(steal, (after[team.cpu(member).id] - before[team.cpu(member).id]) / elapsed);
        }
        emit_part(bench, subject, chosen, steal, details);
    };
    emit(whole_node, team.everyone());
    for (const Cpu& core : one_per_core(bench.cpus())) {
        emit(core_name(core), team.where([&](const Cpu& cpu) { return cpu.core == core.core; }));
    }
}

}  // namespace assay::suite
