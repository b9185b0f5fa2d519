// Storage, through fio. An area that may be written is first filled with checksummed blocks and read back, and
// only what was filled is measured: a disk can answer for blocks never written without touching its media.
#include <cmath>
#include <list>

#include "report/stats/fall.h"
#include "suite/worker/harness/cpu_meter.h"
#include "suite/worker/harness/saturation.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/disk/fio_output.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_threads_per_disk = 32;

struct DiskMetric {
    const char* metric;
    Unit unit;
    Workload workload;
    double weight = 1;
    bool headline = false;
};

// Finds a lasting drop in the rate. A stall does not count: the disk must keep working for at least a second
// after the drop.
std::optional<std::size_t> find_lasting_drop(std::span<const double> rates, double span_seconds) {
    const auto fell = find_fall(rates, 0.6);
    if (!fell) return std::nullopt;
    const auto after = rates.subspan(*fell + 1);
    const bool lasts = span_seconds * static_cast<double>(after.size()) >= 1 && std::ranges::max(after) > 0;
    return lasts ? fell : std::nullopt;
}

class DiskBench {
public:
    explicit DiskBench(Bench& bench) : bench_(bench), fio_(bench) {
        pin_to(bench.cpus());
        const Job& job = bench.job();
        auto most_bytes = static_cast<std::int64_t>(std::min(job.seconds, 32.0) * gib);
        if (job.steady_state) most_bytes = std::numeric_limits<std::int64_t>::max();
        if (const auto span = number_in(job.chosen, "span_bytes"))
            most_bytes = static_cast<std::int64_t>(*span) / std::ssize(job.disks);
        for (const DiskTarget& disk : bench.job().disks) {
            const Area& area = areas_.emplace_back(disk, std::max(most_bytes, 64 * mib));
            all_.push_back(&area);
            if (area.is_writable()) writable_.push_back(&area);
        }
        if (!writable_.empty()) fill();
    }

    // Reads come first in `metrics`, before any write has triggered the disk's garbage collection.
    void measure(std::vector<DiskMetric> metrics) {
        if (writable_.empty()) {
            std::erase_if(metrics, [&](const DiskMetric& spec) {
                if (spec.workload.writes())
                    bench_.skip(spec.metric, Cause::not_applicable, "only read tests run on this disk");
                return spec.workload.writes();
            });
        }
        double weight_left = 0;
        for (const DiskMetric& spec : metrics) weight_left += spec.weight;
        for (auto runs_left = static_cast<double>(metrics.size()); const DiskMetric& spec : metrics) {
            const double spare = bench_.seconds_left() - runs_left-- * fio_.start_up_seconds();
            measure(spec, std::max(0.25, spare * spec.weight / weight_left));
            weight_left -= spec.weight;
        }
    }

    // Checksums would slow the timed runs, so a deep queue of small writes is checked in a run of its own.
    void check_deep_writes() {
        if (writable_.empty()) return;
        fio_.run(writable_,
                 {"randwrite", 4 * kib, 64, 1, {"--verify=crc32c", "--verify_backlog=256", "--verify_fatal=1"}},
                 0.2);
    }

    // The number of threads per disk at which the rate of `reads(threads)` stops rising. Writes use the same
    // number, because a search with writes would wear the disk and trigger its garbage collection.
    int saturating_threads(const std::function<Workload(int)>& reads) {
        if (const auto threads = number_in(bench_.job().chosen, "jobs")) return static_cast<int>(*threads);
        const Workload one = reads(1);
        // Two for each CPU, as a thread that waits for the disk leaves its CPU idle.
        std::size_t most =
            std::min(2 * ((usable_cpus() + all_.size() - 1) / all_.size()), most_threads_per_disk);
        std::size_t first = std::max<std::size_t>(most / 8, 2);
        for (const Area* area : all_) {
            if (area->target.spins || !one.is_random()) first = 1;
            // Each sequential thread needs room for its whole queue.
            if (!one.is_random())
                most = std::clamp<std::size_t>(area->bytes / (one.depth * one.block_bytes), 1, most);
        }
        const double seconds = std::min(0.3 * bench_.seconds_left(), 40.0);
        const double trial_seconds = std::max(0.15, seconds / 8 - fio_.start_up_seconds());
        const auto trials = static_cast<std::size_t>(seconds / (trial_seconds + fio_.start_up_seconds()));
        // One thread can issue about 300,000 requests per second.
        if (trials < 2) return one.is_random() ? static_cast<int>(std::min<std::size_t>(most, 8)) : 1;

        double best = 0;
        const auto rate = [&](std::size_t threads) {
            const Workload workload = reads(static_cast<int>(threads));
            // A slow disk would take longer to drain such a queue than the trial lasts, and cannot gain from
            // it.
            const auto queued = static_cast<double>(threads * workload.depth * all_.size());
            if (threads > first && queued > 0.25 * best) return 0.0;
            const double found =
                number_in(run_timed(all_, workload, trial_seconds).details, "mean_iops").value_or(0);
            best = std::max(best, found);
            return found;
        };
        return static_cast<int>(saturate({first, most, trials}, rate).count);
    }

private:
    std::size_t usable_cpus() const {
        return std::min(bench_.cpus().size(), most_threads_per_disk * all_.size());
    }

    FioResult run_timed(const std::vector<const Area*>& areas, Workload workload, double seconds) {
        workload.options.insert(workload.options.end(), {"--time_based", "--norandommap"});
        return fio_.run(areas, workload, seconds);
    }

    void fill() {
        const std::vector<std::string> checksums{"--verify=crc32c", "--verify_interval=4k", "--verify_fatal=1"};
        Workload write{"write", mib, 8, 1, checksums};
        write.options.insert(write.options.end(), {"--do_verify=0", "--end_fsync=1"});
        const Job& job = bench_.job();
        // A drive has to collect garbage during writes only after all its spare blocks have been used.
        if (job.steady_state) write.options.emplace_back("--loops=2");
        const double share = job.steady_state || job.headline_only ? 0.25 : 0.12;
        const FioResult filled = fio_.run(writable_, write, std::max(0.2, job.seconds * share));
        auto bytes = filled.bytes_by_area.begin();
        for (Area& area : areas_) {
            if (!area.is_writable()) continue;
            is_preconditioned_ = is_preconditioned_ && *bytes >= 2 * area.bytes;
            area.bytes = std::min(area.bytes, *bytes++);
            if (area.bytes < mib) throw ProbeFailure(Cause::internal, "fio wrote nothing", area.target.subject);
        }
        if (job.headline_only) return;
        const FioResult checked =
            fio_.run(writable_, {"read", mib, 8, 1, checksums}, std::clamp(job.seconds * 0.06, 0.2, 120.0));
        from_memory_ = checked.from_memory;
        for (const std::int64_t count : checked.bytes_by_area) {
            if (count == 0)
                throw ProbeFailure(Cause::internal, "fio read nothing back, so nothing was checked");
            verified_bytes_ += count;
        }
    }

    void measure(const DiskMetric& spec, double seconds) {
        const std::vector<const Area*>& areas = spec.workload.writes() ? writable_ : all_;
        const Workload& workload = spec.workload;
        const FioResult result = run_timed(areas, workload, seconds);
        if (std::ranges::max(result.bytes_by_area) == 0)
            throw ProbeFailure(Cause::internal, "fio completed no request in the time allowed",
                               bench_.job().subject);

        Measurement m{.metric = spec.metric,
                      .subject = bench_.job().subject,
                      .params = {{"bytes", workload.block_bytes}},
                      .unit = spec.unit,
                      .headline = spec.headline,
                      .histogram = result.latency,
                      .details = result.details};
        if (spec.unit != Unit::seconds) {
            const double cpu_share = result.cpus_busy / static_cast<double>(usable_cpus());
            m.details.insert({{"cpus", static_cast<std::int64_t>(usable_cpus())},
                              {"jobs", workload.threads},
                              {"cpu_share", std::round(cpu_share * 100) / 100}});
            // An emulated machine's results are marked already, and its CPUs are nearly always the limit.
            if (cpu_share > saturated_cpu_share && !bench_.resources().emulated) m.mark(Mark::cpu_bound);
        }
        std::int64_t span = 0;
        for (const Area* area : areas) {
            span += area->bytes;
            if (!area->is_writable()) m.mark(Mark::unwritten_blocks);
            if (!area->direct || from_memory_) m.mark(Mark::buffered);
            if (area->is_writable() && area->target.spins && workload.is_random()) m.mark(Mark::short_stroke);
        }
        m.details.insert(
            {{"span_bytes", span}, {"verified_bytes", verified_bytes_}, {"disks", std::ssize(areas)}});
        if (spec.unit != Unit::seconds) return emit_rates(m, workload, result.rates, seconds);
        m.samples = result.latencies;
        bench_.emit(m);
    }

    // If the rate drops during the run, the result is the rate after the drop, and the initial burst is
    // reported separately.
    void emit_rates(Measurement m, const Workload& workload, std::vector<double> rates, double seconds) {
        constexpr double longest_burst = 1900;  // The burst credit of most cloud volumes lasts half an hour.
        constexpr double least_seconds_after_fall = 60;
        if (m.unit == Unit::bytes_per_second) {
            for (double& rate : rates) rate *= static_cast<double>(workload.block_bytes);
        }
        const double span = seconds / static_cast<double>(rates.size());
        const auto fell = bench_.job().headline_only ? std::nullopt : find_lasting_drop(rates, span);
        if (fell) {
            Measurement burst = m;
            burst.metric += "-burst";
            burst.headline = false;
            burst.histogram.reset();
            burst.samples = without_stalls({rates.begin(), rates.begin() + static_cast<std::ptrdiff_t>(*fell)});
            burst.details["seconds"] = std::round(10 * span * static_cast<double>(*fell + 1)) / 10;
            burst.mark(Mark::short_run);
            bench_.emit(burst);
            // The span after the split may hold the end of the burst.
            rates.erase(rates.begin(), rates.begin() + static_cast<std::ptrdiff_t>(*fell + 1));
        }
        const double watched = span * static_cast<double>(rates.size());
        // A long run is judged by its second half.
        if (rates.size() >= 20) rates.erase(rates.begin(), rates.begin() + std::ssize(rates) / 2);
        const bool lasts = watched >= (fell ? least_seconds_after_fall : longest_burst) && is_steady(rates) &&
                           (!workload.writes() || (bench_.job().steady_state && is_preconditioned_));
        if (!lasts) m.mark(Mark::short_run);
        m.samples = without_stalls(rates);
        bench_.emit(m);
    }

    Bench& bench_;
    Fio fio_;
    std::list<Area> areas_;
    std::vector<const Area*> all_, writable_;
    std::int64_t verified_bytes_ = 0;
    bool from_memory_ = false;
    bool is_preconditioned_ = true;
};

constexpr std::int64_t page = 4 * kib;

Workload random_io(const char* pattern, int threads, std::vector<std::string> options = {}) {
    return {pattern, page, threads == 1 ? 128 : 64, threads, std::move(options)};
}

Workload sequential_io(const char* pattern, int threads) { return {pattern, mib, 16, threads}; }

}  // namespace

void probe_disk_iops(Bench& bench) {
    DiskBench disks(bench);
    const int threads = disks.saturating_threads([](int count) { return random_io("randread", count); });
    const DiskMetric reads{"randread-4k", Unit::ops_per_second, random_io("randread", threads),
                           bench.job().steady_state ? 1.0 : 2.0, true};
    if (bench.job().headline_only) return disks.measure({reads});
    disks.measure({reads,
                   {"randwrite-4k", Unit::ops_per_second, random_io("randwrite", threads)},
                   {"mixed-4k", Unit::ops_per_second, random_io("randrw", threads, {"--rwmixread=70"})}});
    disks.check_deep_writes();
}

void probe_disk_latency(Bench& bench) {
    DiskBench(bench).measure({{"randread-4k", Unit::seconds, {"randread", page, 1}},
                              {"randwrite-4k", Unit::seconds, {"randwrite", page, 1}},
                              {"sync-4k", Unit::seconds, {"randwrite", page, 1, 1, {"--sync=dsync"}}}});
}

void probe_disk_bandwidth(Bench& bench) {
    DiskBench disks(bench);
    const int threads = disks.saturating_threads([](int count) { return sequential_io("read", count); });
    disks.measure({{"read", Unit::bytes_per_second, sequential_io("read", threads)},
                   {"write", Unit::bytes_per_second, sequential_io("write", threads)}});
}

}  // namespace assay::suite
