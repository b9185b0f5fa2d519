// Every thread runs the same computation on the same random data, and the digests of the results must match.
// The computation includes the widest multiply-adds, to generate heat. A core's rate is per second of its own
// CPU time, so that the other burn-in loads, which share the cores, do not make it look slow.
#include <bit>
#include <cmath>
#include <ctime>
#include <memory>

#include "kernels/cpu/kernels.h"
#include "report/stats/estimate.h"
#include "report/stats/vote.h"
#include "suite/worker/harness/team.h"
#include "suite/worker/probes/loads/burn.h"

namespace assay::suite {
namespace {

constexpr std::size_t seeds_per_window = 4;  // Different inputs in each window.

double thread_seconds() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// A computation that exercises as many of a core's execution units as possible. Its digest depends only on the
// seed.
class BurnWorkload {
public:
    explicit BurnWorkload(bool emulated) : emulated_(emulated), streams_(stream_kernels()) {
        for (const Arithmetic kind : {Arithmetic::fp64, Arithmetic::fp32, Arithmetic::bf16, Arithmetic::int8}) {
            for (const PeakKernel& kernel : peak_kernels(kind)) peaks_.push_back(kernel);
        }
        std::erase_if(streams_,
                      [](const StreamKernel& kernel) { return kernel.non_temporal || kernel.ways > 1; });
    }

    std::uint64_t compute(std::uint64_t seed) {
        digest_ = seed;
        scalar_work();
        vector_work();
        for (const PeakKernel& kernel : peaks_) {
            // The widest runs longest.
            const std::int64_t rounds = emulated_ ? 16 : &kernel == peaks_.data() ? kernel.most_rounds : 256;
            absorb(kernel.run(rounds, static_cast<int>(digest_ % 127) + 1,
                              static_cast<int>(digest_ / 127 % 127) + 1));
        }
        return digest_;
    }

private:
    // One wrong bit anywhere changes all that follows.
    void absorb(std::uint64_t word) { digest_ = std::rotl((digest_ ^ word) * 0x9e3779b97f4a7c15, 29); }
    void absorb(double number) { absorb(std::bit_cast<std::uint64_t>(number)); }
    double fraction() const { return static_cast<double>(digest_ >> 11U) * 0x1p-53; }

    void scalar_work() {
        for (int step = 0; step < 256; ++step) {
            absorb(digest_ / (digest_ >> 40U | 1U) + static_cast<std::uint64_t>(std::popcount(digest_)));
            const double x = 1 + fraction();
            absorb(std::sqrt(x) / (2 + std::sin(x)) + std::exp(x));
        }
    }

    void vector_work() {
        for (std::size_t i = 0; i < stream_block; ++i) {
            absorb(std::uint64_t{i});
            b_[i] = fraction();
            c_[stream_block - 1 - i] = 1 - fraction();
        }
        for (const StreamKernel& kernel : streams_) {
            kernel.run(StreamOp::triad, {a_.data(), b_.data(), c_.data(), fraction(), stream_block});
            for (const double result : a_) absorb(result);
        }
    }

    alignas(64) std::array<double, stream_block> a_{};
    alignas(64) std::array<double, stream_block> b_{};
    alignas(64) std::array<double, stream_block> c_{};
    bool emulated_;
    std::vector<PeakKernel> peaks_;
    std::vector<StreamKernel> streams_;
    std::uint64_t digest_ = 0;
};

struct WindowResult {
    std::array<std::uint64_t, seeds_per_window> digests{};
    double rate = 0;
    double hertz = 0;
};

// Runs each seed at least twice, so that even a single core is checked against itself.
WindowResult work_for(BurnWorkload& workload, const Cpu& cpu, std::uint64_t seed, double end) {
    constexpr std::int64_t cycles = 1 << 15;
    WindowResult result;
    std::vector<double> clocks;
    const double start = thread_seconds();
    std::size_t completed = 0;
    for (; completed < 2 * seeds_per_window || now() < end; ++completed) {
        const std::uint64_t digest = workload.compute(seed + completed % seeds_per_window);
        if (completed < seeds_per_window) result.digests.at(completed) = digest;
        if (digest != result.digests.at(completed % seeds_per_window)) {
            throw ProbeFailure(
                Cause::wrong_result,
                fmt::format("CPU {} gave two different results for the same computation (seed {:#x})", cpu.id,
                            seed + completed % seeds_per_window),
                core_name(cpu));
        }
        const double clock_start = now();
        count_cycles(cycles, 3);
        clocks.push_back(cycles / std::max(now() - clock_start, 1e-9));
    }
    result.rate = static_cast<double>(completed) / (thread_seconds() - start);
    result.hertz = median(clocks);
    return result;
}

void compare_cores(const Team& team, const std::vector<WindowResult>& results, std::uint64_t seed) {
    std::vector<std::pair<std::string, std::string>> answers;
    for (const std::size_t member : team.everyone()) {
        std::string answer;
        for (const std::uint64_t digest : results[member].digests) answer += fmt::format("{:016x}", digest);
        answers.emplace_back(core_name(team.cpu(member)), answer);
    }
    if (const auto dissent = dissent_among(answers))
        throw ProbeFailure(Cause::wrong_result, fmt::format("{} (seed {:#x})", dissent->reason, seed),
                           dissent->subject);
}

}  // namespace

void probe_burn_cpu(Bench& bench) {
    give_way_to_other_loads(bench);
    Team team(bench.cpus());
    std::vector<std::unique_ptr<BurnWorkload>> workloads(team.size());
    team.run(team.everyone(), [&](std::size_t member) {
        workloads[member] = std::make_unique<BurnWorkload>(bench.resources().emulated);
    });

    std::map<std::string, std::vector<double>> rates;
    std::map<std::string, std::vector<double>> clocks;
    sample({.seconds = bench.seconds_left()}, [&] {
        const std::uint64_t seed = fresh_burn_seed();
        const double end = now() + burn_window(bench);
        std::vector<WindowResult> results(team.size());
        team.run(team.everyone(), [&](std::size_t member) {
            results[member] = work_for(*workloads[member], team.cpu(member), seed, end);
        });
        compare_cores(team, results, seed);

        std::map<std::string, double> sums;
        std::map<std::string, std::vector<double>> packages;
        for (const std::size_t member : team.everyone()) {
            for (const std::string& subject : {std::string(whole_node), core_name(team.cpu(member))})
                sums[subject] += results[member].rate;
            packages[Subject::of(SubjectKind::package, team.cpu(member).package)].push_back(
                results[member].hertz);
        }
        for (const auto& [subject, sum] : sums) rates[subject].push_back(sum);
        for (const auto& [subject, hertz] : packages) clocks[subject].push_back(median(hertz));
        return sums[whole_node];
    });
    for (const auto& [subject, samples] : rates)
        bench.emit({.metric = "checked", .subject = subject, .unit = Unit::ops_per_second, .samples = samples});
    for (const auto& [subject, samples] : clocks)
        bench.emit({.metric = "clock", .subject = subject, .unit = Unit::hertz, .samples = samples});
}

}  // namespace assay::suite
