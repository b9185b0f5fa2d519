#include "suite/worker/harness/cpu_meter.h"

#include <unistd.h>

#include <ctime>

#include "report/base/clock.h"
#include "tuning/host/root.h"

namespace assay::suite {

CpuMeter::CpuMeter(std::vector<Cpu> cpus) : cpus_(std::move(cpus)), start_(read()) {}

CpuMeter::Seconds CpuMeter::read() const {
    timespec own{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
    Seconds seconds{now(), static_cast<double>(own.tv_sec) + static_cast<double>(own.tv_nsec) / 1e9};
    const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
    // "cpu3 user nice system idle iowait irq softirq ..."
    for (const std::string& line : split(Root().text("proc/stat").value_or(""), "\n")) {
        if (!line.starts_with("cpu")) break;
        const auto fields = split(line, " ");
        const auto id = parse_number<int>(fields[0].substr(3));
        if (!id || fields.size() < 8 || std::ranges::count(cpus_, *id, &Cpu::id) == 0) continue;
        const auto column = [&](std::size_t i) { return parse_number<double>(fields[i]).value_or(0) / ticks; };
        seconds.idle += column(4) + column(5);
        seconds.interrupts += column(6) + column(7);
    }
    return seconds;
}

double CpuMeter::share() const {
    const Seconds end = read();
    const double offered = (end.wall - start_.wall) * static_cast<double>(cpus_.size());
    // Some kernels also charge interrupt time to the interrupted thread, so the sum is capped at the non-idle
    // time.
    const double used = end.own - start_.own + end.interrupts - start_.interrupts;
    return std::clamp(std::min(used, offered - (end.idle - start_.idle)) / offered, 0.0, 1.0);
}

}  // namespace assay::suite
