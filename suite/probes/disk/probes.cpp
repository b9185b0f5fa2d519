// Storage, through fio. An area that may be written is first filled with checksummed blocks and read back, and
// only what was filled is measured: a disk can answer for blocks never written without touching its media.
#include <list>

#include "suite/harness/team.h"
#include "suite/probes/disk/fio_output.h"

namespace assay {
namespace {

struct Figure {
    const char* metric;
    Unit unit;
    Workload workload;
    double weight = 1;
    bool headline = false;
};

class DiskBench {
public:
    explicit DiskBench(Bench& bench) : bench_(bench), fio_(bench) {
        pin_to(bench.cpus());
        const auto most_bytes = static_cast<std::int64_t>(std::min(bench.job().seconds, 32.0) * gib);
        for (const DiskTarget& disk : bench.job().disks) {
            const Area& area = areas_.emplace_back(disk, std::max(most_bytes, 64 * mib));
            all_.push_back(&area);
            if (area.is_writable()) writable_.push_back(&area);
        }
        if (!writable_.empty()) fill();
    }

    // Reads come first in `figures`, before any write has woken the disk's garbage collector.
    void measure(std::vector<Figure> figures) {
        if (writable_.empty()) {
            std::erase_if(figures, [&](const Figure& figure) {
                if (figure.workload.writes())
                    bench_.skip(figure.metric, Cause::not_applicable, "the disk is only read");
                return figure.workload.writes();
            });
        }
        double weight_left = 0;
        for (const Figure& figure : figures) weight_left += figure.weight;
        for (auto runs_left = static_cast<double>(figures.size()); const Figure& figure : figures) {
            const double spare = bench_.seconds_left() - runs_left-- * fio_.start_up_seconds();
            measure(figure, std::max(0.25, spare * figure.weight / weight_left));
            weight_left -= figure.weight;
        }
    }

    // Checksums would slow the timed runs, so a deep queue of small writes is checked in a run of its own.
    void check_deep_writes() {
        if (writable_.empty()) return;
        fio_.run(writable_,
                 {"randwrite", 4 * kib, 64, 1, {"--verify=crc32c", "--verify_backlog=256", "--verify_fatal=1"}},
                 0.2);
    }

    // Threads for one disk at saturation. One thread drives some 300,000 requests a second.
    int threads() const {
        return static_cast<int>(std::clamp<std::size_t>(bench_.cpus().size() / all_.size(), 1, 8));
    }

private:
    void fill() {
        const std::vector<std::string> checksums{"--verify=crc32c", "--verify_interval=4k", "--verify_fatal=1"};
        Workload write{"write", mib, 8, 1, checksums};
        write.options.insert(write.options.end(), {"--do_verify=0", "--end_fsync=1"});
        const FioResult filled = fio_.run(writable_, write, std::max(0.2, bench_.job().seconds * 0.12));
        auto bytes = filled.bytes_by_area.begin();
        for (Area& area : areas_) {
            if (!area.is_writable()) continue;
            area.bytes = *bytes++;
            if (area.bytes < mib) throw ProbeFailure(Cause::internal, "fio wrote nothing", area.target.subject);
        }
        const FioResult checked =
            fio_.run(writable_, {"read", mib, 8, 1, checksums}, std::max(0.2, bench_.job().seconds * 0.06));
        from_memory_ = checked.from_memory;
        for (const std::int64_t count : checked.bytes_by_area) {
            if (count == 0)
                throw ProbeFailure(Cause::internal, "fio read nothing back, so nothing was checked");
            verified_bytes_ += count;
        }
    }

    void measure(const Figure& figure, double seconds) {
        const std::vector<const Area*>& areas = figure.workload.writes() ? writable_ : all_;
        Workload workload = figure.workload;
        workload.options.insert(workload.options.end(), {"--time_based", "--norandommap"});
        const FioResult result = fio_.run(areas, workload, seconds);
        if (std::ranges::max(result.bytes_by_area) == 0)
            throw ProbeFailure(Cause::internal, "fio finished no request in its time", bench_.job().subject);

        Measurement m{.metric = figure.metric,
                      .subject = bench_.job().subject,
                      .params = {{"bytes", workload.block_bytes}},
                      .unit = figure.unit,
                      .headline = figure.headline,
                      .histogram = result.latency,
                      .details = result.details};
        m.samples = figure.unit == Unit::seconds ? result.latencies : without_stalls(result.rates);
        if (figure.unit == Unit::bytes_per_second) {
            for (double& sample : m.samples) sample *= static_cast<double>(workload.block_bytes);
        }
        if (bench_.job().crowded && result.cpu_share > 0.9) m.mark(Mark::cpu_bound);
        std::int64_t span = 0;
        for (const Area* area : areas) {
            span += area->bytes;
            if (!area->is_writable()) m.mark(Mark::unwritten_blocks);
            if (!area->direct || from_memory_) m.mark(Mark::buffered);
            if (area->is_writable() && area->target.spins && workload.pattern.starts_with("rand"))
                m.mark(Mark::short_stroke);
        }
        m.details.insert(
            {{"span_bytes", span}, {"verified_bytes", verified_bytes_}, {"disks", std::ssize(areas)}});
        bench_.emit(m);
    }

    Bench& bench_;
    Fio fio_;
    std::list<Area> areas_;
    std::vector<const Area*> all_, writable_;
    std::int64_t verified_bytes_ = 0;
    bool from_memory_ = false;
};

constexpr std::int64_t page = 4 * kib;

}  // namespace

void probe_disk_iops(Bench& bench) {
    DiskBench disks(bench);
    const int threads = disks.threads();
    const int depth = threads == 1 ? 128 : 64;
    disks.measure({{"randread-4k", Unit::ops_per_second, {"randread", page, depth, threads}, 2, true},
                   {"randwrite-4k", Unit::ops_per_second, {"randwrite", page, depth, threads}},
                   {"mixed-4k", Unit::ops_per_second, {"randrw", page, depth, threads, {"--rwmixread=70"}}}});
    disks.check_deep_writes();
}

void probe_disk_latency(Bench& bench) {
    DiskBench(bench).measure({{"randread-4k", Unit::seconds, {"randread", page, 1}},
                              {"randwrite-4k", Unit::seconds, {"randwrite", page, 1}},
                              {"sync-4k", Unit::seconds, {"randwrite", page, 1, 1, {"--sync=dsync"}}}});
}

void probe_disk_bandwidth(Bench& bench) {
    DiskBench(bench).measure({{"read", Unit::bytes_per_second, {"read", mib, 16}},
                              {"write", Unit::bytes_per_second, {"write", mib, 16}}});
}

}  // namespace assay
